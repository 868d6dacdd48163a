"""The programming languages that a lesson can be scoped to."""

from collections.abc import Iterable
from fnmatch import fnmatch

from retro_ledger import known


def canonical(name: str) -> str:
    """The name that scopes are compared by. An unknown language keeps its own."""
    return next((own for own, facts in known.load("languages").items() if name in facts["names"]), name)


def shown_by(file_names: Iterable[str]) -> list[str]:
    """The languages that a folder's manifests show."""
    lowered = [name.lower() for name in file_names]
    return [
        language
        for language, facts in known.load("languages").items()
        if any(fnmatch(name, pattern) for pattern in facts["files"] for name in lowered)
    ]
