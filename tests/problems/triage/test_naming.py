from datetime import timedelta

import pytest

from retro_ledger import InputError, Ledger, Observation

from ledgers import PORT, PYTHON, put, session

JSON = "python on the PATH cannot import the json module, so the seed script failed"


def named(project):
    return [(it.count, it.title, it.remedy) for it in project.ledger.harvest().problems]


def test_a_title_and_a_remedy_outrank_the_entries_and_outlast_new_ones(project):
    put(project, *({"description": text, "workaround": "Used node"} for text in PYTHON[:2]))
    problem = project.ledger.harvest().problems[0]
    project.run("group", "no-python", problem.id, "--title", "No python: #1", "--remedy", "Call `python3`")
    session(project, PYTHON[2])
    assert named(project) == [(3, "No python: #1", "Call `python3`")]
    project.run("group", "no-python", "--remedy", "")
    assert named(project) == [(3, "No python: #1", "Used node")]


def test_saying_the_same_again_writes_nothing(project):
    put(project, PORT)
    project.ledger.group("port", "DL-001", title="Busy port")
    before = project.files()
    assert project.ledger.group("port", "DL-001", title="Busy port").files == ()
    assert project.files() == before


def test_branches_that_name_the_same_problem_merge_and_the_later_word_wins(project):
    put(project, *PYTHON[:2], PORT)
    project.commit()
    for branch, words in (
        ("one", {"title": "First", "remedy": "Call python3"}),
        ("two", {"title": "Second"}),
    ):
        project.git("switch", "-c", branch, "main")
        project.ledger.group("no-python", "DL-001", "DL-002", **words)
        project.commit()
    project.git("merge", "one")
    assert named(project)[0] == (2, "Second", "Call python3")


def test_a_teammates_fast_clock_does_not_outrank_a_later_word(project):
    put(project, PORT)
    Ledger(project.root, clock=lambda: project.clock() + timedelta(days=1)).group(
        "port", "DL-001", title="First"
    )
    project.ledger.group("port", title="Second")
    assert named(project) == [(1, "Second", None)]


def test_a_merged_key_leads_on_to_its_new_one_until_it_is_used_again(project):
    put(project, PYTHON[0], PORT)
    project.ledger.group("old", "DL-001", title="No python", remedy="Call python3")
    project.ledger.group("env", "old", "DL-002")
    project.ledger.observe(Observation(description="Quite other words this time", problem="old"))
    project.ledger.drain()
    assert named(project) == [(3, "No python", "Call python3")]
    project.ledger.group("old", "aaaa1111:DL-001")
    assert [count for count, _, _ in named(project)] == [2, 1]


def test_a_split_takes_out_just_the_entries_named_and_changes_no_other(project):
    put(project, *PYTHON)
    path = put(project, PYTHON[0], JSON, name="bbbb2222", started_at="2026-08-21T10:00:00Z")
    assert project.ledger.harvest().problem_count == 1
    project.commit()
    project.run("group", "--split", "bbbb2222:DL-001")
    assert project.git("diff", "--name-only") == path
    assert [count for count, _, _ in named(project)] == [5, 1]


def test_a_split_problem_can_be_named_and_gets_the_later_entries_that_are_nearer_to_it(project):
    put(project, *PYTHON, JSON)
    (taken_out,) = project.ledger.split("DL-005").problems
    project.ledger.group("no-json", taken_out.id, title="No json module")
    assert [count for count, _, _ in named(project)] == [4, 1]
    session(project, PYTHON[1], "The seed script's python cannot import the json module")
    assert [count for count, _, _ in named(project)] == [5, 2]
    assert named(project)[1][1] == "No json module"


def test_a_split_is_undone_by_grouping(project):
    put(project, *PYTHON[:3])
    project.ledger.split("DL-003")
    project.ledger.group("no-python", *(it.id for it in project.ledger.harvest().problems))
    session(project, PYTHON[3])
    assert [count for count, _, _ in named(project)] == [4]


def test_what_cannot_be_meant_is_refused_and_changes_nothing(project):
    put(project, *PYTHON[:2])
    ledger, before = project.ledger, project.files()
    for refused, says in (
        (lambda: ledger.split(ledger.harvest().problems[0].id), "is a whole problem"),
        (lambda: ledger.split("DL-001", "DL-002"), "nothing to split"),
        (lambda: ledger.group("unknown", title="A title"), "no problem has the key"),
        (lambda: ledger.group("key", "DL-001", title="x" * 201), "the limit is 200"),
    ):
        with pytest.raises(InputError, match=says):
            refused()
    assert project.files() == before


@pytest.mark.parametrize("key", ["../../etc/passwd", "ключ", "a/b c", "null"])
def test_any_key_is_remembered_inside_the_ledger(project, key):
    put(project, PORT)
    marked = project.ledger.group(key, "DL-001", title="null", remedy="export TOKEN=abcd1234efgh5678ijkl")
    assert marked.files[-1].rpartition("/")[0] == "docs/harness/problems"
    assert named(project) == [(1, "null", "export TOKEN=[REDACTED]")]


def test_a_record_written_by_hand_is_read_and_a_broken_one_fails_the_check(project):
    put(project, {"description": PORT, "system": {"retro": {"problem": "port"}}})
    project.write(
        "docs/harness/problems/port.yaml", "\ufeffKey: port\r\nnamed_at: 2026-08-20\r\nTitle: See #12\r\n"
    )
    assert named(project) == [(1, "See #12", None)]
    project.write("docs/harness/problems/port.yaml", "title: Busy\n")
    assert "port.yaml:1: the required field key is missing" in project.run("check", status=1).stdout


def test_group_says_when_a_typed_record_wins(project):
    put(project, {"description": PORT, "system": {"retro": {"problem": "port"}}})
    project.write("docs/harness/problems/port.yaml", "key: port\nremedy: Run `just stop`\n")
    assert "warning" not in project.run("group", "port", "--title", "The port is busy").stderr
    warned = project.run("group", "port", "--remedy", "Reboot").stderr
    assert "port.yaml:1: the remedy that is typed in this file wins" in warned
    assert named(project) == [(1, "The port is busy", "Run `just stop`")]
