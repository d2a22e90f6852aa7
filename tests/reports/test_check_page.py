import math
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

import dqdl
import reports
from dqdl.common.display import portable
from dqdl.history.forecast import forecast
from dqdl.history.records import Point
from dqdl.results.samples import failing_rows
from dqdl.results.stored_run import to_run
from reports.outcomes import StatusCounts, rule_outcomes
from reports.past import Timeline
from tests.helpers import run
from tests.reports import scenes
from tests.reports.scenes import WARN, Page


def page_of(result, **options):
    return Page(reports.check_page(result, **options))


def outcome(data, rule):
    return rule_outcomes(to_run(run(data, rule), None))[0]


@pytest.mark.parametrize(
    ("rules", "verdict", "sentence"),
    [
        (["RowCount = 1", "ColumnCount = 1"], "Passed", "All 2 rules passed."),
        (["RowCount = 1", f"RowCount = 2 {WARN}"], "Passed with warnings", "1 of 2 rules gave a warning."),
        ([f'Sum "no" > 1 {WARN}'], "Passed with warnings", "1 of 1 rule gave a warning."),
        (['Sum "no" > 1'], "Failed", "1 of 1 rule could not run."),
        (
            ["RowCount = 2", 'Sum "no" > 1', f"RowCount = 2 {WARN}"],
            "Failed",
            "1 of 3 rules failed, 1 could not run and 1 gave a warning.",
        ),
    ],
)
def test_the_verdict_agrees_with_the_result(rules, verdict, sentence):
    result = run({"x": [1]}, *rules)
    totals = StatusCounts(to_run(result, None).verdicts)
    assert (totals.verdict, totals.sentence) == (verdict, sentence)
    assert verdict.startswith("Passed") == result.passed
    assert f"{verdict}{sentence}" in page_of(result).text


@pytest.mark.parametrize(
    ("nulls", "rows", "rule", "observed", "expected"),
    [
        (1, 250_000, 'IsComplete "x"', "99.9996%", "100%"),
        (5_001, 100_000, 'Completeness "x" >= 0.95', "94.999%", ">= 95%"),
        (1, 3, 'Completeness "x" between 0.1 and 0.905', "66.67%", "between 10% and 90.5%"),
        (99_999, 100_000, 'Completeness "x" > 0', "0.001%", "> 0%"),
        (0, 1_500, "RowCount > 2000", "1,500", "> 2,000"),
    ],
)
def test_numbers_keep_the_digits_that_explain_the_outcome(nulls, rows, rule, observed, expected):
    shown = outcome({"x": [None] * nulls + [1] * (rows - nulls)}, rule)
    assert (shown.observed, shown.expected) == (observed, expected)


def test_a_composite_that_passed_still_tells_of_a_part_that_could_not_run():
    assert outcome({"x": [1]}, '(RowCount = 1) or (Sum "no" > 1)').message == "1 part could not run"


def test_columns_inside_sql_count_as_the_rules():
    data = {"a": [1], "B": [1], "c": [1]}
    assert outcome(data, 'IsComplete "c" where "b > 0"').columns == ["c", "B"]
    assert outcome(data, 'CustomSql "select sum(a) from primary" > 0').columns == ["a"]
    assert outcome(data, 'IsComplete "c" where "b >"').status == "ERROR"


def test_a_sample_puts_the_rules_column_forward_and_cannot_run_as_a_formula():
    assert page_of(scenes.orders()).sample(4) == [
        ["row", "id", "status", "total", "note"],
        ["2", "2", "lost", "7", "'=cmd|x"],
        ["3", "3", "lost", "-4242", "plain"],
        ["4", "4", "", "9", "'@SUM(A1)"],
    ]
    assert page_of(run({"=1+1": [None]}, 'IsComplete "=1+1"')).sample(1)[0] == ["row", "'=1+1"]


def test_a_sample_says_what_it_leaves_out():
    result = run({f"c{n}": range(25) for n in range(40)}, 'ColumnValues "c39" < 0')
    assert "Sample: the first 10 of 25 failing rows, in 17 of 40 columns" in page_of(result).text


