"""What is evidence that a fixed problem came back, and what is not."""

import random

import pytest

from retro_ledger import Ledger

from ledgers import PORT, PYTHON, put, session

NO_RG = {"command": "rg TODO", "error": "bash: rg: command not found"}
IN_USE = "Port {} is already in use when starting the dev stack"
GATEWAY = "The deploy API returned status {} while we uploaded the nightly bundle to the staging cluster."


def fix(project, text, **fields):
    (ref,) = session(project, text, **fields)
    project.write("fix.sh", f"echo {ref}\n")
    commit = project.commit()
    project.ledger.mark("encoded", ref, resolved_by=commit)
    return commit


def verdict(project):
    """What `value` says of the one fix, which `harvest` must agree with."""
    found = project.ledger.value(top=None)
    (only,) = found.fixes
    assert (only.state == "regressed") == any(it.state == "regressed" for it in found.harvest.problems)
    return "possibly" if only.possibly_regressed else only.state


@pytest.mark.parametrize(
    ("fixed", "later", "expected"),
    [
        (("Search is broken", NO_RG), ("Could not look through the sources", NO_RG), "regressed"),
        (("ripgrep is missing", {}), ("Could not look through the sources", NO_RG), "regressed"),
        (("ripgrep is missing", {}), (NO_RG["error"], {}), "regressed"),
        (("Search is broken", NO_RG), (NO_RG["error"], {}), "regressed"),
        (("Search is broken", {"problem": "rg"}), ("Nothing can be found", {"problem": "rg"}), "regressed"),
        ((PORT, {}), (PORT.replace("A crashed", "Again a crashed"), {}), "regressed"),
        ((GATEWAY.format(504), {}), (GATEWAY.format(504).replace("nightly", "weekly"), {}), "regressed"),
        ((GATEWAY.format(504), {}), (GATEWAY.format(401), {}), "holding"),
        ((IN_USE.format(5432), {}), (IN_USE.format(3000), {}), "possibly"),
        (
            ("A tool is missing", NO_RG),
            ("A tool is missing", {"error": "bash: jq: command not found"}),
            "holding",
        ),
        (("jq is missing, so I used rg", {}), ("Could not look through the sources", NO_RG), "holding"),
        (("rg prints line numbers that are missing a colon", {}), ("Search broke", NO_RG), "holding"),
        ((PORT, {"problem": "port"}), (PORT, {"problem": "other"}), "holding"),
    ],
)
def test_what_counts_as_the_same_problem(project, fixed, later, expected):
    fix(project, fixed[0], **fixed[1])
    session(project, later[0], **later[1])
    assert verdict(project) == expected


def test_two_red_tests_with_one_message_are_not_surely_one_problem(project):
    red = {"command": "pytest", "error": "E   AssertionError: assert 3 == 4\n1 failed in 0.1s"}
    fix(project, "The cart's total forgets the discount", **red)
    session(project, "Paging skips the last invoice", **red)
    assert verdict(project) != "regressed"


@pytest.mark.parametrize(("words", "expected"), [(4000, "regressed"), (24, "possibly")])
def test_words_are_sure_only_well_clear_of_the_ledgers_chance_matches(project, words, expected):
    """The same pair of notes, among others that share few words with each other, or many."""
    draw = random.Random(0)
    vocabulary = ["".join(draw.choices("ghjklmnpqrtvwxz", k=7)) for _ in range(words)]
    others = (" ".join(draw.sample(vocabulary, 6)) for _ in range(60))
    keyed = [{"description": it, "system": {"retro": {"problem": f"p{n}"}}} for n, it in enumerate(others)]
    put(project, *keyed)
    fix(project, "The invoice exporter drops accented customer names from the ledger archive")
    session(project, "Accented customer names vanish when the invoice mailer renders its receipt")
    assert verdict(project) == expected


def test_a_regressed_problem_names_the_fix_that_failed(project):
    commit = fix(project, PYTHON[0])
    session(project, PYTHON[1])
    (problem,) = project.ledger.harvest().problems
    assert (problem.failed_fix.commit, PYTHON[0].startswith(problem.title)) == (commit, True)


def at(commit, time, **own):
    system = {"compound": {"first_seen_at": time}, "retro": {"commit": commit, **own}}
    return {"description": PORT, "system": system}


def test_friction_from_before_the_fix_does_not_count_at_a_later_commit(project):
    put(project, at(fix(project, PORT), "2020-01-01T00:00:00Z"))
    assert verdict(project) == "landed"


@pytest.mark.parametrize(("name", "expected"), [("s1", "landed"), ("s2", "regressed")])
def test_the_session_that_made_the_fix_says_nothing_against_it(project, name, expected):
    put(project, at(None, "2020-01-01T00:00:00Z", session="s1"), name="bbbb2222")
    put(project, at(fix(project, PORT), "2999-01-01T00:00:00Z", session=name))
    assert verdict(project) == expected


def test_holding_says_how_much_it_knows(project):
    for number, text in enumerate([PORT, *PYTHON[:3]]):
        put(project, text, name=f"aaaa000{number}")
    fix(project, PORT)
    for _ in range(3):
        session(project, PYTHON[0])
    printed = project.run("value").stdout
    assert "0 of 3 since; 1.2 expected; too early to tell" in printed
    assert "Fixes: 1 landed" in printed
    for _ in range(5):
        session(project, PYTHON[0])
    (held,) = project.json("value")["fixes"]
    assert (held["state"], held["expected"], held["too_early"]) == ("holding", 3.2, False)
    assert "Fixes: 1 holding" in project.run("value").stdout


def test_fixes_without_a_commit_do_not_crowd_out_one_with_it(project):
    old = [
        {
            "description": f"Chore {letter * 5} is slow",
            "system": {"compound": {"status": "encoded", "resolved_by": letter}},
        }
        for letter in "ghijklmnop"
    ]
    put(project, *old)
    fix(project, PYTHON[0])
    session(project, PORT)
    assert project.json("value")["fixes"][-1]["commit"]
    short, whole = (project.run("value", *flags).stdout for flags in ([], ["--all"]))
    assert ("`python` command" in short, short.count("Chore"), whole.count("Chore")) == (True, 7, 10)


def test_history_says_when_there_is_none(project):
    fix(project, "Search is broken", **NO_RG)
    assert "no past session" in Ledger(project.root).value(history=True).warnings[0]
