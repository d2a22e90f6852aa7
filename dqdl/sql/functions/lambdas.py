"""Functions that apply a lambda to each item of an array."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from dqdl.sql.functions.arrays import element_type
from dqdl.sql.values.coercion import ARRAY, coerced
from dqdl.sql.values.terms import Term, aligned, apply, on_batches, to_polars
from dqdl.sql.values.types import BOOLEAN, INT, array_of

HIGHER_ORDER = ("exists", "filter", "forall", "transform")


def apply_lambda(name: str, items: Term, body: Callable[[Term, Term], Term]) -> Term:
    """Apply a higher-order function. `body` gives the lambda's term for an item and its index."""
    items = coerced(items, ARRAY, f"{name}()")
    item, index = Term(element_type(items)), Term(INT)
    result = body(item, index) if name == "transform" else coerced(body(item, index), BOOLEAN, f"{name}()")
    captured = [part for part in result.inputs() if part not in (item, index)]
    given = {part: pl.col(str(at)) for at, part in enumerate([item, *captured])} | {index: pl.col("index")}
    answer = pl.col("answer")
    kind, summary, if_empty = {
        "transform": (array_of(result.type), answer, []),
        "filter": (items.type, pl.col("0").filter(answer), []),
        "exists": (BOOLEAN, answer.any(ignore_nulls=False), False),
        "forall": (BOOLEAN, answer.all(ignore_nulls=False), True),
    }[name]
    each = to_polars(result, given)

    def run(*columns: pl.Series) -> pl.Series:
        rows = aligned(columns).with_row_index("row")
        count = pl.col("0").list.len()
        flat = rows.filter(count > 0).with_columns(index=pl.int_ranges(count, dtype=pl.Int32)).explode("0", "index")
        summaries = flat.with_columns(answer=each).group_by("row").agg(summary=summary)
        joined = rows.join(summaries, on="row", how="left", maintain_order="left")
        return joined.select(pl.when(count == 0).then(pl.lit(if_empty, kind.polars)).otherwise("summary")).to_series()

    return apply(kind, [items, *captured], lambda *args: on_batches(run, args, kind.polars), refuses=result.can_fail)
