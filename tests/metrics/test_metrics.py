import re

import pytest

from retro_ledger.views.metrics import escaped

from transcripts import run_folder, session, sub_agent, write_document

PRICES = '[prices."claude-sonnet-4-5"]\ninput = 1000\noutput = 5000\ncache_read = 100\n'


def delivery(folder, name="s1"):
    """Implement, a review that blocks, a fix and a clean review. Every request is 1,110 tokens."""
    transcript = session(name)
    steps = [("implementer", "Build it", "Built"), ("code-reviewer", "Look", "1 blocking: naive dates")]
    steps += [("general-purpose", "Fix the dates", "Fixed"), ("code-reviewer", "Look again", "Clean")]
    for number, (seat, task, said) in enumerate(steps):
        transcript.delegate(seat, task, said, child=f"{name}{number}")
        sub_agent(name, f"{name}{number}").says(said).write(folder / name / f"subagents/agent-{number}.jsonl")
    return transcript.bash("pytest", "3 passed").write(folder / f"{name}.jsonl")


def notes(path, *items):
    keys = ("session-tracking", "delegation-metadata")
    rows = [[{"key": key, "body": body} for key, body in zip(keys, item, strict=True)] for item in items]
    return write_document(path, {"items": [{"id": f"i{n}", "notes": row} for n, row in enumerate(rows)]})


def test_a_transcripts_figures_include_its_sub_agents(project, tmp_path):
    (run,) = project.json("metrics", delivery(tmp_path))["runs"]
    assert run["tokens"] == {"input": 900, "output": 90, "cache_read": 9000, "cache_write": 0}
    assert (run["requests"], run["cost_usd"], run["peak_context"], run["duration_seconds"]) == (
        9,
        None,
        1100,
        100,
    )
    assert (run["review_rounds"], run["fix_rounds"], run["checks"]) == (2, 1, "green")
    assert run["roles"] == pytest.approx({"main": 5 / 9, "review": 2 / 9, "implement": 1 / 9, "fix": 1 / 9})
    assert run["alignment"] == {"matched": 2, "scored": 4}


def test_the_report_marks_a_priced_cost_and_draws_the_calls_in_order(project):
    project.write("docs/harness/config.toml", PRICES + '[expected_models]\nreviewer = "sonnet"\n')
    assert project.run("metrics", delivery(project.root)).stdout.splitlines() == [
        "Metrics (1 run)",
        "Run    Cost  Tokens  Main peak  Requests  Reviews  Fixes  Checks  Duration",
        " #1  ~$2.25   9,990      1,100         9        2      1   green     2 min",
        "",
        "#1 s1.jsonl (claude-code)",
        "   Roles by cost: main ~56%, review ~22%, implement ~11%, fix ~11%",
        "   Expected model: 4 of 4 delegations",
        "Longest phase: review of #1 (20 s)",
        "",
        "Flow of #1",
        "```mermaid",
        "sequenceDiagram",
        "    participant main",
        "    participant a1 as implement",
        "    participant a2 as review",
        "    participant a3 as fix",
        "    main->>a1: implement 1 (Build it)",
        "    a1-->>main: Built",
        "    main->>a2: review 1 (Look)",
        "    a2-->>main: 1 blocking#58; naive dates",
        "    main->>a3: fix 1 (Fix the dates)",
        "    a3-->>main: Fixed",
        "    main->>a2: review 2 (Look again)",
        "    a2-->>main: Clean",
        "    Note over main: checks green",
        "```",
        "",
        "Findings: none",
        "",
        "Escalations: none (no run report)",
    ]


def test_what_was_not_measured_is_never_estimated(project, tmp_path):
    project.write("docs/harness/config.toml", PRICES)
    transcript = session().says("x").says("y", model="another").delegate("Explore", "Look", child="absent")
    metrics = project.ledger.metrics([transcript.write(tmp_path / "s1.jsonl")])
    (run,) = metrics.runs
    assert (run.cost_usd, run.roles, run.review_rounds, run.checks) == (None, {}, None, None)
    assert "leave out 1 sub-agent" in metrics.warnings[0]
    assert metrics.warnings[1].endswith("for another")
    assert "#1: flow not measured" in project.run("metrics", session().write(tmp_path / "s2.jsonl")).stdout


def test_above_five_runs_only_flagged_ones_are_drawn(project):
    for name in "abcde":
        delivery(project.root / "runs", name)
    session("f").delegate("fixer", "Mend").bash("pytest", "1 failed", exit=1).write(
        project.root / "runs/f.jsonl"
    )
    report = project.run("metrics", "runs").stdout
    assert "#1 runs/a.jsonl -> review 2, fix 1, 9,990 tokens\n" in report
    assert re.findall(r"Flow of #\d", report) == ["Flow of #6"]


