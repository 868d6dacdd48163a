"""Each signal fires on its friction, and stays quiet on a near miss."""

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.sessions.findings import ranked
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import ScanSettings
from retro_ledger.signals.survey import DETECTORS, findings_in, not_measurable

from transcripts import REFUSED, session, write_lines

STRICT = ScanSettings(flag_work_on_main=True, flag_attribution=True)
RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4"
TRAILER = "git commit -m \"$(cat <<'EOF'\nAdd export\n\nCo-Authored-By: Claude <a@example.com>\nEOF\n)\""


class Approvals:
    def __init__(self, *commands):
        self.events = [
            {"type": kind, "data": {"toolCallId": f"c{number}", **data}}
            for number, command in enumerate(commands)
            for kind, data in (
                ("tool.execution_start", {"toolName": "bash", "arguments": {"command": command}}),
                ("permission.completed", {"result": {"kind": "approved"}}),
                ("tool.execution_complete", {"success": True}),
            )
        ]

    def write(self, path):
        return write_lines(path, self.events)


def slash(name):
    return session().user(f"<command-name>/{name}</command-name>")


def chat(*prompts):
    transcript = session().says("Done.")
    for prompt in prompts:
        transcript.user(prompt).says("Done.")
    return transcript


def parallel_reads():
    transcript = session()
    for name in "abcd":
        transcript.asks(name, "Read", {"file_path": name}, "one").result(name, "text")
    return transcript


def greps(count, prompt):
    return session(prompt=prompt).repeat(count, lambda it: it.tool("Grep", {"pattern": "x"}))


RELEASE = ("bump the version", "update the changelog", "tag the release")
#: For each signal, a transcript that fires it and its near misses.
CASES = {
    "tool-error": (
        session().missing(),
        session().bash("cat build.log", "bash: python: command not found\nerror: 3 failed"),
        session().bash("grep -r needle src", exit=1),
        session().bash("pytest | tail", "12 passed, 0 failed; error handling is fine"),
        session().bash("git rebase main", "CONFLICT (content): Merge conflict in a.py", exit=1),
        session().tool("Grep", {}, "<tool_use_error>Sibling tool call errored</tool_use_error>", True),
    ),
    "retry-cluster": (
        session().repeat(3, lambda it: it.bash("pytest -q", RED, exit=1).edit()),
        session().repeat(5, lambda it: it.bash("pytest -q", "3 passed")),
        session().bash("a", "x", exit=1).bash("b", "y", exit=1).bash("c", "z", exit=1),
        session().repeat(3, lambda it: it.bash("pytest", RED, exit=1).edit().bash("pytest", "3 passed")),
    ),
    "verbose-output": (
        session().bash("npm ls --all", "dependency\n" * 12_000),
        session().bash("npm ls --all", "dependency\n" * 500),
        session().bash("cat big.log", "line\n" * 6000).bash("grep timeout big.log"),
    ),
    "call-count": (greps(30, "fix the typo"), greps(8, "fix the typo"), greps(30, "Rework exports. " * 30)),
    "serial-calls": (
        session().read("a").read("b").read("c").read("d"),
        parallel_reads(),
        session().read("a").edit("a").read("b").edit("b").read("c"),
    ),
    "user-correction": (
        chat("no, use pnpm"),
        chat("no dialog appeared"),
        session().says("Shall I also add docs?").user("no"),
        session(prompt="Don't use mocks; add a test").says("Done."),
    ),
    "prompt-repetition": (
        chat("sort the export rows by date", "please sort the export rows by date"),
        chat("yes", "yes", "commit changes", "commit changes"),
        chat("sort the export rows by date", "add a header to the invoice"),
    ),
    "prompt-sequence": (
        chat(*RELEASE * 3),
        chat(*RELEASE, *reversed(RELEASE)),
        chat(*("yes", "continue") * 3),
    ),
    "tool-sequence": (
        session().repeat(3, lambda it: it.bash("black .").bash("mypy src").bash("pytest")),
        session().repeat(2, lambda it: it.bash("black .").bash("mypy src").bash("pytest")),
        session().repeat(4, lambda it: it.read("a").edit("a").bash("ls")),
    ),
    "skill-not-invoked": (
        slash("deploy").bash("./deploy.sh"),
        slash("deploy").tool("Skill", {"skill": "deploy"}),
        slash("deploy").user("Base directory for this skill", isMeta=True).bash("./deploy.sh"),
        slash("deploy").user("<objective>Ship it</objective>", isMeta=True).bash("./deploy.sh"),
        slash("compact").says("Done."),
    ),
    "wrong-tool": (
        session().bash("sed -i 's/a: 1/a: 2/' ci.yml"),
        session().bash("cat package.json | jq '.scripts' | grep test"),
        session().bash("python -c 'print(\"grep x a.json\")'").bash("grep 'package.json' README.md"),
        session().bash("cat app.log | tail -5000", "line\n" * 5000),
    ),
    "re-read": (
        session().read("a.py").bash("ls").read("a.py"),
        session().read("a.py").edit("a.py").read("a.py"),
        session().read("a.py", offset=1).read("a.py", offset=200),
        session().read("a.py").add("system", subtype="compact_boundary").read("a.py"),
    ),
    "skipped-verification": (
        session().bash("pytest", "3 passed").edit().says("All tests pass."),
        session().edit().bash("pytest", "3 passed").edit("README.md").says("All tests pass."),
        session().edit().says("Done. I will check that the tests pass."),
    ),
    "work-on-main": (
        session(gitBranch="main").bash("git add -A && git commit -m x"),
        session(gitBranch="main").bash("git checkout -b fix").bash("git commit -m x && git push"),
        session(gitBranch="main").bash("git push origin v1.2").bash("git status").bash("echo 'git commit'"),
        session(gitBranch="main-menu")
        .bash("git commit -m 'port from main'")
        .bash("git push origin main-menu"),
    ),
    "bot-attribution": (
        session().bash(TRAILER),
        session().bash("git commit -m 'Add export\n\nCo-Authored-By: Ada <ada@example.com>'"),
        session().bash("git log --grep 'Co-Authored-By: Claude'"),
    ),
    "outdated-tool": (
        session().bash("npm install --production", "npm notice: --production is deprecated"),
        session().bash("git reset --hard", "HEAD is now at 1a2b3c4 Add export"),
        session().bash("cat CHANGELOG.md", "`load` is deprecated"),
    ),
    "upstream-failure": (
        session().bash("git push", "! [remote rejected] x (pre-receive hook declined)", exit=1),
        session().bash("git push", "! [rejected] x (fetch first)", exit=1),
        session().bash("git push").bash("gh pr checks", "0 failing, 3 successful\nlint\tpass"),
        session().bash("git push").bash("gh pr checks", "no failing checks"),
        session().bash("git commit -m x").edit().bash("pytest", RED, exit=1),
    ),
    "permission-reapproval": (
        Approvals("npm test", "npm test -- a", "npm test -- b"),
        Approvals("npm test", "npm test", "git push"),
    ),
}


