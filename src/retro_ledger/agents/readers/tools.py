"""What each agent calls its tools and their arguments."""

import re
import shlex
from collections.abc import Mapping

from retro_ledger.agents.run import Kind

_NAMES: dict[Kind, str] = {
    "shell": "bash powershell shell local_shell exec exec_command shell_command run_shell_command",
    "read": "read view read_file",
    "search": "grep glob rg ls list find grep_search search_file_content list_directory",
    "edit": "edit multiedit notebookedit write create write_file replace apply_patch patch str_replace",
    "agent": "task agent spawn_agent delegate_to_agent invoke_agent subagent",
    "skill": "skill slashcommand activate_skill",
    "ask": "askuserquestion exitplanmode enterplanmode ask_user exit_plan_mode question request_user_input",
}
KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}

_PATHS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
#: The arguments that say what a call is about, best first.
_SUBJECTS: dict[Kind, tuple[str, ...]] = {
    "shell": ("command", "cmd"),
    "read": _PATHS,
    "search": ("pattern", "dir_path", *_PATHS),
    "edit": (*_PATHS, "patchText", "input"),
    "agent": ("description", "message", "objective", "task", "prompt"),
    "skill": ("skill", "name", "command"),
    "ask": (),
    "other": ("url", "query", *_PATHS),
}
_SEATS = ("subagent_type", "agent_type", "agent_name", "agent")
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


def seat(arguments: Mapping[str, object]) -> str:
    """The type of sub-agent that a call asks for."""
    return next((str(arguments[name]) for name in _SEATS if arguments.get(name)), "")


def span(arguments: Mapping[str, object]) -> str:
    """The part of a file that a read asks for. Empty for the whole."""
    return " ".join([f"{name}={arguments[name]}" for name in _SPANS if arguments.get(name)])
