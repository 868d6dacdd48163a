from retro_ledger.system.repository import Repository


def test_it_reads_commits_and_their_files(project):
    first = project.git("rev-parse", "HEAD")
    project.write("docs/a b.md", "one\n")
    project.write(".gitignore", "*.log\n")
    second = project.commit("Add a page")
    project.write("docs/a b.md", "one\ntwo\n")
    repository = Repository(project.root)
    assert [(it.id, it.parents) for it in repository.log()] == [(second, (first,)), (first, ())]
    assert list(repository.files("HEAD", "docs")) == repository.tracked("docs") == ["docs/a b.md"]
    assert repository.text(repository.find(second, "docs/a b.md")) == "one\n"
    assert repository.find(first, "docs/a b.md") is repository.find(second, "docs") is None
    assert {line: commit for line, (commit, _) in repository.blame("docs/a b.md").items()} == {1: second}
    assert repository.ignored(["x.log", "README.md"]) == ["x.log"]
    assert repository.known_commits([first[:8], "f" * 40, "HEAD"]) == {first[:8]: first}


def test_outside_a_repository_every_answer_is_empty(tmp_path):
    repository = Repository(tmp_path)
    assert repository.head is repository.remote_url() is None
    assert repository.log() == repository.tracked() == repository.worktrees() == []
