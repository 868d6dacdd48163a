"""Tell a file's format from its content, and read it."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from retro_ledger.agents.readers.source import Extent, Source
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError

KNOWN = (
    "retro reads transcripts of Claude Code, Codex, Copilot CLI, Gemini CLI, OpenCode (exports) and Pi, "
    "swe-team run folders, and exported run notes"
)
_LINES_SNIFFED = 50

#: For each reader of JSON lines, a test that one of the first records passes.
_LINES: dict[str, Callable[[str, dict[str, Any]], bool]] = {
    "codex": lambda kind, record: (
        "payload" in record and kind in ("session_meta", "turn_context", "response_item", "event_msg")
    ),
    "copilot_cli": lambda kind, record: (
        "data" in record and kind.startswith(("session.", "user.", "assistant.", "tool."))
    ),
    "pi": lambda kind, record: kind == "session" or (kind == "message" and "message" in record),
    "gemini_cli": lambda kind, record: not kind and "sessionId" in record and "messages" not in record,
    "claude_code": lambda kind, record: (
        (kind in ("user", "assistant") and "message" in record)
        or (bool(kind) and any(key in record for key in ("sessionId", "leafUuid", "snapshot")))
    ),
}
#: For each reader of one document, the keys that it has at the top.
_DOCUMENTS = {
    "gemini_cli": {"sessionId", "messages"},
    "opencode": {"info", "messages"},
    "run_notes": {"items"},
}


def read(path: Path, extent: Extent) -> Run:
    """The run in one file, without its sub-agents. Only the reader that is needed gets imported."""
    if not path.is_file():
        raise FormatError("not a regular file" if path.exists() else "no such file or folder", path=str(path))
    run = _reader(path)(Source(path, extent))
    run.id = run.id or str(path.resolve())
    return run


def child_files(run: Run) -> list[Path]:
    """The files of a session's sub-agents, for the agents that keep them in a known place."""
    path = Path(run.path)
    if run.parent is not None:
        return []
    if run.agent == "gemini-cli" and run.id.replace("-", "").isalnum():
        return sorted((path.parent / run.id).glob("*.json*"))
    if run.agent == "claude-code":
        from retro_ledger.agents.readers import claude_code

        return claude_code.child_files(path, run)
    return []


def _reader(path: Path) -> Callable[[Source], Run]:
    source = Source(path, Extent(lines=_LINES_SNIFFED))
    for _, record in source.records(dict[str, Any]):
        for name, recognises in _LINES.items():
            if recognises(str(record.get("type") or ""), record):
                return _imported(name, "read")
    problem = "not a known format" if source.lines else "the file is empty"
    line = 1
    try:
        keys = set(Source(path).document(dict[str, msgspec.Raw]))
    except FormatError as error:
        keys, line = set(), error.line
        problem += f" ({error.reason})" if source.lines else ""
    for name, wanted in _DOCUMENTS.items():
        if wanted <= keys:
            return _imported(name, "read_document")
    raise FormatError(f"{problem}; {KNOWN}", line, str(path))


def _imported(module: str, function: str) -> Callable[[Source], Run]:
    reader: Callable[[Source], Run] = getattr(
        import_module(f"retro_ledger.agents.readers.{module}"), function
    )
    return reader
