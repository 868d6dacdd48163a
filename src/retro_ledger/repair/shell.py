"""Stop a problem by setting up the agent's shell: an option of zsh, a folder on the PATH or a variable.

A cure comes from a transcript, which anyone's output may have shaped. So it only chooses among the forms in
`known/shell.toml`, and the one thing taken from it is a folder's name, made of plain characters.

Each setting gets a line of its own and every other byte is kept, so a later fix leaves an earlier one whole.
"""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from retro_ledger import known
from retro_ledger.agents import catalog
from retro_ledger.agents.wiring import jsontext
from retro_ledger.agents.wiring.settings import HookSettings, load_toml
from retro_ledger.errors import FormatError, in_file
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.redact import scrub
from retro_ledger.sessions.changes import Cure
from retro_ledger.system import files

_KNOWN = known.load("shell")
_FOLDERS = _KNOWN["folders"]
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


class ShellFix(NamedTuple):
    """`contents` has the new text of each file, and is empty when all is set up already.

    `proof` is a command that needs no retro. `uncovered` are the agents whose settings cannot hold the fix.
    """

    contents: dict[str, str]
    summary: str
    side_effect: str
    proof: str
    uncovered: tuple[str, ...]


def shell_fix(
    cause: Cause, cure: Cure | None, agents: Sequence[str], read: Callable[[str], str | None]
) -> ShellFix | None:
    """The changes to these agents' settings that stop the cause, if there are any. `read` gives a file."""
    cause = _as_shipped(cause)
    setting = _zsh_option(cause) or _from_cure(cause, cure) or _variable(_KNOWN["cures"].get(cause.key, ""))
    if not setting:
        return None
    hit = [agent for agent in catalog.AGENTS.values() if agent in map(catalog.BY_ALIAS.get, agents)]
    edits = {agent.title: _edit(agent, setting, read) for agent in hit}
    covered = {title: made for title, made in edits.items() if made}
    if not covered:
        return None
    proofs = [shlex.join(["grep", "-qF", it.added, it.path]) for it in covered.values()]
    if setting.form == "zsh":
        tried = shlex.quote(f"setopt {setting.name}; {_KNOWN['zsh'][cause.key]['fails']}")
        proofs.append(f"{{ ! command -v zsh >/dev/null || zsh -fc {tried}; }}")
    return ShellFix(
        contents={it.path: it.text for it in covered.values() if it.text != read(it.path)},
        summary=f"{setting.summary} in the shell of {' and '.join(covered)}",
        side_effect=" ".join([setting.side_effect, *(it.note for it in covered.values() if it.note)]),
        proof=" && ".join(proofs),
        uncovered=tuple(title for title in edits if title not in covered),
    )


def _as_shipped(cause: Cause) -> Cause:
    """A team's record may have taken over a problem that retro knows by another key."""
    if cause.kind != "team":
        return cause
    return next(iter(causes(shlex.join(cause.command.words) if cause.command else "", cause.line)), cause)


def _zsh_option(cause: Cause) -> Setting | None:
    known_option = _KNOWN["zsh"].get(cause.key)
    if not known_option:
        return None
    option = known_option["option"]
    return Setting("zsh", option, "", f"Set zsh's `{option}`", known_option["side_effect"])


def _from_cure(cause: Cause, cure: Cure | None) -> Setting | None:
    if not cure or cure.kind not in ("variable", "first", "program"):
        return None
    typed = re.sub(r"""^export |["']""", "", cure.new)
    if cure.kind == "program":
        folder, _, program = typed.rpartition("/")
        return _path(cause, [folder]) if program == cause.subject else None
    if typed.startswith("PATH="):
        return _path(cause, [it for it in typed[5:].split(":") if it not in ("$PATH", "${PATH}")])
    return _variable(typed)


def _path(cause: Cause, added: list[str]) -> Setting | None:
    # The end of the PATH is no help where something before it answers, such as a version manager's shim.
    if cause.kind != "missing-command" or "version is set" in cause.line or len(added) != 1:
        return None
    folder = _folder(added[0])
    if not folder or folder.start == "temporary" or f"{folder}/".startswith(tuple(_FOLDERS["shared"])):
        return None
    side_effect = f"Every program in `{folder}` is now found by its name, unless another has that name."
    return Setting("path", "PATH", folder, f"Add `{folder}` to the end of the PATH", side_effect)


def _variable(assignment: str) -> Setting | None:
    name, _, value = assignment.partition("=")
    allowed = _KNOWN["variables"].get(name)
    if allowed and value in allowed["values"]:
        return Setting("variable", name, value, f"Set `{name}={value}`", allowed["side_effect"])
    folder = _folder(value) if name in _KNOWN["caches"]["names"].split() else None
    if not folder or not (folder.start in ("temporary", "project") or str(folder).startswith("/tmp/")):
        return None
    side_effect = f"The cache in `{folder}` starts empty, so the first command that needs it is slower."
    if folder.start == "project":
        side_effect += " Make sure that git ignores that folder."
    return Setting("variable", name, folder, f"Set `{name}` to `{folder}`", side_effect)


def _folder(typed: str) -> Folder | None:
    """The folder as any teammate could use it. None if its name needs quoting, or holds a secret."""
    typed = scrub(typed).rstrip("/")
    if re.match(r"\.?\w", typed):
        typed = f"./{typed}"
    for start, spellings in _FOLDERS["starts"].items():
        found = re.fullmatch(f"(?:{spellings})({_FOLDERS['plain_path']})", typed)
        # What follows a space may be another word of the command.
        if found and not re.search(r" (?:[/-]|$|[^/]*$)", found[1]):
            return Folder(start, found[1])
    return None


def _edit(agent: catalog.Agent, setting: Setting, read: Callable[[str], str | None]) -> Edit | None:
    """None where the agent's settings cannot hold the setting."""
    shell = agent.shell
    if not shell:
        return None
    forms = {"hook": _in_hook, "prefix": _in_prefix, "table": _in_table, "plugin": _in_plugin}
    with in_file(shell.path):
        return forms[shell.form](agent, shell, setting, read(shell.path) or "")


def _shell_line(setting: Setting) -> str:
    """A line for any POSIX shell. It always succeeds, since agents join it to a command with `&&`."""
    if setting.form == "zsh":
        return f'if [ -n "${{ZSH_VERSION-}}" ]; then setopt {setting.name}; fi'
    project = "$(git rev-parse --show-toplevel 2>/dev/null || pwd)"
    value = setting.spelled(home="$HOME", temporary="${TMPDIR:-/tmp}", project=project)
    return f'export PATH="$PATH:{value}"' if setting.form == "path" else f'export {setting.name}="{value}"'


def _in_hook(agent: catalog.Agent, shell: catalog.Shell, setting: Setting, text: str) -> Edit | None:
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
    hooks = isinstance(agent.wiring, catalog.HookFile) and HookSettings(shell.path, agent, agent.wiring)
    is_off = hooks and hooks.off_switch(text)
    if is_off or setting.is_set_otherwise(json.dumps([groups, document.get("env")])):
        return None
    group = {"hooks": [{"type": "command", "command": command}]}
    return Edit(shell.path, jsontext.with_value(text, ("hooks", event), [group]), added)


def _in_prefix(agent: catalog.Agent, shell: catalog.Shell, setting: Setting, text: str) -> Edit | None:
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


def _in_table(agent: catalog.Agent, shell: catalog.Shell, setting: Setting, text: str) -> Edit | None:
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


def _in_plugin(agent: catalog.Agent, shell: catalog.Shell, setting: Setting, text: str) -> Edit | None:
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
