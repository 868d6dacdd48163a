"""Whether a fix is in a commit, as its lines are edited, moved and deleted."""

import pytest

from retro_ledger import Ledger

from ledgers import PORT, PYTHON, session

LINT = "Run `just lint` before you commit.\n"
TEST = "Run `just test` before you commit.\n"
SETUP = "set -e\napt-get install -y {}\necho done\n"


def write(project, files):
    """A text is a file's content, and None deletes the file."""
    for name, text in files.items():
        if text is None:
            (project.root / name).unlink()
        else:
            project.write(name, text)


def stage(project, ref, files):
    """Stage the files as a fix, and leave the work tree as it was."""
    project.commit()
    write(project, files)
    staged = Ledger(project.root).encode(ref, changed=list(files))
    project.git("add", "docs")
    project.git("commit", "-qm", "Stage a fix")
    project.git("reset", "-q", "--hard")
    project.git("clean", "-qfd")
    return staged


def land(project, name, before, after):
    if before is not None:
        project.write(name, before)
    (ref,) = session(project, PORT)
    project.git("apply", stage(project, ref, {name: after}).diff)
    commit = project.commit("Fix it")
    assert project.ledger.mark_landed().changed == (ref,)
    project.commit("Record it")
    return commit


def verdict(project):
    """The state after a retro about something else, or `edited` when the content cannot tell."""
    session(project, PYTHON[0])
    (fix,) = project.ledger.value().fixes
    assert not (fix.edited and fix.state == "holding")
    return "edited" if fix.edited else fix.state


def case(name, before, after, later, expected, label):
    steps = [step if isinstance(step, dict) else {name: step} for step in later]
    return pytest.param(name, before, after, steps, expected, id=label)


def rule(later, expected, label):
    return case("AGENTS.md", "# Agents\n", "# Agents\n" + LINT, later, expected, label)


def script(later, expected, label):
    before = "set -e\necho done\n"
    return case("setup.sh", before, SETUP.format("ripgrep"), later, expected, label)


def version(later, expected, label, start="18.2", goal="20.1"):
    return case(".versions", f"node {start}\n", f"node {goal}\n", [f"node {later}\n"], expected, label)


def one_line(later, expected, label):
    steps = [SETUP.format(it) for it in later]
    return case("setup.sh", SETUP.format("curl"), SETUP.format("curl ripgrep"), steps, expected, label)


TWO_JOBS = "a:\n  one\n  clean\nb:\n  two\n"
CASES = [
    rule(["# Agents\n" + LINT + TEST, "# Agents\n" + TEST], "reverted", "deleted beside a look-alike"),
    rule(["# Agents\n", "# Agents\n" + TEST], "reverted", "a look-alike comes later"),
    rule(["# Agents\n", "# Agents\nMore.\n" + LINT], "holding", "put back"),
    rule([f"# Agents\n<!-- {LINT[:-1]} -->\n"], "reverted", "in an HTML comment"),
    rule([f"# Agents\n<!--\n{LINT}-->\n"], "reverted", "in a block comment"),
    rule(["# Agents\nAlways run `just lint` first.\n"], "edited", "reworded"),
    rule(["# Agents\nNever deploy on a Friday.\n"], "reverted", "replaced by another rule"),
    rule([f"\ufeff# Agents\r\n\r\n  {LINT[:-1]}\r\n"], "holding", "saved by another editor"),
    rule([{"AGENTS.md": "# Agents\n", "docs/règles.md": LINT}], "holding", "moved to another file"),
    rule([{"AGENTS.md": "# Agents\n", "a.md": LINT}, {"a.md": "x\n"}], "reverted", "moved, then deleted"),
    rule([{"a.md": LINT}, "# Agents\n"], "edited", "copied, and later deleted here"),
    script(["set -e\n# apt-get install -y ripgrep\necho done\n"], "reverted", "commented out"),
    script([SETUP.format("ripgrep  # for search")], "holding", "given a comment"),
    script([SETUP.format("ripgrep || true")], "edited", "extended"),
    script([{"setup.sh": None, "bin/setup": SETUP.format("ripgrep")}], "holding", "renamed"),
    script([{"setup.sh": None}], "reverted", "its file deleted"),
    version("22.0", "holding", "bumped further"),
    version("20.10", "holding", "bumped by a two-digit minor", goal="20.9"),
    version("19.0", "edited", "half taken back"),
    version("16.0", "reverted", "taken back further"),
    version("16.0", "holding", "lowered further", start="20.1", goal="18.2"),
    one_line(["curl ripgrep jq"], "holding", "another fix on its line"),
    one_line(["curl ripgrep jq", "curl jq"], "reverted", "taken out of a shared line"),
    case("ci.yml", TWO_JOBS, TWO_JOBS + "  clean\n", [TWO_JOBS], "reverted", "a twin of its line stays"),
    case("ci.yml", TWO_JOBS, TWO_JOBS + "  clean\n", ["x\n" + TWO_JOBS + "  clean\n"], "holding", "a twin"),
    case("a.cfg", "x\nslow = 1\n", "x\n", ["x\ny\n"], "holding", "a deletion"),
    case("a.cfg", "x\nslow = 1\n", "x\n", ["slow = 1\nx\n"], "reverted", "a deletion undone"),
    case("a.cfg", "slow = 1\n", "# slow = 1\n", ["slow = 1\n"], "reverted", "a comment undone"),
    case("a.sh", "one\ntwo\n", "two\none\n", ["one\ntwo\nthree\n"], "reverted", "an order undone"),
    case("Makefile", "a:\n  go\n", "a:\n\tgo\n", ["a:\n  go\nb:\n"], "reverted", "a tab undone"),
    case("Makefile", "a:\n  go\n", "a:\n\tgo\n", ["a:\n\tgo\nb:\n"], "holding", "a tab"),
    case("a.bin", b"\0old", b"\0new", [b"\0newer"], "edited", "a binary file"),
    case("old.cfg", "x = 1\n", None, ["x = 1\n"], "reverted", "a deleted file is back"),
    case('é "q".txt', None, "x\n", [{"other": "y\n"}], "holding", "a quoted name"),
]


