import pytest

from retro_ledger.metrics.reviews import same_point


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Missing UTC conversion in Dates.cs", "This date is not converted to UTC", True),
        ("Money must be integer cents, not floats", "Don't use a float for the amount, use cents", True),
        ("This swallows the exception silently", "Don't swallow exceptions, log and re-raise", True),
        ("Missing null check for user", "Missing permission check for user", False),
        ("This function is too long", "This function name is unclear", False),
        ("Thanks!", "Thanks!", False),
    ],
)
def test_remarks_make_the_same_point_only_when_they_share_a_subject(one, other, same):
    assert same_point(one, other) == same
