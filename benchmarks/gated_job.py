"""Time a gated Parquet-to-Parquet job against a bare Polars copy: `gated_job.py DATA [--runs N] [--job-only]`.

DATA is from make_data.py. The job runs core.dqdl with its failing rules labelled quarantine. Each figure is of a whole
process, and the median of the runs, which take turns. Each side writes its default codec (the job Snappy, and Polars
zstd), unless --compression names one for both.

The job reads the source three times: for the check, for the rejected rows and for the rest.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BARE = "import sys, polars as pl; pl.scan_parquet(sys.argv[1]).sink_parquet(sys.argv[2], compression=sys.argv[3])"


def job_command(data: Path, folder: Path, compression: str | None) -> list[str]:
    rules = Path(__file__).with_name("core.dqdl").read_text()
    (folder / "core.dqdl").write_text(rules.replace(",  # fails", ' labels=["on_fail"="quarantine"],'))
    job = {
        "sources": {"orders": str(data)},
        "steps": {"checked": {"input": "orders", "check": {"rules": "core.dqdl", "quarantine": "out/rejected"}}},
        "targets": {"clean": {"input": "checked", "path": "out/clean", "compression": compression or "snappy"}},
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    return [sys.executable, "-m", "dqdl_cli", "job", "run", str(folder / "job.yaml"), "--format", "json"]


def bare_command(data: Path, folder: Path, compression: str | None) -> list[str]:
    return [sys.executable, "-c", BARE, str(data), str(folder / "copy.parquet"), compression or "zstd"]


def measure(command: list[str], folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(command, stdout=output, env={**os.environ, "DQDL_HOME": str(folder / ".dqdl")})
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--compression", choices=("zstd", "snappy", "gzip"))
    parser.add_argument("--job-only", action="store_true")
    arguments = parser.parse_args()
    commands = {"job": job_command} if arguments.job_only else {"bare copy": bare_command, "job": job_command}
    figures: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
    for _ in range(arguments.runs):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory(prefix="gated-job-") as scratch:
                folder = Path(scratch)
                figures[name].append(measure(command(arguments.data.resolve(), folder, arguments.compression), folder))
                printed = (folder / "output").read_text()
    print(json.loads(printed)["message"])
    medians = {name: list(map(statistics.median, zip(*runs, strict=True))) for name, runs in figures.items()}
    for name, (wall, cpu, peak) in medians.items():
        print(f"{name:10} {wall:6.2f} s wall {cpu:6.2f} s CPU {peak:6.0f} MB")
    if not arguments.job_only:
        job, bare = medians["job"], medians["bare copy"]
        print(
            f"the job takes {job[0] / bare[0]:.2f} times the wall time, and {job[1] / bare[1]:.2f} times the CPU time"
        )


if __name__ == "__main__":
    main()
