"""The pages in headless Chromium. Each test also fails on a console error or a request for anything but a file."""

import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import recommender
import reports
from tests.reports import scenes
from tests.reports.scenes import SHORT_HOSTILE

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Chromium; .ci/browser installs it")
    expect.set_options(timeout=30_000)  # as long as an action may take
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    contexts, faults = [], []

    def open_page(source, **options):
        if isinstance(source, str):
            (path := tmp_path / f"{len(contexts)}.html").write_text(source, encoding="utf-8")
            source = path
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.goto(source.as_uri())
        return page

    open_page.faults = faults
    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def orders():
    return reports.check_page(scenes.orders())


def shown(page):
    return [rule.get_attribute("id").removeprefix("rule-") for rule in page.locator(".rules > .rule:visible").all()]


def test_filters_combine(visit, orders):
    page = visit(orders)
    assert shown(page) == ["4", "5", "3", "2", "1"]
    page.get_by_label("Column", exact=True).select_option(label="status")
    assert shown(page) == ["4", "5"]
    page.get_by_label("Label").select_option(label="team = shop")
    assert shown(page) == ["4"]
    page.get_by_role("radio", name="Passed").check()
    assert shown(page) == []
    assert page.get_by_role("status").inner_text() == "Showing 0 of 5 rules"


@pytest.mark.parametrize(
    ("words", "found"),
    [("isunique", ["1"]), ("LOST", ["4"]), ("total warn", ["2"]), ("total core", []), ("totl", ["3"])],
)
def test_search_covers_rules_messages_and_values(visit, orders, words, found):
    page = visit(orders)
    page.get_by_role("searchbox").fill(words)
    assert shown(page) == found


def test_a_rule_opens_and_filters_work_by_keyboard(visit, orders):
    page = visit(orders)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert shown(page) == ["4", "5"]
    for _ in range(5):
        page.keyboard.press("Tab")
    assert not page.locator("#rule-4 mark").first.is_visible()
    page.keyboard.press("Enter")
    assert page.locator("#rule-4 mark").all_inner_texts() == ["lost", "lost", "null"]


def test_expand_all_opens_a_composite_down_to_its_rows(visit, orders):
    page = visit(orders)
    page.get_by_role("button", name="Expand all").click()
    assert page.locator("#rule-5-2 mark").is_visible()
    page.get_by_role("button", name="Collapse all").click()
    assert not page.locator("#rule-5-2").is_visible()


def test_without_a_script_outcomes_filter_and_rules_open(visit, orders):
    page = visit(orders, java_script_enabled=False)
    assert not page.get_by_role("searchbox").is_visible()
    page.get_by_role("radio", name="Warning").check(force=True)
    assert shown(page) == ["2"]
    page.locator("#rule-2 > summary").click(force=True)
    assert page.locator("#rule-2 mark").inner_text() == "-4242"


def test_a_sample_downloads(visit, orders):
    page = visit(orders)
    page.locator("#rule-2 > summary").click()
    with page.expect_download() as download:
        page.locator("#rule-2").get_by_role("link", name="Download CSV").click()
    assert '"3","3","-4242","lost","plain"' in download.value.path().read_text()


def test_a_link_to_a_rule_that_is_filtered_out_shows_it(visit, history):
    result = scenes.days(history, [1, 9], 'Mean "x" > 5', "RowCount > 5")[-1]
    page = visit(reports.check_page(result, history=history))
    page.get_by_role("radio", name="Failed").check()
    page.locator("#changes a").click()
    assert page.locator("#rule-1 .trend").is_visible()


def test_print_shows_the_evidence_of_trouble_in_light_colours(visit, orders):
    page = visit(orders, color_scheme="dark")
    ink = "getComputedStyle(document.body).color"
    on_screen = page.evaluate(ink)
    page.emulate_media(media="print")
    assert page.evaluate("document.querySelector('#rule-4 mark').checkVisibility()")
    assert page.evaluate(ink) == visit(orders).evaluate(ink) != on_screen


def test_hostile_text_stays_text_and_every_page_fits_a_phone(visit, history, tmp_path):
    scenes.hostile(history=history, dataset=scenes.HOSTILE, now=scenes.START)
    result = scenes.hostile(history=history, dataset=scenes.HOSTILE)
    proposed = recommender.propose(pl.DataFrame({SHORT_HOSTILE: [SHORT_HOSTILE, "?"] * 50, "n": range(100)}))
    site = reports.write_overview(history, tmp_path / "site").parent
    check = reports.check_page(result, history=history, command=scenes.HOSTILE)
    for source in (check, reports.profile_page(proposed.profile, recommendation=proposed), *site.rglob("*.html")):
        page = visit(source, viewport={"width": 360, "height": 700})
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("[window.hit, document.images.length, document.scripts.length]") == [None, 0, 1]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        text = page.inner_text("main")
        assert "<img src=" in text
        assert not {"\x1b", "\u202e"} & set(text)


