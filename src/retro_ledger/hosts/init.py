"""Set a project up, and wire agents in or take them out."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.agents.wiring import parts, rules
from retro_ledger.agents.wiring.parts import SHARED_RULES, Part
from retro_ledger.errors import InputError
from retro_ledger.hosts.edits import Edits, Excludes, FileChange
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

_HEADING = "# Which fixes hold, and what still hurts\ncompound-value:\n"
_RECIPE = f"{_HEADING}    @retro value\n"
#: A recipe with a shebang runs whatever the justfile's shell is, but on Windows it needs Cygwin's tools.
_SHEBANG_RECIPE = f"{_HEADING}    #!/usr/bin/env sh\n    retro value\n"
#: Shells in which `retro value` is a command.
_COMMAND_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "fish", "nu", "pwsh", "powershell", "cmd")


@dataclass(frozen=True, slots=True)
class Initialised:
    """`notes` say what is left for a person to do."""

    changes: tuple[FileChange, ...]
    notes: tuple[str, ...] = ()


def init(
    workspace: Workspace,
    agents: Sequence[str],
    *,
    remove: bool,
    dry_run: bool,
    local: bool = False,
    mcp: bool = False,
) -> Initialised:
    """Every file is edited in memory first, so one that cannot be edited stops them all.

    With no agents, it brings those that are wired in up to date, or with `remove` takes every one out.
    `remove` works on a disabled ledger, and never touches a ledger.
    """
    # A nested repository is set up itself, and not the project around it.
    workspace = Workspace(workspace.start, workspace.now, outward=False)
    named = [catalog.required(name) for name in agents]
    setup = _Setup(workspace, local=local)
    if remove:
        setup.take_out(named or list(catalog.AGENTS.values()), only_server=mcp)
    else:
        workspace.require_enabled()
        wired = parts.wired(workspace.root, local=local)
        if mcp and not (named or wired):
            raise InputError("no agent is wired in yet, so --mcp needs --agent NAME")
        setup.make_ledger()
        for agent in named or wired:
            setup.wire_in(agent, refresh=not named, mcp=mcp)
        every = [*named, *parts.wired_anywhere(workspace.root)]
        setup.notes += [f"{advice}." for advice in parts.half_wired(workspace.root, every)]
        if not local:
            setup.note_ignored()
        if mcp and not find_spec("mcp"):
            setup.notes.append("`retro mcp` needs the package's `mcp` extra, which is not installed.")
    changes = (*setup.edits.changes(), *setup.excludes.changes())
    if not dry_run:
        setup.edits.apply(removing=remove)
        setup.excludes.apply()
    notes = filter(None, (*setup.edits.remarks, *setup.notes))
    return Initialised(changes, tuple(dict.fromkeys(notes)))


class _Setup:
    """One run of `init`. With `local` it changes no tracked file, and hides from git those that it makes."""

    def __init__(self, workspace: Workspace, *, local: bool) -> None:
        self._root = workspace.root
        self._local = local
        self.edits = Edits(workspace.root)
        self.excludes = Excludes(workspace.root, workspace.top)
        self.notes: list[str] = []

    def make_ledger(self) -> None:
        folders = [f"{folder}/" for folder in (layout.HARNESS, layout.SCRATCH)]
        if not (self._root / layout.RETROS).is_dir() and not self._is_barred(layout.HARNESS):
            self.edits.put(f"{layout.RETROS}/.gitkeep", "")
        if self._local:
            self.excludes.hide(name for name in folders if not self.excludes.tracks(name))
            return
        self.excludes.show(folders)
        for name, text in _starter_files(self._root).items():
            self.edits.put(name, text)
        self.notes += _recipe_notes(self._root)

    def wire_in(self, agent: catalog.Agent, *, refresh: bool, mcp: bool) -> None:
        """To `refresh` is to update what is there, and not to bring back what a person has deleted."""
        hooks = parts.hooks(agent, local=self._local)
        if self._is_barred(hooks.path) and not parts.is_present(self._root, hooks):
            self.notes.append(
                f"{agent.title} was not wired in: git tracks its only hooks file, {hooks.path}."
            )
            return
        before = self.edits.changes()
        self._add(hooks)
        self.notes += [f"{warning}." for warning in parts.switched_off(self._root, agent)]
        if not refresh or self.edits.changes() != before:
            self.notes += self._next_steps(agent)
        wanted = [parts.skill(agent), self._instructions(agent)]
        wanted = [part for part in wanted if not refresh or parts.is_present(self._root, part)]
        with_shared_rules = (self._root / SHARED_RULES).exists() or not refresh
        if agent.rules.imports and with_shared_rules:
            wanted += self._import(agent)
        for part in (*wanted, *([parts.server(agent)] if mcp else ())):
            self._add(part)

    def note_ignored(self) -> None:
        personal = [agent.rules.local for agent in catalog.AGENTS.values()]
        written = [change.path for change in self.edits.changes() if change.path not in personal]
        ignored = self.excludes.ignored(written)
        if ignored:
            self.notes.append(
                f"Your ignore rules hide these, so teammates will not get them: {', '.join(ignored)}"
            )

    def take_out(self, agents: Sequence[catalog.Agent], *, only_server: bool) -> None:
        """What an agent that stays also uses, stays."""
        staying = [agent for agent in parts.wired_anywhere(self._root) if agent not in agents]
        shared = {
            (self._root / part.path).resolve() for agent in staying for part in self._shared_parts(agent)
        }
        for agent in agents:
            for part in [parts.server(agent)] if only_server else self._every_part(agent):
                path = self._root / part.path
                may_go = "retro" in parts.peek(path) and path.resolve() not in shared
                if may_go and not self._is_barred(part.path):
                    self.edits.remove(part)
        self.excludes.show(change.path for change in self.edits.changes() if change.after is None)
        if self.excludes.hides(f"{layout.HARNESS}/") and not (staying or only_server):
            self.notes.append(f"The ledger stays in {layout.HARNESS}, hidden from git.")

    def _add(self, part: Part) -> None:
        if self._is_barred(part.path):
            if not parts.is_present(self._root, part):
                self.notes.append(f"Git tracks {part.path}, so it was left as it is.")
            return
        name = self.edits.real_name(part.path)
        if not self._local:
            if not any(name == agent.rules.local for agent in catalog.AGENTS.values()):
                self.excludes.show([name])
        elif not (self._root / name).exists():
            self.excludes.hide([name])
        self.edits.add(part)

    def _is_barred(self, path: str) -> bool:
        return self._local and self.excludes.tracks(self.edits.real_name(path))

    def _instructions(self, agent: catalog.Agent) -> Part:
        shared = parts.instructions()
        if agent.rules.local and self._is_barred(shared.path) and not parts.is_present(self._root, shared):
            return parts.instructions(agent.rules.local)
        return shared

    def _import(self, agent: catalog.Agent) -> list[Part]:
        """The line that the agent needs so that it reads AGENTS.md, if it needs one."""
        own = rules.importer(self._root, agent)
        if self._local and agent.rules.local and (self._is_barred(own) or self._is_barred(SHARED_RULES)):
            own = agent.rules.local
        line = parts.rules_import(own)
        # Our lines in a personal file would make the agent pass over AGENTS.md.
        hides_it = self._instructions(agent).path != SHARED_RULES
        needed = hides_it or not rules.reads(
            self._root, agent, SHARED_RULES, personal=own == agent.rules.local
        )
        if needed and not (self._root / own).resolve().is_relative_to(self._root):
            self.notes.append(
                f"{own} leads outside the project, so {agent.title} will not read {SHARED_RULES}."
            )
            return []
        return [line] if needed or parts.is_present(self._root, line) else []

    def _next_steps(self, agent: catalog.Agent) -> Iterator[str]:
        yield agent.next_step
        own = parts.hooks(agent, local=True)
        if not agent.looks_upward and own.path == agent.wiring.path:
            yield f"Start {agent.title} in this folder: in a subfolder it loads none of the project's hooks."
        elif not (agent.looks_upward or self._local or parts.is_present(self._root, own)):
            yield (
                f"{agent.title} does not load these hooks when started in a subfolder. "
                f"To cover that in this clone: retro init --local --agent {agent.name}"
            )
        if not agent.rules.imports and not rules.reads(self._root, agent, SHARED_RULES):
            other = rules.importer(self._root, agent)
            yield f"{agent.title} reads {other} in place of {SHARED_RULES}; copy retro's lines to it."
        fallback = self._root / agent.rules.fallback
        if fallback.is_file() and not (self._root / SHARED_RULES).exists():
            yield f"{agent.title} will now read {SHARED_RULES} and no longer {fallback.name}; merge the two."

    def _shared_parts(self, agent: catalog.Agent) -> list[Part]:
        """Those that another agent may use too, if only through a link."""
        own_files = {rules.importer(self._root, agent), *agent.rules.files} if agent.rules.imports else set()
        return [*map(parts.rules_import, sorted(own_files)), parts.skill(agent), parts.instructions()]

    def _every_part(self, agent: catalog.Agent) -> list[Part]:
        """Whatever `init` may have added for the agent, in the order in which to take it out."""
        personal = [parts.instructions(agent.rules.local)] if agent.rules.local else []
        hooks = [parts.hooks(agent, local=True), parts.hooks(agent)]
        return [parts.server(agent), *self._shared_parts(agent), *personal, *hooks]


def _starter_files(root: Path) -> dict[str, str]:
    """The new text of the ignore rules and the justfile. What a person wrote is only ever added to."""
    planned = {}
    ignore = _text(root / ".gitignore")
    present = {line.strip().strip("/") for line in files.plain(ignore).split("\n")}
    rules = "".join(f"/{folder}/\n" for folder in (layout.BUFFERS, layout.SCRATCH) if folder not in present)
    if rules:
        planned[".gitignore"] = files.appended(
            ignore, f"# retro: undrained entries and staged diffs\n{rules}"
        )
    justfile = _justfile(root)
    if justfile.parent == root:
        planned[justfile.name] = _with_recipe(justfile)
    return planned


def _recipe_notes(root: Path) -> list[str]:
    justfile = _justfile(root)
    if justfile.parent == root or _has_recipe(_with_imports(justfile)):
        return []
    return [f"No recipe was added, because a justfile here would hide {justfile}. Use `retro value`."]


def _justfile(root: Path) -> Path:
    """The one that `just` would find from the root, or else a new one there."""
    for folder in (root, *root.parents):
        if os.access(folder, os.R_OK) and (folder / files.justfile(folder)).exists():
            return folder / files.justfile(folder)
    return root / "justfile"


def _with_recipe(justfile: Path) -> str:
    text, whole = _text(justfile), _with_imports(justfile)
    recipe = _RECIPE if _runs_commands(whole) else _SHEBANG_RECIPE
    if not _has_recipe(whole):
        return files.appended(text, recipe)
    # Our own recipe, unless someone has added lines to it.
    newline = files.newline_of(text)
    ours = re.escape(_RECIPE.replace("\n", newline)) + r"(?![\r\n]*[ \t])"
    return re.sub(ours, recipe.replace("\n", newline), text)


def _has_recipe(recipes: str) -> bool:
    return re.search(r"(?m)^(@|alias +)?compound-value(?![\w-])", recipes) is not None


def _runs_commands(recipes: str) -> bool:
    """Whether a recipe's lines go to a shell, and not to Python, Node or a container."""
    if re.search(r"(?m)^set +default-script\b", recipes):
        return False
    programs = re.findall(r"(?m)^set +(?:windows-)?shell *:= *\[\s*([^,\]]*)", recipes)
    return all(Path(program.strip("'\" \n")).stem in _COMMAND_SHELLS for program in programs)


def _with_imports(justfile: Path) -> str:
    """The text of a justfile and of those that it imports, which share its recipes and settings."""
    texts: dict[str, str] = {}
    waiting = [justfile]
    while waiting:
        path = os.path.realpath(waiting.pop())
        if path not in texts:
            texts[path] = files.plain(parts.peek(Path(path)))
            imported = re.findall(r"""(?m)^import\?? +['"]([^'"\n\0]+)""", texts[path])
            waiting += [Path(path).parent / name for name in imported]
    return "\n".join(texts.values())


def _text(path: Path) -> str:
    return files.read_exact(path) if path.exists() else ""