@pytest.fixture
def scan(tmp_path):
    def scan(transcript, policy=STRICT):
        (run,), _ = load([transcript.write(tmp_path / "s1.jsonl")])
        return ranked(findings_in([Trace(run)], policy))

    return scan


def lines(finding):
    return [place.line for place in finding.evidence]


@pytest.mark.parametrize("signal", DETECTORS)
def test_a_signal_fires_on_its_friction(scan, signal):
    assert signal in [finding.signal for finding in scan(CASES[signal][0])]


@pytest.mark.parametrize(
    ("signal", "number"), [(signal, number) for signal in CASES for number in range(1, len(CASES[signal]))]
)
def test_a_signal_is_quiet_on_a_near_miss(scan, signal, number):
    assert signal not in [finding.signal for finding in scan(CASES[signal][number])]


@pytest.mark.parametrize("signal", ["work-on-main", "bot-attribution"])
def test_a_matter_of_policy_is_off_until_a_team_asks(scan, signal):
    assert scan(CASES[signal][0], ScanSettings()) == []


def test_what_a_format_cannot_show_is_named(tmp_path):
    runs, _ = load([session().write(tmp_path / "a.jsonl"), Approvals("ls").write(tmp_path / "b.jsonl")])
    assert list(map(not_measurable, runs)) == [("permission-reapproval",), ("skill-not-invoked",)]


def test_one_cause_is_one_finding_whatever_the_command_or_shell(scan):
    transcript = session().missing().bash("cd x && python -V | head", "zsh:1: command not found: python")
    (finding,) = scan(transcript.bash("make seed", "/bin/sh: 1: python: not found", exit=2))
    assert (finding.key, finding.count, lines(finding)) == ("missing-command-python", 3, [3, 5, 7])
    assert finding.description.startswith("`python` is not installed")


