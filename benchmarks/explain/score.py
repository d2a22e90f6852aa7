"""Score explanations: a fault is planted in one segment of a real table, and the segment must be named.

Run it in an environment that has the product and ../recommend/requirements.txt.
docs/reference/methods.md has the figures.
"""

from __future__ import annotations

import argparse
import json
import random
import runpy
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import dqdl

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "recommend"))
import datasets

ROWS = 3_000  # consecutive batches are joined until a table has this many
OVERLAP = 0.8  # of the named rows and the planted ones, as intersection over union

Explainer = Callable[[pl.DataFrame, str, "pl.DataFrame | None"], Sequence[str]]


@dataclass(frozen=True)
class Case:
    kind: str
    data: pl.DataFrame
    rule: str
    planted: pl.Expr | None  # None where the fault has no cause in the table
    against: pl.DataFrame | None = None


def with_product(data: pl.DataFrame, rule: str, against: pl.DataFrame | None) -> list[str]:
    (explanation,) = dqdl.evaluate(data, f"Rules = [{rule}]").explain(against=against)
    return [segment.where for segment in explanation.segments]


def share(frame: pl.DataFrame, segment: pl.Expr) -> float:
    return float(frame.select(segment.fill_null(False).mean()).item())


def categories(frame: pl.DataFrame, low: float, high: float) -> list[pl.Expr]:
    columns = [c for c in frame if c.dtype == pl.String and 1 < c.n_unique() <= 200]
    counts = ((c.name, *row) for c in columns for row in sorted(c.drop_nulls().value_counts().rows()))
    return [pl.col(name) == value for name, value, rows in counts if low <= rows / frame.height <= high]


def pair(frame: pl.DataFrame, rng: random.Random) -> pl.Expr | None:
    """Two terms, neither of which would do alone."""
    terms = categories(frame, 0.08, 0.6)
    for _ in range(100 if len(terms) > 1 else 0):
        a, b = rng.sample(terms, 2)
        if 0.02 <= share(frame, a & b) <= 0.5 * min(share(frame, a), share(frame, b)):
            return a & b
    return None


def failing(frame: pl.DataFrame, segment: pl.Expr | None, rng: random.Random) -> pl.DataFrame:
    """Adds a column that is null in 30% or all of the segment's rows, and in a few others."""
    inside, outside = rng.choice([0.3, 1]), rng.choice([0.02, 0.1] if segment is None else [0, 0.005])
    chance = pl.lit(outside) if segment is None else pl.when(segment).then(inside).otherwise(outside)
    draws = pl.Series([rng.random() for _ in range(frame.height)])
    return frame.with_columns(checked=pl.when(pl.lit(draws) >= chance).then(1))


def row_cases(frame: pl.DataFrame, measures: Sequence[str], rng: random.Random) -> Iterator[Case]:
    singles = categories(frame, 0.02, 0.3)
    tails = [pl.col(name) > frame[name].quantile(rng.choice([0.8, 0.9])) for name in measures]
    tails = [tail for tail in tails if share(frame, tail) >= 0.03]
    segments = {
        "one value": rng.choice(singles) if singles else None,
        "two values together": pair(frame, rng),
        "two causes": pl.any_horizontal(rng.sample(singles, 2)) if len(singles) > 1 else None,
        "a range": rng.choice(tails) if tails else None,
    }
    for kind, segment in segments.items():
        if segment is not None:
            yield Case(kind, failing(frame, segment, rng), 'IsComplete "checked"', segment)
    yield Case("no cause", failing(frame, None, rng), 'IsComplete "checked"', None)


def change_cases(frame: pl.DataFrame, measures: Sequence[str], rng: random.Random) -> Iterator[Case]:
    """The table is dealt at random into an earlier and a later half, so the planted change is the only one."""
    earlier = pl.Series([rng.random() < 0.5 for _ in range(frame.height)])
    before, after = frame.filter(earlier), frame.filter(~earlier)
    if not (singles := categories(frame, 0.08, 0.4)):
        return
    lost = rng.choice(singles)
    yield Case("rows lost", after.filter(~lost.fill_null(False)), "RowCount > 1000000", lost, before)
    yield Case(
        "rows lost evenly", after.sample(fraction=0.7, seed=rng.randrange(2**32)), "RowCount > 1000000", None, before
    )
    hit = rng.choice(singles)
    for name in [m for m in measures if (frame.select((pl.col(m).filter(hit) > 0).sum()).item() > 0.07 * frame.height)][
        :1
    ]:
        scaled = after.with_columns(pl.when(hit).then(pl.col(name) * 10).otherwise(pl.col(name)).alias(name))
        yield Case("a unit changed", scaled, f'Mean "{name}" = -1', hit, before)


def cases(table: datasets.Table, trials: int, seed: int) -> Iterator[Case]:
    for trial in range(trials):
        rng = random.Random(f"{seed}/{table.name}/{trial}")
        start = rng.randrange(len(table.batches))
        parts: list[pl.DataFrame] = []
        for batch in table.batches[start:] + table.batches[:start][::-1]:
            if sum(map(len, parts)) < ROWS:
                parts.append(batch)
        yield from row_cases(pl.concat(parts), table.measures, rng)
        yield from change_cases(pl.concat(parts), table.measures, rng)


def is_right(case: Case, named: Sequence[str]) -> bool:
    """Each name is a Spark SQL condition. A change is judged on the earlier rows, which still hold the segment."""
    if case.planted is None or not named:
        return case.planted is None and not named
    rows = (case.data if case.against is None else case.against).with_columns(_planted=case.planted.fill_null(False))
    found = " or ".join(f"({where})" for where in named).replace('"', '\\"')
    rules = f'Rules = [RowCount >= 0 where "({found}) and _planted", RowCount >= 0 where "{found} or _planted"]'
    both, either = (
        next(iter(r["EvaluatedMetrics"].values())) for r in dqdl.evaluate(rows, rules).to_dict()["RuleResults"]
    )
    return bool(both >= OVERLAP * either)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=Path, metavar="FILE.py", help="a file with tables()")
    parser.add_argument("--explainer", type=Path, metavar="FILE.py", help="a file with explain(), like with_product")
    parser.add_argument("--trials", type=int, default=8, help="for each table")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    load = runpy.run_path(str(args.datasets))["tables"] if args.datasets else datasets.tables
    explain: Explainer = runpy.run_path(str(args.explainer))["explain"] if args.explainer else with_product
    marks: defaultdict[str, list[bool]] = defaultdict(list)
    for case in (case for table in load() for case in cases(table, args.trials, args.seed)):
        right = is_right(case, explain(case.data, case.rule, case.against))
        total = "silent" if case.planted is None else "rows" if case.against is None else "changes"
        marks[case.kind].append(right)
        marks[f"all {total}"].append(right)
    print(json.dumps({kind: [round(sum(each) / len(each), 3), len(each)] for kind, each in sorted(marks.items())}))


if __name__ == "__main__":
    main()
