"""The HTML report in real Chromium. An error, a policy violation or a request fails any test."""

import shutil

import pytest

from retro_ledger.text import one_line, printable
from retro_ledger.views.page import html

from sample_ledgers import FIXED, HOSTILE, enlarged, every_fix, saying, write_retro
from support import Project

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=60_000)

DOCKER = "Docker builds download every layer again"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def found():
    return every_fix()


@pytest.fixture
def visit(browser, tmp_path):
    trouble = []

    def opened(value, **options):
        path = tmp_path / "harvest.html"
        path.write_text(html.render(value), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        if options.get("java_script_enabled", True):
            expect(page.get_by_role("search")).to_be_visible()
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert trouble == []


def titles(page, section):
    return page.locator(f"#{section} .title")


def test_regressions_lead_and_each_fix_shows_before_and_after(visit, found):
    page = visit(found)
    expect(page.get_by_role("heading", level=2)).to_have_text(
        ["Regressions", "Problems", "Fixes", "What works"]
    )
    expect(page.locator("nav b")).to_have_text(["1", "3", "1", "1"])
    expect(titles(page, "regressions")).to_have_text([FIXED["regressed"]])
    expect(page.locator("#fixes .labels")).to_have_text(
        ["regressed", "reverted", "staged", "landed", "holding"]
    )
    expect(page.locator("#fixes .rate:last-child")).to_have_text(
        ["1 of 2 retros", "0 of 2 retros", "not landed", "no evidence yet", "0 of 2 retros"]
    )
    widths = page.locator("#fixes .item:first-child path").evaluate_all(
        "it => it.map(p => p.getBBox().width)"
    )
    assert widths == [100, 50]


def test_with_scripts_off_the_rows_read_the_same_and_still_open(visit, found):
    scripted, plain = visit(found), visit(found, java_script_enabled=False)
    assert plain.locator("summary").all_inner_texts() == scripted.locator("summary").all_inner_texts()
    expect(plain.get_by_role("search")).to_be_hidden()
    plain.locator("#problems summary").first.click()
    expect(plain.locator(".entry:visible .description")).to_have_text([DOCKER] * 3)


def test_a_filter_keeps_matching_entries_and_says_how_many(visit, found):
    page = visit(found)
    page.get_by_label("Agent").select_option("claude-code")
    expect(page.get_by_role("search").get_by_role("status")).to_have_text(
        "Regressions: 0 of 1 · Problems: 1 of 2 · Fixes: 2 of 5 · What works: 0 of 1"
    )
    expect(page.locator("#problems .matches")).to_have_text("Matching entries: 1 of 3")
    page.locator("#problems summary").click()
    expect(page.locator(".entry .agent")).to_have_text(["claude-code"])
    page.get_by_role("button", name="Clear").click()
    expect(titles(page, "problems")).to_have_text([DOCKER, FIXED["staged"]])


def test_each_filter_narrows_and_they_combine(visit, project):
    write_retro(project, "old", {"description": DOCKER, "severity": "blocking"}, FIXED["holding"])
    write_retro(project, "new", {"description": FIXED["landed"], "kind": "confusion"}, day="2026-08-20")
    value = project.ledger.value()
    page = visit(value)
    for name, typed, expected in (
        ("Search", "SANDBOX ripgrep", [FIXED["holding"]]),
        ("Search", value.harvest.problems[0].id, [DOCKER]),
        ("Search", value.harvest.retros[1].entries[0].ref, [FIXED["landed"]]),
        ("Seen since", "2026-08-20", [FIXED["landed"]]),
    ):
        page.get_by_label(name).fill(typed)
        expect(titles(page, "problems")).to_have_text(expected)
        page.get_by_label(name).clear()
    page.get_by_label("Severity").select_option("blocking")
    expect(titles(page, "problems")).to_have_text([DOCKER])
    page.get_by_label("Kind").select_option("confusion")
    expect(page.locator("#problems").get_by_text("None match the filters.")).to_be_visible()


def test_several_repositories_filter_by_name_and_by_being_shared(visit, project):
    for repo, noticed in (("api", [DOCKER, FIXED["landed"]]), ("web", [DOCKER, FIXED["holding"]])):
        write_retro(Project(project.root / repo), repo, *noticed)
    page = visit(project.ledger.value(repos=["api", "web"]))
    page.get_by_label("Repository").select_option("web")
    expect(titles(page, "problems")).to_have_text([DOCKER, FIXED["holding"]])
    page.get_by_label("Label").select_option("shared by 2 repositories")
    expect(titles(page, "problems")).to_have_text([DOCKER])


def test_the_keyboard_alone_searches_opens_and_pages(visit, found):
    page = visit(enlarged(found, 30, 7))
    focused = page.locator(":focus")
    page.keyboard.press("/")
    page.keyboard.type("s17x")
    expect(titles(page, "problems")).to_have_text(["Проблема 17 stops the build"])
    page.get_by_role("button", name="Clear").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".entry")).to_have_count(5)
    page.keyboard.press("Tab")
    expect(focused).to_have_text("Next")
    page.keyboard.press("Enter")
    expect(focused.locator(".description")).to_have_text(["Sighting s17x5y", "Sighting s17x6y"])
    page.keyboard.press("Tab")
    expect(focused).to_have_text("Previous")


def test_a_screen_reader_gets_the_trend_as_numbers(visit, found):
    problems = visit(found).get_by_role("region", name="Problems")
    expect(problems.get_by_role("img").first).to_have_accessible_name(
        "Entries over time, oldest first: 0, 0, 0, 0, 0, 0, 0, 3"
    )


def test_light_and_dark_follow_the_system(visit, found):
    for scheme, colour in (("light", "rgb(246, 246, 243)"), ("dark", "rgb(17, 19, 23)")):
        expect(visit(found, color_scheme=scheme).locator("body")).to_have_css("background-color", colour)


def test_hostile_text_is_shown_as_typed_and_fits_a_narrow_screen(visit, found):
    text = " ".join([*HOSTILE, "w" * 300])
    page = visit(saying(found, text), viewport={"width": 320, "height": 640})
    page.locator("summary").first.click()
    assert page.locator(".description").first.text_content() == printable(text)
    assert titles(page, "regressions").text_content() == one_line(text)
    expect(page.locator("main a, img, main script")).to_have_count(0)
    assert page.title().startswith("Retro harvest of </script>")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_fifty_thousand_entries_are_searched_whole_in_a_small_document(visit, found):
    page = visit(enlarged(found, 10_000, 5))
    pager = page.get_by_role("group", name="Pages of problems")
    pager.get_by_role("button", name="Next").click()
    expect(pager.get_by_role("status")).to_have_text("21–40 of 10,000")
    assert page.locator("*").count() < 1500
    page.get_by_label("Search").fill("s10000x4y")
    expect(page.locator("#problems .rank")).to_have_text(["10000"])
