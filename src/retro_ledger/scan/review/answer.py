"""A model's answer to a packet: getting one from a judge, and reading it as models really write it."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from retro_ledger.agents.catalog import JUDGES
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.redact import quote
from retro_ledger.scan.review.packet import Packet
from retro_ledger.system import process
from retro_ledger.workspace import Workspace

#: Set for the judge, whose own hooks may call retro again.
_GUARD = "RETRO_JUDGING"
MAX_CHARACTERS = 1_000_000
MAX_CLAIMS = 200
_MOST_SYNTAX_ERRORS = 100
_LISTS = ("problems", "findings", "false_alarms")
#: A backslash that JSON knows, one that it does not (as in a pattern's `\s`), or a comma that ends a list.
#: `\b` counts as unknown, since it is meant as a word's edge and never as a backspace.
_SLIPS = r"""(\\["\\/fnrt]|\\u[0-9a-fA-F]{4})|(\\)|,(?=[ \t\r]*\n\s{0,99}[\]}])"""


class Claim(NamedTuple):
    """A problem that a model reports: the calls that `match`, or the listed problems with these `numbers`.

    Its text is scrubbed, and empty where the model gave none. Its patterns are not yet checked.
    """

    title: str
    remedy: str
    match: list[Any]
    numbers: list[str]
    #: The listed or known problem that it says it is about.
    key: str


class Answer(NamedTuple):
    """`false_alarms` holds numbers and keys of what the packet listed. `findings` are not yet checked."""

    claims: list[Claim]
    findings: list[Any]
    false_alarms: list[str]
    warnings: list[str]


def read(reply: str, name: str = "answer") -> Answer:
    """The answer in a reply that may have fences and prose. Of broken JSON, the whole claims are saved."""
    if len(reply) > MAX_CHARACTERS:
        raise FormatError(f"longer than the limit of {MAX_CHARACTERS:,} characters", path=name)
    errors: list[tuple[int, str]] = []
    objects = list(_objects(reply, errors))
    # A model that thinks aloud gives its final answer last.
    whole = [each for each in objects if not each.keys().isdisjoint(_LISTS)][-1:]
    claims = [each for each in objects if not each.keys().isdisjoint(("match", "numbers"))]
    if not whole and not claims:
        line, cause = errors[0] if errors else (1, "no JSON object with `problems`")
        raise FormatError(f"{cause}; give a model's reply to `retro scan --packet`", line, name)
    problems, findings, false_alarms = (_list(whole[0].get(key)) if whole else [] for key in _LISTS)
    problems = problems or claims
    if len(problems) > MAX_CLAIMS:
        raise FormatError(f"more than the limit of {MAX_CLAIMS} problems; give them in parts", path=name)
    lost = [] if whole else [f"part of the answer is lost at line {line}: {why}" for line, why in errors[:1]]
    return Answer(list(map(_claim, problems)), findings, _names(false_alarms), lost)


def _objects(reply: str, errors: list[tuple[int, str]]) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects that can be read. `errors` gains the line and fault of each other one."""
    text = re.sub(_SLIPS, lambda found: found[1] or (found[2] or "") * 2, reply)
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() < end or len(errors) >= _MOST_SYNTAX_ERRORS:
            continue
        try:
            found, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            errors.append((error.lineno, f"not valid JSON ({error.msg})"))
        except (ValueError, RecursionError):
            errors.append((text.count("\n", 0, start.start()) + 1, "a value is too long or too deep"))
        else:
            # An agent may wrap the answer in a report of its own.
            inner = found.get("structured_output") or found.get("result")
            yield from _objects(inner, errors) if isinstance(inner, str) else ()
            yield inner if isinstance(inner, dict) else found


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _names(value: object) -> list[str]:
    return re.findall(r"[\w-]+", " ".join(map(str, _list(value))))


def _claim(given: object) -> Claim:
    fields = given if isinstance(given, dict) else {"title": given}
    title, remedy, key = (" ".join(map(str, _list(fields.get(name)))) for name in ("title", "remedy", "key"))
    match = [{"error": item} if isinstance(item, str) else item for item in _list(fields.get("match"))]
    match = [
        {name: it for name, it in item.items() if it} if isinstance(item, dict) else item for item in match
    ]
    # With no pattern, a key names a listed problem as its number does.
    numbers = _names(fields.get("numbers")) or ([key] if key and not match else [])
    return Claim(quote(title, 200), quote(remedy, 400), match, numbers, key)


def ask(workspace: Workspace, judge: str, packet: Packet) -> Answer:
    """Send the packet, once, to a command of the user's. A RetroError says why there is no answer."""
    if os.environ.get(_GUARD):
        raise RetroError(f"the judge was not started: {_GUARD} shows that this is already a judge's session")
    command: str | list[str] = judge
    if judge in JUDGES:
        command = [packet.schema if word == "{schema}" else word for word in JUDGES[judge]]
    limit = workspace.settings.scan.judge_timeout_seconds
    done = process.run(command, cwd=workspace.start, timeout=limit, stdin=packet.text, env={_GUARD: "1"})
    if done.exit_code is None:
        raise RetroError(f"the judge timed out after {limit} s{_reason(done)}")
    if done.exit_code:
        raise RetroError(f"the judge failed with exit code {done.exit_code}{_reason(done)}")
    try:
        return read(done.stdout)
    except FormatError:
        raise RetroError(f"the judge did not answer with a JSON object{_reason(done)}") from None


def _reason(done: process.Finished) -> str:
    """What the judge said last. An agent that reports in JSON puts its error there, and not on stderr."""
    report = next(_objects(done.stdout[-MAX_CHARACTERS:], []), {})
    reported = next((report[key] for key in ("result", "errors", "error", "subtype") if report.get(key)), "")
    output = str(reported) or done.stderr.strip() or done.stdout.strip()
    last_lines = [quote(line[:2000], 160) for line in output.split("\n") if line.strip()][-2:]
    return f": {' '.join(last_lines)}" if last_lines else ""
