"""How `dqdl check` grows with the work, and what unkind keys cost: `growth.py FOLDER [--key-rows N]`."""

import argparse
import subprocess
import sys
from pathlib import Path

from timing import CHECK, HERE, orders, run_once

CHUNK_ROWS = 1_000_000


def ruleset(folder: Path, rules: list[str]) -> Path:
    path = folder / "growth.dqdl"
    path.write_text("Rules = [\n" + ",\n".join(rules) + "\n]\n")
    return path


def made(folder: Path, kind: str, size: int) -> Path:
    """In a process of its own, as a child's peak memory starts from its parent's."""
    path = folder / f"{kind}-{size}"
    if not path.exists():
        subprocess.run([sys.executable, __file__, folder, "--make", kind, str(size)], check=True)
    return path


def make(path: Path, kind: str, size: int) -> None:
    import polars as pl

    path.mkdir(parents=True)
    row = pl.col("row")
    if kind == "columns":
        table = pl.select(row=pl.int_range(100_000))
        table.select((row.hash(n) % 1000).alias(f"c{n}") for n in range(size)).write_parquet(path / "0.parquet")
    elif kind == "files":
        table = pl.read_parquet(orders(path.parent, 1000))
        for number in range(size):
            table.write_parquet(path / f"{number}.parquet")
    else:
        for start in range(0, size, CHUNK_ROWS):
            pl.select(row=pl.int_range(start, min(size, start + CHUNK_ROWS))).select(
                id=row,
                doubled=pl.format("key-{}", row % (size // 2)),
                skewed=pl.when(row < size // 2).then(row).otherwise(-1),
                long=pl.format("a-long-and-repetitive-prefix-for-every-key/{}", row // 10),
                part=row % 10,
            ).write_parquet(path / f"{start:012}.parquet")


def show(case: str, *arguments: object) -> None:
    timing = run_once([*CHECK, *arguments])
    summary = timing.output.splitlines()[-1].partition(" (")[0]
    print(f"| {case} | {timing.wall:.1f} | {timing.megabytes:,.0f} | {summary} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--key-rows", type=int, default=10**8)
    parser.add_argument("--make", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    folder, core = arguments.folder, HERE / "core.dqdl"
    if arguments.make:
        make(folder / "-".join(arguments.make), arguments.make[0], int(arguments.make[1]))
        return
    print("| Case | Wall s | Peak MB | Rules |\n|---|--:|--:|---|")
    for rows in (10**6, 10**7):
        show(f"{rows:,} rows", orders(folder, rows), "--rules", core)
    for count in (200, 2000):
        rules = [f'ColumnValues "amount" < {500 + n} with threshold > 0.5' for n in range(count)]
        show(f"{count:,} rules, 1M rows", orders(folder, 10**6), "--rules", ruleset(folder, rules))
    for count in (100, 1000):
        rules = [rule for n in range(count) for rule in (f'IsComplete "c{n}"', f'Mean "c{n}" > 0')]
        show(f"{count:,} columns, 100,000 rows", made(folder, "columns", count), "--rules", ruleset(folder, rules))
    for count in (1000, 10_000):
        show(f"{count:,} files of 1,000 rows", made(folder, "files", count), "--rules", core)
    keys = made(folder, "keys", arguments.key_rows)
    for case, rule, *options in (
        ("Every key doubled", 'IsUnique "doubled"'),
        ("One key in half the rows", 'IsUnique "skewed"'),
        ("Long composite keys", 'IsUnique "long" "part"'),
        ("A reference of as many keys", 'ReferentialIntegrity "skewed" "other.id" = 1', "--ref", f"other={keys}"),
        ("Every key doubled, with `--rows`", 'IsUnique "doubled"', "--rows", folder / "rows.parquet"),
    ):
        show(case, keys, "--rules", ruleset(folder, [rule]), *options)
    (folder / "rows.parquet").unlink()


if __name__ == "__main__":
    main()
