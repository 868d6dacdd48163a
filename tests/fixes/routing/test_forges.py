import pytest

from retro_ledger.fixes.routing import forges


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("git@github.com:team/tools.git", "github.com/team/tools"),
        ("https://github.example/team/tools/", "github.example/team/tools"),
        ("ssh://git@github.com:22/team/tools.git", "github.com/team/tools"),
        ("/srv/git/tools.git", None),
        ("C:\\git\\tools.git", None),
        ("file:///srv/git/tools.git", None),
    ],
)
def test_gh_is_told_the_repository_as_its_manual_spells_it(url, repository):
    command = forges.command("gh", url, branch="b", base="main", title="t", body="")
    assert (command[-1] if "--repo" in command else None) == repository
