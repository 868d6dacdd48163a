from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from retro_ledger.model import Entry, Failure
from retro_ledger.problems import advice


def entries(*workarounds):
    """One entry for each, oldest first."""
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return [
        Entry(
            ref=f"r:{day}",
            retro_id="r",
            id=str(day),
            path="r.md",
            agent="codex",
            kind="difficulty",
            description="python is missing; python3 is there",
            first_seen_at=start + timedelta(days=day),
            workaround=workaround,
        )
        for day, workaround in enumerate(workarounds)
    ]


@pytest.mark.parametrize("remedy", ["Used grep.", "Retried with python3", "Use `-n`", "改用 make 构建"])
def test_a_remedy_that_names_a_way_is_concrete(remedy):
    assert advice.is_concrete(remedy)


@pytest.mark.parametrize(
    "remedy",
    [
        *(None, " ", "TODO", "n/a", "Used the available tools", "Worked around it manually.", "Tried again"),
        "Switched to a direct file-writing operation",
    ],
)
def test_a_remedy_that_only_says_that_one_coped_is_not(remedy):
    assert not advice.is_concrete(remedy)
    assert advice.best_remedy(entries(remedy, remedy)) is None


def test_one_concrete_workaround_beats_many_vague_ones():
    found = entries(*["Used the available tools"] * 5, "Run it with python3", None)
    assert advice.best_remedy(found) == "Run it with python3"


def test_the_typical_workaround_beats_a_newer_odd_one():
    found = entries("Used python3", "Retried with python3", "Ran python3 for the edit", "Rewrote it in Node")
    assert "python3" in advice.best_remedy(found)


def test_of_two_unrelated_workarounds_the_newer_wins():
    assert advice.best_remedy(entries("Install pyenv", "Call python3")) == "Call python3"


def test_a_findings_workaround_that_the_tool_only_printed_is_no_remedy():
    failure = Failure("./gen.sh", "Error: the toolchain is old\nPlease run ./update.sh --all")
    printed, tried = (
        replace(it, finding="f", failure=failure)
        for it in entries("Please run `./update.sh --all`", "Run `./update.sh --all` first")
    )
    assert advice.best_remedy([printed]) is None
    assert advice.best_remedy([printed, tried]) == tried.workaround
