"""What a run leaves behind in a process that goes on, such as a server."""

import gc
import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import dqdl
from catalog_adapter.catalog.check import CheckSpec, run_check
from catalog_adapter.catalog.locator import Location
from dqdl.results.stored_run import to_run
from dqdl.storage.scratch import scratch_file

RULES = 'Rules = [IsComplete "b" labels=["on_fail"="quarantine"], Mean "nothing" > 0 labels=["on_fail"="warn"]]'


@pytest.fixture
def packed(tmp_path):
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n1,x\n2,\n3,z\n"))
    return path


@pytest.fixture
def left(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))

    def count():
        gc.collect()
        return len(list(folder.iterdir()))

    return count


@pytest.mark.parametrize(
    "check",
    [lambda path: dqdl.evaluate(path, RULES), lambda path: run_check(CheckSpec(Location(str(path)), RULES))],
    ids=["evaluate", "run_check"],
)
def test_scratch_files_go_with_the_result_and_the_frames_that_it_gave(packed, left, check):
    result = check(packed)
    assert left() == 1
    kept = result.split()[0].select("a")
    del result
    assert (left(), kept.collect()["a"].to_list()) == (1, [1, 3])
    del kept
    assert left() == 0


def test_a_detached_result_holds_no_data_and_can_be_shown_and_stored(packed, left):
    result = pickle.loads(pickle.dumps(dqdl.evaluate(packed, RULES).detached()))
    assert left() == 0
    assert [rule.status for rule in result.rules] == ["FAIL", "WARN"]
    assert result.to_dict()["AggregatedMetrics"]["TotalRowsFailed"] == 1
    assert to_run(result, None).detail["files"][0] == 1
    with pytest.raises(dqdl.UsageError, match="detached"):
        result.rows()


def test_a_table_that_was_read_beforehand_outlives_a_run(packed):
    table = dqdl.read(packed)
    dqdl.evaluate(table, RULES)
    gc.collect()
    assert dqdl.evaluate(table, RULES).row_count == 3


def test_each_thread_has_its_own_scope(left):
    both = Barrier(2)

    def folder(_):
        with dqdl.scratch_scope():
            both.wait()
            path = scratch_file()
            both.wait()
            return path.parent

    with ThreadPoolExecutor(2) as threads:
        assert len(set(threads.map(folder, range(2)))) == 2
    assert left() == 0
