"""The prompts, through a real pseudo-terminal."""

import sys

import pytest

from ledgers import BUFFER, PORT, PYTHON, put, saved

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

DRAIN = "[s/t/p/e/d/a]: "
HARVEST = "[t/p/e/d/r/w/s]: "


def talk(child, *turns):
    """Answer each prompt, and give the exit code and all that was printed."""
    heard = ""
    for prompt, answer in turns:
        child.expect_exact(prompt)
        heard += child.before
        child.sendline(answer)
    heard += child.read()
    child.close()
    return child.exitstatus, heard


@pytest.mark.parametrize(
    ("turns", "kept", "says"),
    [
        ([(DRAIN, "")], [0, 1, 2], "Saved 3 entries"),
        ([(DRAIN, "A")], [0, 1, 2], "no encoding hint"),
        ([(DRAIN, "s 1,3")], [0, 2], "Dismissed 1 entry"),
        ([(DRAIN, "s"), ("Which entries to save?", "2")], [1], "Saved 1 entry"),
        ([(DRAIN, "s 9"), (DRAIN, "x"), (DRAIN, "s a")], [0, 1, 2], "from 1 to 3"),
        ([(DRAIN, "t 2")], [0, 1, 2], "/plan-5 --fix --description 'Seed script"),
        ([(DRAIN, "p")], [0, 1, 2], "/plan-1b 'The `python`"),
        ([(DRAIN, "e")], [0, 1, 2], "Nothing staged"),
        ([(DRAIN, "d")], [], "codex.set-aside.md"),
    ],
)
def test_each_key_of_the_drain(project, turns, kept, says):
    project.ledger.observe(*PYTHON[:3], agent="codex")
    status, heard = talk(project.spawn("drain"), *turns)
    assert (status, project.read(BUFFER)) == (0, "")
    assert says in heard
    assert [entry["description"] for entry in saved(project)] == [PYTHON[n] for n in kept]


@pytest.mark.parametrize("answer", ["", "d"])
def test_an_entry_that_arrives_while_the_prompt_is_open_survives(project, answer):
    project.ledger.observe(PYTHON[0], agent="codex")
    child = project.spawn("drain")
    child.expect_exact(DRAIN)
    project.run("observe", PORT, "--agent", "codex")
    child.sendline(answer)
    assert talk(child)[0] == 0
    assert [entry.description for entry in project.ledger.pending().entries] == [PORT]


@pytest.mark.parametrize("key", ["c", "d"])
def test_an_interrupted_prompt_changes_nothing(project, key):
    project.ledger.observe(PORT, agent="codex")
    before = project.files()
    child = project.spawn("drain")
    child.expect_exact(DRAIN)
    child.sendcontrol(key)
    assert (talk(child)[0], project.files()) == (130, before)


@pytest.mark.parametrize(
    ("turns", "status", "says"),
    [
        ([(HARVEST, "")], "open", "retro encode P-"),
        ([(HARVEST, "w 1")], "wontfix", "Marked 3 entries"),
        ([(HARVEST, "s"), ("Which ones?", "1")], "stale", "Marked 3 entries"),
        ([(HARVEST, "d 1")], "dismissed", "Marked 3 entries"),
        ([(HARVEST, "r 1"), ("resolved_by", "PR #4")], "encoded", "Marked 3 entries"),
        ([(HARVEST, "e 1")], "suggested", "Staged scratch/encode-"),
        ([(HARVEST, "t 1")], "open", "/plan-5 --fix"),
        ([(HARVEST, "p 2")], "open", "/plan-1b 'A crashed"),
    ],
)
def test_each_key_of_the_harvest_acts_on_a_whole_problem(project, turns, status, says):
    put(project, *({"description": text, "workaround": "Call python3"} for text in PYTHON[:3]), PORT)
    leaving = [(HARVEST, "q")] if turns[0][1] else []
    code, heard = talk(project.spawn("harvest"), *turns, *leaving)
    assert (code, says in heard) == (0, True)
    assert [entry.status for entry in project.ledger.harvest().retros[0].entries] == [status] * 3 + ["open"]


def test_the_menu_stays_open_and_rows_keep_their_numbers(project):
    put(project, *PYTHON[:3], PORT, "The changelog format is documented nowhere.")
    turns = [(HARVEST, answer) for answer in ("w 1", "w 1", "x", "d 3", "l", "")]
    code, heard = talk(project.spawn("harvest"), *turns)
    assert (code, "1 is already closed" in heard, "type a key" in heard) == (0, True, True)
    statuses = [entry.status for entry in project.ledger.harvest().retros[0].entries]
    assert statuses == ["wontfix"] * 3 + ["open", "dismissed"]


def test_one_sitting_merges_names_and_decides_the_rest(project):
    unrelated = "The changelog format is documented nowhere.", "Locale files load lazily and flash English."
    put(
        project,
        *PYTHON[:2],
        PORT,
        "Some other program listens on the port that Storybook wants.",
        *unrelated,
    )
    code, heard = talk(
        project.spawn("harvest"),
        *[(HARVEST, "g"), (HARVEST, "w"), ("Why?", "Fixed in the new image"), (HARVEST, "m 3")],
        *[(HARVEST, "n"), ("Title", "Ports stay busy"), ("Remedy", "Run `just free-ports`")],
        *[
            (HARVEST, "d rest"),
            ("2 problems, the largest of 1 entry. Go on?", "y"),
            ("Why?", ""),
            (HARVEST, "q"),
        ],
    )
    assert (code, "Perhaps the same (m 3 merges)" in heard) == (0, True)
    (problem,) = project.ledger.harvest().problems
    assert (problem.title, problem.remedy, problem.count) == ("Ports stay busy", "Run `just free-ports`", 2)
    assert project.ledger.show("DL-001").entry.reason == "Fixed in the new image"


def test_an_ambiguous_skill_is_a_question(project):
    put(project, "The deploy and release skills both forget the changelog.")
    for name in ("deploy", "release"):
        project.write(f".claude/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Ship it\n---\n")
    child = project.spawn("encode", "DL-001", "--to", "skill-update", "--text", "Update the changelog.")
    assert talk(child, ("Which skill?", "2"))[0] == 0
    (diff,) = project.root.glob("scratch/*.diff")
    assert "+++ b/.claude/skills/release/SKILL.md" in diff.read_text(encoding="utf-8")


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("", 1)])
def test_verify_shows_its_commands_and_asks(project, tmp_path, answer, status):
    put(project, PORT)
    project.ledger.encode("DL-001", text="A rule.", run=f"touch {tmp_path}/ran")
    code, heard = talk(project.spawn("verify"), ("Run them?", answer))
    assert (code, (tmp_path / "ran").exists()) == (status, status == 0)
    assert f"$ touch {tmp_path}/ran" in heard


def test_long_work_shows_progress(project):
    for number in range(120):
        put(project, PORT, name=f"{number:08}")
    assert "Reading retros" in talk(project.spawn("harvest", "--json"))[1]
