"""A scan that dies is an error, never a short table."""

import subprocess
import sys
import threading

import polars as pl
import pyarrow as pa
import pytest

from dqdl.sources.scans import scan_batches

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


def test_a_scan_that_is_left_early_ends():
    before = threading.active_count()
    for batch in scan_batches(NUMBERS.lazy(), 10):
        assert batch.height == 10
        break
    assert not [thread for thread in threading.enumerate()[before:] if type(thread).__name__ == "_Scan"]


def test_a_scan_that_is_never_finished_lets_the_process_exit():
    code = "import polars as pl; from dqdl.sources.scans import scan_batches\n"
    code += "held = scan_batches(pl.LazyFrame({'n': range(10_000)}), 10); next(held)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
