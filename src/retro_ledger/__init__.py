"""A git-native retro ledger for teams that work with coding agents.

The names that this package exports are the whole public API. Every module below it is private.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from retro_ledger._api import *  # noqa: F403
else:
    # The API is loaded on first use, so that `retro observe` does not pay for all of it.
    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name[0].isupper():
            from retro_ledger import _api

            return getattr(_api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        from retro_ledger import _api

        return [name for name in dir(_api) if name[0].isupper()]
