"""A scan that dies is an error, never a short table."""

import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import dqdl
import recommender
from dqdl.engines.polars import scan
from dqdl.errors import SourceError
from dqdl.frames import scans
from dqdl.frames.scans import scan_batches

NUMBERS = pl.DataFrame({"n": range(10_000)})


@pytest.fixture
def panicking(tmp_path):
    """Polars' reader panics on a repeated column name."""
    table = pa.table([[1, 2, 3]] * 3, names=["id", "qty", "qty"])
    with pa.ipc.new_file(tmp_path / "twins.arrow", table.schema) as writer:
        writer.write_table(table)
    return pl.scan_ipc(tmp_path / "twins.arrow")


def test_every_row_comes_in_order():
    batches = list(scan_batches(NUMBERS.lazy(), 999))
    assert [batch.height for batch in batches] == [999] * 10 + [10]
    assert pl.concat(batches).equals(NUMBERS)


def test_a_panic_is_an_ordinary_error(panicking):
    with pytest.raises(pl.exceptions.ComputeError, match="broke down"):
        list(scan_batches(panicking))


@pytest.mark.parametrize(
    "work",
    [
        lambda frame: dqdl.evaluate(frame, 'Rules = [ColumnValues "qty" > 0 where "id > 0"]'),
        lambda frame: dqdl.evaluate(frame, 'Rules = [CustomSql "select sum(id + qty) from primary" > 0]'),
        recommender.profile,
    ],
    ids=["check", "query", "profile"],
)
def test_a_dead_scan_is_no_short_table(panicking, work):
    with pytest.raises(SourceError):
        work(panicking)


def test_a_scan_must_give_the_rows_that_its_format_counts(monkeypatch, tmp_path):
    NUMBERS.write_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(scan, "scan_batches", lambda frame, size=None: scan_batches(frame.head(7), size))
    with pytest.raises(SourceError, match="a scan gave 7 rows of 10,000"):
        dqdl.evaluate(tmp_path / "t.parquet", 'Rules = [Sum "n" > 0]')


def test_nothing_takes_batches_in_the_way_that_hides_a_panic():
    packages = ("dqdl", "recommender", "reports", "catalog_adapter", "dqdl_cli")
    files = [path for name in packages for path in (Path(dqdl.__file__).parents[1] / name).rglob("*.py")]
    assert [path for path in files if ".collect_batches(" in path.read_text(encoding="utf-8")] == []


def test_the_command_shows_no_panic_and_all_else_that_a_library_writes(panicking, tmp_path):
    code = """
import os, sys, polars
from dqdl_cli import process
from dqdl_cli.commands import check
check.run = lambda arguments: os.write(2, b"a library's word\\n") and polars.read_ipc(arguments.data)
process.start()
"""
    command = [sys.executable, "-c", code, "check", tmp_path / "twins.arrow"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    said = ["a library's word", "error: a library broke down on this data, which may be damaged"]
    assert (done.returncode, sorted(done.stderr.splitlines())) == (2, said)


def test_a_scan_that_is_left_early_ends():
    before = set(threading.enumerate())
    batches = scan_batches(NUMBERS.lazy(), 10)
    assert next(batches).height == 10
    (thread,) = (each for each in set(threading.enumerate()) - before if isinstance(each, scans._Scan))
    batches.close()
    thread.join(60)
    assert not thread.is_alive()


def test_a_scan_that_is_never_finished_lets_the_process_exit():
    code = "import polars as pl; from dqdl.frames.scans import scan_batches\n"
    code += "held = scan_batches(pl.LazyFrame({'n': range(10_000)}), 10); next(held)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
