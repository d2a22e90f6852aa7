"""Time a merge of 1% of a table's rows against loading them all afresh: `merge.py [--rows N] [--runs N]`.

The table has 100 partitions, and the merged rows all lie in one. Keys are spread evenly over the partitions, so no
file's statistics rule it out. Each figure is of a whole `dqdl job run`, and the median of the runs.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl
from gated_job import measure

PARTITIONS = 100


def orders(rows: int) -> pl.LazyFrame:
    def drawn(seed: int, below: int) -> pl.Expr:
        return (pl.col("order_id").hash(seed) % below).cast(pl.Int64)

    return pl.select(order_id=pl.int_range(rows), eager=False).with_columns(
        store=pl.col("order_id") % PARTITIONS,
        customer_id=drawn(1, 1_000_000),
        email=pl.format("user{}@example.com", drawn(1, 1_000_000)),
        status=drawn(2, 3).replace_strict({0: "new", 1: "paid", 2: "shipped"}),
        quantity=drawn(3, 20) + 1,
        total=drawn(4, 100_000) / 100,
        placed=pl.from_epoch(1_700_000_000 + drawn(5, 30_000_000)),
    )


def run(folder: Path, source: Path, target: dict[str, object]) -> tuple[float, float, float]:
    settings = {"input": "orders", "path": "out", "partition_by": ["store"], **target}
    (folder / "job.yaml").write_text(json.dumps({"sources": {"orders": str(source)}, "targets": {"clean": settings}}))
    return measure([sys.executable, "-m", "dqdl_cli", "job", "run", str(folder / "job.yaml")], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--format", choices=("parquet", "delta"), default="parquet")
    arguments = parser.parse_args()
    plain = {"format": arguments.format}
    merge = {**plain, "mode": "merge", "key": ["order_id"]}
    figures: dict[str, list[tuple[float, float, float]]] = {}
    with tempfile.TemporaryDirectory(prefix="merge-") as scratch:
        everything, changes = Path(scratch, "all.parquet"), Path(scratch, "changes.parquet")
        orders(arguments.rows).sink_parquet(everything)
        pl.scan_parquet(everything).filter(store=7).with_columns(status=pl.lit("returned")).sink_parquet(changes)
        for _ in range(arguments.runs):
            with tempfile.TemporaryDirectory(dir=scratch) as one, tempfile.TemporaryDirectory(dir=scratch) as other:
                figures.setdefault("append all", []).append(run(Path(other), everything, plain))
                figures.setdefault("load afresh", []).append(run(Path(one), everything, merge))
                figures.setdefault("merge 1%", []).append(run(Path(one), changes, merge))
                table = (pl.scan_delta if arguments.format == "delta" else pl.scan_parquet)(f"{one}/out")
                counts = table.select(pl.len(), (pl.col("status") == "returned").sum()).collect().row(0)
                if counts != (arguments.rows, len(range(7, arguments.rows, PARTITIONS))):
                    sys.exit("the merged table is wrong")
    medians = {name: list(map(statistics.median, zip(*each, strict=True))) for name, each in figures.items()}
    for name, (wall, cpu, peak) in medians.items():
        print(f"{name:12} {wall:6.2f} s {cpu:6.2f} CPU s {peak:6.0f} MB")
    for name in ("load afresh", "append all"):
        print(f"merge 1% / {name}: {medians['merge 1%'][0] / medians[name][0]:.2f}")


if __name__ == "__main__":
    main()
