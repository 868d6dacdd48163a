"""Write one setting of the shell into an agent's project settings, and keep every other byte.

Each setting gets a line of its own, so that a later fix leaves an earlier one whole.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from retro_ledger.agents.catalog import Agent, HookFile, Shell
from retro_ledger.agents.wiring import jsontext
from retro_ledger.agents.wiring.settings import HookSettings, load_toml
from retro_ledger.errors import FormatError
from retro_ledger.system import files

_PLUGIN_MARK = "// `retro fix` adds settings above this line."


class Folder(NamedTuple):
    """`path` starts with a slash, and holds nothing that a shell would expand."""

    #: `absolute`, `home`, `temporary` or `project`.
    start: str
    path: str

    def __str__(self) -> str:
        return self.spelled({"home": "~", "temporary": "$TMPDIR", "project": "."})

    def spelled(self, starts: dict[str, str]) -> str:
        return starts.get(self.start, "") + self.path


class Setting(NamedTuple):
    """`name` is an option of zsh or a variable. `summary` and `side_effect` are for the person."""

    form: Literal["zsh", "path", "variable"]
    name: str
    value: str | Folder
    summary: str
    side_effect: str

    def spelled(self, **starts: str) -> str:
        return self.value if isinstance(self.value, str) else self.value.spelled(starts)

    def is_set_otherwise(self, settings: str) -> bool:
        """A value that the team has chosen is not overruled."""
        return self.form == "variable" and bool(re.search(rf"\b{self.name}\b", settings))


class Edit(NamedTuple):
    """A file's new `text`, the part of it that holds the setting, and what else that changes."""

    path: str
    text: str
    added: str
    note: str = ""


def edit(agent: Agent, setting: Setting, read: Callable[[str], str | None]) -> Edit | None:
    """None where the agent's settings cannot hold the setting."""
    shell = agent.shell
    if not shell:
        return None
    forms = {"hook": _in_hook, "prefix": _in_prefix, "table": _in_table, "plugin": _in_plugin}
    try:
        return forms[shell.form](agent, shell, setting, read(shell.path) or "")
    except FormatError as error:
        raise FormatError(error.reason, error.line, shell.path) from None


def _shell_line(setting: Setting) -> str:
    """A line for any POSIX shell. It always succeeds, since agents join it to a command with `&&`."""
    if setting.form == "zsh":
        return f'if [ -n "${{ZSH_VERSION-}}" ]; then setopt {setting.name}; fi'
    project = "$(git rev-parse --show-toplevel 2>/dev/null || pwd)"
    value = setting.spelled(home="$HOME", temporary="${TMPDIR:-/tmp}", project=project)
    return f'export PATH="$PATH:{value}"' if setting.form == "path" else f'export {setting.name}="{value}"'


def _in_hook(agent: Agent, shell: Shell, setting: Setting, text: str) -> Edit | None:
    line, event = _shell_line(setting), agent.hook("start").event
    # Other agents run these hooks too, without the variable.
    command = f"""[ -z "${shell.key}" ] || echo '{line}' >> "${shell.key}\""""
    text, added = jsontext.or_blank(text, {}), json.dumps(line)[1:-1]
    document = jsontext.load_object(text, "hooks", comments=False)
    groups = document.get("hooks", {}).get(event, [])
    if not isinstance(groups, list):
        raise FormatError(f"`hooks.{event}` must be a list", jsontext.line_of(event, text))
    if added in json.dumps(groups):
        return Edit(shell.path, text, added)
    is_off = isinstance(agent.wiring, HookFile) and HookSettings(shell.path, agent, agent.wiring).off_switch(
        text
    )
    if is_off or setting.is_set_otherwise(json.dumps([groups, document.get("env")])):
        return None
    group = {"hooks": [{"type": "command", "command": command}]}
    return Edit(shell.path, jsontext.with_value(text, ("hooks", event), [group]), added)


