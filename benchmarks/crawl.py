"""Time `dqdl catalog crawl` on a partitioned table, and then again with nothing changed: `crawl.py [FILES...]`.

Each file has a partition of its own, which is the hardest case for a recrawl. Times are of the whole command, in a new
process, and each is the best of `--repeat` runs. The exit status is 1 if a target is missed.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

ROWS = 100
STORES = 10
RECRAWL_SHARE = 0.2


class Seconds(NamedTuple):
    wall: float
    cpu: float


def make_table(root: Path, files: int, format: str) -> None:
    for number in range(files):
        day, store = divmod(number, STORES)
        folder = root / f"day={date(2020, 1, 1) + timedelta(day)}" / f"store={store}"
        folder.mkdir(parents=True)
        order = pl.int_range(number * ROWS, (number + 1) * ROWS)
        rows = pl.select(id=order, total=order % 997 / 4, status=pl.format("s{}", order % 5), paid=order % 3 > 0)
        getattr(rows, f"write_{format}")(folder / f"part-0.{format}")


def timed_crawl(lake: Path, workspace: Path, expected: str) -> Seconds:
    command = [sys.executable, "-m", "dqdl_cli", "catalog", "crawl", str(lake), "--catalog", "embedded"]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"DQDL_HOME": str(workspace)}, capture_output=True, text=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or not done.stdout.endswith(expected + "\n"):
        raise SystemExit(f"the crawl went wrong:\n{done.stdout}{done.stderr}")
    return Seconds(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(files: int, format: str, repeat: int) -> tuple[Seconds, Seconds]:
    with tempfile.TemporaryDirectory() as folder:
        lake, workspaces = Path(folder, "lake"), [Path(folder, f"workspace-{run}") for run in range(repeat)]
        make_table(lake / "orders", files, format)
        first, again = (
            min(timed_crawl(lake, each, f"1 table; read {read:,} of {files:,} files") for each in workspaces)
            for read in (files, 0)
        )
    return first, again


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILES", type=int, nargs="*", default=[1_000, 10_000])
    parser.add_argument("--format", choices=("parquet", "csv"), default="parquet")
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    counts, results = sorted(arguments.files), []
    print("| Files | First crawl | CPU | Recrawl | CPU | Recrawl / first |\n|--:|--:|--:|--:|--:|--:|")
    for files in counts:
        first, again = measure(files, arguments.format, arguments.repeat)
        results.append(first)
        times = " | ".join(f"{seconds:.2f} s" for seconds in (*first, *again))
        print(f"| {files:,} | {times} | {again.wall / first.wall:.0%} |", flush=True)
    growth, allowed = results[-1].wall / results[0].wall, counts[-1] / counts[0]
    print(f"\n{allowed:g} times the files took {growth:.1f} times as long.")
    return int(growth > allowed or again.wall >= RECRAWL_SHARE * first.wall)


if __name__ == "__main__":
    sys.exit(main())
