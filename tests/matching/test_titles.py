from hypothesis import given, strategies as st

from retro_ledger.matching.titles import WIDTH, title


def test_a_short_text_is_its_own_title():
    assert (
        title(["The dev server keeps port 3000\nafter a crash."])
        == "The dev server keeps port 3000 after a crash"
    )


def test_the_title_is_the_clause_that_the_entries_share():
    texts = [
        "Publishing the changelog stopped halfway because the signing key has expired; I asked Ann.",
        "The nightly upload to the mirror was refused because our signing key expired last week.",
        "Tagging the release candidate took an hour. The signing key expired, so I made another.",
    ]
    assert title(texts) == "The signing key has expired"


def test_a_title_keeps_its_subject():
    texts = [
        "Copying ids works, but is tedious and error-prone.",
        "Typing ids was tedious and error-prone too.",
    ]
    assert "ids" in title(texts)


def test_a_title_does_not_end_inside_brackets():
    story = "The reviewer did not outlast one long task (deep exploration; a stalled suite) and quit."
    assert title([story]) == "The reviewer did not outlast one long task"


def test_a_command_keeps_its_case():
    assert title(["rg is not installed in the image", "rg is missing from the image"]).startswith("rg is ")


def test_a_long_story_is_cut_at_the_end_of_a_clause():
    story = "The shipped binary lagged its source by days, so the new verbs were absent until I rebuilt it."
    assert title([story]) == "The shipped binary lagged its source by days"


def test_a_long_clause_is_cut_at_a_word():
    assert title(["alpha bravo " * 30]) == "alpha bravo " * 5 + "alpha bravo…"


def test_clauses_are_found_in_text_without_spaces():
    texts = ["今天发布新版本的时候，数据库连接总是超时。", "数据库连接总是超时，只好重启了服务器。"]
    assert title(texts) == "数据库连接总是超时"


@given(st.lists(st.text(), max_size=4))
def test_any_title_is_one_short_line_that_cannot_steer_a_terminal(texts):
    line = title(texts)
    assert len(line) <= WIDTH
    assert not {"\n", "\r", "\x1b"} & set(line)
