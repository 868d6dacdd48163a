import difflib
import shutil

import pytest

from retro_ledger import AmbiguousError, InputError, Ledger, RetroError

from ledgers import FOLDER, PORT, PYTHON, front, lifecycle, put, retro
from support import Project

PATH = f"{FOLDER}/a.retro.md"
HEADER = retro().partition("entries:")[0]
STAMP = 'last_harvested_at: "2026-09-01T12:00:01.000Z"'


@pytest.mark.parametrize(
    "saved_as", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "  system:\n    compound:\n      status: wontfix\n"),
        ("  system:\n", "  system: {compound: {status: wontfix}}\n"),
        ("  system: {}  # none yet\n", "  system: {compound: {status: wontfix}}  # none yet\n"),
        ("  system: {other: {a: b}}\n", "  system: {other: {a: b}, compound: {status: wontfix}}\n"),
        (
            "  system:\n     compound:\n        status: 'open'\n",
            "  system:\n     compound:\n        status: 'wontfix'\n",
        ),
        (
            "  workaround: |\n    two\n\n",
            "  workaround: |\n    two\n\n  system:\n    compound:\n      status: wontfix\n",
        ),
    ],
)
def test_marking_changes_only_that_entrys_lifecycle(project, before, after, saved_as):
    def page(middle):
        first = "- id: DL-001\n  kind: difficulty\n  description: Wrapped 😀 by\n    hand.   # see\n"
        second = "- {id: DL-002, kind: gift, description: Untouched entry}\n"
        return saved_as(f"{HEADER}entries:\n{first}{middle}{second}---\nstatus: open\n")

    project.write(PATH, page(before))
    project.ledger.mark("wontfix", "DL-001")
    assert project.read(PATH) == page(after)


def test_resolving_records_what_and_when_and_reopening_forgets_what(project):
    path = put(project, {"description": PORT, **lifecycle(status="open")})
    project.ledger.mark("resolved", "DL-001", resolved_by="PR #12")
    assert f'status: encoded\n      resolved_by: "PR #12"\n      {STAMP}\n' in project.read(path)
    assert project.ledger.mark("encoded", "DL-001").unchanged == ("aaaa1111:DL-001",)
    project.ledger.mark("open", "DL-001")
    assert f"status: open\n      {STAMP}\n" in project.read(path)


@pytest.mark.parametrize("ref", ["aaaa1111:DL-002", "2026-08-20T10:00:00Z-codex-aaaa1111:DL-002", "dl-002"])
def test_an_entry_has_three_names(project, ref):
    put(project, PYTHON[0], PORT)
    assert project.json("show", ref)["description"] == PORT


def test_an_ambiguous_or_unknown_ref_changes_nothing(project):
    put(project, PORT, PYTHON[0])
    put(project, PYTHON[1], name="bbbb2222")
    before = project.files()
    with pytest.raises(AmbiguousError) as error:
        project.ledger.mark("stale", "DL-002", "DL-001")
    assert [line.split()[0] for line in error.value.candidates] == ["aaaa1111:DL-001", "bbbb2222:DL-001"]
    with pytest.raises(InputError, match="no entry or problem"):
        project.ledger.mark("stale", "DL-002", "P-000000")
    assert project.files() == before


def test_one_command_closes_a_problem_and_says_how_many(project):
    put(project, *PYTHON[:2], PORT)
    put(project, PYTHON[2], {"description": PYTHON[3], **lifecycle(status="dismissed")}, name="bbbb2222")
    problem = project.ledger.harvest().problems[0]
    assert project.run("mark", "wontfix", problem.id).stdout == "Marked 3 entries wontfix in 2 files.\n"
    assert [it.entries[0].description for it in project.ledger.harvest().problems] == [PORT]
    assert project.json("show", problem.id)["state"] == "closed"


def test_head_is_stored_as_its_commit_and_a_ref_is_no_key(project):
    put(project, PORT, PYTHON[0])
    project.ledger.mark("encoded", "DL-001", resolved_by="HEAD")
    assert project.ledger.show("DL-001").entry.resolved_by == project.git("rev-parse", "HEAD")
    with pytest.raises(InputError, match="give a name first"):
        project.ledger.group("aaaa1111:DL-001", "DL-002")


def test_a_retro_that_is_a_link_out_of_the_ledger_is_not_edited(project):
    target = project.write("src/notes.md", retro(PORT))
    (project.root / FOLDER).mkdir(parents=True)
    (project.root / PATH).symlink_to(target)
    with pytest.raises(RetroError, match="leads outside"):
        project.ledger.mark("stale", "DL-001")
    assert project.read("src/notes.md") == retro(PORT)


def test_branches_that_drain_and_mark_different_entries_merge_cleanly(project):
    project.ledger.observe(PORT, PYTHON[0])
    refs = [entry.ref for entry in project.ledger.drain().retros[0].entries]
    project.commit()
    for branch, ref in zip(("one", "two"), refs, strict=True):
        project.git("switch", "-c", branch, "main")
        project.ledger.mark("encoded", ref, resolved_by=branch)
        project.ledger.observe(PYTHON[1])
        project.ledger.drain()
        project.commit()
    project.git("merge", "one")
    counts = project.ledger.harvest().counts
    assert (counts["encoded"], counts["open"]) == (2, 2)


@pytest.mark.parametrize("saved_as", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")])
def test_marking_each_real_entry_changes_one_line(corpus, tmp_path, saved_as):
    source = Project(corpus / "ledgers/soft-factory-runner")
    project, marked = Project(tmp_path), 0
    for real in source.ledger.harvest().retros:
        original = saved_as((source.root / real.path).read_bytes()).decode()
        for index, entry in enumerate(real.entries):
            project.write(real.path, original)
            project.ledger.mark("wontfix", entry.ref)
            lines = difflib.unified_diff(original.split("\n"), project.read(real.path).split("\n"), n=0)
            changed = [line for line in list(lines)[2:] if line[0] in "+-"]
            # Closing the first entry of a problem also notes that the others were left open.
            removed, added = [line for line in changed if line[1:].strip() not in ("retro:", "scope: entry")]
            assert added[1:] == removed[1:].replace(entry.status, "wontfix", 1)
            assert (
                front(project.read(real.path))["entries"][index]["system"]["compound"]["status"] == "wontfix"
            )
            marked += 1
        shutil.rmtree(tmp_path / ".harness", ignore_errors=True)
    assert marked == 615


def test_the_same_landing_recorded_on_two_branches_merges_cleanly(project):
    put(project, PORT)
    staged = project.ledger.encode("DL-001", text="Free the port first.")
    project.git("apply", staged.diff)
    project.commit()
    for branch in ("one", "two"):
        project.git("switch", "-c", branch, "main")
        assert Ledger(project.root).mark_landed().changed
        project.commit(branch)
    project.git("merge", "one")
    assert project.ledger.harvest().counts["encoded"] == 1
