"""The Markdown report, as read by the parser that GitHub uses."""

import re
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies as st

from retro_ledger.text import one_line
from retro_ledger.views import markdown

from sample_ledgers import FIXED, HOSTILE, enlarged, every_fix, saying, write_retro

cmarkgfm = pytest.importorskip("cmarkgfm", reason="cmarkgfm, GitHub's Markdown parser, is not installed")


@pytest.fixture
def found():
    return every_fix()


def parsed(report):
    options = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
    html = cmarkgfm.github_flavored_markdown_to_html(report, options)
    return ElementTree.fromstring(f"<body>{html.replace('<br>', '<br/> ')}</body>")


def tables(report):
    """By heading, the text of each cell of each row."""
    blocks = list(parsed(report))
    return {
        heading.text: [["".join(cell.itertext()) for cell in row] for row in table.find("tbody")]
        for heading, table in pairwise(blocks)
        if table.tag == "table"
    }


def outside_code(report):
    """The document less the text of its code spans, where GitHub makes no link or mention."""
    body = parsed(report)
    for code in body.iter("code"):
        code.text = ""
    return ElementTree.tostring(body)


def test_regressions_come_first_and_ranks_run_on(found):
    shown = tables(markdown.render(found))
    regression, docker, _ = (problem.id for problem in found.harvest.problems)
    assert list(shown) == ["Regressions", "Problems", "Fixes", "What works"]
    rank, told = shown["Regressions"][0][:2]
    assert (rank, told.partition(" Failed fix: ")[0]) == ("1", f"{FIXED['regressed']} regressed")
    assert f"({found.fixes[0].commit[:8]}), landed " in told
    assert told.endswith(f"Add a mechanical check. Next: retro encode {regression} --to harness-artefact")
    assert shown["Problems"][0] == [
        "2",
        "Docker builds download every layer again Remedy: Pulled the base beforehand."
        f" Try: Mount a build cache. Next: retro encode {docker}",
        *("3", "3", "", "blocking"),
    ]
    assert shown["What works"] == [["The smoke recipe caught a broken login early", "1"]]


def test_each_fix_shows_its_state_and_evidence(found):
    states, _, evidence, _ = zip(*tables(markdown.render(found))["Fixes"], strict=True)
    assert states == ("regressed", "reverted", "staged", "landed", "landed")
    assert evidence[0].startswith("hit 2 of 2 retros before; 1 of 2 since")
    assert evidence[2] == "hit 1 of 4 retros"
    assert evidence[3].endswith("no evidence yet")
    assert evidence[4] == "hit 2 of 2 retros before; 0 of 2 since; 2.0 expected; too early to tell"


def test_an_empty_ledger_says_how_to_start(project):
    report = project.run("harvest", "--format", "markdown").stdout
    assert report.startswith("## Retro harvest\n\nNo retros found. `retro scan --history`")


def test_the_report_says_what_it_does_not_show(project):
    write_retro(project, "first", *FIXED.values(), day="2020-01-01")
    project.write("docs/harness/agents/any/2020-01-02/broken.retro.md", "---\n[\n---\n")
    report = project.run("harvest", "--format", "markdown", "--top", 2).stdout
    assert len(tables(report)["Problems"]) == 2
    assert "These are the top 2 of 5 problems." in report
    assert "- Stale (open for 4 weeks, or suggested for 2): 5 entries." in report
    assert "- Skipped, and so not counted: 1 file." in report


def test_a_long_report_fits_a_comment_and_counts_what_it_left_out(found):
    report = markdown.render(enlarged(found, 3000))
    shown = tables(report)
    kept = len(shown["Problems"])
    assert 63_000 < len(report.encode()) <= 64_000
    assert [row[0] for row in shown["Problems"]] == [str(rank) for rank in range(1, kept + 1)]
    assert f"Left out to fit a comment: {3000 - kept:,} more problems." in report
    assert (len(shown["Fixes"]), len(shown["What works"])) == (5, 1)


def test_long_text_in_every_table_still_fits(found):
    long = saying(found, "𝔘|" * 5000)
    harvest = replace(long.harvest, problems=long.harvest.problems * 200, wins=long.harvest.wins * 200)
    report = markdown.render(replace(long, harvest=harvest, fixes=long.fixes * 200))
    assert len(report.encode()) <= 64_000
    assert re.findall(r"Left out to fit a comment: \d+ more (\w+)", report) == [
        *("regressions", "problems", "fixes", "wins")
    ]


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_changes_nothing_outside_its_code_spans(found, text):
    report = markdown.render(saying(found, text))
    assert outside_code(report) == outside_code(markdown.render(saying(found, "plain")))
    assert report.replace("\n", "").isprintable()
    if "`" * 17 not in text:
        assert tables(report)["What works"] == [[one_line(text), "1"]]


def test_no_mix_of_punctuation_breaks_out_of_a_cell(found):
    plain = outside_code(markdown.render(saying(found, "plain")))

    @given(st.text("`|\\ \n<>*_[]()!&#@a\x00", min_size=1, max_size=30))
    def holds(text):
        report = markdown.render(saying(found, text))
        assert outside_code(report) == plain
        assert tables(report)["What works"][0][0].strip() == one_line(text)

    holds()
