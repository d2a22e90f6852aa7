"""Time `dqdl check DATABASE` on 20 small tables against one of them. The target is three times as long."""

import os
import tempfile
from pathlib import Path

from timing import CHECK, HERE, medians, orders

from catalog_adapter import crawl, open_catalog

TABLES, ROWS, RUNS = 20, 1_000, 5


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="whole-database-") as scratch:
        os.chdir(scratch)
        data, rules = orders(Path("data"), ROWS).read_bytes(), (HERE / "core.dqdl").read_text()
        Path("rules").mkdir()
        for number in range(TABLES):
            Path(f"lake/t{number}").mkdir(parents=True)
            Path(f"lake/t{number}/1.parquet").write_bytes(data)
            Path(f"rules/t{number}.dqdl").write_text(rules)
            crawl(open_catalog(), f"lake/t{number}", "shop")  # apart, or their likeness would make them one table
        commands = {
            "one table": [*CHECK, "shop.t0", "--rules", "rules/t0.dqdl", "--no-explain"],
            f"{TABLES} tables": [*CHECK, "shop", "--rules", "rules"],
        }
        timings = medians(commands, RUNS)
        for name, each in timings.items():
            print(f"{name:10} {each.wall:5.2f} s {each.wall / timings['one table'].wall:5.2f} {each.megabytes:4.0f} MB")


if __name__ == "__main__":
    main()
