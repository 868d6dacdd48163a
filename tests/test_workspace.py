import pytest

from sessions import briefing, lesson, saved
from support import Project


@pytest.fixture(params=["submodule", "nested twice"])
def inner(project, tmp_path, request):
    project.ledger.init()
    if request.param == "submodule":
        library = Project.create(tmp_path / "library")
        project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.root, "lib")
        return Project(project.root / "lib")
    Project.create(project.root / "vendor")
    return Project.create(project.root / "vendor/third/lib")


def test_a_session_in_an_inner_repository_reaches_the_projects_ledger(project, inner):
    lesson(project)
    assert "whole cents" in briefing(inner)
    inner.ledger.observe("The library needs a newer cmake")
    project.ledger.drain()
    assert saved(project) == ["The library needs a newer cmake"]
    assert list(inner.files()) == ["README.md"]


def test_init_gives_an_inner_repository_a_ledger_of_its_own(project, inner):
    ledger = inner.ledger
    ledger.init("codex")
    assert ledger.root == inner.ledger.root == inner.root
    assert not (project.root / ".codex").exists()


def test_a_home_folder_kept_in_git_is_nobodys_project(home):
    Project.create(home).ledger.init()
    below = Project.create(home / "code/shop")
    assert below.ledger.root == below.root


def test_a_ledger_outside_any_repository_does_not_claim_those_below_it(project):
    (project.root.parent / "docs/harness").mkdir(parents=True)
    assert project.ledger.root == project.root
