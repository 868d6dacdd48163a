"""What kind of line a tool printed, and what in it stays the same from one time to the next."""

import re
from functools import lru_cache

#: What a task runner, a log or an agent puts before a program's own line.
_PREFIX = (
    r'^(?:\{"[^{}]{0,200}?"output": ?"|E {2,}|\[[\w:@/.-]{1,60}\] (?!.{0,3}$)|<tool_use_error>'
    r"|[@\w][\w/.-]{0,60}(?::[\w-]{1,20}){1,2}: (?<![\d]: )(?<!:cd: )|@[\w/.-]{1,60} [\w:-]{1,30}: "
    r"|[\w.-]{1,40}/[\w./-]{1,60} [a-z:-]{1,30}: )"
)
#: A passing test, a frame of a stack, a quoted line of source an echoed command or
#: a line that a program logged in passing.
#: Any word may stand in these.
_QUOTED = (
    r"(?:[✓✔√]|\(pass\)|ok\b|PASS|--- PASS|=== RUN|test \S+ \.\.\. ok|at \S|>? ?\d+ *[|│]|\d+:? +0x"
    r"|\$ \S|> [a-z@]|.{0,60}\d\d:\d\d.{0,20}\b(?:WARN|INFO|DEBUG|LOG)\b)"
)
#: A runner's last word, which is the same whatever went wrong. In lower case.
_BOILERPLATE = (
    r"^\W*(?:(?:command |process )?(?:exit(?:ed)?|failed)(?: with)? (?:exit )?(?:code|status)\b"
    r"|\(no output"
    r"|npm (?:err!|error|warn)(?: (?:code|path|command|workspace|location|a complete|lifecycle)\b|$)"
    r"|elifecycle|err_pnpm_recursive_run"
    r"|(?:error:? +)?(?:script|recipe|command|task|run|test|build)s? .{0,200}"
    r"(?:exited|failed|finished with)|error:? +(?:task|run|test|command|build) failed|make.{0,9}: \*\*\* \["
    r"|some errors have|total output lines|script (?:error|failed)"
    r"|traceback|warn|note\b|hint\b|help\b|usage\b|for more inf|failed:? +\S+#"
    r"|(?:tests?|test files|test suites|tasks|failures|errors?):? +\d"
    r"|\d+ (?:\w+ )?(?:fail|error|pass|problem)"
    r"|fail(?:ed|ures)?\W*$|fail\s+\S+\s+[\d\[]|husky - |unhandled error|error: failed to push|caused by:$"
    r"|error\W*$)"
)
#: In lower case. Plain words, because a whole log is searched for them.
TROUBLE = (
    *("error", "errno", "err!", "err_", "fail", "fatal", "denied", "cannot", "can not", "can't", "could not"),
    *("couldn't", "unable", "not found", "no such", "unknown", "invalid", "refus", "reject", "exception"),
    *("panic", "missing", "timed out", "timeout", "not permitted", "not allowed", "not supported", "not set"),
    *("must ", "require", "exceed", "blocked", "illegal", "recognized", "unexpected", "abort", "not exist"),
    *("no match", "no module", "no test", "no rule", "already"),
)
_ERROR_LINE = r"^\W{0,4}(?:(?:\w+ )?(?i:error|fatal|panic)\b|[\w.]*(?:Error|Exception)\b|ERR_|[\w.-]+: \S)"
#: The code under way is wrong: a compiler's, a linter's or an assertion's complaint.
_WRONG_CODE = (
    r"error(?:\[E\d+\]| TS\d| CS\d|: could not compile)|\.\w{1,6}(?::\d+(?::\d+)?|\(\d+,\d+\)):? |^--> "
    r"|^\d+:\d+ +(?:error|warning)|[Aa]ssert|\b[Ee]xpect(?:ed|\()|\b[Rr]eceived\b|\bwant\b|\[build failed\]"
    r"|(?:Type|Reference|Syntax|Name|Attribute|Key|Index|Value|Indentation|JSONDecode|Import|Range)Error\b"
    r"|lint/\w+/|TestingLibrary"
)
#: Where the work stands, and no more: a conflict, a ref that is not there yet, a server's bad moment.
_STATE_OF_WORK = (
    r"CONFLICT \(|merge failed|could not apply|conflict marker|unmerged|would be overwritten"
    r"|not mergeable|nothing to commit|no changes added|already exists|not fully merged|HTTP 5\d\d|^jq: error"
    r"|no (?:checks reported|pull requests found)|bad (?:object|revision)|unknown revision|remote ref"
    r"|single revision|release not found|but not in|does not exist in"
)
#: A tool's own advice.
_ADVICE = (
    r"(?:^|[.:!] )((?:Please |You (?:must|need to|should) |Did you mean|Try |Use |Run |Install |Set |Pass )"
    r"(?!.{0,80}(?:help|more info|verbose|debug|--explain|BACKTRACE|for details|log)).{8,200})"
)
PLACE = r"\.\w{1,4}(?::\d+:|\(\d+,\d+\))"
_FAILED_TEST = (
    r"^--- FAIL: (\w+)|^FAILED (\S+::[\w:]+)|^test (\S+) \.\.\. FAILED|^FAIL +(\S+\.\w+(?: > .{1,150})?)"
    r"|^\(fail\) ([^\[]{5,100})"
    r"|^(?:FAIL|ERROR): (test\w+)"
)
_VARIABLE = (
    r"https?://\S+|(?<!\S)\S*[/\\]|\b[0-9a-f]{7,}\b|\b\d[\d.]{0,20}+ ?m?s\b|(['\"`])[^'\"`\n]{25,300}\1"
)


