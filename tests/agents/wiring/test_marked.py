import pytest

from retro_ledger.agents.wiring.marked import MarkedLines
from retro_ledger.errors import FormatError

BEGIN, END = "<!-- retro:begin -->\n", "<!-- retro:end -->\n"
LINES = MarkedLines("AGENTS.md", "Note what\nhurts.", former=("Write it down.",))
BLOCK, FORMER = f"{BEGIN}Note what\nhurts.\n{END}", f"{BEGIN}Write it down.\n{END}"
RULE = "- Money is stored in cents.\n"


@pytest.mark.parametrize(
    "guide",
    [
        f"The part after `{BEGIN.strip()}` is generated.\n{RULE}",
        f"From {BEGIN.strip()} to {END.strip()} is generated.\n{RULE}",
        f"```md\n{FORMER}```\n{RULE}",
        f"~~~~\n~~~\n{BEGIN}~~~~\n{RULE}",
        f"    {BEGIN}\n{RULE}",
        f"> {BEGIN}\n{RULE}",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_mark_that_is_only_quoted_is_a_persons_text(guide, newline):
    guide, block, former = (text.replace("\n", newline) for text in (guide, "\n" + BLOCK, "\n" + FORMER))
    assert LINES.added(guide) == LINES.added(guide + former) == guide + block
    assert LINES.removed(guide + block) == LINES.removed(guide) == guide


def test_a_stray_begin_mark_does_not_take_in_what_follows():
    assert LINES.added(f"{BEGIN}{RULE}\n{FORMER}") == f"{BEGIN}{RULE}\n{BLOCK}"
    assert LINES.removed(f"{BEGIN}{RULE}\n{BLOCK}") == f"{BEGIN}{RULE}"


def test_what_a_person_wrote_between_the_marks_survives():
    text = f"\ufeff{BEGIN}Write it down.\n{RULE}{END}More.\n"
    assert LINES.added(text) == f"\ufeff{BEGIN}Note what\nhurts.\n{RULE}{END}More.\n"
    assert LINES.removed(text) == f"\ufeff{RULE}More.\n"


def test_lines_that_a_person_reworded_are_theirs():
    text = f"{BEGIN}Note only what really hurts.\n{END}"
    assert LINES.added(text) == LINES.removed(text) == text
    assert "have been edited" in LINES.remark(text)


def test_lines_that_a_formatter_rewrapped_are_still_ours():
    text = f"{BEGIN}\nNote what hurts.\n\n{END}"
    assert (LINES.added(text), LINES.removed(text), LINES.remark(text)) == (text, None, "")


@pytest.mark.parametrize(("text", "reason"), [(f"\n{BEGIN}{RULE}", "has no"), ("```\ncode", "never closed")])
def test_a_file_whose_end_is_unclear_is_refused(text, reason):
    with pytest.raises(FormatError, match=f"line 2: .*{reason}"):
        LINES.added(text)
