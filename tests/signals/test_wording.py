"""A finding names the real cause, and claims no more than the transcript shows."""

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.sessions.findings import ranked
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import ScanSettings
from retro_ledger.signals.survey import findings_in

from transcripts import session, write_lines


@pytest.fixture
def scan(tmp_path):
    def scan(transcript, *, weak=False):
        path = tmp_path / "s1.jsonl"
        (run,), _ = load([write_lines(path, getattr(transcript, "records", transcript))])
        found = ranked(findings_in([Trace(run)], ScanSettings()))
        return [finding for finding in found if weak or not finding.weak]

    return scan


def descriptions(findings):
    return [finding.description for finding in findings]


def test_a_cause_that_will_still_be_there_is_strong_at_once_and_carries_its_failure(scan):
    error = "/home/ada/shop/seed.sh: line 3: python: command not found"
    (finding,) = scan(session().bash("./seed.sh --password=hunter2hunter2", error, exit=127))
    assert finding.remedy == "Use `python3` instead of `python`"
    assert finding.failure.command == "./seed.sh --password=[REDACTED]"
    assert finding.failure.error.endswith("~/shop/seed.sh: line 3: python: command not found")


def test_a_tool_that_the_agent_looked_for_and_did_without_is_missing(scan):
    def looked():
        return session().bash("command -v shellcheck", exit=1)

    (finding,) = scan(looked().says("`shellcheck` isn’t installed, so I will only check the syntax."))
    assert finding.key == scan(session().missing("shellcheck"))[0].key
    assert scan(looked().says("I will use the project's own linter."), weak=True) == []


def test_a_conflict_is_ordinary_work_only_when_git_says_so(scan):
    sql = "ERROR: there is no unique or exclusion constraint matching the ON CONFLICT specification"
    (finding,) = scan(session().repeat(3, lambda it: it.bash("psql -f seed.sql", sql, exit=1)))
    assert finding.count == 3
    merge = "CONFLICT (content): Merge conflict in a.py"
    assert scan(session().repeat(3, lambda it: it.bash("git rebase main", merge, exit=1)), weak=True) == []


def test_a_check_that_passes_elsewhere_or_with_other_options_is_not_flaky(scan):
    def failed():
        return session().bash("pytest -q", "FAILED test_cart.py::test_total", exit=1)

    assert "flaky" in scan(failed().bash("pytest -q"))[0].description
    for other in ("pytest -q test_tax.py", "cd api && pytest -q", "TZ=UTC pytest -q", "pytest -q | grep x"):
        assert scan(failed().bash(other)) == []


@pytest.mark.parametrize(
    "words",
    [
        "CI is red again",
        "Fix the failing CI",
        "it fails on CI",
        "https://example.com/a/b/actions/runs/1/job/2",
    ],
)
def test_a_red_ci_is_the_agents_once_it_has_changed_something(scan, words):
    assert [each.signal for each in scan(session().edit().says("Done.").user(words))] == ["upstream-failure"]
    assert scan(session().read("a.py").says("Read.").user(words)) == []


@pytest.mark.parametrize(
    "words",
    [
        "Make the CI job fail on lint warnings",
        "The CI job should fail on lint warnings",
        "Have the pipeline fail early",
        "Make sure the build fails without a token",
        "Next time the cron job runs it should skip archived rows",
        "In the future we will support Postgres too",
        "From now on the export has a header",
        "Wrong passwords should lock the account",
        "Stop logging the request body",
        "Beim nächsten Mal, wenn der Job läuft, soll er nichts senden",
        "Zeig eine Meldung, wenn das Login nicht geht, sonst funktioniert nichts",
        "Если сборка не работает, отправь письмо",
        "不要なファイルを削除してください",
        "パスワードが間違っている場合はエラーを表示して",
        "アプリが勝手に再起動する原因を調べて",
        "動かない場合は再試行して",
        "次回ジョブが動くときはメールを送らないでください",
        "Add a test that fails on CI without the token",
        "Document why the build fails without a token",
        "You should have access to the staging database now",
        "We only support Postgres, so drop the SQLite code",
        "I thought we could add a dark mode next",
        "Muestra un aviso si no funciona la red",
    ],
)
def test_a_task_that_sounds_like_a_complaint_is_none(scan, words):
    assert scan(session().edit().says("Done.").user(words), weak=True) == []


def test_a_no_that_answers_the_agents_question_is_weak(scan):
    assert scan(session().edit().says("Shall I add docs too?").user("no, that can wait")) == []


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("no, use pnpm", "Use pnpm"),
        ("never open PRs against release!!! Now close it.", "Never open PRs against release"),
        ("That's wrong. We always squash.", "We always squash"),
        ("that's wrong", None),
    ],
)
def test_a_correction_that_states_a_rule_has_it_as_its_remedy(scan, words, remedy):
    assert [finding.remedy for finding in scan(session().edit().says("Done.").user(words))] == [remedy]


def test_a_request_that_starts_a_new_round_after_a_push_is_not_a_repeat(scan):
    ask = "address the review comments on the export branch"
    transcript = session(prompt=ask).edit().bash("git push").says("Pushed.").user(ask)
    assert scan(transcript) == []


