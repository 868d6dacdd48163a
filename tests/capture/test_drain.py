import json
import re
import shlex
import shutil

import jsonschema
import pytest
from hypothesis import given, settings, strategies as st

from retro_ledger import DisabledError, Ledger, Observation
from retro_ledger.redact import redact

from ledgers import BUFFER, PORT, PYTHON, front, saved
from support import Project, validate

ASIDE = "docs/harness/_buffers/codex.set-aside.md"
HAND_TYPED = """# Notes

- id: DL-001
  kind: Difficulty
  severity: Blocking
  description: `npm ci` fails: PR #685 broke
    the lock file
  system:
    compound:
       first_seen_at: 2026-08-30 23:30:00-02:00
- id: DL-001
  kind: difficulty
  description: "The quote is never closed
- id: DL-001
  kind: magic wand
  description: |
    One command to reset.
    ---
    - id: and to seed.
```
  - id: x
    kind: win
    description: Fast
    severity: high
    ticket: {number: 7, password: hunter2}
"""


def observe(project, *texts, **fields):
    project.ledger.observe(*(Observation(description=text, **fields) for text in texts), agent="codex")


def test_a_drain_writes_a_valid_retro_and_empties_the_buffer(project):
    observe(project, PORT, PYTHON[0])
    (retro,) = project.json("drain")["retros"]
    assert re.fullmatch(r"docs/harness/agents/codex/2026-09-01/T12-00-01Z-\w{8}\.retro\.md", retro["path"])
    text = project.read(retro["path"])
    validate(front(text), "retro")
    assert f"- **DL-001** `{PORT}`" in text
    assert project.read(BUFFER) == ""
    again = project.run("drain")
    assert (again.stdout, again.stderr) == ("", "")


@pytest.mark.parametrize("saved_as", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_hand_typed_buffer_loses_nothing(project, saved_as):
    project.write(BUFFER, saved_as(HAND_TYPED))
    said = project.run("drain").stderr
    first, wand, gift = saved(project)
    assert [entry["id"] for entry in (first, wand, gift)] == ["DL-001", "MW-001", "GFT-001"]
    assert (first["description"], first["severity"]) == (
        "`npm ci` fails: PR #685 broke the lock file",
        "blocking",
    )
    assert wand["description"] == "One command to reset.\n---\n- id: and to seed.\n"
    assert gift["system"]["retro"]["original"] == {
        "id": "x",
        "kind": "win",
        "description": "Fast",
        "severity": "high",
        "ticket": {"number": "7", "password": "[REDACTED]"},
    }
    assert f"{BUFFER}:13: bad YAML" in said
    assert ASIDE in said
    assert "The quote is never closed" in project.read(ASIDE)
    assert "/2026-08-31/T01-30-00Z-" in said
    assert project.ledger.check(strict=True).errors == ()


def test_an_entry_too_deep_for_a_retro_is_set_aside(project):
    project.write(BUFFER, f"- id: DL-001\n  description: {PORT}\n  extra: {'[' * 62}{']' * 62}\n")
    assert "limit of 32 levels" in project.ledger.drain().warnings[0]
    assert PORT in project.read(ASIDE)


def test_a_foreign_value_under_a_familiar_key_stays_text(project):
    project.write(BUFFER, f"- id: no\n  description: {PORT}\n")
    project.ledger.drain()
    assert saved(project)[0]["system"]["retro"]["original"] == {"id": "no"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('"npm ci" fails: no lock file', '"npm ci" fails: no lock file'),
        ("'It doesn't start at all'", "It doesn't start at all"),
        ('"Path C:\\Users\\me is wrong"', "Path C:\\Users\\me is wrong"),
        ('"A real \\"quoted\\" value"  # a comment', 'A real "quoted" value'),
        ("First: one.\n\n    Second\n    paragraph.", "First: one.\nSecond paragraph."),
        ("\n    The thing: it broke", "The thing: it broke"),
    ],
)
def test_prose_is_read_as_it_was_meant(project, typed, meant):
    project.write(BUFFER, f"- id: DL-001\n  description: {typed}\n  kind: insight\n")
    project.ledger.drain()
    assert [(entry["description"], entry["kind"]) for entry in saved(project)] == [(meant, "insight")]


def test_text_after_a_number_sign_is_kept(project):
    project.write(
        BUFFER, f"- id: DL-001\n  description: {PORT}\n  target: issue #77\n  see: run #412\n## rg too\n"
    )
    project.ledger.drain()
    (entry,) = saved(project)
    assert entry["target"] == "issue #77"
    assert entry["system"]["retro"]["original"] == {"comments": ["## rg too"], "see": "run #412"}


