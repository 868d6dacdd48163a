"""Find installed skills, and where their sources are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from retro_ledger.agents.catalog import AGENTS, CLAUDE_CODE
from retro_ledger.agents.wiring.parts import peek
from retro_ledger.agents.wiring.payload import at
from retro_ledger.system import files, yamlio
from retro_ledger.system.repository import Repository
from retro_ledger.text import from_json

#: Where the agents look for skills, below a project or a home folder.
_FOLDERS = tuple(dict.fromkeys(agent.skills for agent in AGENTS.values()))
_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json", "composer.json")
_URL_KEYS = ("metadata.repository", "repository.url", "repository", "support.source", "homepage")


class Skill(NamedTuple):
    """`plugin` is the installed plugin that holds a cached skill, which an update will overwrite."""

    name: str
    description: str
    path: Path
    evals: tuple[Path, ...]
    plugin: Path | None = None


def _plugin_home() -> Path:
    return CLAUDE_CODE.home() / "plugins"


def in_plugin_cache(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    usual = f"/{CLAUDE_CODE.home_folder}/plugins/cache/"
    return real.is_relative_to(_plugin_home().resolve()) or usual in real.as_posix()


def discover(root: Path) -> list[Skill]:
    """The project's skills, then the user's, then those of plugins."""
    homes = [root / name for name in _FOLDERS]
    homes += [CLAUDE_CODE.home() / "skills", *(Path.home() / name for name in _FOLDERS)]
    places = [(page, False) for home in homes for page in sorted(home.glob("*/SKILL.md"))]
    places += [(page, True) for plugin in _plugins() for page in sorted(plugin.glob("skills/*/SKILL.md"))]
    found: dict[Path, Skill] = {}
    for page, installed in places:
        folder = page.parent.resolve()
        plugin = folder.parents[1] if installed or in_plugin_cache(folder) else None
        listed = (path for home in (folder, plugin) if home for path in sorted(home.glob("evals/*")))
        evals = tuple(filter(Path.is_file, listed))
        # Hosts load a skill whose header is not quite YAML, so its folder's name still finds it.
        header = yamlio.header_of(page)
        name, description = (str(header.get(key) or "") for key in ("name", "description"))
        found.setdefault(folder, Skill(name or page.parent.name, description, folder, evals, plugin))
    return list(found.values())


def folder_for_new(root: Path) -> str:
    """Where a project keeps its skills. With none, or in several folders, it is Claude Code's."""
    in_use = [
        name for name in _FOLDERS if any(it.parent.name != "retro" for it in root.glob(f"{name}/*/SKILL.md"))
    ]
    return in_use[0] if len(in_use) == 1 else CLAUDE_CODE.skills


def _plugins() -> Iterator[Path]:
    """Cached plugins lie at `NAME`, `MARKET/NAME` or `MARKET/NAME/VERSION`; the newest version counts."""
    cache = _plugin_home() / "cache"
    for depth in ("*", "*/*"):
        yield from (path.parent for path in sorted(cache.glob(f"{depth}/skills")))
    versions = sorted(
        cache.glob("*/*/*/skills"), key=lambda path: [*map(int, re.findall(r"\d+", path.parent.name))]
    )
    yield from sorted({path.parents[1]: path.parent for path in versions}.values())
    for listed in _installed():
        place = listed.get("installPath")
        if isinstance(place, str) and not in_plugin_cache(Path(place)):
            yield Path(place)


def _installed() -> Iterator[dict[str, Any]]:
    """Each plugin in the host's own lists, with its name."""
    for name in ("installed_plugins.json", "installed.json"):
        document = _json(_plugin_home() / name)
        plugins = document.get("plugins", document) if isinstance(document, dict) else document
        for key, value in plugins.items() if isinstance(plugins, dict) else [("", plugins)]:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield {"name": key.partition("@")[0], **item}


def repository(skill: Skill) -> str | None:
    """The address of a cached skill's source: from its manifests, its git remote, or the host's lists."""
    return next(filter(None, _addresses(skill)), None)


def _addresses(skill: Skill) -> Iterator[str | None]:
    folders = [folder for folder in (skill.plugin, skill.path) if folder]
    for folder in folders:
        yield from (_url(_json(folder / name)) for name in _MANIFESTS)
        yield _origin(folder)
    names = {part for folder in folders for part in folder.parts[-4:]}
    yield from (_url(item) for item in _installed() if str(item["name"]) in names)
    yield from (_origin(_plugin_home() / "marketplaces" / name) for name in sorted(names))


def _origin(folder: Path) -> str | None:
    return Repository(folder).remote_url() if (folder / ".git").exists() else None


def _url(manifest: object) -> str | None:
    urls = (url for keys in _URL_KEYS if isinstance(url := at(manifest, keys), str))
    return next((url.removeprefix("git+") for url in urls if url and not url.startswith("-")), None)


def _json(path: Path) -> object:
    return from_json(peek(path).removeprefix(files.BOM), object)