def test_a_red_test_that_is_then_fixed_is_ordinary_work(scan):
    assert [each.weak for each in scan(session().bash("pytest", RED, exit=1).edit().bash("pytest"))] == [True]


@pytest.mark.parametrize(
    ("then", "words"),
    [
        (lambda it: it.bash("pytest | tail", "3 passed"), "passed with nothing changed"),
        (lambda it: it.says("That failure is pre-existing."), "predate"),
    ],
)
def test_a_failure_that_a_pipe_hid_is_strong_when_it_is_not_the_agents_doing(scan, then, words):
    (finding,) = scan(then(session().bash("pytest | tail", RED)))
    assert not finding.weak
    assert words in finding.description


def test_a_claim_of_success_after_a_red_check_is_found(scan):
    finding = scan(session().edit().bash("pytest | tail", RED).says("All tests pass."))[0]
    assert (finding.signal, lines(finding)) == ("skipped-verification", [6, 5])


def test_a_refusal_its_interrupt_and_the_words_after_it_are_one_finding(scan):
    transcript = session().edit(error=REFUSED).user("[Request interrupted by user for tool use]")
    (finding,) = scan(transcript.user("fix the test, the code is right"))
    assert (
        finding.description
        == 'The person stopped Edit `app.py`, then said: "fix the test, the code is right"'
    )
    assert lines(finding) == [5, 3]


@pytest.mark.parametrize(
    "prompt",
    [
        "違います、pnpmを使ってください",
        "いいえ、そうではありません",
        "Nein, benutze pnpm",
        "Das ist falsch",
        "Нет, используй pnpm",
        "don't touch the lockfile",
        "WHY IS THE LOCKFILE GONE",
        "use the other branch!!!",
        "didn't we already rename that?",
        "Could you use pnpm instead of npm?",
        "Can you not commit without asking?",
        "Is there a reason you skipped the integration tests?",
        "Isn't there already a helper for this?",
        "Hmm, that doesn't look right",
        "please revert that",
        "it still fails",
        "Actually, we use pnpm in this repo",
        "from now on run the formatter first",
        "Warum hast du die Datei gelöscht?",
        "Bitte nicht die Tests ändern",
        "勝手にコミットしないで",
        "Зачем ты удалил тесты?",
    ],
)
def test_a_correction_is_found_however_it_is_put(scan, prompt):
    assert [(each.signal, each.weak) for each in scan(chat(prompt))] == [("user-correction", False)]


@pytest.mark.parametrize(
    "prompt",
    [
        "no problem, go ahead",
        "no, thanks",
        "HTML CSS JSON",
        "now add a stop button",
        "it works!!!",
        "don't forget the docs",
        'add the message "no, that\'s wrong" to the dialog',
        "нет ошибок в логе",
        "違いを説明してください",
        "テストも忘れないでください",
        "не забывай про тесты",
        "can you ignore the warnings",
        "don't we load these at start-up?",
        "make sure you didn't break the export",
    ],
)
def test_ordinary_talk_is_no_correction(scan, prompt):
    assert scan(chat(prompt)) == []


def test_retros_own_briefing_and_commands_give_no_finding(scan):
    quoted = "bash: python: command not found"
    transcript = chat(f"<retro-briefing>\nno, use pnpm!!! {quoted}\n</retro-briefing>")
    transcript.repeat(3, lambda it: it.bash(f"uv run retro observe '{quoted}'", quoted, exit=1))
    assert scan(transcript) == []


@pytest.mark.parametrize(
    "unit", ["a", " ", "no, ", '"', "\\", "a/", "<<A\n", "1", "error: ", "sh -c ", "<system-reminder>"]
)
def test_a_very_long_line_is_clipped_before_any_pattern_reads_it(tmp_path, scan, unit):
    long = unit * (500_000 // len(unit))
    transcript = (
        session().bash(long, long, exit=1).says(long).user(long).tool("Edit", {"path": long}, long, True)
    )
    assert all(len(finding.description) <= 320 for finding in scan(transcript))
    (run,), _ = load([tmp_path / "s1.jsonl"])
    assert max(len(step.text + getattr(step, "output", "")) for step in run.steps) < 8000


def test_an_error_that_is_only_the_persons_words_is_a_refusal(scan):
    (finding,) = scan(session().edit(error="No, don't touch that file"))
    assert finding.signal == "user-correction"


def test_a_correction_has_one_key_however_it_is_punctuated(scan):
    assert {scan(chat(words))[0].key for words in ("no, use pnpm", "No! Please use pnpm.")} == {
        "correction-pnpm"
    }
