import json

from hypothesis import given, strategies as st

from retro_ledger.agents.wiring import jsontext

TEXT = st.text('a"\\/*,:{}[] é', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda it: st.lists(it, max_size=3) | st.dictionaries(TEXT, it, max_size=3),
    max_leaves=4,
)


@given(
    st.dictionaries(TEXT, VALUES, min_size=1, max_size=3),
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_adding_then_removing_an_item_gives_back_every_byte(document, indent, newline):
    text = json.dumps(document, indent=indent, ensure_ascii=False).replace("\n", newline)
    added = jsontext.with_item(text, (), {"x": [1]}, "hooks")
    assert json.loads(added) == {**document, "hooks": {"x": [1]}}
    assert jsontext.without_item(added, ("hooks",)) == text


def test_an_item_follows_the_files_indent_and_leaves_a_comment_on_its_line():
    added = jsontext.with_item('{\n\t"a": 1 // why\n}\n', (), [2], "b")
    assert added == '{\n\t"a": 1, // why\n\t"b": [\n\t\t2\n\t]\n}\n'


def test_a_line_comment_never_swallows_what_follows_a_removed_item():
    assert jsontext.load(jsontext.without_item("[ // why\n 1, 2]", (0,)), comments=True) == [2]
