"""What `value` reports of hints."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class HintTally:
    """How sessions got past a problem, with and without its hint. `given` counts the hints.

    Each number in `calls_with_hint` and `calls_without_hint` is one session's: the failed call, and those
    after it until the same thing worked. A session that was not seen to get past it has no number, and
    is counted in `stuck_with_hint` or `stuck_without_hint`.
    """

    problem: str
    title: str
    given: int
    calls_with_hint: tuple[int, ...]
    calls_without_hint: tuple[int, ...]
    stuck_with_hint: int
    stuck_without_hint: int
