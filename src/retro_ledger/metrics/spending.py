"""What requests cost, in tokens and in money. What a format does not record stays unknown."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from retro_ledger.agents.run import Request, Tokens
from retro_ledger.settings import Price

_Number = TypeVar("_Number", int, float)


def known_sum(figures: Iterable[_Number | None]) -> _Number | None:
    """Unknown if any part is, or if there is none."""
    listed = list(figures)
    known = [figure for figure in listed if figure is not None]
    return sum(known) if known and len(known) == len(listed) else None


def tokens(requests: Sequence[Request]) -> Tokens:
    """The sums. One that any request leaves out is unknown."""
    return Tokens(*map(known_sum, zip(*(request.tokens for request in requests), strict=True)))


def total(requests: Sequence[Request]) -> int | None:
    return known_sum(count for request in requests for count in request.tokens)


def peak_context(requests: Sequence[Request]) -> int | None:
    """The most tokens that one request sent."""
    sent = (
        fresh + (read or 0) + (written or 0)
        for request in requests
        for fresh, _, read, written in [request.tokens]
        if fresh is not None and request.count == 1
    )
    return max(sent, default=0) or None


def cost(requests: Sequence[Request], prices: Mapping[str, Price]) -> tuple[float | None, bool]:
    """Dollars, and whether any of them come from `prices`. One request with no price leaves it unknown."""
    spent = [request for request in requests if request.cost is not None or request.tokens != (0, 0, 0, 0)]
    costs = [_priced(request, prices) if request.cost is None else request.cost for request in spent]
    if not costs or None in costs:
        return None, False
    return sum(filter(None, costs)), any(request.cost is None for request in spent)


def unpriced(requests: Sequence[Request], prices: Mapping[str, Price]) -> list[str]:
    """The models whose tokens are known, but lack a price."""
    lacking = (
        request.model
        for request in requests
        if request.cost is None and None not in request.tokens and any(request.tokens)
        if _priced(request, prices) is None
    )
    return sorted(set(lacking))


def _priced(request: Request, prices: Mapping[str, Price]) -> float | None:
    price = prices.get(request.model) or prices.get(re.sub(r"-\d{4}-?\d\d-?\d\d$", "", request.model))
    if not price:
        return None
    dollars = 0.0
    rates = (price.input, price.output, price.cache_read, price.cache_write)
    fresh, output, read, written = request.tokens
    counts = (fresh, output, read, written and max(0, written - request.hour_writes))
    for count, rate in zip(counts, rates, strict=True):
        if count is None or (count and rate is None):
            return None
        dollars += count * (rate or 0) / 1e6
    # Anthropic, which alone reports these writes, bills them at twice the input price.
    hourly = 2 * price.input if price.cache_write_1h is None else price.cache_write_1h
    return dollars + request.hour_writes * hourly / 1e6
