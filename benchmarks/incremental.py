"""Time checks of a folder that gains a file: `incremental.py [--files N] [--rows N] [--runs N] [--format csv]`.

The folder holds the benchmark's orders table, in files of so many rows. Each figure is of a whole `dqdl check` by
core.dqdl, and the median of the runs. The targets are 1.4 times a plain check for the first check, which stores the
states, and 0.2 times a full check for the check after one more file.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from make_data import make_chunk
from timing import CHECK, HERE, Timing, run_once


def write_files(folder: Path, files: int, rows: int, suffix: str) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"part-{number:05}.{suffix}" for number in range(files)]
    for number, path in enumerate(paths):
        chunk = make_chunk(number * rows, rows, files * rows, seed=1)
        if suffix == "csv":
            chunk.write_csv(path)
        else:
            chunk.write_parquet(path, compression="snappy", row_group_size=rows)
    return paths


def require_same_answers(ours: str, full: str) -> None:
    for our, their in zip(*(json.loads(output)["RuleResults"] for output in (ours, full)), strict=True):
        metrics = zip(our["EvaluatedMetrics"].values(), their["EvaluatedMetrics"].values(), strict=True)
        if our["Result"] != their["Result"] or not all(math.isclose(*pair, rel_tol=1e-12) for pair in metrics):
            sys.exit(f"the answers differ:\n{our}\n{their}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in each file")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--format", choices=("parquet", "csv"), default="parquet")
    parser.add_argument("--rules", type=Path, default=HERE / "core.dqdl")
    arguments = parser.parse_args()
    timings: defaultdict[str, list[Timing]] = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="incremental-") as scratch:
        folder, workspace, waiting = Path(scratch, "orders"), Path(scratch, "workspace"), Path(scratch, "waiting")
        os.environ["DQDL_HOME"] = str(workspace)
        last = write_files(folder, arguments.files + 1, arguments.rows, arguments.format)[-1]
        plain = [*CHECK, folder, "--rules", arguments.rules]
        kept = [*plain, "--dataset", "orders"]
        for _ in range(arguments.runs):
            shutil.rmtree(workspace, ignore_errors=True)
            last.rename(waiting)
            timings["plain"].append(run_once(plain))
            timings["first"].append(run_once(kept))
            waiting.rename(last)
            timings["one more"].append(run_once(kept))
            timings["full"].append(run_once([*kept, "--full"]))
        require_same_answers(*(run_once([*kept, "--format", "json", *more]).output for more in ([], ["--full"])))
        stored = sum(path.stat().st_size for path in workspace.glob("*.states/*/*"))
    medians = {name: [statistics.median(run[at] for run in runs) for at in range(3)] for name, runs in timings.items()}
    for name, (wall, cpu, megabytes) in medians.items():
        print(f"{name:10} {wall:6.2f} s wall {cpu:6.2f} s CPU {megabytes:6.0f} MB")
    for name, base in (("first", "plain"), ("one more", "full")):
        wall, cpu = (medians[name][at] / medians[base][at] for at in range(2))
        print(f"{name} / {base}: {wall:.2f} wall, {cpu:.2f} CPU")
    print(f"states on disk: {stored / 2**20:,.0f} MB")


if __name__ == "__main__":
    main()