def bare(line: str) -> str:
    """The line as the program wrote it."""
    return re.sub(_PREFIX, "", line.strip(" \r"), count=1).strip(" ").removesuffix("</tool_use_error>")


def all_bare(output: str) -> list[str]:
    return [bare(line) for line in output.split("\n")]


def is_quoted(line: str) -> bool:
    return bool(re.match(_QUOTED, line.lstrip()))


def is_boilerplate(line: str) -> bool:
    return bool(re.match(_BOILERPLATE, line.lower()))


def tells_of_trouble(line: str) -> bool:
    lowered = line.lower()
    return any(word in lowered for word in TROUBLE)


def is_error(line: str) -> bool:
    """Whether it starts as errors do, with `error` or with the name of the program that speaks."""
    return bool(re.match(_ERROR_LINE, line))


def has_place(line: str) -> bool:
    """Whether it points into a file, as a compiler does."""
    return bool(re.search(PLACE, line))


def is_work(line: str, *, runs_code: bool = True) -> bool:
    """What a client such as `gh` "expected" is about its arguments, not about the code."""
    return bool(re.search(_STATE_OF_WORK, line) or (runs_code and re.search(_WRONG_CODE, line)))


def needs_an_edit(line: str) -> bool:
    """Whether it is a type error, or a linter's complaint that no formatter cures."""
    return bool(re.search(r" lint/\w+/\w+ +(?!FIXABLE)\S|error TS\d|^\d+:\d+ +error (?!.*prettier)", line))


def advice(line: str) -> str:
    found = re.search(_ADVICE, line)
    return found[1] if found else ""


def failed_test(line: str) -> str:
    """The name of the test that the line reports as failed, if it does."""
    found = re.match(_FAILED_TEST, line)
    return next(filter(None, found.groups())).strip() if found else ""


def masked(line: str) -> str:
    """The line without what differs each time: addresses, folders, hashes, durations and long quotations."""
    return re.sub(_VARIABLE, "…", line)


@lru_cache(maxsize=4096)
def signature(line: str) -> str:
    """The line's first steady words. Of numbers, only HTTP statuses stay."""
    return " ".join(re.findall(r"[^\W\d]\w*|(?<![\w:.#])[45]\d\d(?![\w:.])", masked(line[:400]))[:14]).lower()
