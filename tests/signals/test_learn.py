import json

import pytest

from retro_ledger.errors import InputError
from retro_ledger.store import learnings

from transcripts import run_folder, session, write_lines

TEAM = ".claude/swe-team"


def lines(project, name):
    return [json.loads(line) for line in project.read(f"{TEAM}/{name}").splitlines()]


def test_a_run_folder_gives_its_failures_by_cause(project, tmp_path):
    (scanned,) = project.json("scan", run_folder(tmp_path / "run"))["sessions"]
    assert [(each["description"], each["count"]) for each in scanned["findings"]] == [
        ("2 mechanical failures on T2: the mail server stub is not running", 2),
        ("1 replan: currency rounding was not planned", 1),
    ]
    assert scanned["metrics"]["tasks"]["first_time"] == ["T1 Add the invoice page (S)"]


def test_learnings_and_the_event_are_written_once(project):
    folder = run_folder(project.root / TEAM / "runs/r1")
    written = project.ledger.scan([folder], learn=True).learnings
    stored = lines(project, "learnings.jsonl")
    assert [each["scope"] for each in stored] == ["verification", "planning", "planning", "planning"]
    assert {(each["kind"], each["evidence_run_id"]) for each in stored} == {("learning", "r1")}
    assert written[0].startswith("the mail server stub is not running: 2 mechanical failures on T2.")
    assert learnings.recent(project.root)[-1] == ("planning", written[-1])
    event = lines(project, "runs/r1/events.jsonl")[-1]
    assert (event["kind"], event["lessons_written"]) == ("retro_complete", 4)
    assert event["metrics"] == {"tasks_total": 2, "tasks_done": 1, "replans": 1, "mech_fails": 2}
    before = project.files()
    assert project.ledger.scan([folder], learn=True).learnings == ()
    assert project.files() == before


def test_a_cause_that_is_already_known_is_not_learnt_again(project):
    for id in ("r1", "r2"):
        written = project.ledger.scan(
            [run_folder(project.root / TEAM / "runs" / id, id=id)], learn=True
        ).learnings
    assert written == (
        "Run r2 finished 1 of 2 tasks with 1 replan, for 52,000 tokens and $1.25. "
        "Budget similar work from these figures.",
    )


def test_at_most_five_are_added_to_a_file_that_keeps_its_line_ends(project, tmp_path):
    old = '\ufeff{"scope": "build", "lesson": "Old"}\r\nnot json'
    project.write(f"{TEAM}/learnings.jsonl", old)
    reasons = ("fonts", "proxy", "locale", "timezone", "licence", "quota")
    folder = run_folder(
        tmp_path / "run", events=[{"kind": "blocker", "reason": reason} for reason in reasons]
    )
    assert len(project.ledger.scan([folder], learn=True).learnings) == 5
    assert project.read(f"{TEAM}/learnings.jsonl").startswith(old + "\r\n{")
    assert len(learnings.recent(project.root)) == 6


@pytest.mark.parametrize(
    ("status", "config", "reason"),
    [
        ("running", "{}", "has not ended"),
        ("succeeded", "{}", "no run_complete event"),
        ("failed", '{"retro": {"enabled": false}}', "retro.enabled is false"),
    ],
)
def test_nothing_is_learnt_from_a_run_that_is_not_due(project, status, config, reason):
    project.write(f"{TEAM}/config.json", config)
    folder = run_folder(project.root / TEAM / "runs/r1", status)
    before = project.files()
    assert reason in project.ledger.scan([folder], learn=True).warnings[0]
    assert project.files() == before


def test_a_run_that_ended_in_planning_is_passed_over_in_silence(project, tmp_path):
    folder = run_folder(tmp_path / "run", "aborted")
    write_lines(folder / "events.jsonl", [{"kind": "phase_enter", "phase": "PLAN"}])
    for name in ("tasks.json", "verification.jsonl"):
        (folder / name).unlink()
    scan = project.ledger.scan([folder], learn=True)
    assert (scan.learnings, scan.warnings, (project.root / TEAM).exists()) == ((), (), False)


def test_a_transcript_has_nothing_to_learn_from(project, tmp_path):
    with pytest.raises(InputError, match="needs a run folder"):
        project.ledger.scan([session().write(tmp_path / "s1.jsonl")], learn=True)


def test_a_bad_line_in_a_run_folder_is_named_by_its_file(project, tmp_path):
    folder = run_folder(tmp_path / "run", events=["not an event"])
    (warning,) = project.ledger.scan([folder]).warnings
    assert warning == f"{folder / 'events.jsonl'}: passed over 1 bad line, first at line 1"