def _in_prefix(agent: Agent, shell: Shell, setting: Setting, text: str) -> Edit | None:
    line = _shell_line(setting)
    text, added = jsontext.or_blank(text, {}), json.dumps(line)[1:-1]
    document = jsontext.load(text, comments=False)
    if not isinstance(document, dict) or not isinstance(document.get(shell.key, ""), str):
        raise FormatError(f"`{shell.key}` must be text, in a JSON object", jsontext.line_of(shell.key, text))
    if shell.key not in document:
        note = f"In this project, {agent.title} now ignores a `{shell.key}` in a person's own settings."
        return Edit(shell.path, jsontext.with_value(text, (shell.key,), line), added, note)
    if line in document[shell.key]:
        return Edit(shell.path, text, added)
    if setting.is_set_otherwise(document[shell.key]):
        return None
    closing_quote = jsontext.end_of(text, (shell.key,)) - 1
    return Edit(shell.path, f"{text[:closing_quote]}\\n{added}{text[closing_quote:]}", added)


def _in_table(agent: Agent, shell: Shell, setting: Setting, text: str) -> Edit | None:
    """Its values are not expanded, so it can hold neither an addition to the PATH nor a project's folder."""
    if setting.form != "variable" or (isinstance(setting.value, Folder) and setting.value.start == "project"):
        return None
    value = setting.spelled(temporary="/tmp")
    pair = f"{setting.name} = {json.dumps(value)}"
    section, name = shell.key.split(".")
    wanted: dict[str, Any] = load_toml(text)
    policy = wanted.setdefault(section, {})
    table = policy.setdefault(name, {}) if isinstance(policy, dict) else None
    if not isinstance(table, dict):
        raise FormatError(f"`{shell.key}` must be a table")
    if setting.name in table:
        return Edit(shell.path, text, pair) if table[setting.name] == value else None
    # That list is applied last, and would drop the variable again.
    if policy.get("include_only"):
        return None
    table[setting.name] = value
    for edited in _toml_edits(text, shell.key, pair):
        with suppress(FormatError):
            if load_toml(edited) == wanted:
                return Edit(shell.path, edited, pair)
    raise FormatError(f"`{shell.key}` cannot be added to as it is written; make it a table of its own")


def _toml_edits(text: str, key: str, pair: str) -> list[str]:
    """Each way in which the pair might join the table, since TOML can spell one table in many ways."""
    section, name = key.split(".")
    newline = files.newline_of(text)
    places = (
        (rf"\[\s*{section}\s*\.\s*{name}\s*\][^\r\n]*", f"{newline}{pair}"),
        (rf"\b{name}\s*=\s*\{{(?=\s*\}})", f" {pair} "),
        (rf"\b{name}\s*=\s*\{{", f" {pair},"),
        (rf"(?m)^(?=[ \t]*{name}\s*\.)", f"{name}.{pair}{newline}"),
        (rf"(?m)^(?=[ \t]*{section}\s*\.)", f"{key}.{pair}{newline}"),
    )
    edits = [
        text[: found.end()] + insert + text[found.end() :]
        for pattern, insert in places
        for found in re.finditer(pattern, text)
    ]
    return [*edits, files.appended(text, f"[{key}]\n{pair}")]


def _in_plugin(agent: Agent, shell: Shell, setting: Setting, text: str) -> Edit | None:
    """A plugin can set variables. To set an option of zsh, it would have to change the agent's commands."""
    text = text or files.read_text(Path(__file__).with_name("shell-plugin.js"))
    mark = re.search(rf"(?m)^([ \t]*){re.escape(_PLUGIN_MARK)}", text)
    if setting.form == "zsh" or not mark:
        return None
    value = setting.spelled(home="${homedir()}", temporary="${tmpdir()}", project="${project}")
    line = f"append(env, `{value}`);" if setting.form == "path" else f"env.{setting.name} = `{value}`;"
    if line in text:
        return Edit(shell.path, text, line)
    if setting.is_set_otherwise(text):
        return None
    new_line = mark[1] + line + files.newline_of(text)
    return Edit(shell.path, text[: mark.start()] + new_line + text[mark.start() :], line)
