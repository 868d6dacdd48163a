"""A team's own known problems: reading their records, matching them, and `retro check`."""

import json
import pickle
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings, strategies as st

from retro_ledger.failures.causes import causes, hidden_causes, team_causes
from retro_ledger.failures.problems import TeamProblems, match_fault
from retro_ledger.store import namings

PATH = "docs/harness/problems/no-library.yaml"
RECORD = """key: no-library
title: This crate has no library
remedy: Use `cargo test --bin shop`
match:
  - error: no library targets found
    command: cargo test
examples:
  - {command: cargo test --lib, error: "error: no library targets found in package `shop`"}
"""
CALL = ("cargo test --lib", "error: no library targets found in package `shop`")


def team(*matches):
    return TeamProblems({"key": f"k{at}", "title": "T", "match": [it]} for at, it in enumerate(matches))


def read(project):
    return namings.team_problems(namings.read_all(project.root, []))


def errors(project):
    return [(it.line, it.reason) for it in project.ledger.check().errors]


@pytest.mark.parametrize(
    "text",
    [
        RECORD,
        "\ufeff" + RECORD.replace("\n", "\r\n"),
        RECORD.replace("- error: no", "  Error: |\n      no"),
        RECORD.replace("- error: no library targets", "- error: '(?i)NO\\s+library.*targets").replace(
            "found\n", "found'\n"
        ),
    ],
)
def test_a_typed_record_wins_over_the_shipped_problem(project, text):
    project.write(PATH, text)
    own, shipped = causes(*CALL, read(project))
    assert (own.key, own.nature, own.remedy) == ("no-library", "standing", "Use `cargo test --bin shop`")
    assert (own.line, own.command.name, shipped.key) == (CALL[1], "cargo test", "cargo-no-library")
    assert not team_causes("cargo build --lib", CALL[1], read(project))
    assert errors(project) == []


def test_a_typed_field_wins_over_a_newer_one_and_the_others_are_added(project):
    project.write(PATH, RECORD.replace("title: This crate has no library\n", ""))
    newer = namings.Naming("no-library", datetime(2030, 1, 1, tzinfo=UTC), "No library", "Drop `--lib`")
    namings.write(project.root, newer)
    standing = namings.read_all(project.root, [])["no-library"]
    assert (standing.title, standing.remedy) == ("No library", "Use `cargo test --bin shop`")
    assert [(it.path, "remedy" in it.reason) for it in namings.overruled(newer, standing)] == [(PATH, True)]


def test_a_written_record_is_read_back_the_same(project):
    match = ({"error": "\\b'a': \"b\" #1 \\d+$", "command": "- x"},)
    examples = ({"command": "a - x", "error": "one\nx'a': \"b\" #1 2"},)
    record = namings.Naming("k", datetime(2030, 1, 1, tzinfo=UTC), "T", match=match, examples=examples)
    namings.write(project.root, record)
    assert namings.read_all(project.root, []) == {"k": record}
    assert errors(project) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("targets found\n", "(targets\n", 5, "does not compile"),
        ("no library targets found\n", "'[[:alpha:]]+ found'\n", 5, "does not compile"),
        ("no library targets found\n", ".*\n", 5, "matches empty text"),
        ("no library targets found\n", '"\\bno library"\n', 5, "single quotes"),
        ("no library targets found\n", '"no\\s+library"\n', 5, "single quotes"),
        ("no library targets found\n", "error: no library\n", 5, "single quotes"),
        ("no library targets found\n", "[no]\n", 5, "must be text"),
        ("no library targets found\n", "a" * 1001 + "\n", 5, "longer than"),
        ("no library targets found\n", "((a{999}){999}){999}\n", 5, "repeats too much"),
        ("no library targets found\n", "(" * 30 + "a" + "+)" * 30 + "\n", 5, "repeats too much"),
        ("command: cargo test\n", "command: '*cargo'\n", 6, "command pattern does not compile"),
        ("command: cargo test\n", "cmd: cargo test\n", 6, "not `cmd`"),
        ("command: cargo test\n", "command: cargo build\n", 8, "matches no item"),
        ("match:", "matches:", 4, "did you mean match?"),
        ("{command:", "{output:", 8, "only `command` and `error`"),
    ],
)
def test_check_names_the_line_and_a_broken_record_silences_no_other(project, old, new, line, says):
    project.write(PATH, RECORD.replace(old, new))
    project.write("docs/harness/problems/other.yaml", "key: other\nmatch:\n  - error: in package\n")
    first_line, reason = errors(project)[0]
    assert (first_line, says in reason) == (line, True), reason
    assert "other" in [cause.key for cause in causes(*CALL, read(project))]


