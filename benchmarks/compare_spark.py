"""Time `dqdl check --engine spark` beside the same checks in PySpark: `compare_spark.py FOLDER`.

FOLDER keeps the table, as for compare.py. Stops if verdicts disagree. Only wall time is shown, since the JVM outlives
its Python and so is not counted in that one's CPU time or memory.

Both sides have the same memory and shuffle partitions. dqdl also finds the commonest offending values, which takes its
own pass. Its local sessions tune the JVM, which saves about 8% of the CPU time, so expect a tie in a session of your
own. Single runs vary by about as much as the two differ.
"""

import argparse
import sys
from pathlib import Path

from compare import failed_columns
from timing import CHECK, HERE, medians, orders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10**7)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    table = orders(arguments.folder, arguments.rows)
    commands = {
        "dqdl on Spark": [*CHECK, table, "--rules", HERE / "core.dqdl", "--engine", "spark"],
        "PySpark": [sys.executable, HERE / "baseline_spark.py", table],
        "Polars": [sys.executable, HERE / "baseline_polars.py", table],
    }
    timings = medians(commands, arguments.repeats)
    print("| Tool | Wall s | Ratio |\n|---|--:|--:|")
    for name, timing in timings.items():
        print(f"| {name} | {timing.wall:.1f} | {timing.wall / timings['PySpark'].wall:.2f} |")
    verdicts = {name: failed_columns(timing.output) for name, timing in timings.items()}
    if len(set(map(tuple, verdicts.values()))) > 1:
        sys.exit(f"the verdicts disagree: {verdicts}")


if __name__ == "__main__":
    main()
