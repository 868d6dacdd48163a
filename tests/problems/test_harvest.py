from datetime import date, timedelta

import pytest

from retro_ledger import Ledger

from ledgers import FOLDER, PORT, PYTHON, lifecycle, put, session
from support import Project

UNRELATED = (
    "Docker pulls time out behind the office proxy.",
    "The changelog format is documented nowhere.",
    "Two reviewers gave opposite advice on naming.",
    "Locale files load lazily and flash English first.",
)


def titles(found):
    return [problem.entries[0].description for problem in found.problems]


def test_an_empty_ledger_gives_valid_json_and_a_hint(project):
    document = project.json("harvest")
    assert (document["retros"], document["entries"]["total"], document["top_clusters"]) == (0, 0, [])
    assert document["harness"] == dict.fromkeys(["maturity", "last_validation", "boot_ms", "verdict"])
    assert "`retro scan --history`" in project.run("harvest").stdout


def test_viewing_writes_nothing_and_mentions_the_buffer(project):
    put(project, *PYTHON, PORT)
    project.ledger.observe(PORT)
    before = project.files()
    for args in (["harvest"], ["harvest", "--group-by", "target"], ["value"], ["show", "DL-001"], ["check"]):
        project.run(*args)
    assert "1 undrained entry" in project.run("harvest", "--json").stderr
    assert project.files() == before


def test_problems_cross_kinds_and_targets_while_clusters_do_not(project):
    put(project, {"description": PYTHON[0], "target": "tooling"}, {"description": PORT, "target": "tooling"})
    put(
        project,
        {"description": PYTHON[1], "kind": "confusion"},
        {"description": PYTHON[2], "kind": "win"},
        name="b",
    )
    document = project.json("harvest")
    assert [(it["count"], it["retros"]) for it in document["problems"]] == [(2, 2), (1, 1)]
    assert [it["count"] for it in document["wins"]] == [1]
    assert document["top_clusters"][0] == {
        "kind": "difficulty",
        "target": "tooling",
        "count": 2,
        "oldest": "2026-08-20T10:00:00Z",
        "representative": PYTHON[0],
    }


def test_ties_are_broken_by_severity_then_proof_gap_then_age(project):
    newer, older, gap, severe = UNRELATED
    put(
        project,
        {"description": newer, "target": "a"},
        {"description": older, "target": "b", **lifecycle(first_seen_at="2026-08-01T00:00:00Z")},
        {"description": gap, "target": "c", "workaround": "eyeballed it"},
        {"description": severe, "target": "d", "severity": "annoying"},
    )
    harvest = project.ledger.harvest()
    assert titles(harvest) == [severe, gap, older, newer]
    assert [cluster.representative for cluster in harvest.clusters] == [severe, gap, older, newer]
    assert [problem.proof_gap for problem in harvest.problems] == [False, True, False, False]


def test_one_observation_in_two_retros_counts_once_and_is_marked_in_both(project):
    entry = {"description": PORT, **lifecycle(first_seen_at="2026-08-20T09:00:00.123Z")}
    put(project, entry)
    put(project, entry, name="bbbb2222")
    (problem,) = project.ledger.harvest().problems
    assert (problem.count, problem.retros, len(problem.entries)) == (1, 1, 2)


def test_a_problems_id_survives_new_entries_filters_and_an_older_arrival(project):
    put(project, *PYTHON[:2], PORT)
    first = project.ledger.harvest().problems[0].id
    session(project, PYTHON[2], *UNRELATED, kind="confusion")
    assert project.ledger.harvest().problems[0].id == first
    assert first in [problem.id for problem in project.ledger.harvest(kind="confusion").problems]
    put(project, PYTHON[3], name="bbbb2222", started_at="2026-01-01T00:00:00Z")
    assert project.ledger.show(first).count == 4


def test_keys_join_split_and_attract(project):
    put(project, PYTHON[0], PYTHON[1], PORT)
    project.run("group", "env", "DL-001", "DL-003")
    project.run("group", "other", "DL-002")
    project.run("observe", UNRELATED[0], "--problem", "env")
    project.run("observe", "Restart fails while a crashed dev server still holds port 3000.")
    project.run("drain")
    assert [problem.count for problem in project.ledger.harvest().problems] == [4, 1]
    assert project.ledger.show("other").entries[0].description == PYTHON[1]


@pytest.mark.parametrize(
    ("filters", "retros", "entries"),
    [
        ({"plan": "023-x"}, 1, 2),
        ({"agent": "My Agent"}, 1, 1),
        ({"since": date(2026, 8, 21)}, 1, 1),
        ({"kind": "Gift"}, 1, 1),
        ({"kind": "gift", "agent": "my-agent"}, 0, 0),
    ],
)
def test_filters_combine(project, filters, retros, entries):
    put(project, PORT, {"description": PYTHON[0], "kind": "gift"}, plan_id="023-x")
    put(project, PORT, name="bbbb2222", agent="my-agent", folder="docs/harness/agents/my-agent/2026-08-21")
    harvest = project.ledger.harvest(**filters)
    assert (len(harvest.retros), harvest.counts["total"]) == (retros, entries)