def test_a_standing_cause_is_found_behind_a_pipe_but_not_in_a_printed_log(scan):
    error = "fatal: Authentication failed"
    assert [each.key for each in scan(session().bash("git push 2>&1 | tail", error))] == ["credentials-git"]
    assert scan(session().bash("cat push.log | tail", error), weak=True) == []


def test_a_built_in_tool_that_cannot_start_is_named_and_not_its_binary(scan):
    error = "ENOENT: no such file or directory, posix_spawn '/opt/agent'"
    assert descriptions(scan(session().tool("Grep", {"pattern": "x"}, error, True))) == [
        "The agent's `Grep` tool is not available"
    ]


def test_an_unknown_error_is_weak_when_the_next_try_works_and_strong_after_a_detour(scan):
    def failed():
        return session().bash("render chart", "no backend", exit=1)

    assert scan(failed().bash("render --svg chart")) == []
    detour = failed().read("a").read("b").read("c").bash("render --svg chart")
    assert descriptions(scan(detour)) == ["`render` fails: no backend"]


def test_one_error_met_by_several_commands_is_one_finding(scan):
    transcript = session()
    for task in ("build", "test", "publish"):
        transcript.bash(f"npm run {task}", "Error: the theme server gave up after one try", exit=1)
    assert [finding.count for finding in scan(transcript)] == [3]


def test_an_excuse_made_after_an_edit_is_not_laid_to_the_failure_before_it(scan):
    transcript = session().bash("tsc", "error TS2304: no name", exit=1).edit()
    transcript.bash("pytest", "FAILED test_probe", exit=1).says("That failure is pre-existing.")
    assert [each.description.partition(" fails")[0] for each in scan(transcript)] == ["`pytest`"]


def test_failures_that_the_person_reports_in_a_row_are_one_finding(scan):
    transcript = session()
    for words in ("the redirect doesn't work", "same error", "TypeError: x is undefined"):
        transcript.edit().says("Try it now.").user(words)
    assert descriptions(scan(transcript)) == [
        'The person came back with a failure 3 times: "the redirect doesn\'t work"'
    ]


@pytest.mark.parametrize(
    "words", ["keep the fallback if the relay still fails", "mail me when the build fails"]
)
def test_a_supposed_failure_is_no_report(scan, words):
    assert scan(session().edit().says("Done.").user(words), weak=True) == []


def test_a_failure_is_not_the_agents_when_it_has_changed_nothing(scan):
    assert scan(session().read("a.py").says("I have read it.").user("the export doesn't work")) == []


def test_swearing_after_an_interrupt_is_not_called_a_correction(scan):
    transcript = session().says("Next").user("[Request interrupted by user]").user("open the fucking file")
    (finding,) = scan(transcript, weak=True)
    assert finding.weak
    assert finding.description == 'The person interrupted the agent, then said: "open the fucking file"'


def test_an_old_refusal_in_mild_words_is_told_from_a_programs_message(scan):
    words = "please add the icon first"
    assert descriptions(scan(session().tool("Bash", {"command": "cd /a && git commit"}, words, True))) == [
        f'The person stopped Bash `git commit`: "{words}"'
    ]
    assert scan(session().tool("Bash", {"command": "deploy"}, "Please log in first", True)) == []


def test_an_approved_plan_is_not_the_persons_voice(scan):
    plan = "Implement the following:\nYou forgot the index, so add it."
    assert scan(session().says("Here is the plan.").user(plan, planContent=plan), weak=True) == []


def codex(*calls):
    payloads = [
        payload
        for command, output, code in calls
        for payload in (
            {"type": "function_call", "name": "exec_command", "arguments": {"cmd": command}},
            {"type": "function_call_output", "output": f"Exit code: {code}\nOutput:\n{output}"},
        )
    ]
    return [{"type": "response_item", "payload": payload} for payload in payloads]


def test_a_program_that_scolds_is_not_taken_for_the_person(scan):
    found = scan(codex(("brew update", "Don't run this as root!", 1)), weak=True)
    assert [finding.signal for finding in found] == ["tool-error"]


@pytest.mark.parametrize(
    ("commands", "signals"),
    [
        (["cat a.py", "ls", "cat a.py"], ["re-read"]),
        (["sed -n 1,9p a.py", "sed -n 10,19p a.py"], []),
        (["cat a.py", "black a.py", "cat a.py"], []),
        (["cat a.py", "nl b.py | head", "cat c.py"], ["serial-calls"]),
    ],
)
def test_files_read_in_the_shell_count_as_reads(scan, commands, signals):
    found = scan(codex(*((command, "text", 0) for command in commands)), weak=True)
    assert [finding.signal for finding in found] == signals


def test_an_approval_that_names_no_call_is_for_the_next_to_end(scan):
    events = [
        {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": "web_fetch"}},
        {"type": "permission.completed", "data": {"result": {"kind": "approved"}}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c", "success": True}},
    ]
    assert [(each.signal, each.count) for each in scan(events * 3)] == [("permission-reapproval", 3)]
