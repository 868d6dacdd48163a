from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from retro_ledger.problems.trends import Timeline


@pytest.mark.parametrize(
    ("hit", "direction"),
    [
        (range(30, 40), "rising"),
        (range(28, 34), "steady"),
        (range(10), "falling"),
        ([*range(14), 37, 38, 39], "steady"),
    ],
    ids=["still going", "a burst that is over", "gone", "just back"],
)
def test_the_word_for_a_trend_agrees_with_its_latest_step(hit, direction):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    retros = [SimpleNamespace(repo=None, id=day, started_at=start + timedelta(days=day)) for day in range(40)]
    assert Timeline(retros).direction([SimpleNamespace(repo=None, retro_id=day) for day in hit]) == direction
