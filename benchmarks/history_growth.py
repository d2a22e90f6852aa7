"""Time a check with dynamic rules and anomaly detection against 100 and 10,000 stored runs.

    python benchmarks/history_growth.py [--hours-apart 1] [--repeats 9]

The target is that `dqdl check` takes at most 1.5 times as long against the larger history. The table is small, so that
the history's share of the time is large, and hourly runs give the forecast the most work. A check slows as its history
grows only until its forecasts have their 700 runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import dqdl
from dqdl.history.database import FILE
from dqdl.history.records import Run, StoredMetric
from dqdl.history.runs import write_run
from dqdl.storage.workspace import Workspace

SIZES = (100, 10_000)
NOW = datetime(2025, 6, 9, tzinfo=UTC)
RULES = """
Rules = [
    RowCount > avg(last(10)) * 0.5,
    Sum "total" between min(last(30)) * 0.5 and max(last(30)) * 2,
    Completeness "state" >= last() * 0.5,
    DetectAnomalies "RowCount",
    DetectAnomalies "Mean" "total",
    DetectAnomalies "Sum" "total",
    DetectAnomalies "Completeness" "state"
]
"""


def write_table(path: Path, rows: int = 10_000) -> None:
    random = np.random.default_rng(0)
    states = [None if draw < 0.2 else "new" for draw in random.random(rows)]
    pl.DataFrame({"state": states, "total": random.gamma(4, 20, rows)}).write_parquet(path)


def fill(history: dqdl.History, template: Run, runs: int, spacing: timedelta) -> None:
    """Copies of a real run with 3% noise, in one transaction so that setting up is quick."""
    random = np.random.default_rng(0)
    with FILE.transaction(history.path, write=True) as db:
        for ago in range(runs, 0, -1):
            noisy = [
                StoredMetric(each.series, type(each.value)(each.value * random.normal(1, 0.03)))
                for each in template.measurements
            ]
            write_run(db, template._replace(time=NOW - ago * spacing, measurements=noisy, fingerprint=str(ago)))


def compare(name: str, check: Callable[[int], object], repeats: int) -> None:
    """The sizes take turns, after a round that warms the caches."""
    seconds: dict[int, list[float]] = {size: [] for size in SIZES}
    for _ in range(repeats + 1):
        for size in SIZES:
            began = time.perf_counter()
            check(size)
            seconds[size].append(time.perf_counter() - began)
    small, large = (median(seconds[size][1:]) for size in SIZES)
    print(f"| {name} | {small * 1000:.0f} ms | {large * 1000:.0f} ms | {large / small:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours-apart", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    spacing = timedelta(hours=arguments.hours_apart)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(table := folder / "orders.parquet")
        (rules := folder / "orders.dqdl").write_text(RULES)
        scratch = dqdl.History(folder / "template.db")
        template = scratch.run(dqdl.evaluate(table, rules, history=scratch, dataset="orders").run_id)
        histories = {size: dqdl.History(Workspace(folder / str(size)).history_path) for size in SIZES}
        for size, history in histories.items():
            fill(history, template, size, spacing)
        clocks = {size: (NOW + step * spacing for step in count()) for size in SIZES}

        def command(size: int) -> None:
            words = ["check", table, "--rules", rules, "--dataset", "orders", "--now", next(clocks[size]).isoformat()]
            environment = os.environ | {"DQDL_HOME": str(folder / str(size))}
            done = subprocess.run([sys.executable, "-m", "dqdl_cli", *words], env=environment, capture_output=True)
            if done.returncode:
                sys.exit(f"the check did not pass:\n{(done.stdout + done.stderr).decode()}")

        def library(size: int) -> None:
            dqdl.evaluate(table, rules, history=histories[size], dataset="orders", now=next(clocks[size]))

        print(f"| Median wall time | {SIZES[0]:,} runs | {SIZES[1]:,} runs | Ratio |\n|---|--:|--:|--:|")
        compare("`dqdl check`", command, arguments.repeats)
        compare("`dqdl.evaluate`, already imported", library, arguments.repeats)
        print(f"\n{SIZES[1]:,} runs take {histories[SIZES[1]].path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