def test_a_pattern_that_would_never_end_is_given_up_and_the_next_is_tried():
    endless = {"error": "(a|aa)+$"}
    assert [cause.key for cause in team_causes("x", "a" * 299 + "!", team(endless, {"error": "a!"}))] == [
        "k1"
    ]
    assert "takes too long" in match_fault([endless])


@pytest.mark.parametrize(
    ("match", "command", "output"),
    [
        ({"error": "foo.*bar.*baz"}, "x", "a\nfoo, bar and baz"),
        ({"error": "^Error: no seed$"}, "x", "a\nweb:test: Error: no seed\nb"),
        ({"error": "^web:test: Error"}, "x", "web:test: Error: no seed"),
        ({"error": "(?s)refused.+port 81"}, "x", "refused\non port 81"),
        ({"error": "GET /users/{id} failed"}, "x", "GET /users/{id} failed"),
        ({"error": "(?i)STRASSE (?:a|b)+"}, "x", "strasse ab"),
        ({"error": "too large", "command": "^logs/"}, "Read: logs/a.txt", "too large"),
        ({"error": "too large", "command": "^Read"}, "Read: logs/a.txt", "too large"),
        ({"command": "^(?!.*uv run).*pytest"}, "pytest -x", ""),
    ],
)
def test_ordinary_patterns_match_also_once_stored(match, command, output):
    made = team(match)
    for each in (made, pickle.loads(pickle.dumps(made)), TeamProblems(json.loads(json.dumps(made.records)))):
        assert [cause.key for cause in team_causes(command, output, each)] == ["k0"]


def test_the_more_exact_record_comes_first():
    found = team_causes("x", "seed: no such table", team({"error": "no such"}, {"error": "no such table"}))
    assert [cause.key for cause in found] == ["k1", "k0"]


def test_a_record_shows_a_failure_behind_a_pipe_but_not_in_a_printed_log():
    known = team({"error": "the seed is missing"}, {"command": "seed"})
    assert [it.key for it in hidden_causes("./seed | tail", "the seed is missing", known)] == ["k0"]
    assert hidden_causes("cat seed.log | tail", "the seed is missing", known) is None
    assert hidden_causes("./seed | tail", "done", known) is None


PIECES = [*"abAB.|()?*+ ", "(?:", "(?i:", "(?!", "(?=", "[ab]", "{2}", "{0,2}", "{d}", "\\b", "^", "$"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), st.text("abAB {d}", max_size=8))
def test_a_pattern_matches_just_where_python_says_it_does(pattern, text):
    if not match_fault([{"error": pattern}]):
        expected = re.search(pattern, text.strip())
        assert bool(team_causes("x", text.strip(), team({"error": pattern}))) == bool(expected)


def test_an_error_that_is_pasted_with_its_brackets_matches_as_it_stands():
    pasted = "widget cache (v2) is stale [E12]"
    assert team_causes("make", f"error: {pasted}", team({"error": pasted}))
    assert not team_causes("make", "error: widget cache (v3) is stale [E12]", team({"error": pasted}))


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        (RECORD.replace("  - error", "\t- error"), "not tabs"),
        (RECORD.replace("key: ", "key:\xa0"), "no-break space"),
        (f"```yaml\n{RECORD}```\n", "Markdown fence"),
    ],
)
def test_a_slip_that_is_hard_to_see_is_named(project, typed, says):
    project.write(PATH, typed)
    ((_, reason),) = errors(project)
    assert says in reason
