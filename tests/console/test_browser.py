"""Real work in Chromium. Each test also fails on a console error, or a request to anywhere but the console."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

from dqdl_cli.main import main
from tests.reports.test_browser import browser  # noqa: F401

GOOD = "id,name,total\n" + "".join(f"{n}, Ann {n},{n}.5\n" if n % 2 else f"{n},Bo {n},{n}.5\n" for n in range(1, 41))


@pytest.fixture
def page(browser, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DQDL_CATALOG", raising=False)
    with subprocess.Popen([sys.executable, "-m", "dqdl_cli", "console"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, faults = server.stdout.readline().strip(), []
            origin = address.partition("?")[0]
            page = browser.new_context(base_url=origin, viewport={"width": 1360, "height": 860}).new_page()
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(address)
            yield page
            page.context.close()
        finally:
            server.terminate()
    assert faults == []


def look(page, name):
    """With DQDL_SCREENSHOTS set to a folder, keep a picture of the screen there."""
    if folder := os.environ.get("DQDL_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def finish(page, state="Succeeded"):
    page.wait_for_url("**/tasks/*")
    expect(page.locator("#state")).to_contain_text(state, timeout=120_000)


def add(page, kind, name, **settings):
    page.locator("#add").get_by_label("Kind").select_option(label=kind)
    page.locator("#add").get_by_role("textbox").fill(name)
    press(page, "Add")
    expect(page.locator("#node h2")).to_have_text(name)
    for field, text in settings.items():
        control = page.locator(f'[name="field-{field.replace("__", ".")}"]')
        control.select_option(text) if text == "true" else control.fill(text)
    with page.expect_response("**/job/view"):
        press(page, "Apply")
    expect(page.locator("#node:not([inert])")).to_be_visible()


def crawl(page):
    Path("inbox").mkdir()
    Path("inbox/1.csv").write_text(GOOD)
    page.get_by_label("Folder").fill("inbox")
    page.get_by_label("Database").fill("shop")
    press(page, "Crawl")
    finish(page)
    follow(page, "Continue")
    follow(page, "shop.inbox")


def write_rules(page):
    follow(page, "Rules")
    page.get_by_label("Or edit a file").fill("orders.dqdl")
    press(page, "Open the file")
    editor = page.get_by_role("textbox", name="Rules")
    editor.fill('Rules = [\n    ColumnValues "total" > 0 labels=["on_fail"="quarantine"],  # no refunds\n    \n]\n')
    editor.press("ArrowUp")
    editor.press("ArrowUp")
    editor.press("End")
    for typed, suggested in (("IsCom", "IsComplete"), ('"i', "id")):
        editor.press_sequentially(typed)
        expect(page.locator("#suggestions li")).to_have_text([suggested])
        if typed == "IsCom":
            expect(page.locator("#verdicts")).to_contain_text("Every row has a total")
            expect(page.locator(".editor [data-mark=error]")).to_have_text("IsCom")
            look(page, "typing")
        editor.press("Enter")
    expect(page.locator(".judged .badge")).to_have_text(["Passed", "Passed"])
    editor.press("Control+s")
    expect(page.locator("#notice")).to_have_text("Saved in orders.dqdl.")


def build_job(page):
    follow(page, "Jobs")
    page.get_by_label("Name of a new job").fill("load")
    press(page, "Start it")
    add(page, "source", "orders", path="inbox", bookmark="true")
    add(page, "gate", "checked", check__rules="orders.dqdl", check__quarantine="held")
    add(page, "target", "clean", path="out")
    follow(page, "orders")
    expect(page.locator("#preview h2")).to_have_text("Rows of orders")
    for action, step in (("Remove duplicates", "deduplicate"), ("Trim", "trim")):
        page.get_by_label("Prepare name").select_option(label=action)
        press(page, "Add the step")
        expect(page.locator("#preview h2")).to_have_text(f"Rows of {step}")
        if step == "deduplicate":
            press(page, "Undo")
            expect(page.locator("#preview h2")).to_have_text("Rows of orders")
    look(page, "job")
    press(page, "Save")
    expect(page.locator("#notice")).to_have_text("Saved in load.yaml.")
    press(page, "Run")
    finish(page)


def test_from_an_empty_folder_to_a_gated_load_and_a_cleared_incident(page):
    look(page, "empty")
    crawl(page)
    write_rules(page)
    build_job(page)
    Path("inbox/2.csv").write_text("id,name,total\n,Cy,1\n42,Di,-2\n43,Ed,-3\n44,Fe,4\n45,Gus,5\n")
    assert main(["job", "run", "load.yaml"]) == 1
    follow(page, "Home")
    expect(page.locator(".verdict")).to_contain_text("1 job failing")
    look(page, "home")
    follow(page, "Clear it")
    look(page, "incidents")
    follow(page, "Every row has an id")
    expect(page.locator("#rule-2")).to_contain_text("halts the load")
    page.go_back()
    page.get_by_label("Reason").fill("a walk-in sale")
    press(page, "Approve")
    expect(page.locator("main")).to_contain_text("Approved")
    press(page, "Run now")
    finish(page)
    follow(page, "Continue")
    follow(page, "Review 2 rows")
    page.get_by_label("total of row 1").fill("2")
    look(page, "quarantine")
    press(page, "Release")
    finish(page)
    follow(page, "Continue")
    press(page, "Tick all")
    page.get_by_label("Reason").fill("a refund")
    press(page, "Discard")
    expect(page.locator("main")).to_contain_text("No rows are waiting")
    assert main(["job", "run", "load.yaml"]) == main(["lint", "orders.dqdl"]) == 0
    loaded = pl.read_parquet("out/*.parquet")
    assert (loaded.height, loaded.filter(id=42)["total"].item(), loaded.filter(id=1)["name"].item()) == (44, 2, "Ann 1")
    assert "# no refunds" in Path("orders.dqdl").read_text()


def test_a_table_is_edited_queried_and_given_recommended_rules(page):
    crawl(page)
    page.get_by_label("Name of total").fill("amount")
    press(page, "Save the schema")
    expect(page.get_by_label("Name of amount")).to_be_visible()
    follow(page, "Rules")
    follow(page, "Write rules")
    press(page, "Recommend")
    page.get_by_role("checkbox", name='IsPrimaryKey "id"').check(timeout=120_000)
    press(page, "Keep the ticked rules")
    expect(page.locator(".judged")).to_have_count(2)
    page.reload()
    expect(page.locator(".judged")).to_have_count(2)
    press(page, "Run on the whole table")
    finish(page)
    expect(page.frame_locator("iframe").locator(".verdict")).to_contain_text("All 2 rules passed")
    follow(page, "Query")
    page.get_by_label("Spark SQL").fill("select max(amount) as most from shop.inbox")
    press(page, "Run the query")
    finish(page)
    with page.expect_download() as download:
        follow(page, "Download CSV")
    assert download.value.path().read_text().split() == ["most", "40.5"]


def test_a_workflow_is_run_cancelled_and_resumed(page):
    Path("rows.csv").write_text("id\n1\n")
    Path("steps.py").write_text(
        "import os, time\ndef wait(rows):\n    while not os.path.exists('go'): time.sleep(0.1)\n    return rows\n"
    )
    Path("job.yaml").write_text(
        "sources: {a: rows.csv}\nsteps: {b: {input: a, python: 'steps.py:wait'}}\ntargets: {c: {input: b, path: out}}\n"
    )
    Path("flow.yaml").write_text("schedule: 0 6 * * *\ntasks: {load: {job: job.yaml}}\n")
    follow(page, "Workflows")
    expect(page.locator("main")).to_contain_text("06:00 UTC")
    press(page, "Run")
    expect(page.locator("#log")).to_contain_text("load running", timeout=120_000)
    page.reload()
    press(page, "Cancel")
    finish(page, "Cancelled")
    follow(page, "Continue")
    look(page, "workflows")
    Path("go").touch()
    press(page, "Resume")
    finish(page)
    assert pl.read_parquet("out/*.parquet").height == 1
