"""What an HTML report adds to a check, in time and bytes: `report_cost.py DATA [--rules FILE] [--history]`.

Each figure is the median of whole `dqdl check` processes, run in turn with and without `--html`.

A report reads the data again for its explanations and sample rows, so a few quick rules can cost more to report than
to check.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import dqdl
from dqdl.results.stored_run import to_run
from dqdl.storage.workspace import Workspace

DAYS_OF_HISTORY = 30


def seconds(command: list[str], home: str) -> tuple[float, float]:
    """Wall time and CPU time."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, stdout=subprocess.DEVNULL, env={**os.environ, "DQDL_HOME": home}, check=False)
    if done.returncode > 1:
        sys.exit(done.returncode)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def make_history(data: str, rules: Path, home: str) -> None:
    """A month of runs in which every metric moves, so that each expected range needs the model."""
    run = to_run(dqdl.evaluate(data, rules, dataset="bench"), None)
    history = dqdl.History(Workspace(Path(home)).history_path)
    for age in range(DAYS_OF_HISTORY, 0, -1):
        factor = 1 - age * 7 % 11 / 1000
        moved = [each._replace(value=float(each.value or 0) * factor) for each in run.measurements]
        history.record(run._replace(time=run.time - timedelta(days=age), measurements=moved))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--rules", type=Path, default=Path(__file__).with_name("wide.dqdl"))
    parser.add_argument("--history", action="store_true", help=f"with {DAYS_OF_HISTORY} earlier runs to draw")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        page = Path(home, "report.html")
        check = [sys.executable, "-m", "dqdl_cli", "check", arguments.data, "--rules", str(arguments.rules)]
        if arguments.history:
            make_history(arguments.data, arguments.rules, home)
            check += ["--dataset", "bench"]
        runs = [(seconds(check, home), seconds([*check, "--html", str(page)], home)) for _ in range(arguments.repeats)]
        for place, clock in enumerate(("wall", "CPU")):
            bare, full = (statistics.median(run[side][place] for run in runs) for side in (0, 1))
            print(f"{clock}: check {bare:.2f} s, with its report {full:.2f} s ({full / bare - 1:+.0%})")
        print(f"page: {page.stat().st_size / 1000:,.0f} kB")


if __name__ == "__main__":
    main()
