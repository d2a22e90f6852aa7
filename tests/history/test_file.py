"""The file itself: its format, files that are not ours, and processes that race or die."""

import math
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from dqdl.errors import HistoryError
from dqdl.history.database import FORMAT_VERSION
from dqdl.history.records import Expectation, Run, Series, StoredMetric, Verdict
from dqdl.history.store import History
from tests.history.runs import ROWS, TOTAL, at, baseline, run

SPREAD = Series("Column.total.Distribution")
SQL = Series("Dataset.*.CustomSQL", "select max(größe) from primary")
# What format_1.db holds, with its third run excluded. That file must never be written again.
FORMAT_1_RUNS = [
    Run(
        "orders",
        at(0),
        'Rules = [DetectAnomalies "RowCount", Sum "total" > last()]',
        False,
        0.5,
        2**40,
        (
            Verdict('DetectAnomalies "RowCount"', "PASS", None, "warn", (ROWS,)),
            Verdict('Sum "total" > last()', "ERROR", "no history", "halt", (TOTAL, ROWS), {"labels": {"team": "a"}}),
        ),
        (
            StoredMetric(ROWS, 2**70, Expectation(1.5, -math.inf, 2.5)),
            StoredMetric(TOTAL, Decimal("12.50")),
            StoredMetric(SQL, -math.inf),
            StoredMetric(SPREAD, None, detail={"edges": [0.5, 2.0], "counts": [3]}),
        ),
        fingerprint="a",
        key="load/1",
        detail={"source": "orders.csv"},
    ),
    run(7, at(0, 5), fingerprint="a"),
    run(8, at(1)),
    run(9, at(2), passed=False, halted=True),
    run(0.25, at(3), rows=None),
    run(None, at(0), dataset="other"),
]


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def start(code, *arguments):
    prelude = "import sys; from dqdl.history.store import History; from tests.history.runs import *\n"
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_a_file_of_format_1_opens_whole_and_takes_new_runs(tmp_path):
    history = History(shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path))
    assert [history.run(number) for number in range(1, 7)] == FORMAT_1_RUNS
    standings = [history.summary(number).standing for number in range(1, 6)]
    assert standings == ["included", "retry", "excluded", "halted", "included"]
    assert history.record(run(10, at(4))) == 7
    assert baseline(history) == [10, 0.25, 2**70]


def test_the_tables_change_only_with_the_format_version(history, tmp_path):
    released = shutil.copy(Path(__file__).with_name(f"format_{FORMAT_VERSION}.db"), tmp_path)
    tables = "SELECT sql FROM sqlite_master ORDER BY name"
    assert execute(history.path, tables) == execute(released, tables)


def test_a_new_history_is_one_private_file_wherever_it_is_put(tmp_path):
    path = tmp_path / "new" / "what? #100%.db"
    History(path).record(run(1))
    assert list(path.parent.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def newer(path):
    History(path)
    execute(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}")


def cut_short(path):
    History(path).record(run(1))
    path.write_bytes(path.read_bytes()[:9000])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "from a newer dqdl"),
        (cut_short, "is damaged"),
        (lambda path: execute(path, "CREATE TABLE runs (id)"), "not a dqdl history"),
        (lambda path: path.write_text("id,total\n1,2\n" * 100), "not a dqdl history"),
        (lambda path: path.write_text("x"), "not a dqdl history"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(tmp_path, make, message):
    make(path := tmp_path / "history.db")
    before = path.read_bytes()
    with pytest.raises(HistoryError, match=message):
        History(path).record(run(1))
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_folder_or_a_vanished_file_is_an_error(history, tmp_path):
    with pytest.raises(HistoryError, match="cannot use the history"):
        History(tmp_path)
    history.path.unlink()
    with pytest.raises(HistoryError, match="cannot use the history"):
        history.record(run(1))


def test_threads_share_one_history(history):
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda value: history.record(run(value)), range(40)))
    assert [history.run(each).measurements[0].value for each in ids] == list(range(40))


def test_processes_race_to_create_and_write(tmp_path):
    code = """
print(flush=True); sys.stdin.read()
for day in range(8):
    History(f"{sys.argv[1]}/{day}.db").record(run(day, fingerprint="same"))
"""
    writers = [start(code, tmp_path) for _ in range(4)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    for day in range(8):
        history = History(tmp_path / f"{day}.db")
        assert (len(history.runs("orders")), baseline(history)) == (4, [day])


def test_a_kill_at_any_moment_leaves_whole_runs(tmp_path):
    code = """
wide = run(1, also={Series(f"metric {number}"): number for number in range(99)})
print(flush=True)
history = History(sys.argv[1])
while True:
    print(history.record(wide), flush=True)
"""
    for trial, delay in enumerate([0, 0.001, 0.002, 0.004, 0.008, 0.02, 0.05, 0.1]):
        with start(code, path := tmp_path / f"{trial}.db") as writer:
            writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
            acknowledged = len(writer.stdout.read().split())
        history = History(path)
        stored = [history.run(summary.id) for summary in history.runs("orders")]
        assert len(stored) - acknowledged in (0, 1)
        assert all((len(each.measurements), len(each.verdicts)) == (100, 1) for each in stored)
        history.record(run(1))
        assert len(baseline(history, limit=10**6)) == len(stored) + 1
        assert execute(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_kill_after_part_of_a_run_has_reached_the_disk_is_undone(history):
    code = """
import os, signal
def verdicts():
    yield Verdict("rule", "PASS", "longer than the page cache " * 500_000, "halt", ())
    os.kill(os.getpid(), signal.SIGKILL)
History(sys.argv[1]).record(run(2, verdicts=verdicts()))
"""
    history.record(run(1))
    before = history.path.read_bytes()
    with start(code, history.path) as writer:
        assert writer.wait() == -signal.SIGKILL
    assert history.path.stat().st_size > len(before)
    assert baseline(history) == [1]
    assert history.path.stat().st_size == len(before)