def test_a_composite_in_row_mode_has_its_own_sample():
    rule = '(ColumnValues "a" > 1) or (ColumnValues "b" > 1)'
    assert page_of(run({"a": [1, 1, 2], "b": [2, 1, 1]}, rule, composite="row")).sample(1)[1:] == [["2", "1", "1"]]


def test_every_type_of_cell_is_shown():
    cells = [None, b"\x00\xff", [1, 2], {"k": 1}, True, date(2025, 1, 2), Decimal("1.50"), math.nan, timedelta(1)]
    page = page_of(run({f"c{n}": [cell] for n, cell in enumerate(cells)}, 'IsComplete "c0"'))
    assert page.sample(1)[1][1:] == [
        "",
        "00ff",
        "[1, 2]",
        "{'k': 1}",
        "true",
        "2025-01-02",
        "1.50",
        "nan",
        "1 day, 0:00:00",
    ]


def test_without_values_nothing_of_the_data_shows(history, tmp_path):
    data = pl.DataFrame({"kind": ["SECRET-a", "SECRET-b", "SECRET-b"], "n": [1, 2, -987654]})
    rules = """Rules = [ColumnValues "kind" in ["x"], IsUnique "kind", Sum "kind" > 1, ColumnValues "n" > 0,
        (ColumnLength "kind" = 1) and (RowCount > 0), CustomSql "select max(kind) from primary" > 0]
        Analyzers = [Distribution "kind"]"""
    for day in (1, 2):
        result = dqdl.evaluate(data, rules, history=history, dataset="d", now=datetime(2025, 1, day))
    site = reports.write_overview(history, tmp_path / "site").parent
    assert "SECRET-b" in reports.check_page(result, history=history)
    for html in (
        reports.check_page(result, history=history, values=False),
        *(path.read_text() for path in site.rglob("*.html")),
        result._repr_html_(),
    ):
        assert "SECRET" not in html
        assert "987" not in Page(html).text
        assert not Page(html).downloads
    assert b"SECRET" not in history.path.read_bytes()


def test_data_that_is_gone_costs_only_the_samples(tmp_path):
    pl.DataFrame({"x": [-17]}).write_parquet(path := tmp_path / "t.parquet")
    result = run(path, 'ColumnValues "x" > 0')
    path.unlink()
    page = page_of(result)
    assert "could not be read a second time" in page.text
    assert "-17" in page.text


def test_a_hundred_rules_on_wide_rows_of_huge_cells_stay_small(history):
    data = pl.DataFrame({f"{n}{'<' * 90}": [f"{row}" + '"<😀\x01' * 100 for row in range(12)] for n in range(120)})
    rules = [f'ColumnValues "{name}" = "x"' for name in data.columns[:100]]
    result = run(data, *rules, history=history, dataset="d")
    record = history.run(result.run_id)
    for age in range(1, 41):
        history.record(record._replace(time=record.time - timedelta(age)))
    html = reports.check_page(result, history=history)
    assert len(html.encode()) < 2_000_000
    assert len(Page(html).downloads) == 100


def test_what_newly_failed_and_recovered(history):
    rules = 'Mean "x" > 5', 'Mean "x" < 5', "RowCount = 0"
    first, second = scenes.days(history, [9, 1], *rules)
    assert "Since the previous run" not in page_of(first, history=history).text
    text = page_of(second, history=history).text
    assert "1 newly failing The average of x is more than 5 1 recovered The average of x is less than 5" in text


def test_a_rules_metric_gets_the_range_that_earlier_runs_gave(history):
    means = [10, 12, 11, 13, 10, 12, 40]
    results = scenes.days(history, [*means, 11], 'Mean "x" < 20')
    result = results[-2]  # a later run must not reach back into this one's page
    record = to_run(result, None)
    (figure,) = rule_outcomes(record)[0].figures
    (trend,) = Timeline(history, "orders").trends(record, result.run_id, [(figure, True)]).values()
    assert [each.value for each in trend] == means
    assert [each.expectation is not None for each in trend] == [False] * 3 + [True] * 4
    assert trend[-1].expectation == forecast([Point(each.time, each.value) for each in trend[-2::-1]], result.now)
    assert "Expected range, now" in page_of(result, history=history).text


