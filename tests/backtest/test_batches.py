"""How data is cut, when each batch is judged, and what a backfill records."""

from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import dqdl
from tests.backtest.oracle import NOW, SAMPLE, assert_equals_one_check_each, each_day, ruleset
from tests.helpers import write

SOME = "Rules = [RowCount > 0]"
DAYS = pl.DataFrame({"day": [date(2024, 4, 1), date(2023, 12, 31), date(2024, 1, 1), date(2024, 1, 2)]})


def sizes(data, by="day", **options):
    return [(batch.name, batch.result.row_count) for batch in dqdl.backtest(data, SOME, by, **options).batches]


@pytest.mark.parametrize(
    ("period", "expected", "last_end"),
    [
        ("week", [("2023-12-25", 1), ("2024-01-01", 2), ("2024-04-01", 1)], date(2024, 4, 8)),
        ("month", [("2023-12", 1), ("2024-01", 2), ("2024-04", 1)], date(2024, 5, 1)),
        ("quarter", [("2023-Q4", 1), ("2024-Q1", 2), ("2024-Q2", 1)], date(2024, 7, 1)),
        ("year", [("2023", 1), ("2024", 3)], date(2025, 1, 1)),
    ],
)
def test_periods(period, expected, last_end):
    assert sizes(DAYS, period=period) == expected
    assert dqdl.backtest(DAYS, SOME, "day", period=period, now=NOW).batches[-1].result.now.date() == last_end


def test_times_are_cut_at_midnight_in_utc():
    times = pl.Series("at", [datetime(2024, 1, 1, 0, 30), datetime(2024, 1, 1, 12)]).dt.replace_time_zone("Europe/Oslo")
    assert sizes(times.to_frame(), "AT") == [("2023-12-31", 1), ("2024-01-01", 1)]


def test_text_is_dates_if_all_of_it_is_or_a_period_says_so():
    dates = ["2024-01-02 10:00", "2024-01-02T11:00Z"]
    assert sizes(pl.DataFrame({"day": dates})) == [("2024-01-02", 2)]
    mixed = pl.DataFrame({"day": [*dates, "soon"]})
    assert len(sizes(mixed)) == 3
    assert sizes(mixed, period="day") == [("2024-01-02", 2), ("(no date)", 1)]


def test_no_row_is_left_out(tmp_path):
    days = [f"{1 + at % 2}/13/2024,1" for at in range(200)]
    found = dqdl.backtest(write(tmp_path, "rows.csv", "\n".join(["day,n", *days, ",1", "never,1"])), SOME, "day")
    assert [(each.name, each.result.row_count) for each in found.batches] == [
        ("2024-01-13", 100),
        ("2024-02-13", 100),
        ("(no date)", 2),
    ]
    assert found.notes == [
        "No rows, and so no check, for 30 days: 2024-01-14 to 2024-02-12",
        "The last batch, (no date), has the 2 rows that fit no other",
    ]


def test_other_values_are_in_their_own_order():
    assert sizes(pl.DataFrame({"load": [10, None, 2, 10]}), "load") == [("2", 1), ("10", 2), ("null", 1)]


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series([1.5, float("nan"), None, -0.0, 0.0]),
        pl.Series(["b", "", None, "a", "a"], dtype=pl.Categorical),
        pl.Series([True, None, False]),
        pl.Series(["1.5", "2.25", "1.50"]).cast(pl.Decimal(9, 2)),
    ],
    ids=lambda keys: str(keys.dtype),
)
def test_a_query_sees_the_same_rows_as_the_shared_scan(keys):
    found = dqdl.backtest(keys.to_frame("key"), 'Rules = [CustomSql "select count(*) from primary" > 0]', "key")
    counted = [batch.result.rules[0].metrics[0].value for batch in found.batches]
    assert counted == [batch.result.row_count for batch in found.batches]
    assert sum(counted) == len(keys)


