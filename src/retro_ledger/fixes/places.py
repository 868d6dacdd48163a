"""The tree that a fix's patch is made against."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from retro_ledger.agents import skills
from retro_ledger.errors import InputError, RetroError
from retro_ledger.sessions.changes import ends_with
from retro_ledger.system import files, git, patches
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Place:
    """Files are read from `folder`, and a patch is relative to it.

    A `copy` only stands in for `repository`: it is read, and never the place to apply the patch.
    """

    folder: Path
    repository: str | None = None
    copy: bool = False
    #: The text of each file that earlier fixes will have changed by the time a patch is applied.
    pending: Mapping[str, str] = field(default_factory=dict, compare=False)

    def name(self, path: Path) -> str:
        """The path as a patch names it. Symlinks are followed, and must stay in the tree."""
        if not self.copy and skills.in_plugin_cache(path):
            raise InputError(f"{path} is in the plugin cache, which an update overwrites; patch its source")
        return files.inside(self.folder, path).relative_to(self.folder).as_posix()

    def in_submodule(self, path: Path) -> bool:
        owner = git.top_level((self.folder / self.name(path)).parent)
        return bool(owner and owner != self.folder and owner.is_relative_to(self.folder))

    def after(self, new: Mapping[str, str]) -> "Place":
        return replace(self, pending={**self.pending, **new})

    def read(self, name: str) -> str | None:
        if name in self.pending:
            return self.pending[name]
        if _is_bare(self.folder):
            repository = Repository(self.folder)
            blob = repository.find("HEAD", name)
            return repository.text(blob) if blob else None
        if any(folder.is_file() for folder in (self.folder / name).parents):
            raise InputError(f"{name} cannot be made, because a folder in its path is a file")
        return files.read_exact(self.folder / name) if (self.folder / name).exists() else None

    def patch(self, new: Mapping[str, str]) -> str:
        """The patch that gives each named file its new text."""
        if not new:
            return ""
        stored = partial(patches.as_stored, self.folder)
        before = {name: (text := self.read(name)) and stored(name, text) for name in new}
        return patches.from_contents(before, {name: stored(name, new[name]) for name in new}, self.folder)


#: A fix as the new text of each file, so that it can be made again on top of other fixes.
Rewrite = Callable[[Place], dict[str, str]]


def project(workspace: Workspace) -> Place:
    return Place(workspace.top or workspace.root)


def around(path: Path) -> Place:
    """The repository that holds a path, or else the path's own folder."""
    folder = Path(os.path.realpath(path)).parent
    return Place(git.top_level(folder) or folder)


def of_skill(skill: skills.Skill, sources: Sequence[Path], warnings: list[str]) -> tuple[Place, Path]:
    """Where a skill's source is, and the skill's folder there.

    `sources` are the folders that may hold a checkout of it, with `{name}` for its name.
    """
    if not skill.plugin or not skills.in_plugin_cache(skill.path):
        return around(skill.path / "SKILL.md"), skill.path
    url = skills.repository(skill)
    inner = skill.path.relative_to(skill.plugin).as_posix()
    for folder in _local_sources(skill, url, sources):
        prefix = prefix_of(folder, f"{inner}/SKILL.md")
        if prefix is not None:
            place = Place(folder, url, copy=_is_bare(folder))
            source = place.read(f"{prefix}{inner}/SKILL.md") or ""
            if files.plain(source) != files.read_text(skill.path / "SKILL.md"):
                warnings.append(
                    f"the cached {skill.name} differs from its source in {folder}, which is patched"
                )
            return place, folder / f"{prefix}{inner}"
    if not url:
        raise RetroError(
            f"{skill.name} is in the plugin cache, which is never patched, and no manifest names its source; "
            "clone the source and pass its SKILL.md with --file"
        )
    warnings.append(
        f"{skill.name} has no local source to compare with, so the patch is made against the cached text"
    )
    return Place(skill.plugin, url, copy=True), skill.path


def prefix_of(repository: Path, name: str) -> str | None:
    """The folder, perhaps none, under which a repository of several plugins keeps a file."""
    listed = Repository(repository).files("HEAD")
    return min((path.removesuffix(name) for path in listed if ends_with(path, name)), key=len, default=None)


def _local_sources(skill: skills.Skill, url: str | None, sources: Sequence[Path]) -> list[Path]:
    names = [skill.name, *([PurePosixPath(url).name.removesuffix(".git")] if url else [])]
    names = [name for name in names if re.fullmatch(r"\w[\w.-]*", name)]
    folders = [Path(str(source).replace("{name}", name)) for source in sources for name in names]
    folders += [Path(url.removeprefix("file://"))] if url else []
    return [it.resolve() for it in folders if it.is_absolute() and ((it / ".git").exists() or _is_bare(it))]


def _is_bare(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()
