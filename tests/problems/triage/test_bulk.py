from datetime import timedelta

import pytest

from retro_ledger import InputError

from ledgers import PORT, PYTHON, put

OLD = "The changelog format is documented nowhere."


@pytest.fixture
def backlog(project):
    put(project, PYTHON[0], OLD, name="bbbb2222", started_at="2026-01-01T00:00:00Z")
    put(project, PYTHON[1], PORT)
    project.ledger.group("port", "aaaa1111:DL-002")
    return project


@pytest.mark.parametrize(
    ("filters", "left"),
    [
        ({"max_count": 1}, [*PYTHON[:2]]),
        ({"search": "python3"}, [PORT, OLD]),
        ({"older_than": timedelta(days=90)}, [*PYTHON[:2], PORT]),
        ({"unnamed": True}, [PORT]),
        ({"unnamed": True, "max_count": 1}, [*PYTHON[:2], PORT]),
    ],
)
def test_filters_choose_whole_problems(backlog, filters, left):
    backlog.ledger.mark_matching("stale", **filters)
    still_open = [entry.description for it in backlog.ledger.harvest().problems for entry in it.entries]
    assert sorted(still_open) == sorted(left)


def test_a_staged_problem_is_left_alone(backlog):
    backlog.ledger.encode("port", text="Free the port first.")
    assert [it.title for it in backlog.ledger.mark_matching("dismissed", max_count=1).problems] == [OLD[:-1]]


def test_a_dry_run_lists_them_and_no_filter_is_refused(backlog):
    before = backlog.files()
    done = backlog.run("mark", "wontfix", "--older-than", "90d", "--search", "changelog", "--dry-run")
    assert (OLD[:-1] in done.stdout, "would mark 1 entry of 1 problem" in done.stderr) == (True, True)
    backlog.run("mark", "wontfix", status=2)
    with pytest.raises(InputError, match="at least one filter"):
        backlog.ledger.mark_matching("wontfix", search=" ")
    assert backlog.files() == before


def test_closing_a_large_problem_without_naming_it_gives_a_warning(project):
    put(project, *(f"{PORT} ({number})" for number in range(12)), OLD)
    warned = project.run("mark", "wontfix", "--unnamed", "--dry-run").stderr
    assert "has 12 entries and is among them" in warned
    assert "warning" not in project.run("mark", "wontfix", "--unnamed", "--max-count", "2").stderr
    assert [it.count for it in project.ledger.harvest().problems] == [12]
