"""Whole processes, run in turn and timed."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
CHECK = [sys.executable, "-m", "dqdl_cli", "check"]


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def run_once(command: list) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            sys.exit(f"{command} ended with status {process.returncode}")
        output.seek(0)
        return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def medians(commands: dict[str, list], repeats: int) -> dict[str, Timing]:
    """In turn, so that a change in the machine's load falls on all alike."""
    rounds = [{name: run_once(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: Timing(*(statistics.median(each[name][at] for each in rounds) for at in range(3)), rounds[0][name].output)
        for name in commands
    }


def orders(folder: Path, rows: int, suffix: str = "parquet") -> Path:
    """The benchmark's table, made once."""
    path = folder / f"orders-{rows}.{suffix}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{path.name}")
        subprocess.run([sys.executable, HERE / "make_data.py", draft, "--rows", str(rows)], check=True)
        draft.rename(path)
    return path
