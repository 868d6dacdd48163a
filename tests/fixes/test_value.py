"""From a problem to a fix that holds, or does not, with real git."""

import pytest

from retro_ledger import Ledger
from retro_ledger.views import documents

from ledgers import PORT, PYTHON, put, session
from support import Project

RULE = "Call python3, never python."
CHECK = "git grep -q python3 -- AGENTS.md"


def fix_of(project):
    (fix,) = Ledger(project.root).value().fixes
    return documents.plain(fix)


def stage(project, **request):
    """Three sightings, and a fix for them whose record is committed. Gives the diff."""
    project.write("AGENTS.md", "# Agents\n\nBe careful.\n")
    project.commit()
    ref, *_ = (session(project, text)[0] for text in PYTHON[:3])
    ledger = Ledger(project.root)
    diff = ledger.encode(ledger.harvest().problems[0].id, **{"text": RULE, "run": CHECK, **request}).diff
    project.commit(f"Stage a fix for {ref}")
    return diff


def land(project, **request):
    project.git("apply", stage(project, **request))
    commit = project.commit("Add the rule")
    project.commit("Go on")
    return commit


def clone(project, folder, *options):
    project.git("clone", "--no-local", *options, project.root, folder)
    return Project(folder)


def test_the_whole_story(project, tmp_path):
    diff = stage(project)
    assert (fix_of(project)["state"], fix_of(project)["proved"]) == ("staged", None)
    assert project.json("harvest")["problems"][0]["state"] == "staged"
    assert project.json("verify", "--yes")["fixes"][0]["result"] == "proved"
    before = project.commit("Prove it")
    project.git("switch", "-c", "topic")
    project.git("apply", diff)
    project.commit("Add the rule")
    project.git("switch", "main")
    project.git("merge", "--squash", "topic")
    squashed = project.commit("Tidy the docs (#12)")
    project.git("branch", "-D", "topic")
    assert project.json("harvest")["problems"] == []

    fresh = clone(project, tmp_path / "fresh")
    (fix,) = fresh.json("value")["fixes"]
    assert (fix["state"], fix["commit"], fix["proved"]) == ("landed", squashed, True)
    assert (fix["before"], fix["after"]) == ({"hit": 3, "retros": 3}, {"hit": 0, "retros": 0})
    assert "no evidence yet" in fresh.run("value").stdout
    session(fresh, PORT)
    session(fresh, PORT)
    fresh.commit()
    holding = fix_of(fresh)
    assert (holding["state"], holding["after"]) == ("holding", {"hit": 0, "retros": 2})

    # Observed on an older branch, and drained late.
    fresh.git("switch", "-c", "old", before)
    fresh.run("observe", PYTHON[3])
    fresh.git("switch", "main")
    fresh.run("drain")
    assert fix_of(fresh) == holding
    assert [(it["state"], it["possibly_regressed"]) for it in fresh.json("harvest")["problems"]] == [
        ("open", False)
    ] * 2

    session(fresh, PYTHON[3])
    fresh.commit()
    assert (fix_of(fresh)["state"], fix_of(fresh)["after"]) == ("regressed", {"hit": 1, "retros": 3})
    assert fresh.json("harvest")["problems"][0]["state"] == "regressed"
    assert fresh.git("status", "--porcelain") == ""

    fresh.git("revert", "--no-edit", squashed)
    assert fix_of(fresh)["state"] == "reverted"
    assert fresh.json("verify", "--landed", "--yes", status=1)["fixes"][0]["result"] == "failed"
    fresh.git("revert", "--no-edit", "HEAD")
    assert fix_of(fresh)["state"] == "regressed"


@pytest.mark.parametrize("way", ["merge", "rebase", "edited"])
def test_a_landing_is_found_however_it_was_merged(project, way):
    diff = stage(project)
    project.git("switch", "-c", "topic")
    project.git("apply", diff)
    if way == "edited":
        project.write("AGENTS.md", project.read("AGENTS.md").replace(RULE, "Always use python3."))
    landing = project.commit(f"For {fix_of(project)['entries'][0]}" if way == "edited" else "Add the rule")
    project.git("switch", "main")
    project.write("README.md", "Moved on\n")
    project.commit()
    assert Ledger(project.root).mark_landed().changed == ()
    if way == "rebase":
        project.git("cherry-pick", "topic")
        landing = project.git("rev-parse", "HEAD")
    else:
        project.git("merge", "--no-ff", "--no-edit", "topic")
    unrecorded = fix_of(project)
    assert (unrecorded["state"], unrecorded["commit"]) == ("landed", landing)
    assert project.json("show", unrecorded["entries"][0])["status"] == "encoded"
    assert project.git("status", "--porcelain") == ""
    assert "Marked 3 entries encoded" in project.run("mark", "--landed").stdout
    assert fix_of(project) == unrecorded


def test_a_landing_recorded_on_a_branch_is_found_again_after_the_squash(project, tmp_path):
    project.commit()
    project.git("switch", "-c", "topic")
    land(project)
    Ledger(project.root).mark_landed()
    project.commit("Record it")
    project.git("switch", "main")
    project.git("merge", "--squash", "topic")
    squashed = project.commit("Squashed")
    fresh = clone(project, tmp_path / "fresh", "--single-branch")
    assert fix_of(fresh)["commit"] == squashed
    Ledger(fresh.root).mark_landed()
    assert {entry.resolved_by for it in fresh.ledger.harvest().retros for entry in it.entries} == {squashed}


