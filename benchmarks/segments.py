"""What judging every rule by segment adds to a check: `segments.py FOLDER [--rows N] [--by COLUMN]`.

Each figure is the median of whole `dqdl check` processes on core.dqdl. The target is at most twice the plain check.
"""

import argparse
from pathlib import Path

from timing import CHECK, HERE, medians, orders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the table is made, once")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--by", default="country")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    check = [*CHECK, orders(arguments.folder, arguments.rows), "--rules", HERE / "core.dqdl"]
    timings = medians({"plain": check, f"--by {arguments.by}": [*check, "--by", arguments.by]}, arguments.repeats)
    plain = timings["plain"]
    for name, each in timings.items():
        times = f"{each.wall:.2f} s ({each.wall / plain.wall:.2f}x), CPU {each.cpu:.2f} s ({each.cpu / plain.cpu:.2f}x)"
        print(f"{name}: {times}, {each.megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
