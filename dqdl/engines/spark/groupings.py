"""Requests that need rows grouped or sorted. Each is narrowed down on the executors to the few rows of its answer."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.spark import cells
from dqdl.engines.spark.literals import constant
from dqdl.engines.spark.plan import COUNT, ORDER, SparkPlan, counted
from dqdl.engines.spark.summaries import INFINITY
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import Expr, IsNull, any_of
from dqdl.vocabulary.requests import Quantity, ValueCounts
from dqdl.vocabulary.types import DOUBLE

_SKETCH_ACCURACY = 10_000


def shown_key(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else tuple(values)


def _tagged(plan: SparkPlan, wheres: Sequence[Expr], values: Sequence[Expr], *, ordered: bool = False) -> DataFrame:
    """A copy of each row for each condition that it meets, with that one's place as its `tag`."""
    tags = ", ".join(f"IF({plan.sql(where)}, {at}, NULL)" for at, where in enumerate(wheres))
    rows = plan.rows(any_of(wheres), values, ordered=ordered)
    return rows.selectExpr("*", f"explode(array({tags})) AS tag").where("tag IS NOT NULL")


def has_null_key(request: rq.Commonest) -> Expr:
    return any_of(map(IsNull, request.keys))


def commonest(plan: SparkPlan, requests: Sequence[rq.Commonest]) -> list[ValueCounts]:
    """One grouping for all. Ties go to the lower key, so that the same data always shows the same values."""
    wheres = [request.where & ~has_null_key(request) for request in requests]
    rows = _tagged(plan, wheres, [key for request in requests for key in request.keys])
    keys, starts = ["tag"], []
    for at, request in enumerate(requests):
        starts.append(len(keys))
        keys += (f"IF(tag = {at}, {key}, NULL)" for key in plan.keys(request.keys))
    order = ", ".join(f"k{at}" for at in range(1, len(keys)))
    ranked = counted(rows, keys).selectExpr(
        "*", f"row_number() OVER (PARTITION BY k0 ORDER BY {COUNT} DESC, {order}) AS place"
    )
    found = sorted(
        cells.collect(ranked.where(f"place <= {max(each.limit for each in requests)}")), key=lambda row: row[-1]
    )
    return [
        tuple((shown_key(row[start : start + len(request.keys)]), row[-2]) for row in found if row[0] == at)[
            : request.limit
        ]
        for at, (request, start) in enumerate(zip(requests, starts, strict=True))
    ]


def ranked(plan: SparkPlan, request: rq.Ranked) -> tuple[tuple[Quantity, Quantity, float], ...] | None:
    """A sketch brackets each position. Only the values within a bracket are sorted; the rest are counted."""
    values = plan.rows(request.where & ~IsNull(request.value), [request.value]).selectExpr(
        f"{plan.sql(request.value)} AS v"
    )
    number, margin = f"nanvl(CAST(v AS DOUBLE), {INFINITY})", 4 / _SKETCH_ACCURACY
    shares = ", ".join(f"{min(1, max(0, share + side))}D" for share in request.shares for side in (-margin, margin))
    ((count, ends),) = values.selectExpr(
        "count(1)", f"percentile_approx({number}, array({shares}), {_SKETCH_ACCURACY})"
    ).collect()
    if not count:
        return None
    bounds = [constant(end, DOUBLE) for end in ends]
    brackets = " OR ".join(
        f"{number} BETWEEN {low} AND {high}" for low, high in zip(bounds[::2], bounds[1::2], strict=True)
    )
    is_sorted = brackets if count > _SKETCH_ACCURACY else "true"  # among so few, the margin may hold no value
    gap = " + ".join(f"IF({number} > {bound}, 1, 0)" for bound in bounds)
    groups = values.groupBy(F.expr(f"IF({is_sorted}, v, NULL)"), F.expr(gap)).agg(
        F.expr("min(v) AS v"), F.expr("count(1) AS n")
    )
    positions = [share * (count - 1) for share in request.shares]
    places = [side(position) for position in positions for side in (math.floor, math.ceil)]
    running = groups.selectExpr("v", "sum(n) OVER (ORDER BY v) AS reached")
    (found,) = running.selectExpr(*(f"min(IF(reached > {place}L, v, NULL))" for place in places)).collect()
    return tuple((found[2 * at], found[2 * at + 1], position % 1) for at, position in enumerate(positions))


def first_rows(plan: SparkPlan, requests: Sequence[rq.FirstRows]) -> list[tuple[tuple[object, ...], ...]]:
    """In one pass, for requests that are alike but for their rows and limits."""
    values, longest = requests[0].values, requests[0].longest
    rows = _tagged(plan, [request.where for request in requests], values, ordered=True)
    whole = rows.selectExpr("tag", ORDER, *(f"{plan.sql(value)} AS v{at}" for at, value in enumerate(values)))
    cut = whole.selectExpr(
        "tag", ORDER, *(f"{_cut(field, longest)} AS {field.name}" for field in whole.schema.fields[2:])
    )
    placed = cut.selectExpr("*", f"row_number() OVER (PARTITION BY tag ORDER BY {ORDER}) AS place")
    found = sorted(
        cells.collect(placed.where(f"place <= {max(each.limit for each in requests)}")), key=lambda row: row[-1]
    )
    return [tuple(row[2:-1] for row in found if row[0] == at)[: request.limit] for at, request in enumerate(requests)]


def _cut(field: st.StructField, longest: int) -> str:
    if isinstance(field.dataType, st.StringType | st.BinaryType):
        return f"substring({field.name}, 1, {longest})"
    return f"slice({field.name}, 1, {longest})" if isinstance(field.dataType, st.ArrayType) else field.name
