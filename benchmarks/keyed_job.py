"""Time a keyed load of 10,000 rows into a small target and a large one: `keyed_job.py [--files N] [--runs N]`.

The keys are random texts, and each of the target's files has 500,000. Each figure is of a whole `dqdl job run`. The
first run hashes the target's keys, and the others' median is given apart.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl
from gated_job import measure

FILE_ROWS, DELIVERY_ROWS = 500_000, 10_000


def write(path: Path, start: int, rows: int) -> None:
    path.parent.mkdir(exist_ok=True)
    number = pl.int_range(start, start + rows)
    pl.select(id=pl.format("{}-{}", number.hash(1), number.hash(2)), total=number / 100).write_parquet(path)


def loads(folder: Path, mode: str, files: int, runs: int) -> list[tuple[float, float, float]]:
    for number in range(files):
        write(folder / f"out/part-{number:05}.parquet", number * FILE_ROWS, FILE_ROWS)
    target = {"input": "new", "path": "out", "key": "id", "mode": mode}
    job = {"sources": {"new": {"path": "in", "bookmark": True}}, "targets": {"all": target}}
    (folder / "job.yaml").write_text(json.dumps(job))
    figures = []
    for run in range(runs + 1):
        write(folder / f"in/{run}.parquet", files * FILE_ROWS + run * DELIVERY_ROWS, DELIVERY_ROWS)
        figures.append(measure([sys.executable, "-m", "dqdl_cli", "job", "run", str(folder / "job.yaml")], folder))
    loaded = pl.scan_parquet(folder / "out/*.parquet").select(pl.len()).collect().item()
    if loaded != files * FILE_ROWS + len(figures) * DELIVERY_ROWS:
        sys.exit("the target is wrong")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for mode in ("append", "merge"):
        for files in (1, arguments.files):
            with tempfile.TemporaryDirectory(prefix="keyed-") as scratch:
                first, *later = loads(Path(scratch), mode, files, arguments.runs)
            wall, _, peak = map(statistics.median, zip(*later, strict=True))
            print(f"{mode:6} {files * FILE_ROWS:>11,} rows  first {first[0]:5.2f} s, then {wall:5.2f} s {peak:5.0f} MB")


if __name__ == "__main__":
    main()
