from itertools import count

import pytest

from transcripts import REFUSED, session

#: Sessions of one name would be read as forks of each other.
NAMES = (f"s{number}" for number in count())


@pytest.fixture
def across(project, tmp_path):
    def across(*transcripts):
        paths = [each.write(tmp_path / f"{number}.jsonl") for number, each in enumerate(transcripts)]
        return list(project.ledger.scan(paths).problems)

    return across


def told(*prompts):
    transcript = session(next(NAMES))
    for prompt in prompts:
        transcript.edit().says("Done.").user(prompt)
    return transcript


@pytest.mark.parametrize(
    ("first", "second", "remedy"),
    [
        ("no, use pnpm", "No! Use pnpm, not npm.", "Use pnpm"),
        ("never make draft PRs", "why did you open a draft PR?", "Never make draft PRs"),
        (
            "always run the tests before committing",
            "From now on, run tests before you commit",
            "Always run the tests before committing",
        ),
        ("you forgot the changelog entry", "You didn't add a changelog entry", None),
    ],
)
def test_one_correction_in_two_sessions_is_a_problem_with_its_rule_and_prompts(across, first, second, remedy):
    (found,) = across(told(first), told("don't touch the lockfile"), told(second))
    assert (found.remedy, [place.excerpt for place in found.evidence]) == (remedy, [first, second])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("no, that's wrong", "no, that's wrong"),
        ("please revert that", "please revert that"),
        ("it still fails", "it still fails"),
        ("no, use pnpm", "don't use pnpm"),
        ("don't show the avatar in the header", "don't show the date in the header"),
        ("commit and push the export", "commit and push the export"),
    ],
)
def test_corrections_that_share_no_subject_or_correct_nothing_are_no_problem(across, first, second):
    assert across(told(first), told(second)) == []


def test_one_session_is_not_enough(across):
    assert across(told("no, use pnpm", "no, use pnpm!"), told("thanks")) == []


def test_the_task_that_follows_a_stop_is_no_correction(across):
    def stopped():
        return session(next(NAMES)).edit(error=REFUSED).user("open the pull request for the export")

    assert across(stopped(), stopped()) == []
