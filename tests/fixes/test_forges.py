import shutil

import pytest

from retro_ledger.fixes import propose


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("git@github.com:team/tools.git", "github.com/team/tools"),
        ("https://github.example/team/tools/", "github.example/team/tools"),
        ("ssh://git@github.com:22/team/tools.git", "github.com/team/tools"),
        ("git@work:team/tools.git", None),
        ("/srv/git/tools.git", None),
        ("C:\\git\\tools.git", None),
        ("file:///srv/git/tools.git", None),
    ],
)
def test_gh_is_told_the_repository_as_its_manual_spells_it(url, repository):
    command = propose.request_command("gh", url, branch="b", base="main", title="t", body="")
    assert (command[-1] if "--repo" in command else None) == repository


@pytest.mark.skipif(not shutil.which("ssh"), reason="OpenSSH is not installed")
@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("git@Work:team/tools.git", "git@github.com:team/tools.git"),
        ("github.com-me:team/tools.git", "github.com:team/tools.git"),
        ("ssh://git@lab:2222/a/b/c.git", "ssh://git@gitlab.example:2222/a/b/c.git"),
        ("git@git.example:team/tools.git", "git@git.example:team/tools.git"),
        ("gh:team/tools", "https://github.com/team/tools"),
        ("https://lab/team/tools", "https://lab/team/tools"),
    ],
)
def test_an_alias_gives_way_to_the_forges_own_host(project, url, address):
    hosts = {
        "Work": "github.com",
        "github.com-me": "ssh.github.com",
        "lab": "gitlab.example",
        "git.example": "192.0.2.1",
    }
    settings = project.write(
        "ssh", "".join(f"Host {alias}\n HostName {real}\n" for alias, real in hosts.items())
    )
    project.git("config", "core.sshCommand", f"ssh -F {settings}")
    project.git("config", "url.https://github.com/.insteadOf", "gh:")
    assert propose.forge_address(url, project.root) == address
