"""Now in `patches`."""

from retro_ledger.system.patches import Edit, FilePatch, parse

__all__ = ["Edit", "FilePatch", "parse"]
