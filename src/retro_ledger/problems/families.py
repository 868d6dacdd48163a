"""The former names of what `groups` holds."""

from retro_ledger.problems.groups import Group as Family
from retro_ledger.problems.groups import distinct, note
from retro_ledger.problems.groups import groups as families

__all__ = ["Family", "distinct", "families", "note"]
