import tempfile
from datetime import UTC, datetime, timedelta

import pytest

from retro_ledger import Observation
from retro_ledger.capture.findings import NewFinding, keep_findings, keep_session
from retro_ledger.store.unsaved import buffers, unreviewed

from ledgers import PORT, front
from support import Project

MARCH = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
MISSING = {"command": "rg -n todo", "error": "bash: rg: command not found"}
NO_LIBRARY = {"command": "cargo test --lib", "error": "error: no library targets found in package `shop`"}


def finding(session, description="`rg` is missing or not on the PATH", *, day=0, place=None, **fields):
    return NewFinding(
        fingerprint=f"{session}x{len(description)}",
        observation=Observation(description=description, **(MISSING | fields)),
        agent="codex",
        session=session,
        time=MARCH + timedelta(days=day),
        **(place or {}),
    )


def keep(project, *findings):
    return keep_findings(project.ledger._workspace, findings)


def remember(project, session, **fields):
    failure = finding(session, "`cargo test --lib` fails", **(NO_LIBRARY | fields))
    return keep_session(project.ledger._workspace, session, [], [failure])


def hints(project):
    entries = unreviewed.entries(project.root, project.root, MARCH)
    return [(entry.session, entry.failure.command, entry.workaround) for entry in entries]


def test_findings_wait_for_review_and_become_a_retro_a_session_as_it_happened(project):
    then = {"commit": project.git("rev-parse", "HEAD"), "branch": "012-search"}
    project.git("switch", "-c", "099-today")
    project.commit()
    kept = keep(project, finding("a", place=then), finding("b", day=40), finding("a", PORT, place=then))
    assert (kept, project.ledger.drain().left) == (3, 3)
    first, second = project.ledger.drain(action="all").retros
    assert (first.started_at, first.plan_id, len(first.entries)) == (MARCH, "012-search", 2)
    assert {(entry.commit, entry.session) for entry in first.entries} == {(then["commit"], "a")}
    assert (str(second.day), second.plan_id, second.entries[0].commit) == ("2026-04-11", None, None)
    assert front(project.read(second.path))["ended_at"] == "2026-04-11T09:30:00Z"


@pytest.mark.parametrize("fate", ["waiting", "saved", "dismissed", "on a branch", "stashed", "in a worktree"])
def test_a_finding_is_kept_once(project, tmp_path, fate):
    first = project
    if fate == "in a worktree":
        project.git("worktree", "add", "-b", "topic", tmp_path / "linked")
        first = Project(tmp_path / "linked")
    assert keep(first, finding("a"), finding("a")) == 1
    if fate != "waiting":
        first.ledger.drain(action="dismiss" if fate == "dismissed" else "all")
    if fate == "on a branch":
        project.git("switch", "-c", "topic")
        project.commit()
        project.git("switch", "main")
    if fate == "stashed":
        project.git("add", "-A")
        project.git("stash")
    assert keep(project, finding("a"), finding("b")) == 1


@pytest.mark.parametrize("drained", [False, True])
@pytest.mark.parametrize(
    ("note", "same"),
    [
        ({"description": "Searching the code failed", **MISSING}, True),
        ({"description": "rg is not installed in the sandbox", "workaround": "Used grep"}, True),
        ({"description": "ripgrep (`rg`) was unavailable, so I searched with grep"}, True),
        ({"description": "`jq` is missing or not on the PATH"}, False),
        ({"description": "The tests of this crate do not run", **NO_LIBRARY}, False),
        ({"description": PORT}, False),
    ],
)
def test_a_finding_is_not_kept_beside_the_agents_own_note_of_it(project, monkeypatch, note, same, drained):
    monkeypatch.setenv("CODEX_THREAD_ID", "a")
    project.ledger.observe(Observation(**note), agent="codex")
    if drained:
        project.ledger.drain()
    assert keep(project, finding("a")) == (0 if same else 1)
    assert keep(project, finding("b")) == 1


def test_a_note_with_no_session_stands_for_the_session_of_its_time(project):
    project.clock.time = MARCH + timedelta(days=1, minutes=5)
    project.ledger.observe(Observation(description="Searching the code failed", **MISSING), agent="codex")
    project.ledger.drain()
    keep(project, *(finding(session, day=day) for day, session in enumerate("abc")))
    assert [session for session, *_ in hints(project)] == ["a", "c"]


