import itertools
import time
from datetime import timedelta

import pytest
from killing import survives

from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.hosts import hook_state, session_end
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

from sessions import MISSING, briefing, errors, findings, fire, rough_session, saved
from transcripts import Claude, write_lines

OBSERVED = "The seed script is undocumented"


@pytest.fixture(autouse=True)
def observed(project):
    project.ledger.init()
    project.commit()
    project.ledger.observe(OBSERVED, agent="claude-code")


def end(project, transcript=None, seconds=100, session="s1"):
    payload = Payload(agent="claude-code", session=session, transcript=transcript)
    session_end.end(Workspace(project.root, project.clock), payload, time.monotonic() + seconds)


def test_it_saves_only_its_own_agents_observations_and_git_sees_only_the_retro(project, home):
    project.ledger.observe("Another agent is still at work", agent="codex")
    end(project, rough_session(home))
    assert (saved(project), len(findings(project))) == ([OBSERVED], 1)
    assert project.git("status", "--porcelain", "-uall").count("\n") == 0


def test_two_sessions_of_one_agent_keep_their_entries_apart(project, monkeypatch):
    def ending(session):
        payload = Payload(agent="codex", session=session)
        session_end.end(Workspace(project.root, project.clock), payload, time.monotonic() + 100)
        retros = project.ledger.harvest().retros
        return sorted([(it.session, it.description[:5]) for it in retro.entries] for retro in retros)

    for session in ("one", "two", "gone", ""):
        monkeypatch.setenv("CODEX_THREAD_ID", session)
        project.ledger.observe(f"{session:5} could not pull an image", agent="codex")
    first = [("one", "one  "), ("one", "     ")]
    assert ending("one") == [first]
    assert ending("two") == [first, [("two", "two  ")]]
    project.clock.time += timedelta(days=1)
    assert ending("next") == [[("gone", "gone ")], first, [("two", "two  ")]]


def test_a_failure_that_was_weak_alone_is_a_finding_when_a_second_session_has_it(project, home):
    def stumble(name):
        session = Claude(name).user("Seed the database")
        session.bash("./seed --all", "seed: the fixture catalog has no tenant named demo", exit=1)
        session.bash("./seed --all --tenant local", "ok")
        end(project, write_lines(home / f"{name}.jsonl", session.records), session=name)

    stumble("first")
    assert findings(project) == []
    stumble("second")
    retros = project.ledger.drain(action="all").retros
    assert [(entry.session, entry.failure.command) for retro in retros for entry in retro.entries] == [
        ("first", "./seed --all"),
        ("second", "./seed --all"),
    ]
    assert errors(project) == []


def test_a_second_session_gets_a_hint_from_what_the_first_left_unreviewed(project, home):
    end(project, rough_session(home))
    failed = {"tool_name": "Bash", "tool_input": {"command": "python build.py"}, "error": MISSING}
    said = fire(project, "failure", "s2", hook_event_name="PostToolUseFailure", **failed)
    assert "python3" in said


def test_a_finding_is_not_kept_when_the_agent_has_noted_it(project, home):
    project.ledger.observe("There is no python on the PATH, only python3", agent="claude-code")
    end(project, rough_session(home))
    assert (len(saved(project)), findings(project)) == (2, [])
    assert project.ledger.scan([rough_session(home)], keep=True).kept == 0


def test_a_setting_saves_findings_too(project, home):
    project.write("docs/harness/config.toml", "[hooks]\nsave_findings = true\n")
    end(project, rough_session(home))
    assert (len(saved(project)), findings(project)) == (2, [])


def test_a_held_lock_leaves_the_work_to_the_next_hook(project, home):
    with files.locked(project.root / "docs/harness/_buffers"):
        end(project, rough_session(home), seconds=0)
    assert saved(project) == []
    assert "another process has held" in errors(project)[-1]
    assert "1 finished session left 2 new entries." in briefing(project)
    assert (saved(project), len(findings(project))) == ([OBSERVED], 1)


def test_a_transcript_that_never_fits_is_handed_to_the_agent_once(project, home):
    transcript = rough_session(home)
    end(project, transcript, seconds=0)
    end(project, seconds=0, session="s2")
    assert saved(project) == [OBSERVED]
    assert f"```paths\n{transcript}\n```" in briefing(project, "a")
    assert briefing(project, "b") == ""


@pytest.mark.parametrize("broken", ["transcript", "settings"])
def test_a_broken_file_is_logged_and_costs_no_observation(project, home, broken):
    transcript = rough_session(home)
    (transcript if broken == "transcript" else project.root / "docs/harness/config.toml").write_text("[[[")
    fire(project, "end", transcript_path=transcript)
    assert saved(project) == [OBSERVED]
    assert "scanning a session" in errors(project)[0]
    assert "in docs/harness/_buffers/hooks/errors.log" in project.ledger.check().advice[-1]


def test_a_kill_before_any_write_loses_and_repeats_nothing(project, home):
    transcript = rough_session(home)
    for number in itertools.count(1):
        project.git("clean", "-fdxq")
        project.ledger.observe(OBSERVED, agent="claude-code")
        finished = survives(lambda: end(project, transcript), killed_at=number)
        end(project, transcript)
        assert (saved(project), len(findings(project)), errors(project)) == ([OBSERVED], 1, [])
        if finished:
            break
    assert number > 10


def test_state_and_log_stay_bounded(project):
    state = hook_state.HookState(project.root)
    for number in range(230):
        assert state.claim("briefed", f"s{number}")
    for number in range(60):
        state.log(project.clock(), f"error {number} " + "long " * 200)
    assert len(list((project.root / hook_state.FOLDER / "briefed").iterdir())) == 200
    assert (len(errors(project)), "error 59 " in errors(project)[-1]) == (50, True)
    assert max(map(len, errors(project))) < 430
