"""Find installed skills, and where their sources are."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retro_ledger.errors import FormatError
from retro_ledger.system import files, git, yamlio

_OWN_FOLDERS = (".claude/skills", ".agents/skills")
_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json", "composer.json")
_URL_KEYS = (
    ("metadata", "repository"),
    ("repository", "url"),
    ("repository",),
    ("support", "source"),
    ("homepage",),
)


@dataclass(frozen=True, slots=True)
class Skill:
    """`plugin` is the installed plugin that holds a cached skill, which an update will overwrite."""

    name: str
    description: str
    path: Path
    evals: tuple[Path, ...]
    plugin: Path | None = None


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def in_plugin_cache(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    return (
        real.is_relative_to((claude_home() / "plugins").resolve())
        or "/.claude/plugins/cache/" in real.as_posix()
    )


def discover(root: Path) -> list[Skill]:
    """The project's skills, then the user's, then those of plugins."""
    homes = [
        *(root / name for name in _OWN_FOLDERS),
        claude_home() / "skills",
        Path.home() / ".agents/skills",
    ]
    places = [(page, False) for home in homes for page in sorted(home.glob("*/SKILL.md"))]
    places += [(page, True) for plugin in _plugins() for page in sorted(plugin.glob("skills/*/SKILL.md"))]
    found: dict[Path, Skill] = {}
    for page, installed in places:
        folder = page.parent.resolve()
        plugin = folder.parents[1] if installed or in_plugin_cache(folder) else None
        evals = [
            path
            for home in (folder, plugin)
            if home
            for path in sorted(home.glob("evals/*"))
            if path.is_file()
        ]
        header = _header(page)
        name, description = (str(header.get(key) or "") for key in ("name", "description"))
        found.setdefault(folder, Skill(name or page.parent.name, description, folder, tuple(evals), plugin))
    return list(found.values())


def _header(page: Path) -> dict[str, Any]:
    """Hosts load a skill whose header is not quite YAML, so its folder's name still finds it."""
    with suppress(FormatError):
        header = yamlio.load(yamlio.front_matter(files.read_text(page))[0])
        if isinstance(header, dict):
            return header
    return {}


def _plugins() -> Iterator[Path]:
    """Cached plugins lie at `NAME`, `MARKET/NAME` or `MARKET/NAME/VERSION`; the newest version counts."""
    cache = claude_home() / "plugins" / "cache"
    for depth in ("*", "*/*"):
        yield from (path.parent for path in sorted(cache.glob(f"{depth}/skills")))
    versions = sorted(
        cache.glob("*/*/*/skills"), key=lambda path: [*map(int, re.findall(r"\d+", path.parent.name))]
    )
    yield from sorted({path.parents[1]: path.parent for path in versions}.values())
    for listed in _installed():
        if isinstance(place := listed.get("installPath"), str) and not in_plugin_cache(Path(place)):
            yield Path(place)


def _installed() -> Iterator[dict[str, Any]]:
    """Each plugin in the host's own lists, with its name."""
    for name in ("installed_plugins.json", "installed.json"):
        document = _json(claude_home() / "plugins" / name)
        plugins = document.get("plugins", document) if isinstance(document, dict) else document
        for key, value in plugins.items() if isinstance(plugins, dict) else [("", plugins)]:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield {"name": key.partition("@")[0], **item}


def repository(skill: Skill) -> str | None:
    """The address of a cached skill's source: from its manifests, its git remote, or the host's lists."""
    folders = [folder for folder in (skill.plugin, skill.path) if folder]
    for folder in folders:
        if url := next(filter(None, (_url(_json(folder / name)) for name in _MANIFESTS)), None):
            return url
        if (folder / ".git").exists() and (url := git.ask(folder, "remote", "get-url", "origin")):
            return url
    names = {part for folder in folders for part in folder.parts[-4:]}
    if url := next(filter(None, (_url(item) for item in _installed() if str(item["name"]) in names)), None):
        return url
    markets = (claude_home() / "plugins" / "marketplaces" / name for name in sorted(names))
    return next(
        (git.ask(it, "remote", "get-url", "origin") for it in markets if (it / ".git").exists()), None
    )


def _url(manifest: Any) -> str | None:
    for keys in _URL_KEYS:
        value = manifest
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value and isinstance(value, str) and not value.startswith("-"):
            return value.removeprefix("git+")
    return None


def _json(path: Path) -> Any:
    try:
        return json.loads(files.read_text(path))
    except (FormatError, ValueError, RecursionError):
        return None
