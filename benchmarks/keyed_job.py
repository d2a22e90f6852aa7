"""Measure a keyed load of 10,000 rows into a small target and a large one: `keyed_job.py [CASE...] [--files N]`.

A case is FORMAT-MODE-ENGINE. The keys are random texts, and each of the target's files has 500,000. Each figure is of a
whole `dqdl job run`, with its JVM and executors, and "opened" counts the files that the target began with. The first
run hashes the target's keys, and the others' median is given apart. It needs Linux.
"""

import argparse
import ctypes
import json
import os
import resource
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
from gated_job import measure

FILE_ROWS, DELIVERY_ROWS = 500_000, 10_000
CASES = [
    "parquet-append-polars",
    "parquet-merge-polars",
    "csv-append-polars",
    "jsonl-append-polars",
    "parquet-append-spark",
]
WRITERS = {"parquet": pl.DataFrame.write_parquet, "csv": pl.DataFrame.write_csv, "jsonl": pl.DataFrame.write_ndjson}
SCANS = {"parquet": pl.scan_parquet, "csv": pl.scan_csv, "jsonl": pl.scan_ndjson}
LIBC = ctypes.CDLL(None)
IN_OPEN, IN_ONESHOT, EVENT_BYTES, PR_SET_CHILD_SUBREAPER = 0x20, 0x80000000, 16, 36


def write(path: Path, start: int, rows: int) -> Path:
    path.parent.mkdir(exist_ok=True)
    number = pl.int_range(start, start + rows)
    frame = pl.select(id=pl.format("{}-{}", number.hash(1), number.hash(2)), total=number / 100)
    WRITERS[path.suffix[1:]](frame, path)
    return path


@contextmanager
def watching(paths: list[Path]) -> Iterator[set[bytes]]:
    """Yield a set that, at the end, has a mark for each of the files that any process has opened."""
    opened: set[bytes] = set()
    with os.fdopen(LIBC.inotify_init1(os.O_NONBLOCK), "rb") as events:
        for path in paths:
            if LIBC.inotify_add_watch(events.fileno(), bytes(path), ctypes.c_uint32(IN_OPEN | IN_ONESHOT)) < 0:
                sys.exit(f"cannot watch {path}")
        yield opened
        seen = events.read() or b""
    opened.update(seen[at : at + 4] for at in range(0, len(seen), EVENT_BYTES))


def children_seconds() -> float:
    """Wait for what a run has left to end by itself, such as its JVM, and return the CPU time of all so far."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def loads(folder: Path, case: str, files: int, runs: int) -> list[tuple[float, float, int]]:
    """Return each run's wall seconds, CPU seconds and files opened."""
    format, mode, engine = case.split("-")
    held = [write(folder / f"out/part-{at:05}.{format}", at * FILE_ROWS, FILE_ROWS) for at in range(files)]
    target = {"input": "new", "path": "out", "key": "id", "mode": mode, "format": format}
    job = {"engine": engine, "sources": {"new": {"path": "in", "bookmark": True}}, "targets": {"all": target}}
    (folder / "job.yaml").write_text(json.dumps(job))
    figures = []
    for run in range(runs + 1):
        write(folder / f"in/{run}.parquet", files * FILE_ROWS + run * DELIVERY_ROWS, DELIVERY_ROWS)
        before = children_seconds()
        with watching(held) as opened:
            wall, *_ = measure([sys.executable, "-m", "dqdl_cli", "job", "run", str(folder / "job.yaml")], folder)
        figures.append((wall, children_seconds() - before, len(opened)))
    loaded = SCANS[format](folder / f"out/*.{format}").select(pl.len()).collect().item()
    if loaded != files * FILE_ROWS + len(figures) * DELIVERY_ROWS:
        sys.exit("the target is wrong")
    return figures


def described(wall: float, cpu: float, opened: float) -> str:
    return f"{wall:5.1f} s, {cpu:5.1f} s of CPU, {opened:2.0f} opened"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for case in arguments.cases:
        for files in (1, arguments.files):
            with tempfile.TemporaryDirectory(prefix="keyed-") as scratch:
                first, *later = loads(Path(scratch), case, files, arguments.runs)
            usual = described(*map(statistics.median, zip(*later, strict=True)))
            print(f"{case:21} {files * FILE_ROWS:>11,} rows  first {described(*first)}; then {usual}", flush=True)


if __name__ == "__main__":
    main()
