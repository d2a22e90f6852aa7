import json
from html import unescape
from pathlib import Path

import polars as pl
import pytest

import reports
from dqdl.results import default_explanations as defaults
from dqdl.results.stored_run import to_run
from dqdl_cli.main import main
from reports.outcomes import rule_outcomes
from tests.explanations.cases import RULE, failing, flights
from tests.helpers import run, write
from tests.workflows.project import Receiver

SECRET = "<i>secret"
DATA = failing(flights(600).with_columns(pl.col("carrier").replace("UA", SECRET)), pl.col("carrier") == SECRET)
WHERE, ROWS = f"carrier = '{SECRET}'", DATA["checked"].null_count()


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DATA.write_csv("t.csv")
    write(tmp_path, "r.dqdl", f"Rules = [RowCount > 0, {RULE}]")

    def printed(*flags, data="t.csv", status=1):
        assert main(["check", data, "--rules", "r.dqdl", *flags]) == status
        return "".join(capsys.readouterr())

    return printed


def test_the_terminal_explains_by_default(check):
    assert f"where: {WHERE}\n" in check()
    assert f"100% of the failures: {ROWS} of its {ROWS} rows fail (100%), against 0% of the rest" in check()
    assert "where:" not in check("--no-explain")


@pytest.mark.parametrize("limit", [("MOST_ROWS_UNASKED", 599), ("MOST_SEARCHES_UNASKED", 5)], ids=["long", "wide"])
def test_a_large_table_is_explained_only_if_asked(check, monkeypatch, limit):
    monkeypatch.setattr(defaults, *limit)
    assert "--explain" in check()
    assert "where:" not in check()
    assert WHERE in check("--explain")
    assert "--explain" not in check("--explain") + check("--no-explain")


@pytest.mark.parametrize("flags", [["--no-values"], ["--format", "json"], ["--format", "markdown"]], ids=str)
def test_without_values_only_the_column_is_named(check, flags):
    assert '"carrier"' in check(*flags)
    assert "secret" not in check(*flags)
    assert WHERE in check(*flags, "--values")


def test_json_has_the_counts(check):
    passed, failed = json.loads(check("--format", "json"))["RuleResults"]
    assert "Explanation" not in passed
    assert failed["Explanation"]["Segments"] == [{"Columns": ["carrier"], "Rows": ROWS, "FailedRows": ROWS, "Share": 1}]


def test_an_alert_names_the_column_unless_values_are_asked_for(check, monkeypatch):
    with Receiver() as receiver:
        monkeypatch.setenv("HOOK", receiver.address)
        check("--webhook-env", "HOOK")
        check("--webhook-env", "HOOK", "--values")
    plain, with_values = map(unescape, receiver.texts)
    assert '100% of the failures in a segment of "carrier"' in plain
    assert "secret" not in plain
    assert WHERE in with_values


def test_a_page_has_the_segment_as_text_and_a_chart(check):
    page = reports.check_page(run(DATA, RULE))
    assert WHERE in unescape(page)
    assert SECRET not in page
    assert 'class="rates"' in page
    check("--html", "out.html", "--no-values")
    assert 'class="rates"' in (page := Path("out.html").read_text())
    assert "secret" not in page


def test_against_traces_a_change(check):
    DATA.drop_nulls().drop("checked").write_csv("today.csv")
    write(Path(), "r.dqdl", "Rules = [RowCount > 550]")
    printed = check("--against", "t.csv", data="today.csv")
    assert f"change: the row count went from 600 to {600 - ROWS}\n       where: {WHERE}\n" in printed
    assert f"100% of the change: it went from {ROWS} to 0" in printed


def test_a_mistake_about_the_earlier_data_stops_the_check(check):
    assert "gone.csv" in check("--against", "gone/gone.csv", status=2)
    assert "not both" in check("--against", "t.csv", "--no-explain", status=2)
    Path("before.csv").write_text(text := Path("t.csv").read_text())
    check("--against", "before.csv", "--rows", "before.csv", status=2)
    assert Path("before.csv").read_text() == text


def test_data_that_is_gone_costs_the_explanation_and_not_the_verdict(check):
    result = run("t.csv", RULE)
    Path("t.csv").unlink()
    assert "could not be read a second time" in defaults.explained(result).explanations[0].note


def test_a_page_lists_the_segments_of_a_rule_worst_first():
    data = failing(flights(600), pl.col("carrier") == "UA", outside=0.05)
    result = run(data, 'Completeness "checked" > 0.8 labels=["by"="carrier"]')
    (outcome,) = rule_outcomes(to_run(result, None))
    worst, *others = outcome.segments.worst
    assert (worst.name, worst.status, worst.observed, worst.expected) == ("carrier=UA", "FAIL", "0%", "> 80%")
    assert [each.status for each in others] == ["PASS"] * 4
    page = " ".join(reports.check_page(result).split())
    assert "5 segments by carrier" in page
    assert "the worst: carrier=UA" in page
    assert f"the first 10 of {worst.rows} failing rows of the failing segments" in page


def test_the_command_in_a_report_compares_with_the_same_earlier_data(check):
    check("--against", "t.csv", "--html", "page.html")
    assert "--against=t.csv" in Path("page.html").read_text()
