"""What agents call their tools' arguments."""

import posixpath
import re
import shlex
from collections.abc import Mapping

from retro_ledger.agents.run import Kind

_PATHS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
#: The arguments that say what a call is about, best first.
_SUBJECTS: dict[Kind, tuple[str, ...]] = {
    "shell": ("command", "cmd"),
    "read": _PATHS,
    "search": ("pattern", "glob_pattern", "dir_path", *_PATHS),
    "edit": (*_PATHS, "patchText", "input"),
    "agent": ("description", "message", "objective", "task", "prompt"),
    "skill": ("skill", "name", "command"),
    "ask": (),
    "other": ("url", "query", *_PATHS),
}
_SEATS = ("subagent_type", "agent_type", "agent_name", "agent")
_FOLDERS = ("workdir", "working_directory", "dir_path", "cwd")
_SPANS = ("offset", "limit", "view_range", "start_line", "end_line", "pages")


def subject(kind: Kind, arguments: Mapping[str, object]) -> str:
    """A call's command, path, pattern or task."""
    for name in _SUBJECTS[kind]:
        value = arguments.get(name)
        if isinstance(value, list):
            return shlex.join(map(str, value))
        if isinstance(value, str):
            patched = kind == "edit" and re.search(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\]+)", value)
            return patched[1] if patched else value
    return ""


def folder(arguments: Mapping[str, object], current: str) -> str:
    """Where a shell call runs: the folder that it names, else the current one."""
    for name in _FOLDERS:
        value = arguments.get(name)
        if value and isinstance(value, str):
            return posixpath.normpath(posixpath.join(current, value))
    return current


def seat(arguments: Mapping[str, object]) -> str:
    """The type of sub-agent that a call asks for."""
    return next((str(arguments[name]) for name in _SEATS if arguments.get(name)), "")


def span(arguments: Mapping[str, object]) -> str:
    """The part of a file that a read asks for. Empty for the whole."""
    return " ".join([f"{name}={arguments[name]}" for name in _SPANS if arguments.get(name)])
