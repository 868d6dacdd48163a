from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from retro_ledger.problems.trends import Timeline

from sample_ledgers import write_retro
from support import Project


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


@pytest.mark.parametrize("shared", [False, True])
def test_a_steady_problem_stays_steady_when_another_repository_gets_busy(project, shared):
    slow, other = "Docker builds download every layer again", "The changelog format is documented nowhere"
    api, web = Project.create(project.root / "api"), Project.create(project.root / "web")
    for day in range(1, 17):
        write_retro(api, f"api{day}", slow, day=f"2026-08-{day:02}")
    for minute in range(40):
        hit = shared and minute % 13 == 0
        write_retro(web, f"web{minute}", slow if hit else other, day="2026-08-16", minute=minute)
    problems = project.ledger.harvest(repos=[api.root, web.root]).problems
    (problem,) = (it for it in problems if it.title == slow)
    assert problem.direction == "steady"
    assert sum(period.retros for period in problem.history) == (56 if shared else 16)