def test_the_policy_would_stop_markup_that_slipped_through(visit, orders):
    page = visit(orders.replace("<main>", "<main><script>window.hit = 1</script>"))
    assert page.evaluate("window.hit") is None
    assert "Content Security Policy" in visit.faults.pop()


def test_a_finding_leads_to_its_column_and_a_rule_can_be_copied(visit):
    proposed = recommender.propose(pl.DataFrame({"id": range(200), "kind": ["a", "b", "c", "N/A"] * 50}))
    page = visit(reports.profile_page(proposed.profile, recommendation=proposed))
    page.get_by_role("searchbox").fill("bigint")
    assert page.locator(".column:visible h3").all_inner_texts() == ["id"]
    page.locator("#findings").get_by_role("link", name="kind").first.click()
    expect(page.locator(".column:target h3")).to_be_visible()
    page.locator(".column:target").get_by_role("button").first.click()
    page.get_by_role("searchbox").press("ControlOrMeta+V")
    first = next(each for each in proposed.proposals if each.column == "kind")
    expect(page.get_by_role("searchbox")).to_have_value(str(first.rule))


def test_the_overview_leads_to_a_run_and_back(visit, history, tmp_path):
    scenes.days(history, [9, 9, 1], 'Mean "x" > 5')
    page = visit(reports.write_overview(history, tmp_path / "site"))
    page.get_by_role("table").get_by_role("link", name="orders").click()
    page.get_by_role("link", name="5 Mar 2025, 06:00 UTC", exact=True).click()
    page.wait_for_url("**/runs/*")
    assert page.title() == "Failed: orders"
    page.get_by_role("link", name="All datasets").click()
    page.wait_for_url("**/site/index.html")
    assert page.locator(".verdict h2").inner_text() == "1 thing needs attention"


def test_a_notebook_shows_the_whole_page_in_a_frame(visit):
    page = visit(f"<!doctype html>{reports.show(scenes.orders())._repr_html_()}")
    frame = page.frame_locator("iframe")
    frame.get_by_role("searchbox").fill("lost")
    assert shown(frame) == ["4"]


def test_back_and_reload_keep_the_filters_applied_and_the_rule_open(visit, orders):
    page = visit(orders)
    page.get_by_role("searchbox").fill("team=shop")
    page.locator("#rule-4 > summary").click()
    assert page.url.endswith("#rule-4?search=team%3Dshop")
    page.goto("about:blank")
    for again in (page.go_back, page.reload):
        again()
        expect(page.locator("#rule-4 mark").first).to_be_visible()
        assert (shown(page), page.get_by_role("searchbox").input_value()) == (["4"], "team=shop")


def test_newly_failing_can_be_chosen_and_back_returns_from_a_link(visit, history):
    result = scenes.days(history, [1, 9], 'Mean "x" < 5', "RowCount > 5", 'Mean "x" > 5')[-1]
    page = visit(reports.check_page(result, history=history))
    page.get_by_role("radio", name="Newly failing").check()
    assert shown(page) == ["1"]
    page.locator("#changes a").last.click()
    expect(page.locator("#rule-3")).to_be_visible()
    page.go_back()
    expect(page.locator("#rule-3")).to_be_hidden()


def test_the_overview_is_searched_filtered_by_owner_and_whole_on_a_phone(visit, history, tmp_path):
    for name, owner in (("orders", "Sales"), ("stock", "Depot"), ("refunds", "Sales")):
        scenes.days(history, [1], f'Mean "x" < 5 labels=["owner"="{owner}"]', dataset=name)
    page = visit(reports.write_overview(history, tmp_path / "site"), viewport={"width": 390, "height": 800})
    names = page.locator("tr.item:visible th > a")
    page.get_by_label("Owner", exact=True).select_option("Sales")
    expect(names).to_have_text(["orders", "refunds"])
    page.get_by_role("searchbox").fill("ref")
    expect(names).to_have_text(["refunds"])
    date = page.locator("tr.item:visible").get_by_text("3 Mar 2025, 06:00 UTC").last.bounding_box()
    assert date["x"] + date["width"] <= 390