def test_no_batch_is_judged_in_the_future():
    data = pl.DataFrame({"day": [date(2024, 12, 30), date(2025, 1, 1), date.max]})
    assert [each.result.now for each in dqdl.backtest(data, SOME, "day", now=NOW).batches] == [
        NOW - timedelta(1),
        NOW,
        NOW,
    ]


@pytest.mark.parametrize(
    ("data", "by", "options", "said"),
    [
        (DAYS, "dya", {}, 'no column "dya"'),
        (DAYS, "day", {"period": "hour"}, "period must be 'day' or"),
        (DAYS, "file", {}, "is not a folder of files"),
        (DAYS, "file", {"period": "day"}, "goes with a column of dates"),
        (DAYS.clear(), "day", {}, "has no rows"),
        (pl.DataFrame({"n": [1]}), "n", {"period": "day"}, "needs dates"),
        (pl.DataFrame({"g": ["a", "b"]}), "g", {"period": "week"}, "holds no dates"),
        (pl.DataFrame({"n": [[1]]}), "n", {}, 'column "n" holds'),
        (pl.DataFrame({"n": range(10_001)}), "n", {}, "more than 10,000 batches"),
        (pl.DataFrame({"n": range(50_001)}), "n", {}, "more than 10,000 batches"),
    ],
)
def test_refusals(data, by, options, said):
    with pytest.raises(dqdl.UsageError, match=said):
        dqdl.backtest(data, SOME, by, **options)


FILE_RULES = ruleset(['IsUnique "n"', "RowCount >= last()", 'DataFreshness "seen" <= 30 hours', "FileSize > 240"])


def test_files_with_dates_in_their_names(tmp_path, history):
    (tmp_path / "in").mkdir()
    batches = []
    for rows, end in each_day(SAMPLE):
        rows.write_csv(path := tmp_path / "in" / f"{'zyxwv'[len(batches)]}_{rows['day'][0]:%Y%m%d}.csv")
        batches.append((path, end))
    found = dqdl.backtest(tmp_path / "in", FILE_RULES, "file", now=NOW)
    assert [batch.name for batch in found.batches] == [path.name for path, _ in batches]
    assert_equals_one_check_each(found, batches, FILE_RULES, history)


def test_partitions(tmp_path, history):
    batches = []
    for rows, end in each_day(SAMPLE):
        day = rows["day"][0]
        (folder := tmp_path / "in" / f"y={day.year}/m={day.month}/d={day.day}").mkdir(parents=True)
        rows[:2].write_parquet(folder / "a.parquet")
        rows[2:].write_parquet(folder / "b.parquet")
        batches.append((folder, end))
    found = dqdl.backtest(tmp_path / "in", FILE_RULES, "partition", now=NOW)
    assert found.batches[-1].name == "m=3/d=1"
    assert_equals_one_check_each(found, batches, FILE_RULES, history)


def test_files_with_no_dates_go_by_number_and_an_empty_one_counts(tmp_path):
    for name, text in {"load10.csv": "n\n1\n", "load2.csv": "n\n1\n2\n", "load3.csv": ""}.items():
        write(tmp_path, name, text)
    assert sizes(tmp_path, "file") == [("load2.csv", 2), ("load3.csv", 0), ("load10.csv", 1)]


def test_a_column_named_file_is_the_column():
    assert sizes(pl.DataFrame({"file": ["a", "a"]}), "file") == [("a", 2)]


def test_a_backfill_gives_the_next_check_its_past(history):
    found = dqdl.backtest(SAMPLE, "Rules = [RowCount >= last()]", "day", backfill=history, dataset="rows", now=NOW)
    assert [(run.time, run.rows, run.passed) for run in reversed(history.runs("rows"))] == [
        (batch.result.now, batch.result.row_count, batch.result.passed) for batch in found.batches
    ]
    assert dqdl.evaluate(SAMPLE[:6], "Rules = [RowCount = last()]", history=history, dataset="rows", now=NOW)