def test_overflow_is_kept_beside_the_clipped_text(project):
    project.write(BUFFER, f"- id: DL-001\n  kind: difficulty\n  description: {'x' * 2500}END\n")
    project.ledger.drain()
    (entry,) = saved(project)
    assert len(entry["description"]) == 2000
    assert entry["system"]["retro"]["original"]["description"] == "x" * 2500 + "END"


@pytest.mark.parametrize(
    "torn", [b'- id: DL-001\n  kind: difficulty\n  description: "caf\xc3', b"-", b"stray words"]
)
def test_a_torn_or_stray_block_harms_no_neighbour(project, torn):
    observe(project, PYTHON[0])
    project.write(BUFFER, project.read(BUFFER).encode() + torn)
    observe(project, PORT)
    assert project.ledger.drain().malformed == 1
    assert [entry["description"] for entry in saved(project)] == [PYTHON[0], PORT]
    assert torn in (project.root / ASIDE).read_bytes()


def texts(shortest, longest):
    awkward = st.sampled_from(
        ["\n---\n", "\n- id: X-001", ": ", " #", "\r\n", "\x85", "\u2028", "\ufeff", "\0", "'\"\\"]
    )
    pieces = st.lists(st.one_of(st.text(), awkward), min_size=1).map("".join)
    stretched = st.tuples(pieces, st.sampled_from([1, 1, 500])).map(lambda it: (it[0] * it[1])[:longest])
    return stretched.map(lambda text: text.ljust(shortest)).filter(lambda text: redact(text) == text)


@settings(max_examples=25)
@given(texts(10, 2000), texts(1, 64), texts(1, 1000), texts(1, 200))
def test_any_text_survives_observe_drain_mark_and_show(
    tmp_path_factory, description, target, workaround, hint
):
    fields = {
        "description": description,
        "target": target,
        "workaround": workaround,
        "suggested_encoding": hint,
    }
    project = Project(tmp_path_factory.mktemp("ledger"))
    project.ledger.observe(Observation(**fields))
    project.ledger.drain()
    project.ledger.mark("encoded", "DL-001", resolved_by="1234e56")
    shown = project.ledger.show("DL-001")
    assert (shown.entry.status, shown.entry.resolved_by) == ("encoded", "1234e56")
    assert fields.items() <= shown.fields.items()
    assert fields.items() <= saved(project)[0].items()


@pytest.mark.parametrize(
    ("args", "kept", "aside", "waiting"),
    [
        (["--action", "save", "--only", "1,3"], [0, 2], [1], []),
        (["--action", "dismiss"], [], [0, 1, 2], []),
        (["--action", "dismiss", "--only", "2"], [], [1], [0, 2]),
        (["--only", "2-3"], [1, 2], [], [0]),
        (["--action", "task", "--only", "2"], [0, 1, 2], [], []),
        (["--dry-run"], [], [], [0, 1, 2]),
    ],
)
def test_each_entry_is_saved_set_aside_or_left(project, args, kept, aside, waiting):
    observe(project, *PYTHON[:3])
    project.run("drain", *args)
    assert [entry["description"] for entry in saved(project)] == [PYTHON[n] for n in kept]
    assert [n for n in range(3) if PYTHON[n].encode() in project.files().get(ASIDE, b"")] == aside
    assert [entry.description for entry in project.ledger.pending().entries] == [PYTHON[n] for n in waiting]


def test_a_number_that_is_not_listed_changes_nothing(project):
    observe(project, PORT)
    before = project.files()
    assert "no entry 2" in project.run("drain", "--action", "save", "--only", "2", status=1).stderr
    assert project.files() == before


def test_task_and_plan_lines_are_quoted_and_follow_the_settings(project):
    text = 'It\'s `rm -rf $HOME`; "really"'
    project.write("docs/harness/config.toml", '[commands]\nplan = "/spec"\n')
    observe(project, text, target="a b")
    observe(project, PORT, kind="gift")
    line = project.run("drain", "--action", "task").stdout
    assert shlex.split(line) == ["/plan-5", "--fix", "--description", text, "--target", "a b"]
    observe(project, text, suggested_encoding="a guard")
    assert shlex.split(project.run("drain", "--action", "plan").stdout) == ["/spec", f"{text} — a guard"]


def test_encode_stages_what_has_a_fix_and_leaves_the_rest_open(project):
    observe(project, *PYTHON[:2], workaround="Call python3 instead")
    observe(project, PORT)
    drained = project.json("drain", "--action", "encode")
    assert sorted((bool(it["diff"]), len(it["entries"])) for it in drained["encoded"]) == [
        (False, 1),
        (True, 2),
    ]
    assert [it["system"]["compound"]["status"] for it in saved(project)] == ["suggested", "suggested", "open"]