@pytest.mark.parametrize(("name", "before", "after", "later", "expected"), CASES)
def test_a_fix_is_followed_through_later_commits(project, name, before, after, later, expected):
    land(project, name, before, after)
    for files in later:
        write(project, files)
        project.commit()
    assert verdict(project) == expected


def test_a_bumped_version_does_not_hide_a_regression(project):
    land(project, ".versions", "node 18\n", "node 20\n")
    project.write(".versions", "node 22\n")
    project.commit()
    session(project, PORT)
    assert [it.state for it in project.ledger.harvest().problems] == ["regressed"]


def test_an_edited_fix_points_at_verify(project):
    land(project, "AGENTS.md", "# Agents\n", "# Agents\n" + LINT)
    project.write("AGENTS.md", "# Agents\n" + TEST)
    project.commit()
    assert "retro verify --landed" in project.run("value").stdout


def test_a_mode_is_a_fix_too(project):
    project.write("run.sh", "true\n")
    (ref,) = session(project, PORT)
    project.commit()
    (project.root / "run.sh").chmod(0o755)
    project.ledger.encode(ref, changed="run.sh")
    project.commit()
    assert project.ledger.mark_landed().changed == (ref,)
    (project.root / "run.sh").chmod(0o644)
    project.commit()
    assert verdict(project) == "reverted"


@pytest.mark.parametrize(
    ("later", "state"), [("", "reverted"), ("other\n", "reverted"), ("one\n", "holding")]
)
def test_a_fix_marked_by_hand_is_reverted_when_all_of_its_commit_is_gone(project, later, state):
    (ref,) = session(project, PORT)
    project.write("fix.sh", "one\ntwo\n")
    project.ledger.mark("encoded", ref, resolved_by=project.commit())
    project.write("fix.sh", later)
    project.commit()
    assert verdict(project) == state


def two_fixes(project, before, first, second):
    project.write("setup.sh", before)
    refs = session(project, PORT, PYTHON[0])
    staged = [
        stage(project, ref, {"setup.sh": text}) for ref, text in zip(refs, (first, second), strict=True)
    ]
    project.git("apply", staged[0].diff)
    project.commit()
    return refs


def test_two_fixes_merged_into_one_line_both_land(project):
    refs = two_fixes(project, *map(SETUP.format, ("curl", "curl ripgrep", "curl jq")))
    project.write("setup.sh", SETUP.format("curl ripgrep jq"))
    project.commit()
    assert sorted(project.ledger.mark_landed().changed) == refs


def test_a_fix_that_lost_its_line_to_another_is_given_the_way_out(project):
    first, second = two_fixes(project, "wait 30\n", "wait 60\n", "wait 45\n")
    marked = project.ledger.mark_landed()
    (warning,) = marked.warnings
    assert (marked.changed, project.ledger.value().warnings) == ((first,), (warning,))
    project.run(*warning.split("`")[3].split()[1:])
    assert project.ledger.show(second).entry.status == "open"


@pytest.mark.parametrize("recorded", [False, True])
def test_git_is_asked_no_more_for_many_fixes_and_retros_than_for_few(
    project, tmp_path, monkeypatch, recorded
):
    def processes():
        log = tmp_path / "trace"
        log.write_text("")
        with monkeypatch.context() as patched:
            patched.setenv("GIT_TRACE", str(log))
            assert {fix.state for fix in project.ledger.value().fixes} == {"regressed"}
        return log.read_text().count("built-in: git")

    counts = []
    for tool in ("jq", "fd", "bat"):
        text = f"The {tool} program is not installed."
        (ref,) = session(project, text, problem=tool)
        project.git("apply", stage(project, ref, {f"{tool}.sh": f"install {tool}\n"}).diff)
        project.commit()
        if recorded:
            project.ledger.mark_landed()
        for _ in range(2):
            project.commit()
            session(project, text, problem=tool)
        counts.append(processes())
    assert 0 < counts[0] == counts[-1]
