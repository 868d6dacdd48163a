import pytest

from retro_ledger.agents.loading import load
from retro_ledger.metrics import measures
from retro_ledger.settings import Price

from transcripts import session

SONNET = Price(input=3, output=15, cache_read=0.3, cache_write=3.75)


def requests(tmp_path, **usage):
    """Those of one message, which is stored as two records that each repeat the usage."""
    transcript = session().says("a", id="m", model="sonnet").says("b", id="m", model="sonnet")
    for record in transcript.records[1:]:
        record["message"]["usage"] = {"output_tokens": 0, **usage}
    return load([transcript.write(tmp_path / "s.jsonl")])[0][0].requests


@pytest.mark.parametrize(
    ("apart", "dollars"),
    [({"type": "advisor_message", "model": "opus"}, 0.306 + 0.5), ({"type": "compaction"}, 0.306 + 0.3)],
)
def test_iterations_that_the_usage_leaves_out_are_counted_at_their_own_price(tmp_path, apart, dollars):
    own = {"type": "message", "input_tokens": 51_000}
    used = requests(tmp_path, input_tokens=102_000, iterations=[own, {**apart, "input_tokens": 100_000}, own])
    prices = {"sonnet": SONNET, "opus": Price(input=5, output=25)}
    assert (measures.total_tokens(used), measures.cost_of(used, prices)[0]) == (
        202_000,
        pytest.approx(dollars),
    )


def test_an_ordinary_iteration_is_not_counted_again(tmp_path):
    assert measures.total_tokens(requests(tmp_path, input_tokens=9, iterations=[{"input_tokens": 9}])) == 9


@pytest.mark.parametrize(("setting", "dollars"), [(None, 0.75 + 0.6), (10, 0.75 + 1.0)])
def test_writes_that_are_cached_for_an_hour_have_their_own_price(tmp_path, setting, dollars):
    split = {"ephemeral_5m_input_tokens": 200_000, "ephemeral_1h_input_tokens": 100_000}
    used = requests(tmp_path, cache_creation_input_tokens=300_000, cache_creation=split)
    prices = {"sonnet": Price(input=3, output=15, cache_write=3.75, cache_write_1h=setting)}
    assert (measures.total_tokens(used), measures.cost_of(used, prices)[0]) == (
        300_000,
        pytest.approx(dollars),
    )