def test_a_backfill_records_no_batch_twice_and_none_that_is_unfinished(history):
    def backfilled(now):
        data = pl.concat([SAMPLE, SAMPLE[:1].with_columns(day=pl.lit(None, pl.Date))])
        found = dqdl.backtest(data, SOME, "day", backfill=history, now=now)
        return [batch.name for batch in found.batches if batch.result.run_id]

    dqdl.evaluate(SAMPLE, SOME, history=history, now=datetime(2024, 2, 28, 6, tzinfo=UTC))  # of the day before
    assert backfilled(datetime(2024, 3, 1, 12, tzinfo=UTC)) == ["2024-02-26", "2024-02-28", "2024-02-29"]
    assert backfilled(NOW) == ["2024-03-01"]
    assert backfilled(NOW) == []


def test_batches_with_no_dates_backfill_only_an_empty_history(history):
    dqdl.backtest(SAMPLE, SOME, "word", backfill=history)
    with pytest.raises(dqdl.UsageError, match="it has runs"):
        dqdl.backtest(SAMPLE, SOME, "word", backfill=history)
    assert len(history.runs("default")) == 3


def test_anomalies_show_among_batches_with_no_dates():
    data = pl.DataFrame({"load": [load for load in range(20) for _ in range(9 if load == 15 else 100 + load % 3)]})
    assert [each.name for each in dqdl.backtest(data, 'Rules = [DetectAnomalies "RowCount"]', "load").failed] == ["15"]


@pytest.mark.parametrize("by", ["file", "partition"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_batch_of_files_has_only_its_own_columns(tmp_path, history, by, suffix):
    rules = ruleset(['ColumnExists "x"', 'ColumnValues "x" != 0', "ColumnCount = 2", 'IsComplete "g"'])
    for number, name in enumerate("xyx"):
        (folder := tmp_path / "in" / f"load{number}").mkdir(parents=True)
        getattr(pl.DataFrame({"g": ["a"], name: [1]}), f"write_{suffix}")(folder / f"a.{suffix}")
    found = dqdl.backtest(tmp_path / "in", rules, by, now=NOW)
    assert_equals_one_check_each(found, [(each, NOW) for each in sorted((tmp_path / "in").iterdir())], rules, history)
    assert [batch.result.passed for batch in found.batches] == [True, False, True]


@pytest.mark.parametrize("by", ["file", "partition"])
def test_a_partitions_key_counts_among_its_columns(tmp_path, by):
    for day, name in enumerate("xyx", start=1):
        (folder := tmp_path / f"day=2024-01-0{day}").mkdir()
        write(folder, "a.csv", f"g,{name}\na,1\n")
    found = dqdl.backtest(tmp_path, 'Rules = [ColumnExists "x", ColumnValues "x" != 0, ColumnCount = 3]', by)
    outcomes = [[verdict.outcome for verdict in rule.verdicts] for rule in found.rules]
    assert outcomes == [["PASS", "FAIL", "PASS"], ["PASS", "ERROR", "PASS"], ["PASS"] * 3]


def test_an_odd_value_leaves_numbers_in_their_order(tmp_path):
    data = write(tmp_path, "a.csv", "m,x\noops,1\n,1\n" + "".join(f"{month},1\n" for month in range(1, 13)) * 20)
    assert [name for name, _ in sizes(data, "m")] == [*map(str, range(1, 13)), "oops", "null"]


def test_a_period_needs_some_dates():
    with pytest.raises(dqdl.UsageError, match="holds no dates"):
        sizes(pl.DataFrame({"day": ["a", "b"]}), period="week")


def test_batches_are_named_as_segments_are():
    assert [name for name, _ in sizes(pl.DataFrame({"n": [1.0, 2.5, None]}), "n")] == ["1", "2.5", "null"]
    assert [name for name, _ in sizes(pl.DataFrame({"n": ["null", None]}), "n")] == ['"null"', "null"]


def test_batches_that_are_each_a_dataset_still_follow_one_another():
    data = pl.DataFrame({"load": [1, 1, 2]})
    found = dqdl.backtest(data, "Rules = [RowCount >= last()]", "load", dataset=lambda label: label.name)
    assert [batch.name for batch in found.failed] == ["2"]
