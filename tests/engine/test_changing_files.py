"""A verdict is of one version of the data, and a retry does not turn it."""

from datetime import datetime, timedelta

import polars as pl
import pytest

import dqdl
from tests.helpers import run

FALL = "RowCount > avg(last(1)) * 0.8"


def ids(path, count):
    pl.DataFrame({"id": range(1, count + 1)}).write_parquet(path)
    return path


@pytest.mark.parametrize("where", [None, "id > 0"])
@pytest.mark.parametrize("opened", [str, dqdl.read])
@pytest.mark.parametrize("successor", ["the same", "no Parquet"])
def test_a_file_that_is_replaced_during_a_check_gives_no_verdict(tmp_path, where, opened, successor):
    path, other = ids(tmp_path / "t.parquet", 9), ids(tmp_path / "other", 9)
    if successor == "no Parquet":
        other.write_text("id\n1\n")

    def replace(stage, rows):
        if other.exists():
            other.replace(path)

    history = dqdl.History(tmp_path / "h.db")
    with pytest.raises(dqdl.SourceError, match=r"t\.parquet changed while it was being checked"):
        run(opened(path), 'IsUnique "id"', where=where, progress=replace, history=history, full=True)
    assert history.datasets() == []


def test_a_table_that_was_read_before_its_file_changed_is_still_checked(tmp_path):
    table = dqdl.read(ids(tmp_path / "t.parquet", 9))
    (tmp_path / "t.parquet").chmod(0o600)
    assert run(table, "RowCount = 9").passed


def test_rows_under_a_condition_are_not_handed_out_once_their_file_has_changed(tmp_path):
    result = run(ids(tmp_path / "t.parquet", 9), 'IsUnique "id" labels=["on_fail"="quarantine"]', where="id > 1")
    assert (result.row_count, result.files_read) == (8, 1)
    ids(tmp_path / "t.parquet", 20)
    with pytest.raises(dqdl.SourceError, match="has changed since it was checked"):
        result.split()


def test_a_check_under_a_condition_fails_again_when_it_is_retried(tmp_path):
    history, path = dqdl.History(tmp_path / "h.db"), ids(tmp_path / "t.parquet", 100)
    conditions = ["id > 0", "id > 95", "id > 95", "id > 95", "id < 6"]
    assert [run(path, FALL, where=each, history=history).passed for each in conditions] == [
        True,
        False,
        False,
        False,
        True,  # other rows, which are compared with the five before them
    ]


def test_so_does_a_check_of_a_database_that_measures_the_same(tmp_path):
    import sqlite3

    history, db = dqdl.History(tmp_path / "h.db"), sqlite3.connect(tmp_path / "t.db", isolation_level=None)
    db.execute("create table t (id int)")

    def check(count):
        db.execute("delete from t")
        db.executemany("insert into t values (?)", zip(range(count)))
        return run(f"sqlite:///{tmp_path}/t.db?table=t", FALL, history=history)

    results = list(map(check, [100, 100, 5, 5, 5, 100]))
    db.close()
    assert [each.passed for each in results] == [True, True, False, False, False, True]
    assert [each.retry_of for each in history.runs("default")[::-1]] == [None, None, None, 3, 3, None]
    assert results[3].notes == ["The same metrics were measured in run 3, so this retry is not compared with it"]


def test_and_a_check_of_a_frame_whether_or_not_it_is_recorded(tmp_path):
    history = dqdl.History(tmp_path / "h.db")

    def passes(count, rule=FALL, **options):
        return run(pl.DataFrame({"id": range(count)}), rule, history=history, **options).passed

    assert [passes(100), passes(5), passes(5, record=False), passes(5), passes(6)] == [True, False, False, False, True]
    # A first run fails only for want of a past.
    assert [passes(5, "RowCount = last()", dataset="new") for _ in range(2)] == [False, True]


def test_a_retry_is_one_though_the_clock_has_moved_and_a_rule_is_new(tmp_path):
    history, start = dqdl.History(tmp_path / "h.db"), datetime(2025, 1, 1)
    clock = 'CustomSql "select max(unix_timestamp(now())) from primary" > 0'

    def passes(count, minutes, *more):
        now = start + timedelta(minutes=minutes)
        return run(pl.DataFrame({"id": range(count)}), FALL, clock, *more, history=history, now=now).passed

    assert [passes(100, 0), passes(5, 1440), passes(5, 1445, 'Sum "id" > 0')] == [True, False, False]
