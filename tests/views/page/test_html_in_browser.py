"""The HTML report in real Chromium. An error, a policy violation or a request fails any test."""

import re
import shutil
import subprocess
from dataclasses import replace
from datetime import date, timedelta

import pytest

from retro_ledger import Period
from retro_ledger.problems.mark import SHALLOW
from retro_ledger.text import one_line, printable
from retro_ledger.views.page import harvest

from sample_ledgers import FIXED, HOSTILE, enlarged, every_fix, saying, write_retro
from support import Project

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=10_000)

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

    def opened(value, address="", *, filters=True, **options):
        path = tmp_path / "harvest.html"
        path.write_text(value if isinstance(value, str) else harvest.render(value), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url)
        )
        page.goto(path.as_uri() + address)
        if filters and options.get("java_script_enabled", True):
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
        ["Regressions", "Problems", "Blocking", "Fixes", "What works"]
    )
    expect(page.locator("nav b")).to_have_text(["1", "3", "1", "0"])
    expect(page.locator("nav small").last).to_have_text("of 5 fixes; too early to tell for 2")
    expect(titles(page, "regressions")).to_have_text([FIXED["regressed"]])
    expect(page.locator("#fixes .labels")).to_have_text(
        ["regressed", "reverted", "staged", "landed", "landed"]
    )
    expect(page.locator("#fixes .rate:last-child")).to_have_text(
        ["1 of 2 retros", "no evidence yet", "not landed", "no evidence yet", "0 of 2 retros"]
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
        "Regressions: 1 of 1 · Problems: 1 of 2 · Fixes: 2 of 5 · What works: 0 of 1"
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
    for name in ("Copy", "Link to P-000017", "Next"):
        page.keyboard.press("Tab")
        expect(focused).to_have_text(name)
    page.keyboard.press("Enter")
    expect(focused.locator(".description")).to_have_text(["Report s17x5y", "Report s17x6y"])
    page.keyboard.press("Tab")
    expect(focused).to_have_text("Previous")


def test_light_and_dark_follow_the_system(visit, found):
    def brightness(scheme):
        colour = visit(found, color_scheme=scheme).evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert brightness("light") > 200 > 55 > brightness("dark")


def test_hostile_text_is_shown_as_typed_and_fits_a_narrow_screen(visit, found):
    text = " ".join([*HOSTILE, "w" * 300])
    page = visit(saying(found, text), viewport={"width": 320, "height": 640})
    page.locator("summary").first.click()
    assert page.locator(".description").first.text_content() == printable(text)
    assert titles(page, "regressions").text_content() == one_line(text)
    expect(page.locator("main a:not([href^='#']), img, main script")).to_have_count(0)
    assert page.title().startswith("Retro harvest of </script>")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_ten_thousand_entries_are_searched_whole_in_a_small_document(visit, found):
    page = visit(enlarged(found, 2_000, 5))
    pager = page.get_by_role("group", name="Pages of problems")
    pager.get_by_role("button", name="Next").click()
    expect(pager.get_by_role("status")).to_have_text("21–40 of 2,000")
    assert page.locator("*").count() < 3000
    page.get_by_label("Search").fill("s2000x4y")
    expect(page.locator("#problems .rank")).to_have_text(["2000"])


def test_a_trend_is_the_share_of_retros_with_its_dates_and_direction(visit, project):
    """Eight entries and then four look like a fall, but they are half of the retros and then all."""
    for number in range(16):
        write_retro(
            project,
            f"old{number}",
            DOCKER if number >= 8 else FIXED["landed"],
            day="2026-08-01",
            minute=number,
        )
    for number in range(4):
        write_retro(project, f"new{number}", DOCKER, day="2026-08-09", minute=number)
    row = visit(project.ledger.value()).locator("#problems .item").first
    expect(row.get_by_role("img")).to_have_accessible_name(
        "Share of retros: 8 of 16 from 2026-08-01, 4 of 4 from 2026-08-08"
    )
    row.locator("summary").click()
    expect(row.locator("figure .share")).to_have_text(["50%", *"––––––", "100%"])
    expect(row.locator("figure .start").first).to_have_text("Aug 1")
    heights = row.locator("figure path").evaluate_all("it => it.map(path => path.getBBox().height)")
    assert heights[-1] == 2 * heights[0]
    expect(row.locator(".direction")).to_have_text("rising")


def test_reload_back_and_a_link_keep_the_filters(visit, found):
    page = visit(found)
    page.get_by_label("Search").press_sequentially("docker")
    page.get_by_label("Agent").select_option("claude-code")
    assert page.url.endswith("#q=docker&agent=claude-code")
    page.reload()
    expect(page.locator("#problems .matches")).to_have_text("Matching entries: 1 of 3")
    page.go_back()
    expect(page.get_by_label("Agent")).to_have_value("")
    expect(titles(page, "problems")).to_have_text([DOCKER])
    page.go_back()
    expect(titles(page, "problems")).to_have_text([DOCKER, FIXED["staged"]])
    expect(titles(visit(found, "#q=protobuf&agent=nobody&since=%"), "problems")).to_have_text(
        [FIXED["staged"]]
    )


def test_a_link_opens_its_problem_on_whatever_page(visit, found):
    page = visit(enlarged(found, 50), "#P-000047")
    expect(page.locator(".entry .description")).to_have_text(["Report s47x0y"])
    expect(page.locator("#P-000047 summary")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Link to P-000047")).to_have_attribute("href", "#P-000047")


def test_entries_of_every_status_can_be_found(visit, project):
    write_retro(project, "first", DOCKER, FIXED["landed"], FIXED["holding"])
    project.ledger.mark("escalated", "DL-002")
    project.ledger.mark("wontfix", "DL-003", reason="The image is not ours")
    write_retro(project, "again", FIXED["holding"], day="2026-08-20")
    page = visit(project.ledger.value())
    expect(page.locator("#decided summary")).to_contain_text("The image is not ours")
    for status, title in (("escalated", FIXED["landed"]), ("wontfix", FIXED["holding"]), ("open", DOCKER)):
        page.get_by_label("Status").select_option(status)
        expect(page.locator(".title:visible").first).to_have_text(title)


def test_a_search_reads_text_and_not_paths_marks_matches_and_leaves_rows_open(visit, found):
    page = visit(found)
    page.locator("#problems summary").first.click()
    expect(page.locator(".entry")).to_have_count(3)
    page.get_by_label("Search").fill("harness")
    expect(page.locator(".item")).to_have_count(0)
    page.get_by_label("Search").fill("LAYER before")
    expect(page.locator(".entry").first.locator("mark")).to_have_text(["layer", "before"])
    expect(page.locator("#problems .title mark")).to_have_text(["layer"])
    page.get_by_label("Search").fill("(layer[*")
    expect(page.locator(".item")).to_have_count(0)


def test_entries_are_newest_first(visit, project):
    for day in ("2026-08-02", "2026-08-09", "2026-08-05"):
        write_retro(project, day, DOCKER, day=day)
    page = visit(project.ledger.value())
    page.locator("summary").click()
    expect(page.locator(".entry .day")).to_have_text(["2026-08-09", "2026-08-05", "2026-08-02"])


def test_a_filtered_report_names_its_filter_and_repository_and_counts_what_it_left_out(visit, project):
    write_retro(project, "old", DOCKER, FIXED["landed"])
    write_retro(project, "new", FIXED["holding"], day="2026-08-20")
    project.ledger.mark("encoded", "old:DL-001", "old:DL-002")
    page = visit(project.ledger.value(since=date(2026, 8, 10)))
    expect(page.get_by_role("heading", level=1)).to_have_text("Retro harvest project")
    expect(page.locator("header")).to_contain_text("Filtered by --since 2026-08-10, from 2 retros in all.")
    expect(page.locator("#fixes .nothing")).to_have_text("--since 2026-08-10 leaves out 2 fixes.")
    expect(visit(project.ledger.value(agent="pi"), filters=False).locator("main .nothing")).to_have_text(
        "No retro matches these filters: --agent pi. Without them: 2 retros in project."
    )


def test_on_a_phone_a_regression_shows_its_failed_fix_and_its_past(visit, found):
    page = visit(replace(found, warnings=(SHALLOW,)), viewport={"width": 360, "height": 640})
    expect(page.get_by_role("alert")).to_contain_text("this clone is shallow")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    fix = page.locator("#regressions .failed_fix")
    expect(fix).to_be_visible()
    expect(fix).to_contain_text(
        re.compile(rf"{found.fixes[0].id} \({found.fixes[0].commit[:8]}\).*2 entries")
    )
    fix.click()
    expect(page.locator(".entry .status")).to_have_text(["open", "encoded", "encoded"])
    expect(page.locator("#problems .remedy:visible")).to_have_text(["Pulled the base beforehand."])
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_keyboard_copies_a_command(visit, found):
    page = visit(found, permissions=["clipboard-read", "clipboard-write"])
    page.locator("#problems summary").first.focus()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == f"retro encode {found.harvest.problems[1].id}"


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
@pytest.mark.parametrize(("address", "rows", "entries"), [("", 20, 0), ("#all=1", 24, 24 * 6)])
def test_a_pdf_has_the_short_or_the_long_form_and_ends_with_the_footer(visit, found, address, rows, entries):
    pdf = visit(enlarged(found, 24, 6), address).pdf()
    text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    assert len(set(re.findall(r"Проблема (\d+)", text))) == rows
    assert len(re.findall(r"Report s\d+x\dy", text)) == entries
    assert text.strip().splitlines()[-1].strip().startswith("Made by retro harvest on")


@pytest.mark.parametrize("scripts", [True, False])
def test_backticks_show_as_code(visit, found, scripts):
    problems = tuple(replace(it, title="Run `just seed` first") for it in found.harvest.problems)
    page = visit(
        replace(found, harvest=replace(found.harvest, problems=problems)), java_script_enabled=scripts
    )
    expect(titles(page, "regressions")).to_have_text("Run just seed first")
    expect(page.locator("#regressions .title code")).to_have_text("just seed")


@pytest.mark.parametrize("scripts", [True, False])
def test_right_to_left_text_is_isolated_wherever_it_stands(visit, found, scripts):
    page = visit(saying(found, "שלום"), java_script_enabled=scripts)
    for summary in page.locator("summary").all():
        summary.click()
    expect(page.locator("#regressions .entry")).not_to_have_count(0)
    holders = (
        page.locator("body")
        .get_by_text("שלום")
        .evaluate_all(
            """nodes => nodes.filter(node => !node.matches("option")).map(
            node => [node.matches("bdi, [dir=auto]"), node.textContent]
        )"""
        )
    )
    assert len(holders) > 50
    assert [text for isolated, text in holders if not isolated] == []


def test_the_first_screen_counts_shared_problems_and_names_an_empty_repository(visit, project):
    for repo in ("api", "web"):
        write_retro(Project(project.root / repo), repo, DOCKER, f"Only the {repo} has trouble")
    project.write("cli/docs/harness/README.md", "")
    page = visit(project.ledger.value(repos=["api", "web", "cli"]))
    expect(page.get_by_text("3 repositories share 1 problem. No retros in cli.")).to_be_in_viewport()


def test_a_blocking_one_off_is_on_the_first_screen(visit, found):
    many = enlarged(found, 50)
    problems = (*many.harvest.problems[:-1], replace(many.harvest.problems[-1], severity="blocking"))
    page = visit(replace(many, harvest=replace(many.harvest, problems=problems)))
    link = page.get_by_role("link", name="Проблема 50 stops the build")
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.locator(".entry .description")).to_have_text(["Report s50x0y"])


def test_a_chart_marks_the_day_on_which_its_fix_landed(visit, found):
    start, (regressed, *others) = date(2026, 8, 25), found.harvest.problems
    history = tuple(Period(start + timedelta(days=2 * step), 1, 2) for step in range(8))
    problems = (replace(regressed, history=history), *others)
    page = visit(replace(found, harvest=replace(found.harvest, problems=problems)))
    expect(page.locator("#regressions .landing")).to_have_attribute("d", "M34 0v26")
    expect(page.locator("#regressions .landed")).to_have_text(["", "", "", "▲ fix, Sep 1", "", "", "", ""])
