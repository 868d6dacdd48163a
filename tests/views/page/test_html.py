"""The HTML report as a file. What it does when opened is in test_html_in_browser.py."""

import hashlib
import re
from base64 import b64encode
from collections import Counter
from html.parser import HTMLParser

import pytest

from retro_ledger.views.page import harvest

from sample_ledgers import FIXED, HOSTILE, enlarged, every_fix, saying, write_retro


@pytest.fixture
def found():
    return every_fix()


def elements(page):
    """Each start tag, with its attributes."""
    seen = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: seen.append((tag, dict(attributes)))
    parser.feed(page)
    return seen


def titles(page):
    return re.findall(r'data-text="title" data-prose>([^<]+)<', page)


def test_the_policy_allows_only_the_pages_own_style_and_script(found):
    page = harvest.render(found)
    (policy,) = (it["content"] for _, it in elements(page) if "http-equiv" in it)
    style, script = (
        b64encode(hashlib.sha256(re.search(pattern, page, re.S)[1].encode()).digest()).decode()
        for pattern in ("<style>(.*?)</style>", '<script type="module">(.*?)</script>')
    )
    assert policy.split("; ")[:3] == [
        "default-src 'none'",
        f"style-src 'sha256-{style}'",
        f"script-src 'sha256-{script}'",
    ]


def test_the_page_points_at_nothing_outside_itself(found):
    page = harvest.render(found)
    addresses = [it[name] for _, it in elements(page) for name in ("href", "src", "action") if name in it]
    assert {address[0] for address in addresses} == {"#"}
    assert not re.search(r"https?:|url\(|@import", page)


def test_the_same_ledger_at_the_same_time_gives_the_same_bytes(found):
    page = harvest.render(found)
    assert page == harvest.render(found)
    assert page.startswith("<!doctype html>\n")
    assert page.endswith("</html>\n")


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_adds_no_element_attribute_or_control_character(found, text):
    page = harvest.render(saying(found, text))
    plain = harvest.render(saying(found, "plain".ljust(len(text[:24]), "x")))
    tags = ([it for it in elements(each) if it != ("code", {})] for each in (page, plain))
    assert next(tags) == next(tags)
    assert page.replace("\n", "").isprintable()


def test_the_markup_does_not_grow_with_the_ledger(found):
    small, large = (harvest.render(enlarged(found, problems, 5)) for problems in (30, 3000))
    assert Counter(tag for tag, _ in elements(small)) == Counter(tag for tag, _ in elements(large))
    assert "The first 20 of 3,000." in large
    assert len(large) - len(small) < 15_000 * 20


def test_the_command_shows_every_problem_unless_told_a_top(project):
    write_retro(project, "first", *FIXED.values())
    assert sorted(titles(project.run("harvest", "--format", "html").stdout)) == sorted(FIXED.values())
    cut = project.run("harvest", "--format", "html", "--top", 2).stdout
    assert len(titles(cut)) == 2
    assert "<b>5</b> <small>the top 2 shown</small>" in cut


def test_an_empty_ledger_says_how_to_start_and_needs_no_script(project):
    page = project.run("harvest", "--format", "html").stdout
    assert "No retros found. <code>retro scan --history</code>" in page
    assert "<script" not in page
