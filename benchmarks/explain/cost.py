"""Time `dqdl check` on core.dqdl with and without `--explain`. Explaining may add at most the time of the check."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from timing import CHECK, HERE, medians, orders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the table is made and kept")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", choices=("parquet", "csv"), default="parquet")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    check = [*CHECK, orders(arguments.folder, arguments.rows, arguments.format), "--rules", HERE / "core.dqdl"]
    found = medians({"check": [*check, "--no-explain"], "explained": [*check, "--explain"]}, arguments.repeats)
    if found["explained"].output.count("where:") < found["explained"].output.count("FAIL"):
        sys.exit("a failed rule was not explained")
    for name, timing in found.items():
        print(f"{name:10} {timing.wall:6.2f} s wall {timing.cpu:6.2f} s CPU {timing.megabytes:6.0f} MB")
    added = found["explained"].wall / found["check"].wall - 1
    print(f"explaining adds {added:.0%} of the check's time")
    sys.exit(added > 1)


if __name__ == "__main__":
    main()
