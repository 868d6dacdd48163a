"""A git-native retro ledger for teams that work with coding agents.

The names that this package exports are the whole public API. Every module below it is private.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from retro_ledger._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # The API is loaded on first use, so that `retro observe` does not pay for all of it.
        if name[0].isupper() or name == "__all__":
            from retro_ledger import _api

            return getattr(_api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__getattr__("__all__"))
