"""What a back-test of 366 daily batches costs beside the plain check: `backtest.py FOLDER [--rows N]`.

Each figure is the median of whole `dqdl check` processes, run in turn. The table is made in FOLDER if it is not there.
"""

import argparse
import tempfile
from pathlib import Path

from timing import CHECK, HERE, medians, orders

# Each is added to core.dqdl, and is measured in another way.
ADDED = {
    "core.dqdl": "",
    "with history": 'RowCount > avg(last(7)) * 0.5, DetectAnomalies "Mean" "amount",',
    "with the clock": 'DataFreshness "created_at" <= 48 hours,',
    "with a query": 'CustomSql "select count(distinct country) from primary" > 5,',
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=ADDED)
    arguments = parser.parse_args()
    data, core = orders(arguments.folder, arguments.rows), (HERE / "core.dqdl").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else ADDED:
            (rules := Path(folder, "rules.dqdl")).write_text(core.replace("Rules = [", f"Rules = [{ADDED[name]}"))
            check = [*CHECK, data, "--rules", rules]
            timings = medians({"check": check, "daily": [*check, "--batch-by", "order_date"]}, arguments.repeats)
            plain, daily = timings.values()
            assert "of 366 batches" in daily.output
            print(
                f"{name}: {plain.wall:.2f} s, by day {daily.wall:.2f} s ({daily.wall / plain.wall:.1f} times); "
                f"CPU {plain.cpu:.2f} s and {daily.cpu:.2f} s; {plain.megabytes:,.0f} and {daily.megabytes:,.0f} MB"
            )


if __name__ == "__main__":
    main()
