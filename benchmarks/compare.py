"""Time `dqdl check` beside the baselines, the floor and the peers: `compare.py FOLDER [--peers] [--large]`.

FOLDER keeps the tables (2 GB, or 8 GB with --large) and the peers' own environment. Stops if verdicts disagree.

Beyond decoding, most of dqdl's time goes to the regex on e-mail addresses and to hashing and sorting the text key. That
key's repeats lie side by side; repeats that lie far apart cost a second pass over their column. Parquet's statistics
are never trusted, since writers have got even null counts wrong, so a column that is only tested for nulls is decoded.

In Parquet files of 128 MiB or more in all, but not in Delta or Iceberg, a rule on a text column that is stored as a
dictionary is tested once for each distinct value. That saves nothing on core.dqdl, and about a sixth of the time of
wide.dqdl. From a local MinIO server whose answers were held back by 30 ms, it cost core.dqdl an eighth more time, and
saved wide.dqdl a sixth of its time and over a third of its memory.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from timing import CHECK, HERE, Timing, medians, orders

PEERS = ("dataframely", "pandera", "pointblank")
CORE_RULES = re.findall(r"^    (\w+(?: \"(\w+)\")?)", (HERE / "core.dqdl").read_text(), re.MULTILINE)


def failed_columns(output: str) -> list[str]:
    """Each of the table's defects breaks one rule, on a column of its own."""
    if not output.startswith("{"):
        return sorted(re.findall(r'^(?:FAIL|ERROR) +\w+ "(\w+)"', output, re.MULTILINE))
    found = json.loads(output)
    if "failed" in found:
        return found["failed"]
    return sorted(
        column for (_, column), verdict in zip(CORE_RULES, found["verdicts"], strict=True) if verdict != "PASS"
    )


def peers_python(folder: Path) -> Path:
    python = folder / "peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", HERE / "peers" / "requirements.txt"], check=True)
    return python


def report(workload: str, timings: dict[str, Timing], against: str) -> None:
    for name, timing in timings.items():
        ratio = timing.wall / timings[against].wall
        print(f"| {workload} | {name} | {timing.wall:.2f} | {ratio:.2f} | {timing.cpu:.1f} | {timing.megabytes:,.0f} |")
    verdicts = {
        name: failed_columns(each.output) for name, each in timings.items() if name not in ("floor", "dqdl, wide")
    }
    if len(set(map(tuple, verdicts.values()))) > 1:
        sys.exit(f"the verdicts disagree: {verdicts}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", action="store_true", help="install and run pandera, dataframely and pointblank")
    parser.add_argument("--large", action="store_true", help="add 100M rows")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    def commands(data: Path, *names: str) -> dict[str, list]:
        every = {
            "dqdl": [*CHECK, data, "--rules", HERE / "core.dqdl"],
            "dqdl.evaluate": [sys.executable, HERE / "from_python.py", data],
            "dqdl, wide": [*CHECK, data, "--rules", HERE / "wide.dqdl"],
            "Polars": [sys.executable, HERE / "baseline_polars.py", data],
            "DuckDB": [sys.executable, HERE / "baseline_duckdb.py", data],
            "floor": [sys.executable, HERE / "floor.py", data],
        }
        return {name: every[name] for name in names}

    print("| Workload | Tool | Wall s | Ratio | CPU s | Peak MB |\n|---|---|--:|--:|--:|--:|")
    table = orders(arguments.folder, 10**7)
    tools = commands(table, "dqdl", "dqdl.evaluate", "dqdl, wide", "Polars", "DuckDB", "floor")
    if arguments.peers:
        python = peers_python(arguments.folder)
        tools |= {name: [python, HERE / "peers" / f"with_{name}.py", table] for name in PEERS}
    report("10M, Parquet", medians(tools, arguments.repeats), "Polars")
    tools = commands(orders(arguments.folder, 10**7, "csv"), "dqdl", "dqdl.evaluate", "Polars", "floor")
    report("10M, CSV", medians(tools, arguments.repeats), "Polars")
    tools = commands(orders(arguments.folder, 1000), "dqdl", "dqdl.evaluate", "Polars")
    report("1,000, Parquet", medians(tools, 5 * arguments.repeats), "Polars")
    if arguments.large:  # the Polars baseline would need more than 24 GB
        tools = commands(orders(arguments.folder, 10**8), "dqdl", "dqdl.evaluate", "floor")
        report("100M, Parquet", medians(tools, arguments.repeats), "floor")


if __name__ == "__main__":
    main()
