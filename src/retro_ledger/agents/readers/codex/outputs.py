"""What Codex's tools take and give back, most of which is text written for the model."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec

from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.run import Ending

_EXIT_CODE = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,9})")
_RUNNING = re.compile(r"(?:Process|Script) running with (session|cell) ID (\w+)")
_NOT_RUN = re.compile(r"\w+ failed for|exec command rejected|patch rejected")
_FAILED = (
    *("apply_patch verification", "Script failed", "collab spawn failed"),
    *("failed to ", "execution error"),
)
_JSON_EXIT_CODE = re.compile(r'"exit_code": ?(-?\d{1,9})')
_SESSION_ID = re.compile(r"""(?:session_id|SESSION_ID)["']?[:=] ?(\d+)""")
#: How far from either end of what a script printed that id may be.
_ID_REACH = 200
#: A command's result as JSON, printed apart from its output.
_BARE_RESULT = re.compile(r'\{"chunk_id":"\w*"(?:,"\w+":[-+\d.e]+)*\}\n?')
#: A JavaScript string, in any of its three quotes.
_STRING = r"""("(?>(?:[^"\\]++|\\.)*)"|'(?>(?:[^'\\]++|\\.)*)'|`(?>(?:[^`\\]++|\\.)*)`)"""
_COMMAND = re.compile(rf"""(?:cmd|command)["']?: ?{_STRING}""", re.DOTALL)
_WORKDIR = re.compile(rf"""workdir["']?: ?{_STRING}""", re.DOTALL)
_TOOL = re.compile(r"tools\.(\w+)\(")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_SCRIPT_CHARACTERS = 20_000
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


@dataclass(slots=True)
class Script:
    """A call in code mode: the tools that its JavaScript names, and the commands that it spells out."""

    tools: set[str]
    commands: list[str]
    folder: str
    #: The process whose output it fetches, if that is all it does.
    polls: str


@dataclass(slots=True)
class Output:
    """`running` names a process or script that a later call may poll, such as `session 7` or `cell 3`."""

    text: str
    outcome: Ending
    running: str = ""


def as_object(value: object) -> dict[str, Any]:
    """An object, whether it is stored as one or as JSON text. Empty for anything else."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return _decode_object(value)
        except (msgspec.DecodeError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def script(source: str) -> Script:
    source = source[:_SCRIPT_CHARACTERS]
    tools = set(_TOOL.findall(source))
    folder = _WORKDIR.search(source)
    session = _SESSION_ID.search(source) if tools == {"write_stdin"} else None
    return Script(
        tools,
        commands=[_unquoted(string) for string in _COMMAND.findall(source)],
        folder=_unquoted(folder[1]) if folder else "",
        polls=f"session {session[1]}" if session else "",
    )


def output(stored: object, exit_code: int | None = None) -> Output:
    """A tool's own text and how it ended. `exit_code` is what an event said, which wins over the text."""
    whole = text_of(stored)
    header, separator, text = whole.partition("\nOutput:\n")
    if not separator:
        fields = as_object(whole) or as_object(stored)
        header, text = whole[:500], text_of(fields.get("output")) or whole
        code = as_object(fields.get("metadata")).get("exit_code", fields.get("exit_code"))
        exit_code = code if exit_code is None else exit_code
    if _NOT_RUN.match(whole):
        return _not_run(whole, text)
    if whole.startswith(("aborted", "Script terminated")):
        return Output(text, "cancelled")
    running = _RUNNING.search(header)
    if running:
        return Output(text, "pending", f"{running[1]} {running[2]}")
    if whole.startswith("Script completed"):
        return _printed(text)
    found = _EXIT_CODE.search(header)
    if found and exit_code is None:
        exit_code = int(found[1])
    return Output(text, "failed" if exit_code or whole.startswith(_FAILED) else "ok")


def _not_run(whole: str, text: str) -> Output:
    if "rejected by user" in whole:
        return Output("", "refused")
    if "rejected" in whole.lower():
        return Output(text.rpartition("rejected: ")[2].rstrip('\\")} '), "blocked")
    return Output(text, "failed")


def _printed(text: str) -> Output:
    """A script prints what it likes: often a command's whole result as JSON, and often only its output."""
    result = as_object(text.strip())
    if "output" in result and result.keys() & {"exit_code", "session_id"}:
        text, exit_code = text_of(result["output"]), result.get("exit_code")
        if exit_code is None:
            return Output(text, "pending", f"session {result.get('session_id')}")
        return Output(text, "failed" if exit_code else "ok")
    # A script that prints the output alone adds the id of a process that goes on, in a way of its own.
    session = _SESSION_ID.search(f"{text[:_ID_REACH]}\n{text[-_ID_REACH:]}")
    codes = _JSON_EXIT_CODE.findall(text)
    if codes or '"output":"' in text:
        text = _BARE_RESULT.sub("", text).replace("\\n", "\n")
    outcome: Ending = "failed" if any(map(int, codes)) else "ok"
    return Output(text, outcome, f"session {session[1]}" if session else "")


def _unquoted(string: str) -> str:
    """The value of a JavaScript string. Most are JSON too."""
    try:
        return msgspec.json.decode(string, type=str)
    except msgspec.DecodeError:
        return re.sub(r"(?s)\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), string[1:-1])
