from pathlib import Path

import polars as pl
import pytest

from dqdl_cli.main import main

WITH_DATA = ("--data", "orders.csv", "--ref", "shops=shops.csv")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text("id,total,shop\n1,9.5,7\n2,3.0,8\n")
    Path("shops.csv").write_text("id,city\n7,Oslo\n8,Lima\n")

    def run(rules, *arguments):
        Path("rules.dqdl").write_text(f"Rules = [ {rules} ]\n")
        return main(["lint", "rules.dqdl", *arguments]), capsys.readouterr().out

    return run


def test_exit_status(run):
    assert run("RowCount > 0", "--strict") == (0, "")
    assert run("RowCount > 0,")[0] == 0
    assert run("RowCount > 0,", "--strict")[0] == 1
    assert run("RowCount >")[0] == 1
    assert run("RowCount > 0", "absent.dqdl")[0] == 2
    assert run("RowCount > 0", "--data", "absent.csv")[0] == 2
    assert run("RowCount > 0", "--ref", "shops=shops.csv")[0] == 2


def test_findings_have_their_place_and_a_total(run):
    _, shown = run("RowCount < 0,")
    assert " --> rules.dqdl:1:20\n" in shown
    assert shown.endswith("1 error, 1 warning\n")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ('Mean "totl" > 1', 'did you mean "total"?'),
        ('RowCountMatch "shop" > 1', 'did you mean "shops"?'),
        ('ReferentialIntegrity "shop" "shops.code" = 1', '"code"'),
        ('DetectAnomalies "Mean" "totl"', '"totl"'),
        ('RowCount > 0 where "totl > 1"', "totl"),
        ('CustomSql "select max(town) from shops" > 0', "town"),
    ],
)
def test_data_shows_unknown_names(run, rule, words):
    status, shown = run(rule, *WITH_DATA)
    assert status == 1
    assert words in shown.splitlines()[0]


@pytest.mark.parametrize(("test", "status"), [("day >= '5/31/2021'", 0), ("day >= '31/5/2021'", 1), ("day > 'x'", 1)])
def test_data_shows_dates_that_a_check_would_refuse(run, test, status):
    Path("days.csv").write_text("id,day\n1,5/31/2021\n")
    assert run(f'IsComplete "id" where "{test}"', "--data", "days.csv")[0] == status


def test_rules_that_fit_the_data_are_clean_even_if_it_fails_them(run):
    rules = """Mean "TOTAL" > 99 where "shop = 7", ReferentialIntegrity "shop" "shops.id" = 1, RowCount > last(),
        CustomSql "select max(total) from primary join shops on shop = shops.id" > 0"""
    assert run(rules, *WITH_DATA) == (0, "")


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("amt < 0", "amt is text, which SQL casts to int here, so a fraction is cut off"),
        ("abs(amt) > 0.5", "casts to double here; what does not fit becomes null"),
        ("amt < current_date", "try_cast(amt as date)"),
        ("try_cast(amt as double) < 0 and amt != 'n/a' and id < '7'", ""),
    ],
)
def test_data_shows_where_sql_casts_a_stored_string(run, test, words):
    pl.DataFrame({"id": [1, 2], "amt": ["-0.5", "n/a"]}).write_parquet("amounts.parquet")
    _, shown = run(f'IsComplete "id" where "{test}"', "--data", "amounts.parquet")
    assert words in shown
    assert shown.startswith("warning") == bool(words)


def test_a_column_with_an_odd_value_is_no_stored_string(run):
    Path("amounts.csv").write_text("id,amt\n1,-0.5\n2,n/a\n")
    assert run('IsComplete "id" where "amt < 0"', "--data", "amounts.csv") == (0, "")
