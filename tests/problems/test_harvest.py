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


def reported(project, *entries, day, **header):
    """A retro of that day in August."""
    name = f"{day:02}{len(list(project.root.rglob('*.retro.md'))):06}"
    started_at = f"2026-08-{day:02}T10:{int(name[2:]) % 60:02}:00Z"
    folder = f"docs/harness/agents/codex/2026-08-{day:02}"
    return put(project, *entries, name=name, folder=folder, started_at=started_at, **header)


def failing(description, error, command="make", **own):
    return {"description": description, "system": {"retro": {"command": command, "error": error, **own}}}


def test_entries_with_one_failure_are_one_problem_unless_their_keys_differ(project):
    missing = "bash: line 1: protoc: command not found"
    put(project, failing(UNRELATED[0], missing), failing(UNRELATED[1], "sh: 1: protoc: not found"), PORT)
    assert [problem.count for problem in project.ledger.harvest().problems] == [2, 1]
    put(project, *(failing(PYTHON[0], missing, problem=key) for key in "ab"), name="bbbb2222")
    assert sorted(problem.count for problem in project.ledger.harvest().problems) == [1, 1, 3]


def test_two_red_tests_are_not_one_problem_for_failing_alike(project):
    red = [f"FAILED tests/test_{name}.py::test_it - assert 1 == 2" for name in ("cart", "login")]
    put(project, *(failing(text, error, "pytest") for text, error in zip(UNRELATED, red, strict=False)))
    assert project.ledger.harvest().problem_count == 2


def test_a_scans_problem_keeps_its_whole_title_and_its_remedy_and_shows_its_evidence(project):
    title = "`cargo test --lib` fails, because this crate has no library; only a binary called shop is built"
    for day in (1, 2):
        own = {"problem": "no-lib", "finding": f"f{day}", "evidence": [f"session{day}.jsonl:270"]}
        entry = failing(title, "error: no library targets found", "cargo test --lib", **own)
        reported(project, entry | {"workaround": "Use `--bin shop` instead of `--lib`"}, day=day)
    reported(project, "cargo test --lib fails as the shop crate has no library", day=3)
    (problem,) = project.json("harvest")["problems"]
    assert (problem["title"], problem["count"]) == (title, 3)
    assert problem["remedy"] == "Use `--bin shop` instead of `--lib`"
    for ref in (problem["id"], "01000000:DL-001"):
        shown = project.run("show", ref).stdout
        assert all(it in shown for it in ("cargo test --lib", "no library targets", "session1.jsonl:270"))


def test_json_has_whole_titles_and_the_entries_text(project):
    text = (
        "The nightly export of the regional invoices to the partner's mirror stops halfway through the list"
    )
    put(project, {"description": text, "workaround": "Export by region"})
    (problem,) = project.json("harvest")["problems"]
    assert problem["title"] == problem["entries"][0]["description"] == text


def test_a_direction_follows_the_share_of_retros_and_not_the_count(project):
    for number in range(24):
        reported(project, UNRELATED[0], *[PORT] * (number % 4 == 3), *[PYTHON[0]] * (number < 12), day=1)
    for _ in range(5):
        reported(project, UNRELATED[0], PORT, day=9)
    found = {it.entries[0].description: it for it in project.ledger.harvest().problems}
    directions = [found[text].direction for text in (UNRELATED[0], PORT, PYTHON[0])]
    assert directions == ["steady", "rising", "falling"]
    assert [(it.hit, it.retros) for it in found[PORT].history if it.retros] == [(6, 24), (5, 5)]
    assert "rising · 11 entries" in project.run("harvest").stdout


@pytest.mark.parametrize(
    ("filters", "counts"),
    [
        ({"search": "ONLY python3"}, [3]),
        ({"search": "ｒｅｓｔａｒｔ"}, [1]),
        ({"search": "aaaa1111:DL-004"}, [1]),
        ({"search": "harness"}, []),
        ({"min_count": 2}, [3]),
        ({"min_count": 2, "search": "port"}, []),
    ],
)
def test_search_and_min_count_keep_whole_problems(project, filters, counts):
    put(project, *PYTHON[:3], PORT)
    found = project.ledger.harvest(**filters)
    assert ([problem.count for problem in found.problems], found.problem_count) == (counts, len(counts))


def test_a_blocking_one_off_is_shown_however_short_the_list(project):
    put(project, *PYTHON[:2], {"description": PORT, "severity": "blocking"}, UNRELATED[0])
    assert [it["count"] for it in project.json("harvest", "--top", 1)["blocking"]] == [1]
    for form in ([], ["--format", "markdown"]):
        printed = project.run("harvest", "--top", 1, *form).stdout
        assert ("crashed dev server" in printed, "Docker" in printed) == (True, False)


def test_a_mostly_stale_ledger_gets_one_line_and_no_destination_is_advice(project):
    entries = ({"description": text, "suggested_encoding": "skill-update"} for text in UNRELATED)
    put(project, *entries, started_at="2020-01-01T00:00:00Z")
    assert project.run("harvest").stdout.endswith("4 entries of 4\n")
    for args in (
        ["harvest"],
        ["harvest", "--format", "markdown"],
        ["harvest", "--format", "html"],
        ["show", "DL-001"],
    ):
        assert "skill-update" not in project.run(*args).stdout


def test_staging_an_old_entry_does_not_make_it_stale(project):
    put(project, PORT, started_at="2020-01-01T00:00:00Z")
    project.ledger.encode("DL-001", text="Free the port first.")
    assert project.ledger.harvest().stale == ()


def test_ci_can_choose_to_fail_on_a_regression_that_nobody_has_decided_on(project, tmp_path):
    (ref,) = session(project, PORT)
    Ledger(project.root).mark("encoded", ref, resolved_by=project.commit("Fix"))
    project.commit()
    project.run("harvest", "--fail-on", "regressed")
    project.git("clone", "-q", "--depth", "1", project.root.as_uri(), tmp_path / "shallow")
    assert (
        "whole history"
        in Project(tmp_path / "shallow").run("harvest", "--fail-on", "regressed", status=1).stderr
    )
    session(project, PORT)
    project.run("harvest")
    (problem,) = project.json("harvest", "--fail-on", "regressed", status=1)["problems"]
    assert problem["failed_fix"]["entries"] == [ref]
    project.run("mark", "wontfix", problem["id"])
    session(project, PORT)
    project.run("harvest", "--fail-on", "regressed")
    project.run("harvest", "--fail-on", "open", status=2)


def test_findings_from_old_sessions_are_not_stale(project):
    finding = {"description": PORT, "system": {"retro": {"finding": "0a1b2c3d"}}}
    put(project, finding, started_at="2020-01-01T00:00:00Z")
    assert project.json("harvest")["stale"] == []
