"""A model of the user's reads a packet and answers, and the sessions decide which of its claims stand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from retro_ledger.scan.problems import Candidate
from retro_ledger.signals.survey import Surveyed

if TYPE_CHECKING:
    from retro_ledger.store.namings import Naming


@dataclass(frozen=True, slots=True)
class Rejected:
    """A model's claim that the sessions do not bear out, or that is not safe to pass on."""

    title: str
    reason: str


@dataclass(frozen=True, slots=True)
class Reviewed:
    """Sessions and what they may have in common, costliest first. `records` are the claims that stand."""

    surveyed: list[Surveyed]
    candidates: list[Candidate]
    warnings: list[str]
    records: tuple["Naming", ...] = ()
    rejected: tuple[Rejected, ...] = ()