def test_with_no_agent_every_buffer_gets_its_own_retro(project):
    for agent in ("codex", "pi", "opencode"):
        project.ledger.observe(PORT, agent=agent)
    project.write(".harness/temp/rpiv/session-buffer.md", f"- id: DL-001\n  description: {PORT}\n")
    assert [it["agent"] for it in project.json("drain", env={"RETRO_AGENT": "pi"})["retros"]] == ["pi"]
    assert [it["agent"] for it in project.json("drain")["retros"]] == ["codex", "opencode", "rpiv"]


@pytest.mark.parametrize(
    ("folder", "branch", "plan"),
    [
        ("docs/plans/023-ledger/tasks", "024-other", "023-ledger"),
        (".", "024-other", "024-other"),
        (".", "fix", None),
    ],
)
def test_the_plan_comes_from_the_folder_then_the_branch(project, folder, branch, plan):
    (project.root / folder).mkdir(parents=True, exist_ok=True)
    project.git("switch", "-c", branch)
    observe(project, PORT)
    assert Ledger(project.root / folder).drain().retros[0].plan_id == plan


def test_a_sentinel_that_appears_during_a_drain_stops_it(project):
    observe(project, PORT)
    seen = project.ledger.pending()
    project.write("docs/harness/.disabled", "")
    before = project.files()
    with pytest.raises(DisabledError):
        project.ledger.drain(seen=seen)
    assert project.files() == before


@pytest.fixture
def linked(project, tmp_path):
    project.git("worktree", "add", "-b", "012-topic", tmp_path / "linked")
    return Project(tmp_path / "linked")


def test_a_worktree_drains_its_own_entries_into_itself(project, linked):
    observe(linked, PORT)
    assert project.ledger.drain().retros == ()
    linked.run("drain")
    assert [entry["description"] for entry in saved(linked)] == [PORT]
    assert project.git("status", "--porcelain") == ""


def test_entries_outlive_their_worktree(project, linked):
    observe(linked, PORT)
    project.git("worktree", "remove", linked.root)
    (retro,) = project.ledger.drain().retros
    assert (retro.entries[0].description, retro.plan_id) == (PORT, "012-topic")
    assert project.ledger.drain().retros == ()


@pytest.mark.parametrize("removal", ["forced", "by hand", "and made again"])
def test_a_retro_that_was_never_committed_outlives_its_worktree(project, linked, removal):
    observe(linked, PORT)
    (retro,) = linked.ledger.drain().retros
    assert project.ledger.drain().retros == ()
    if removal == "by hand":
        shutil.rmtree(linked.root)
    else:
        project.git("worktree", "remove", "--force", linked.root)
    if removal == "and made again":
        project.git("worktree", "add", linked.root, "012-topic")
    assert project.ledger.drain().retros == (retro,)
    (project.root / retro.path).unlink()
    assert project.ledger.drain().retros == ()


def test_a_retro_that_a_branch_has_is_not_brought_back(project, linked):
    observe(linked, PORT)
    linked.ledger.drain()
    linked.commit()
    project.git("worktree", "remove", linked.root)
    assert project.ledger.drain().retros == ()
    assert list((project.root / ".git").rglob("*.retro.md")) == []


def test_a_git_that_refuses_the_repository_costs_no_entry(project):
    project.git("pack-refs", "--all")
    refusing = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "safe.directory" in project.run("observe", PORT, env=refusing).stderr
    assert "safe.directory" in project.run("drain", env=refusing).stderr
    assert [entry["description"] for entry in saved(project)] == [PORT]


def test_a_worktree_that_cannot_write_to_git_buffers_in_itself(project, linked):
    project.write(".git/retro", "a file where the folder would be")
    observe(linked, PORT)
    assert PORT in linked.read(BUFFER)
    assert len(linked.ledger.drain().retros) == 1


def test_what_a_drain_writes_passes_upstreams_own_schemas(project, corpus):
    project.write(BUFFER, HAND_TYPED)
    observe(project, PORT, problem="ports", severity="annoying")
    path = project.ledger.drain().retros[0].path
    project.ledger.mark("encoded", "MW-001", resolved_by="1234e56")
    document = front(project.read(path))
    parts = [
        ("retro-1.0", document),
        *(("system.compound", it["system"]["compound"]) for it in document["entries"]),
    ]
    assert len(parts) == 5
    for name, part in parts:
        schema = json.loads((corpus / f"upstream-schemas/{name}.schema.json").read_bytes())
        jsonschema.validate(part, schema, format_checker=jsonschema.FormatChecker())


def test_a_long_drain_reports_its_progress(project):
    block = "- description: Note number {0}\n  system: {{retro: {{session: s{0}}}}}\n"
    project.write(BUFFER, "".join(map(block.format, range(100))))
    reports = []
    project.ledger.drain(progress=lambda *report: reports.append(report))
    assert reports == [("Reading entries", 100, 100), ("Saving retros", 100, 100)]
