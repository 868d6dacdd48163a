import pytest

from retro_ledger import InputError, Ledger

from ledgers import PORT, PYTHON, lifecycle, put, session


def decisions(project):
    return [(it.count, it.decision, it.reason) for it in project.ledger.harvest().problems]


@pytest.mark.parametrize("status", ["wontfix", "dismissed"])
def test_a_decided_problem_that_is_reported_again_keeps_its_reason_and_ranks_last(project, status):
    put(project, PYTHON[0], PORT)
    project.run("mark", status, "DL-001", "--reason", "The image is not ours, see #12")
    session(project, *PYTHON[1:], severity="blocking")
    assert decisions(project) == [(1, None, None), (3, status, "The image is not ours, see #12")]
    top = project.json("harvest", "--top", 1)
    assert ([it["decision"] for it in top["problems"]], top["blocking"]) == ([None], [])
    assert f"{status}: The image is not ours" in project.run("harvest").stdout


def test_closing_the_new_reports_too_keeps_the_first_reason(project):
    put(project, PYTHON[0])
    project.ledger.mark("wontfix", "DL-001", reason="Not ours")
    project.ledger.mark("wontfix", *session(project, PYTHON[1]))
    session(project, PYTHON[2])
    assert decisions(project) == [(1, "wontfix", "Not ours")]


@pytest.mark.parametrize("closed", ["DL-001", "DL-002", "DL-003"])
def test_closing_one_entry_decides_nothing_for_the_others(project, closed):
    put(project, *PYTHON[:3])
    project.ledger.mark("dismissed", closed, reason="A duplicate")
    assert decisions(project) == [(2, None, None)]


def test_a_status_set_by_hand_or_by_an_earlier_release_is_a_decision(project):
    put(project, {"description": PYTHON[0], **lifecycle(status="wontfix")})
    session(project, PYTHON[1])
    assert decisions(project) == [(1, "wontfix", None)]


def test_reopening_or_staging_a_fix_ends_the_decision(project):
    put(project, PYTHON[0], PORT)
    project.ledger.mark("wontfix", "DL-001", "DL-002", reason="Later")
    _, port = session(project, PYTHON[1], PORT)
    project.ledger.mark("open", project.ledger.harvest(search="python").problems[0].id)
    Ledger(project.root).encode(port, text="Free the port first.")
    assert decisions(project) == [(2, None, None), (1, None, None)]
    assert project.ledger.show("aaaa1111:DL-001").entry.reason is None


def test_a_reason_is_redacted_bounded_and_can_be_reworded(project):
    put(project, PORT)
    project.ledger.mark("wontfix", "DL-001", reason="First")
    project.ledger.mark("wontfix", "DL-001", reason="It needs API_KEY=abcd1234efgh5678\nand more: yes")
    assert project.ledger.show("DL-001").entry.reason == "It needs API_KEY=[REDACTED]\nand more: yes"
    with pytest.raises(InputError, match="the limit is 1,000"):
        project.ledger.mark("wontfix", "DL-001", reason="x" * 1001)
