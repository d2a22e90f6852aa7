"""How often a check reads a text file, and that sparing a pass changes no answer."""

from datetime import date, datetime, timedelta
from unittest import mock

import duckdb
import polars as pl
import pytest

import dqdl
from dqdl.engines.polars import query_scans
from dqdl.frames import scans
from tests.helpers import run, write

ROWS = 3000
QUERIES = [
    "CustomSql \"select avg(n) from primary where kind = 'b'\" > 0",
    'CustomSql "select count(distinct kind) from primary" = 2',
    'CustomSql "select count(*) from (select n from primary group by n having count(*) > 1)" = 0',
    'CustomSql "select count(*) from primary a join primary b on a.n = b.n + 1" > 0',
    'CustomSql "select count(*) from primary where n < 0" = 0',
    'IsComplete "kind"',
]


@pytest.fixture
def passes():
    """The streaming passes over a CSV file."""
    made, start = [], scans._Scan.start

    def counting(scan):
        made.extend(["csv"] * ("Csv SCAN" in scan._frame.explain()))
        start(scan)

    with mock.patch.object(scans._Scan, "start", counting):
        yield made


def findings(result):
    return [(rule.outcome, rule.message, [metric.value for metric in rule.metrics]) for rule in result.rules]


def test_dates_whose_order_shows_only_after_the_sample_are_read_once(tmp_path, passes):
    days = [date(2024, 1, 1) + timedelta(days=row // 1200 * 15) for row in range(ROWS)]
    path = write(tmp_path, "t.csv", "id;day\n" + "".join(f"{at};{day:%d.%m.%Y}\n" for at, day in enumerate(days)))
    assert run(path, 'ColumnValues "day" < "2024-01-20"').rules[0].evidence.failed == 600
    assert len(passes) == 1


@pytest.mark.parametrize(("late", "total"), [("0.5", ROWS + 0.5), ("oops", None)])
def test_a_type_that_proves_wrong_costs_one_more_pass_and_not_two(tmp_path, passes, late, total):
    path = write(tmp_path, "t.csv", "id,n\n" + "a,1\n" * ROWS + f"a,{late}\n")
    verdict = run(path, 'Sum "n" > 0').rules[0]
    assert (verdict.metrics[0].value if verdict.passed else None, len(passes)) == (total, 2)


def test_a_check_of_some_rows_reads_them_by_the_types_of_all_and_settles_none_for_the_next(tmp_path):
    path = write(tmp_path, "t.csv", "g,v\n" + "a,1\n" * ROWS + "b,1\nb,9999.5\n")
    some = run(path, 'Sum "v" < 100', where="g = 'b'")
    assert (some.rules[0].metrics[0].value, some.rows().collect()["v"].to_list()) == (10000.5, [1, 9999.5])
    table = dqdl.read(path)
    sums = [run(table, 'Sum "v" > 0', where=where).rules[0].metrics[0].value for where in ("g = 'a'", None)]
    assert sums == [ROWS, ROWS + 10000.5]


def test_a_late_ambiguity_is_placed_in_its_line(tmp_path):
    path = write(tmp_path, "t.csv", "id,day\n" + "a,1/1/2024\n" * ROWS + "a,1/2/2024\n")
    assert f"line {ROWS + 2:,}" in run(path, 'ColumnValues "day" > "2020-01-01"').rules[0].message


@pytest.mark.parametrize("usual", ["", ".250", ".250000"])
def test_times_are_read_whole_however_few_have_their_fraction(tmp_path, usual):
    fractions = [usual] * ROWS + ["", ".5", ".125", ".1234", ".000001"]
    path = write(tmp_path, "t.csv", "id,at\n" + "".join(f"a,2024-03-04 05:06:07{each}\n" for each in fractions))
    expected = [datetime(2024, 3, 4, 5, 6, 7, round(float(f"0{each}") * 10**6)) for each in fractions]
    assert dqdl.read(path).typed().collect()["at"].to_list() == expected


@pytest.fixture
def numbered(tmp_path):
    pl.DataFrame({"n": range(ROWS), "kind": ["a", "b"] * (ROWS // 2)}).write_csv(path := tmp_path / "t.csv")
    return path


def test_queries_on_a_large_text_file_read_it_in_the_shared_scan(numbered, passes, monkeypatch):
    alone = findings(run(numbered, *QUERIES))
    assert len(passes) == 4  # those that only aggregate are in the shared scan anyway
    passes.clear()
    monkeypatch.setattr(query_scans, "_BYTES_WORTH_A_COPY", 0)
    assert findings(run(numbered, *QUERIES)) == alone
    assert len(passes) == 2  # the first settles the types


def test_a_query_that_cannot_share_the_scan_still_gives_its_own_answer(numbered, monkeypatch):
    rules = [
        "CustomSql \"select count(split_part(kind, '-', n)) from primary where n > 0\" > 0",
        'CustomSql "select sum(missing) from primary" = 0',
        'CustomSql "select (select n from primary) from primary" = 0',
        QUERIES[0],
    ]
    alone = findings(run(numbered, *rules))
    monkeypatch.setattr(query_scans, "_BYTES_WORTH_A_COPY", 0)
    assert findings(run(numbered, *rules)) == alone
    assert [outcome for outcome, _, _ in alone] == ["PASS", "ERROR", "ERROR", "PASS"]


def test_a_run_opens_one_database_for_its_queries_and_another_after_a_failure(numbered):
    failing = 'CustomSql "select (select n from primary) from primary" = 0'
    lending = 'CustomSql "select length(initcap(max(kind))) from primary" = 1'
    with mock.patch.object(duckdb, "connect", wraps=duckdb.connect) as connect:
        result = run(numbered, lending, lending.replace("max", "min"), failing, *QUERIES)
    assert [rule.passed for rule in result.rules] == [True, True, False] + [True] * len(QUERIES)
    assert connect.call_count == 2


def test_a_field_of_any_padding_is_null_among_numbers_and_no_other_is(tmp_path):
    fields = [" ", "\t", "\u00a0", " \u00a0\t", " 1", "\u00a01", "é", "!"]
    path = write(tmp_path, "t.csv", "id,n\n" + "a,1\n" * ROWS + "".join(f"a,{each}\n" for each in fields) + "a,1\n")
    assert run(path, 'IsComplete "n"').rules[0].evidence.failed == 4
