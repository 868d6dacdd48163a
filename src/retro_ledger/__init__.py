"""A git-native retro ledger for teams that work with coding agents.

The names here are the whole public API. Each is imported on first use, so that `retro observe`
does not pay for the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from retro_ledger.ledger import Ledger

_HOMES = {
    "analysis.ranking": "Cluster",
    "errors": "AmbiguousError DisabledError FormatError InputError RetroError",
    "ledger": "Ledger",
    "model": "Entry Notice Observation Retro",
}

__all__ = ["Ledger"]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
