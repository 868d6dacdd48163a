from datetime import timedelta

import pytest

from ledgers import PORT, put, session

BEFORE = "unit:\n  setup\n  pytest\nlint:\n  ruff\n  mypy\n"
FIXED = BEFORE.replace("  setup\n", "  setup\n  seed the database\n")


def stage(project, before=BEFORE, after=FIXED, *, executable=False):
    put(project, PORT)
    path = project.write("tasks", before)
    project.commit()
    project.write("tasks", after).chmod(0o755 if executable else 0o644)
    staged = project.ledger.encode("DL-001", changed=path, run="grep -q seed tasks")
    project.git("checkout", "--", "tasks")
    project.commit()
    return staged.diff


def land(project, diff):
    project.git("apply", diff)
    commit = project.commit()
    project.ledger.mark_landed()
    assert project.ledger.show("DL-001").entry.resolved_by == commit
    project.commit()


@pytest.mark.parametrize(
    "change",
    [
        {"before": f"{BEFORE}  seed the database\n", "after": f"{FIXED}  seed the database\n"},
        {"after": BEFORE.replace("  pytest", "pytest")},
        {"after": BEFORE.replace("  setup\n", "")},
        {"after": BEFORE, "executable": True},
    ],
    ids=["a line that is elsewhere too", "an indent", "a deletion", "a mode"],
)
def test_any_kind_of_change_is_seen_to_land_and_to_be_reverted(project, change):
    project.git("config", "i18n.logOutputEncoding", "UTF-16")
    diff = stage(project, **change)
    assert project.ledger.mark_landed().changed == ()
    land(project, diff)
    assert project.ledger.value().fixes[0].state == "landed"
    project.git("apply", "-R", diff)
    project.commit()
    assert project.ledger.value().fixes[0].state == "reverted"


@pytest.mark.parametrize(
    ("content", "message"),
    [(f"{BEFORE}  seed the database\n", "Work"), (f"{BEFORE}  tidy\n", "Does not yet fix aaaa1111:DL-001")],
    ids=["the line in another place", "a mere mention"],
)
def test_what_only_resembles_a_landing_is_none(project, content, message):
    stage(project)
    project.write("tasks", content)
    project.commit(message)
    assert project.ledger.mark_landed().changed == ()


def test_a_fix_is_lost_with_its_line_and_not_with_its_files_name(project):
    land(project, stage(project))
    project.git("mv", "tasks", "jobs")
    project.commit()
    assert project.ledger.value().fixes[0].state == "landed"
    project.git("mv", "jobs", "tasks")
    project.write("tasks", BEFORE.replace("setup", "prepare"))
    project.commit()
    assert project.ledger.value().fixes[0].state == "reverted"


def test_an_earlier_fix_for_the_same_entries_can_be_the_one_to_land(project):
    diff = stage(project)
    project.ledger.encode("DL-001", text="A rule as well.")
    land(project, diff)
    assert [f"scratch/encode-{fix.id}.diff" for fix in project.ledger.value().fixes] == [diff]


def test_a_landed_fix_is_still_checked_after_its_entries_are_pruned(project):
    land(project, stage(project))
    assert project.ledger.prune(timedelta(0), apply=True).retros
    project.write("tasks", BEFORE)
    assert [it.result for it in project.ledger.verify(landed=True)] == ["failed"]


def test_a_line_that_a_fix_commented_out_may_be_deleted_but_not_restored(project):
    land(project, stage(project, after=BEFORE.replace("  mypy", "  # mypy")))
    for content, state in ((BEFORE.replace("  mypy\n", ""), "landed"), (BEFORE, "reverted")):
        project.write("tasks", content)
        project.commit()
        assert project.ledger.value().fixes[0].state == state


def test_a_clock_that_is_behind_that_of_git_hides_no_regression(project, monkeypatch):
    diff = stage(project)
    project.git("apply", diff)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:00:00Z")
    project.commit()
    project.ledger.mark_landed()
    session(project, PORT)
    assert project.ledger.value().fixes[0].state == "regressed"