def test_stale_and_recently_encoded(project):
    def aged(days, **fields):
        time = project.clock.time - timedelta(days=days)
        return {"description": PORT, **lifecycle(first_seen_at=time.isoformat(), **fields)}

    staged = {"status": "suggested", "resolved_by": "scratch/encode-x.diff"}
    entries = [aged(29), aged(27), aged(15, **staged), aged(13, **staged)]
    put(
        project,
        *entries,
        aged(15, status="suggested", resolved_by="PR 7"),
        aged(30, status="encoded"),
        aged(40),
    )
    project.ledger.mark("encoded", "DL-007")
    harvest = project.ledger.harvest()
    assert [entry.id for entry in harvest.stale] == ["DL-001", "DL-003"]
    assert [entry.id for entry in harvest.recently_encoded] == ["DL-007"]


def test_strict_skips_what_breaks_the_schema(project):
    put(project, {"description": PORT, "fp": "abc"})
    assert (project.json("harvest")["retros"], project.json("harvest", "--strict")["retros"]) == (1, 0)


def test_control_characters_never_reach_the_terminal(project):
    hostile = "Boom \x1b]0;owned\x07 \x9b2J \u202e [bold]x[/] :smile:"
    fields = dict.fromkeys(["description", "target", "workaround", "suggested_encoding"], hostile)
    put(project, {**fields, "id": "DL-\x1b[2J", "kind": hostile}, fields, agent=hostile)
    project.write(f"{FOLDER}/\x1b[2J.retro.md", "broken")
    project.run("observe", hostile, "--target", hostile)
    problem = project.ledger.harvest().problems[0].id
    views = [
        ["harvest"],
        ["harvest", "--json"],
        ["harvest", "--group-by", "target"],
        ["value"],
        ["show", problem],
    ]
    for args in [*views, ["show", "DL-002"], ["drain", "--dry-run"], ["drain", "--action", "task"]]:
        done = project.run(*args)
        assert "Boom" in done.stdout
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")
    assert "[bold]x[/] :smile:" in project.run("show", "DL-002").stdout


def test_the_root_is_the_nearest_ledger_within_the_repository(project, tmp_path):
    (tmp_path / "docs/harness").mkdir(parents=True)
    (project.root / "app/.harness").mkdir(parents=True)
    (project.root / "app/src").mkdir()
    (project.root / "lib").mkdir()
    assert Ledger(project.root / "app/src").root == project.root / "app"
    assert Ledger(project.root / "lib").root == project.root


def test_reading_needs_no_git(project):
    put(project, PORT, {"description": PORT, **lifecycle(status="encoded", resolved_by="1234e56")})
    assert project.json("value", env={"PATH": ""})["entries"]["total"] == 2


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        (["observe", PORT], 0, False),
        (["drain"], 0, False),
        (["drain", "--json"], 3, True),
        (["harvest"], 0, True),
        (["harvest", "--json"], 3, True),
        (["harvest", "--prune", "--older-than", "1d", "--apply", "--force", "--yes"], 0, True),
        (["value", "--json"], 3, True),
        (["mark", "stale", "DL-001"], 0, True),
        (["encode", "DL-001", "--text", "A rule"], 0, True),
        (["lessons"], 0, True),
        (["init"], 0, True),
    ],
)
def test_a_disabled_ledger_is_neither_reported_nor_written(project, args, status, says):
    put(project, PORT)
    project.ledger.observe(PORT)
    project.write("docs/harness/.disabled", "")
    before = project.files()
    done = project.run(*args, status=status)
    assert (done.stdout, "is disabled" in done.stderr, project.files()) == ("", says, before)


def test_prune_needs_telling_twice_for_what_git_cannot_bring_back(project):
    old = {"started_at": "2020-01-01T00:00:00Z"}
    committed, edited = put(project, PORT, PYTHON[0], **old), put(project, PORT, name="bbbb2222", **old)
    recent = put(project, PORT, name="dddd4444", started_at="2999-01-01T00:00:00Z")
    project.commit()
    project.ledger.mark("stale", "bbbb2222:DL-001")
    untracked = put(project, PORT, name="cccc3333", **old)
    prune = ["harvest", "--prune", "--older-than", "90d"]

    def left():
        return {name for name in project.files() if name.endswith(".retro.md")}

    assert "1 retro with 2 open entries would go" in project.run(*prune).stderr
    assert "--yes" in project.run(*prune, "--apply", status=1).stderr
    assert left() == {committed, edited, untracked, recent}
    project.run(*prune, "--apply", "--yes")
    assert left() == {edited, untracked, recent}
    project.run(*prune, "--apply", "--yes", "--force")
    assert left() == {recent}


@pytest.mark.parametrize(
    ("name", "retros", "counts"),
    [
        ("soft-factory-runner", 172, {"total": 615, "open": 598, "encoded": 16, "suggested": 1}),
        ("chainglass", 24, {"total": 104}),
        ("tools", 1, {"total": 3}),
    ],
)
def test_public_ledgers_are_read_whole(corpus, name, retros, counts):
    document = Project(corpus / "ledgers" / name).json("harvest")
    assert (document["retros"], document["skipped"]) == (retros, [])
    assert counts.items() <= document["entries"].items()


@pytest.mark.parametrize("strict", [False, True])
def test_upstreams_good_fixtures_are_read_and_the_malformed_one_is_skipped(project, corpus, strict):
    for path in (corpus / "schema-fixtures").iterdir():
        project.write(f"{FOLDER}/{path.name}", path.read_bytes())
    harvest = project.ledger.harvest(strict=strict)
    assert (len(harvest.retros), [it.path for it in harvest.skipped]) == (5, [f"{FOLDER}/malformed.retro.md"])
