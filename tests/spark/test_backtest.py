"""A back-test on Spark gives what one check for each batch gives on Polars."""

import pytest

import dqdl
from dqdl.engines.spark.tables import Executors
from tests.backtest.oracle import NOW, RULES, SAMPLE, SHOPS, assert_equals_one_check_each, each_day, ruleset

DATA = SAMPLE.filter(SAMPLE["day"].rank("dense") <= 3)
SOME = ruleset(['IsUnique "n"', "RowCount >= last()", 'DataFreshness "seen" <= 30 hours'])


def test_every_kind_of_rule_on_a_spark_frame(spark, history):
    frame = spark.createDataFrame(DATA.with_columns(DATA["seen"].dt.replace_time_zone("UTC")).to_arrow())
    found = dqdl.backtest(frame, ruleset(RULES), "day", references=SHOPS, now=NOW)
    assert found.batches[0].result.engine_name.startswith("Spark")
    assert_equals_one_check_each(found, each_day(DATA), ruleset(RULES), history, references=SHOPS)


@pytest.mark.parametrize(("by", "suffix"), [("day", "csv"), ("file", "csv"), ("file", "parquet")])
def test_files_on_the_executors(spark, tmp_path, history, monkeypatch, by, suffix):
    monkeypatch.setattr(Executors, "for_files", lambda self, files: self)  # however small they are
    (tmp_path / "in").mkdir()
    for rows, _ in each_day(DATA):
        getattr(rows, f"write_{suffix}")(tmp_path / "in" / f"{rows['day'][0]}.{suffix}")
    table = dqdl.read(tmp_path / "in", cluster=Executors(spark))
    assert table.shards
    found = dqdl.backtest(table, SOME, by, engine="spark", now=NOW)
    assert_equals_one_check_each(found, each_day(DATA), SOME, history)


def test_a_file_on_the_executors_has_only_its_own_columns(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(Executors, "for_files", lambda self, files: self)
    DATA.write_parquet(tmp_path / "1.parquet")
    DATA.drop("x").write_parquet(tmp_path / "2.parquet")
    table = dqdl.read(tmp_path, cluster=Executors(spark))
    found = dqdl.backtest(table, ruleset(['ColumnExists "x"', 'IsComplete "word"']), "file", engine="spark")
    assert [[each.outcome for each in rule.verdicts] for rule in found.rules] == [["PASS", "FAIL"], ["PASS", "PASS"]]