def test_a_chart_marks_only_its_own_rules_failures(history):
    result = scenes.days(history, [9, 1, 9], 'Mean "x" > 5', 'Mean "x" > 0')[-1]
    dots = [dot.get("class") for dot in page_of(result, history=history).all("circle") if "%" in dot["cx"]]
    assert dots == [None, "fail", None, None, None, None]


@pytest.mark.parametrize(
    "values",
    [[0.0] * 5, [1e-300, 3e-300, 2e-300, 1e-300], [1e299, -1e299, 1e308, 5.0], [1.0, 2.0, math.inf, 1.0, math.nan]],
)
def test_a_chart_stays_in_its_box_whatever_the_metric_does(history, values):
    for value in values:
        result = run({"x": [value]}, 'Sum "x" > 1', history=history, dataset="d", now=scenes.START)
    dots = [dot for dot in page_of(result, history=history).all("circle") if "%" in dot["cx"]]
    assert len(dots) > 1
    assert all(0 <= float(dot[axis].rstrip("%")) <= 100 for dot in dots for axis in ("cx", "cy"))


def test_analyzers_alone_and_an_empty_table_make_a_page():
    result = dqdl.evaluate(pl.DataFrame({"x": [1, 5]}), 'Analyzers = [Sum "x", Distribution "x", Mean "no"]')
    assert all(part in page_of(result).text for part in ("There are no rules.", "Sum of x6", "Not measured"))
    assert "0 rows" in page_of(run(pl.DataFrame(schema={"x": pl.Int64}), 'IsComplete "x"')).text


def test_a_result_in_a_notebook_is_an_escaped_table_with_trouble_on_top():
    assert Page(scenes.orders()._repr_html_()).text.index("FAIL") < Page(scenes.orders()._repr_html_()).text.index(
        "PASS"
    )
    page = Page(scenes.hostile()._repr_html_())
    assert not page.all("img") + page.all("script")
    assert "<img src=x" in page.text


def test_show_refuses_what_has_no_page():
    with pytest.raises(dqdl.UsageError, match="not int"):
        reports.show(3)


def test_long_cells_are_cut_as_they_are_read():
    cells = {"text": ["é" * 500], "bytes": [b"b" * 500], "list": [[7] * 500], "kind": ["k" * 500], "x": [-1]}
    result = run(pl.DataFrame(cells, schema_overrides={"kind": pl.Categorical}), 'ColumnValues "x" > 0')
    ((row,),) = failing_rows(result.engine, result.rules, list(cells), 10, longest=2)
    assert row.cells == ("éé", b"bb", [7, 7], "kk", -1)
    assert "é" * 120 + "…" in page_of(result).sample(1)[1]


def test_a_page_names_its_engine():
    assert f"on Polars {pl.__version__}" in page_of(scenes.orders()).text


def test_a_new_warning_is_not_counted_among_the_new_failures(history):
    *_, result = scenes.days(history, [9, 1], 'Mean "x" > 5', f'Sum "x" > 5 {WARN}')
    text = Page(reports.check_page(result, history=history)).text
    assert "1 newly failing The average of x is more than 5 1 newly warning The sum of x is more than 5" in text


def test_a_metric_that_never_moved_is_not_scaled_to_its_range(history):
    *_, result = scenes.days(history, [1] * 8, 'Completeness "x" > 0.1')
    html = reports.check_page(result, history=history)
    assert re.findall("<text [^>]*>(.*?)</text>", html) == ["100%"]


def test_a_notebook_shows_metrics_warnings_and_notes(history):
    data = pl.DataFrame({"x": [1, 5]})
    page = Page(dqdl.evaluate(data, 'Analyzers = [Sum "x", Mean "no"]', history=history)._repr_html_())
    assert all(part in page.text for part in ("Column.x.Sum6", 'no column "no"', "first run"))
    assert len(page.all("table")) == 1
    assert Page(run(data, f"RowCount = 0 {WARN}")._repr_html_()).text.startswith("Passed with warnings")


@pytest.mark.parametrize("text", ["s3://bucket{}/t.csv", "/other{}/t.csv", "{}-old/t.csv", "{}/"])
def test_only_a_path_inside_the_working_folder_is_shortened(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/")
    assert portable(text.format(tmp_path)) == text.format(tmp_path)