@pytest.mark.parametrize(("start", "state"), [("main", "regressed"), ("main~2", "landed")])
def test_an_entry_whose_commit_was_squashed_away_is_judged_by_its_base(project, tmp_path, start, state):
    land(project)
    project.git("switch", "-c", "topic", start)
    project.commit("Work on the branch")
    session(project, PYTHON[3])
    project.commit()
    project.git("switch", "main")
    project.git("merge", "--squash", "topic")
    project.commit()
    fix = fix_of(clone(project, tmp_path / "fresh", "--single-branch"))
    assert (fix["state"], fix["possibly_regressed"]) == (state, False)


def test_a_broken_rule_ranks_first_and_asks_for_a_check(project):
    land(project)
    session(project, *[PORT] * 3)
    session(project, *[PORT] * 3)
    session(project, *PYTHON)
    first = project.json("harvest")["problems"][0]
    assert (first["state"], first["count"], first["needs_check"]) == ("regressed", 4, True)
    assert "mechanical check" in project.run("harvest").stdout
    assert project.json("encode", first["id"])["destination"] == "harness-artefact"


def test_an_entry_with_no_commit_is_only_a_possible_regression(project):
    land(project)
    put(project, PYTHON[3], started_at="2999-01-01T00:00:00Z")
    (problem,) = project.json("harvest")["problems"]
    assert (problem["state"], problem["possibly_regressed"]) == ("open", True)
    assert (fix_of(project)["state"], fix_of(project)["possibly_regressed"]) == ("landed", True)


def test_a_loose_match_raises_no_alarm_but_is_not_hidden(project, monkeypatch):
    land(project)
    session(project, PYTHON[3])
    monkeypatch.setattr("retro_ledger.problems.verdicts.relapse.Judge.sure", lambda *_: [])
    value = project.ledger.value()
    assert [(it.state, it.possibly_regressed) for it in value.harvest.problems] == [("open", True)]
    assert [(it.state, it.possibly_regressed) for it in value.fixes] == [("holding", True)]


@pytest.mark.parametrize(
    ("fixed", "later"),
    [
        ("ripgrep is not installed in the dev container", "jq is not installed in the dev container"),
        ("Tests fail until the database is seeded", "Tests no longer fail now that the database is seeded"),
    ],
)
def test_a_look_alike_is_no_regression(project, fixed, later):
    (ref,) = session(project, fixed)
    Ledger(project.root).mark("encoded", ref, resolved_by=project.commit())
    session(project, later)
    assert fix_of(project)["state"] == "holding"


def test_an_entry_from_while_the_fix_was_reverted_is_no_regression(project):
    project.git("revert", "--no-edit", land(project))
    project.run("observe", PYTHON[3])
    project.git("revert", "--no-edit", "HEAD")
    project.run("drain")
    assert project.json("harvest")["problems"][0]["state"] == "open"


def test_a_fix_marked_by_hand_with_its_commit_is_followed_too(project):
    (ref,) = session(project, PYTHON[0])
    project.write("bin/python", "exec python3\n")
    commit = project.commit()
    project.run("mark", "encoded", ref, "--resolved-by", f"commit {commit[:9]}")
    session(project, PYTHON[1])
    assert (fix_of(project)["state"], fix_of(project)["commit"]) == ("regressed", commit)
    assert not project.json("harvest")["problems"][0]["needs_check"]


@pytest.mark.parametrize(("page", "state"), [("# Agents\n\nBe careful.\n", "reverted"), (None, "landed")])
def test_a_rule_deleted_by_hand_is_reverted_and_one_reworded_is_not(project, page, state):
    land(project)
    project.write("AGENTS.md", page or project.read("AGENTS.md").replace(RULE, "Prefer python3."))
    project.commit()
    assert fix_of(project)["state"] == state


def test_a_shallow_clone_says_what_it_cannot_know(project, tmp_path):
    project.git("apply", stage(project))
    project.commit("Add the rule")
    project.commit("Later")
    shallow = clone(project, tmp_path / "shallow", "--depth=1")
    assert "shallow" in shallow.run("mark", "--landed").stderr
    assert (fix_of(shallow)["state"], "shallow" in shallow.run("value").stderr) == ("staged", True)


def test_a_lesson_that_did_not_help_is_staged_for_retirement(project):
    project.git("apply", stage(project, to="lesson"))
    (path,) = project.json("harvest")["proposed_lessons"]
    project.write(path, project.read(path).replace("proposed", "approved"))
    project.commit("Approve it")
    Ledger(project.root).mark_landed()
    assert RULE in project.run("lessons").stdout
    project.run("observe", PYTHON[3])
    assert "retires it" in project.run("drain").stderr
    (diff,) = project.root.glob("scratch/encode-retire-*.diff")
    project.git("apply", diff)
    assert project.json("lessons")["left_out"] == {"retired": 1}
