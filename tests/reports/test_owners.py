"""What a data owner sees: sentences, dimensions, owners, and one headline for everything."""

from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import dqdl
import recommender
import reports
from dqdl_cli.main import main
from reports.standing import is_stale
from tests.helpers import run
from tests.reports import scenes
from tests.reports.scenes import START, WARN, Page

JOB = """
name: load
sources: {orders: {path: inbox, bookmark: true}}
steps: {gate: {input: orders, check: {rules: rules.dqdl, quarantine: {path: held}, max_quarantine: 50%}}}
targets: {clean: {input: gate, path: out}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def front(history, days):
    return Page(reports.write_overview(history, "site", now=START + timedelta(days)).read_text()).text


def test_a_rule_reads_as_a_sentence_or_as_its_name():
    rules = 'Completeness "a" >= 0.95', 'IsUnique "a" labels=["name"="No order comes twice"]'
    text = Page(reports.check_page(run({"a": [1, 1]}, *rules))).text
    assert all(
        each in text for each in ("At least 95% of rows have", "No order comes twice", 'Completeness "a" >= 0.95')
    )
    assert "Completeness 100% 1 of 1 rule Uniqueness 0% 0 of 1 rule" in text


def test_a_retry_is_compared_with_the_run_before_its_first_attempt(history):
    for day, value in enumerate([1, 1, -1]):
        Path(f"{day}.csv").write_text(f"x\n{value}\n")
    for day in (0, 1, 2, 2, 2):
        result = dqdl.evaluate(f"{day}.csv", 'Rules = [ColumnValues "x" > 0]', history=history, dataset="d")
    assert "1 newly failing" in Page(reports.check_page(result, history=history)).text


def test_a_day_that_is_run_again_still_shows_what_broke(history):
    for value in (1, -1, -1):
        result = dqdl.evaluate(
            pl.DataFrame({"x": [value]}), 'Rules = [ColumnValues "x" > 0]', history=history, dataset="d"
        )
    assert "1 newly failing" in Page(reports.check_page(result, history=history)).text


def test_the_only_file_of_a_folder_gives_its_lines():
    Path("one").mkdir()
    Path("one/a.csv").write_text("id,v\n1,1\n2,\n")
    assert "a.csv, line 3" in Page(reports.check_page(dqdl.evaluate("one", 'Rules = [IsComplete "v"]'))).text


def test_a_check_that_has_stopped_running_is_not_called_well(history):
    scenes.days(history, [1] * 5, "RowCount > 0")
    assert "Nothing needs attention" in front(history, 5)
    assert "1 thing needs attention 1 check gone stale" in front(history, 7)


@pytest.mark.parametrize(
    ("days", "quiet", "stale"),
    [
        ([0, *range(180, 192)], 2, 2.1),
        ([*range(12), 32, 33], 2, 2.1),
        ([0, 180, 187, 194, 201], 14, 15),
        ([0, 180, 180.1, 180.2], 1, 1.1),
        ([*range(5), 9999], 2, 2.1),
        ([2, 3, 4, 7, 8, 9, 10, 11], 4, 7),  # weekdays, with one weekend so far
        ([0, 31, 59, 90], 62, 63),
        ([0, 0.01, 31, 31.01], 61, 63),
        ([month + day / 2 for month in (0, 31, 62) for day in range(10)], 31, 60),
    ],
)
def test_staleness_follows_the_rhythm_and_not_one_odd_gap(days, quiet, stale):
    times, last = [START + timedelta(day) for day in days], max(day for day in days if day < 9999)
    assert [is_stale(times, START + timedelta(last + silence)) for silence in (quiet, stale)] == [False, True]


def test_datasets_are_grouped_by_owner_and_partitions_fold_under_their_table(history):
    owned = 'Mean "x" < 5 labels=["owner"="Sales"]'
    scenes.days(history, [1], owned, dataset="shop.orders[region=eu]")
    scenes.days(history, [9], owned, dataset="shop.orders[region=us]")
    scenes.days(history, [1], "RowCount > 0", dataset="stock")
    text = front(history, 1)
    assert "shop.orders[region=us] Sales Dataset failing" in text
    assert text.index("Owned by Sales") < text.index("shop.orders 2 parts") < text.index("With no owner")


def run_job(*rules, rows="id\n1\n2\n-3\n"):
    Path("inbox").mkdir(exist_ok=True)
    Path("inbox/1.csv").write_text(rows)
    Path("rules.dqdl").write_text(f"Rules = [{', '.join(rules)}]")
    Path("job.yaml").write_text(JOB)
    return main(["job", "run", "job.yaml"])


def site():
    assert main(["report", "--html", "site"]) == 0
    return {path: path.read_text() for path in Path("site").rglob("*.html")}


def test_the_headline_covers_a_job_that_no_longer_parses_and_its_quarantine():
    assert run_job('ColumnValues "id" > 0 labels=["on_fail"="quarantine"]') == 0
    assert "1 thing needs attention 1 job with rows in quarantine" in Page(site()[Path("site/index.html")]).text
    Path("rules.dqdl").write_text("Rules = [RowCuont > 0]")
    assert main(["job", "run", "job.yaml"]) == 2
    assert "2 things need attention 1 job failing" in Page(site()[Path("site/index.html")]).text


def test_the_rule_that_halted_a_gate_comes_first_and_every_page_leads_back(capsys):
    assert run_job(*(f"RowCount > {rows} {WARN}" for rows in range(10, 22)), 'ColumnValues "id" > 0') == 1
    assert "did you mean" not in capsys.readouterr().out
    pages = site()
    (job,) = (page for page in pages.values() if "Gate: gate" in page)
    text = Page(job).text
    assert "0 passed, 1 failed, 12 gave a warning. 3 rows checked. Halted the gate Every" in text
    assert '#rule-13">' in job
    for path, page in pages.items():
        links = [each["href"].partition("#")[0] for tag, each in Page(page).elements if tag == "a" and "href" in each]
        assert all((path.parent / link).exists() for link in links if not link.startswith("data:"))
        assert path.name == "index.html" or "../index.html" in links


def test_a_workflow_and_its_runs_link_to_each_other():
    run_job("RowCount > 0")
    tasks = "{load: {job: job.yaml}, look: {check: {path: inbox, rules: rules.dqdl, dataset: inbox}}}"
    Path("flow.yaml").write_text(f"name: nightly\ntasks: {tasks}\n")
    assert main(["workflow", "run", "flow.yaml"]) == 0
    pages = site()
    ((path, workflow),) = ((path, page) for path, page in pages.items() if "<h2>Tasks</h2>" in page)
    assert 'href="../runs/' in workflow
    assert any(f'run by the workflow <a href="{path.name}">nightly' in page for page in pages.values())


def test_a_sample_row_names_its_file_and_line_and_downloads_as_it_is():
    Path("data").mkdir()
    Path("data/a.csv").write_text("id,note\n1,a\n2,b\n")
    Path("data/b.csv").write_text("id,note\n3,c\n-4,d\xa0e\n", encoding="utf-8")
    Path("data/c.csv").write_text('id,note\n-5,"two\nlines"\n')
    html = reports.check_page(dqdl.evaluate("data", 'Rules = [ColumnValues "id" > 0]'))
    assert "data/b.csv, line 3" in html
    assert "data/c.csv, row 1" in html
    assert [row[-1] for row in Page(html).sample(1)[1:]] == ["d\xa0e", "two\nlines"]


def test_a_run_in_error_shows_in_the_chart_and_a_missing_column_in_the_filter(history):
    for day, name in enumerate("xyxy"):
        result = run({name: [1]}, 'Mean "x" > 0', history=history, dataset="d", now=START + timedelta(day))
        html = reports.check_page(result, history=history)
        assert ("4 Mar 2025: could not run" in html) == (day == 2)
    assert '<option value="x"' in html


def test_years_and_ids_have_no_thousands_separator():
    data = pl.DataFrame({"year": [2011, 2014] * 50, "order_id": range(70_000, 70_100)})
    text = Page(reports.profile_page(recommender.profile(data))).text
    assert "Minimum2011" in text
    assert "Maximum70099" in text
