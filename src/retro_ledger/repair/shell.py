"""Stop a problem by setting up the agent's shell: an option of zsh, a folder on the PATH or a variable.

A cure comes from a transcript, which anyone's output may have shaped. So it only chooses among the forms in
`known/shell.toml`, and the one thing taken from it is a folder's name, made of plain characters.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retro_ledger import known
from retro_ledger.agents import catalog
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.redact import scrub
from retro_ledger.repair.shell_settings import Folder, Setting, edit
from retro_ledger.sessions.changes import Cure

_KNOWN = known.load("shell")
#: How a session may spell where a folder starts. One with none of these starts at the project's root.
_STARTS = {
    "home": r"~|\$HOME|\$\{HOME\}",
    "temporary": r"\$TMPDIR|\$\{TMPDIR(?::-/tmp)?\}",
    "absolute": r"(?:/private(?=/tmp/))?",
    "project": r"\.|\$PWD|\$\{PWD\}|\$\(pwd\)|\$\(git rev-parse --show-toplevel\)",
}
_PLAIN_PATH = r"(?:/\.?[A-Za-z0-9_@][A-Za-z0-9_@.+ -]{0,60}){1,12}"
#: Anyone on the machine can put a program in these.
_SHARED = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/", "/dev/")


@dataclass(frozen=True, slots=True, kw_only=True)
class ShellFix:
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
    edits = {agent.title: edit(agent, setting, read) for agent in hit}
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
    if not folder or folder.start == "temporary" or f"{folder}/".startswith(_SHARED):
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
    for start, spellings in _STARTS.items():
        found = re.fullmatch(f"(?:{spellings})({_PLAIN_PATH})", typed)
        # What follows a space may be another word of the command.
        if found and not re.search(r" (?:[/-]|$|[^/]*$)", found[1]):
            return Folder(start, found[1])
    return None