def test_five_runs_take_about_forty_lines_of_80_columns(project, tmp_path):
    for name in "abcde":
        transcript = session(name)
        for number in range(12):
            transcript.missing(f"{name}-tool-{number}")
        transcript.write(tmp_path / f"runs/{name}.jsonl")
    lines = project.run("metrics", tmp_path / "runs").stdout.splitlines()
    assert 35 <= len(lines) <= 42
    assert max(map(len, lines)) <= 80


def test_a_label_holds_nothing_that_mermaid_reads_as_syntax():
    assert escaped('a;b\n%%<i>"#1" ```') == "a#59;b #37;#37;#60;i#62;#34;#35;1#34; #96;#96;#96;"


@pytest.mark.parametrize("names", [("tokens_used", "usd_used"), ("total_tokens", "total_usd")])
def test_a_run_folder_gives_its_figures(project, tmp_path, names):
    folder = run_folder(tmp_path / "run")
    write_document(folder / "budget.json", dict(zip(names, (7000, 0.5), strict=True)))
    (run,) = project.json("metrics", folder)["runs"]
    assert [run["tasks"][key] for key in ("total", "done", "failed", "replans", "mechanical_failures")] == [
        2,
        1,
        1,
        1,
        2,
    ]
    assert (run["total_tokens"], run["cost_usd"], run["requests"], run["checks"]) == (7000, 0.5, None, "red")
    assert (run["phases"], run["duration_seconds"]) == ({"PLAN": 240, "BUILD": 1800}, 2100)
    assert run["escalations"] == ["run abort: T2 ran out of iterations"]


def test_run_notes_count_a_runs_tokens_once_and_score_each_seat(project, tmp_path):
    long = "## Outcome\nsuccess\n## Files changed\n- `a.py`\n- lib/b.py\n"
    long += "## Friction\n- CI is slow\n- no seed data\n"
    path = notes(
        tmp_path / "notes.json",
        (
            long + "## Observations\n" + "word " * 40 + "\n## Test results\n12 passed, 1 failed",
            "adapter=w run=r seats=planner:haiku,reviewer:opus model=haiku "
            "isolation=worktree:x tokens=500 duration=9000"
            "\nextra-seats=reviewer-a2:opus:70",
        ),
        (
            "Outcome: partial. Files: a.py. Friction: none.",
            "adapter=w run=r seats=scribe:haiku tokens=see:i0",
        ),
        ("", "Used opus for the bulk import, inline."),
    )
    document = project.json("metrics", path)
    (run,) = document["runs"]
    assert (run["total_tokens"], run["duration_seconds"], run["notes"]["extra_tokens"]) == (500, 9, 70)
    assert [(each["role"], each["aligned"]) for each in run["delegations"]] == [
        ("planner", False),
        ("reviewer", True),
        ("reviewer-a2", True),
        ("scribe", None),
        ("bulk", False),
    ]
    wanted = {
        "outcomes": {"success": 1, "partial": 1},
        "files": ["a.py", "lib/b.py"],
        "friction": ["CI is slow", "no seed data"],
        "tests": {"passed": 12, "failed": 1},
        "sizes": {"appropriate": 1, "sparse": 1},
        "coverage": 2 / 3,
        "score": 1 / 3,
        "missing": ["i2: session-tracking"],
        "isolation": ["worktree", "inline"],
    }
    assert {key: run["notes"][key] for key in wanted} == wanted
    assert [each["signal"] for each in document["findings"]] == 2 * ["noted-friction"] + 2 * [
        "model-mismatch"
    ]


@pytest.mark.parametrize("field", ["substituted=planner", "model-source=self-report"])
def test_a_substituted_or_self_reported_model_is_no_mismatch(project, tmp_path, field):
    path = notes(tmp_path / "notes.json", ("Outcome: success", f"adapter=w seats=planner:sonnet {field}"))
    assert project.ledger.metrics([path]).runs[0].alignment == (0, 0)


@pytest.mark.parametrize(("role", "share"), [("review", 0.8), (None, None)])
def test_note_volume_counts_bytes_and_needs_roles_for_a_share(project, tmp_path, role, share):
    project.write("docs/harness/config.toml", '[notes]\nchecklist = "qa"\n')
    tracking = {"key": "session-tracking", "body": "x" * 500, "role": role and "work"}
    items = [
        {"id": name, "notes": [tracking, {"key": "qa", "body": "é" * letters, "role": role}]}
        for name, letters in (("a", 500), ("b", 1500))
    ]
    path = write_document(tmp_path / "notes.json", {"items": items})
    report = project.json("metrics", path)["runs"][0]["notes"]
    assert (report["review_share"], report["checklist_bytes"]) == (share, 2000)
    assert (report["largest_note"], report["largest_bytes"]) == ("b: qa", 3000)


def test_notes_with_no_tracking_say_so(project, tmp_path):
    (warning,) = project.ledger.metrics([notes(tmp_path / "notes.json", ("", ""))]).warnings
    assert "no implementation run data found" in warning
