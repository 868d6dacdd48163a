import pytest
import yaml
from hypothesis import example, given, settings, strategies as st

from retro_ledger.errors import FormatError
from retro_ledger.system import yamlio, yamlout

PROSE = yamlio.Dialect(frozenset({"note", "status"}), frozenset({"note"}))


def test_scalars_stay_text_and_only_bare_nulls_are_none():
    loaded = yamlio.load("a: 1.10\nb: 1234e56\nc: no\nd: 007\ne: ~\nf:\ng: 'null'\n")
    assert loaded == {"a": "1.10", "b": "1234e56", "c": "no", "d": "007", "e": None, "f": None, "g": "null"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("note: PR #12 was merged\n", "PR #12 was merged"),
        ("note: é😀 #12\r\n", "é😀 #12"),
        ("note: #12\n", "#12"),
        ("note: done   # a comment\n", "done"),
        ("Note:\n  - PR #1\n  - PR #2\n", ["PR #1", "PR #2"]),
    ],
)
def test_a_number_sign_in_prose_is_not_a_comment(text, value):
    assert yamlio.load(text, PROSE) == {"note": value}


def test_aliases_and_merge_keys_are_read():
    assert yamlio.load("a: &x {p: q, r: s}\nb: {<<: *x, r: t}\n")["b"] == {"p": "q", "r": "t"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12))
TOWER = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("text", "reason", "line"),
    [
        ("a: 1\nb: 2\na: 3\n", "'a' is repeated", 3),
        ("a: " + "[" * 100_000, "nested deeper", 1),
        (BOMB, "aliases expand", 7),
        (TOWER, "aliases expand", 65),
        ("a: &x [*x]\n", "alias with no anchor", 1),
        ("a: b\nc: d\0e\n", "U+0000", 2),
        ('a: b\nc: "open\nd: e\n', "quoted scalar", 2),
        ("a: b\n<<<<<<< HEAD\n", "merge conflict", 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_yaml_is_refused_with_its_cause_and_line(text, reason, line):
    with pytest.raises(FormatError) as refused:
        yamlio.load(text)
    assert reason in refused.value.reason
    assert refused.value.line == line


@settings(max_examples=60)
@given(st.text(), st.text(max_size=30))
@example("\tstarts with a tab", "key")
def test_what_is_dumped_reads_back_the_same_in_any_parser(text, key):
    document = {"patch": text + "x\n", "other": [text], "map": {key: None}}
    dumped = yamlio.dump(document, blocks=frozenset({"patch"}))
    assert yamlio.load(dumped) == yaml.safe_load(dumped) == document
    document |= {"id": text, key * 40: [[text, {}], {"kind": key, "null": [], key: {key: text}}]}
    written = yamlout.block(document)
    assert yamlio.load(written) == yaml.safe_load(written) == document


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("a: é😀\nb: old # why\n", {"a": "é😀", "b": "new"}, "a: é😀\nb: new # why\n"),
        ("a: 'old'\r\n", {"a": "new", "b": "1"}, "a: 'new'\r\nb: \"1\"\r\n"),
        ("a:\nb: x\n", {"a": {"key": "new"}, "b": "x"}, "a: {key: new}\nb: x\n"),
        ("a: {b: c}\n", {"a": {"b": "c", "key": "new"}}, "a: {b: c, key: new}\n"),
        ("a: {b: c, d: e}\n", {"a": {"d": "e"}}, "a: {d: e}\n"),
        ("a: |+\n  x\n\n", {"a": "x\n\n", "b": "new"}, "a: |+\n  x\n\nb: new\n"),
        ("a: >\n  x\nb: y\n", {"a": "new", "b": "y"}, "a: new\nb: y\n"),
        ("a: |\n  x\nb: y\n", {"b": "y"}, "b: y\n"),
        ("note: PR #12\nb: y\n", {"note": "new", "b": "y"}, "note: new\nb: y\n"),
        ("Status: open\n", {"status": "stale"}, "Status: stale\n"),
    ],
)
def test_an_edit_changes_only_what_differs(before, new, after):
    assert yamlio.rewrite(before, yamlio.load(before, PROSE), new, PROSE) == after


def test_an_edit_that_would_reach_through_an_anchor_is_refused():
    text = "a: &x {key: old}\nb: *x\n"
    with pytest.raises(FormatError, match="other values too"):
        yamlio.rewrite(text, yamlio.load(text), {"a": {"key": "new"}, "b": {"key": "old"}})