def test_kept_evidence_is_readable_and_names_no_home_folder_or_temporary_export(project, home):
    places = (
        f"{home}/.claude/projects/-Users-ann-shop/a.jsonl:12: cat /home/ann/.netrc",
        f"{project.root}/runs/a.jsonl:3",
        f"{tempfile.gettempdir()}/retro-x1y2/opencode-a.json: rg -n todo",
    )
    keep(project, finding("a", "No `rg` in /Users/ann/bin", workaround="Use grep -r", evidence=places))
    listed = project.run("drain", "--dry-run").stdout
    assert [line.strip() for line in listed.splitlines()[3:]] == [
        "$ rg -n todo",
        "bash: rg: command not found",
        "→ remedy: Use grep -r",
        "~/.claude/projects/*/a.jsonl:12: cat ~/.netrc",
        "runs/a.jsonl:3",
        "codex session a: rg -n todo",
    ]
    assert "/ann" not in listed


def test_a_failure_becomes_a_finding_of_both_when_a_second_session_has_it(project):
    assert (remember(project, "a", workaround="Use --bin shop"), remember(project, "a")) == (0, 0)
    assert remember(project, "b", command="make", error="make: *** No rule to make target 'all'") == 0
    assert project.ledger.pending().entries == ()
    assert (remember(project, "c"), remember(project, "c"), remember(project, "d")) == (2, 0, 1)
    retros = project.ledger.drain(action="all").retros
    assert [entry.session for retro in retros for entry in retro.entries] == ["a", "c", "d"]


def test_a_session_that_ran_here_gets_the_commit_of_its_time_or_none(project, monkeypatch):
    commits = []
    for day in (1, 3):
        monkeypatch.setenv("GIT_COMMITTER_DATE", (MARCH + timedelta(days=day)).isoformat())
        commits.append(project.commit())
    found = [finding(session, day=day) for session, day in (("a", 0), ("b", 2), ("c", 4))]
    keep_session(project.ledger._workspace, "s", found, [])
    retros = project.ledger.drain(action="all").retros
    assert [retro.entries[0].commit for retro in retros] == [None, *commits]


def test_a_remembered_failure_can_give_a_hint_until_it_is_dismissed(project):
    remember(project, "a", workaround="Use --bin shop")
    assert hints(project) == [("a", "cargo test --lib", "Use --bin shop")]
    assert project.git("status", "--porcelain") == ""
    remember(project, "b")
    assert len(hints(project)) == 2
    project.ledger.drain(action="dismiss")
    assert hints(project) == []


def test_memory_is_shared_by_worktrees_bounded_and_harmless_when_damaged(project, tmp_path, monkeypatch):
    monkeypatch.setattr(unreviewed, "MOST_SESSIONS", 2)
    project.git("worktree", "add", "-b", "topic", tmp_path / "linked")
    remember(Project(tmp_path / "linked"), "a")
    assert remember(project, "b") == 2
    for path in buffers.memory_files(project.root, project.root, unreviewed._FAILURES):
        path.write_text('{"key": [1, 2]}')
    assert remember(project, "c") == 0
    assert len(buffers.memory_files(project.root, project.root, unreviewed._FAILURES)) == 2


@pytest.mark.parametrize(("action", "left"), [(None, 1), ("all", 0)])
def test_a_note_made_after_its_finding_takes_its_place(project, monkeypatch, action, left):
    keep(project, finding("a"), finding("b"))
    monkeypatch.setenv("CODEX_THREAD_ID", "a")
    project.ledger.observe(Observation(description="Searching the code failed", **MISSING), agent="codex")
    done = project.ledger.drain(action=action)
    saved = [entry.description for retro in done.retros for entry in retro.entries if entry.session == "a"]
    assert (saved, done.dismissed, done.left) == (["Searching the code failed"], 1, left)
    assert keep(project, finding("a")) == 0


def test_a_saved_note_with_no_session_never_stands_for_a_later_incident(project):
    project.clock.time = MARCH - timedelta(seconds=2)
    project.ledger.observe(Observation(description="Searching the code failed", **MISSING), agent="codex")
    project.ledger.drain()
    assert keep(project, finding("a")) == 1
