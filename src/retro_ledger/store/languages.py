"""The programming languages that a lesson can be scoped to."""

from collections.abc import Iterable
from fnmatch import fnmatch

#: Each language's name in a scope, its other names, and the files that show a project to use it.
_LANGUAGES = {
    "py": ("python", "pyproject.toml setup.py setup.cfg requirements*.txt pipfile"),
    "js": ("javascript", "package.json deno.json*"),
    "ts": ("typescript", "tsconfig*.json deno.json*"),
    "go": ("golang", "go.mod go.work"),
    "rust": ("rs", "cargo.toml"),
    "java": ("", "pom.xml build.gradle*"),
    "kotlin": ("kt", "*.gradle.kts"),
    "dotnet": ("c# .net csharp cs", "*.sln *.slnx *.csproj"),
    "ruby": ("rb", "gemfile"),
    "php": ("", "composer.json"),
    "swift": ("", "package.swift"),
    "elixir": ("ex", "mix.exs"),
    "dart": ("", "pubspec.yaml"),
    "c": ("", "cmakelists.txt meson.build"),
    "cpp": ("c++", "cmakelists.txt meson.build"),
}
_BY_OTHER_NAME = {other: name for name, (others, _) in _LANGUAGES.items() for other in others.split()}


def canonical(name: str) -> str:
    """The name that scopes are compared by. An unknown language keeps its own."""
    return _BY_OTHER_NAME.get(name, name)


def shown_by(file_names: Iterable[str]) -> list[str]:
    """The languages that a folder's manifests show."""
    lowered = [name.lower() for name in file_names]
    return [
        language
        for language, (_, patterns) in _LANGUAGES.items()
        if any(fnmatch(name, pattern) for pattern in patterns.split() for name in lowered)
    ]
