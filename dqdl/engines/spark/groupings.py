"""Requests that need rows grouped or sorted. Each is narrowed down on the executors to the few rows of its answer."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.pushdown.groupings import ranks, shown_key
from dqdl.engines.pushdown.passes import as_states, has_null_key
from dqdl.engines.spark import cells
from dqdl.engines.spark.literals import constant
from dqdl.engines.spark.plan import COUNT, ORDER, SparkPlan, counted
from dqdl.engines.spark.segments import SparkSegments
from dqdl.engines.spark.summaries import INFINITY
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import Expr, IsNull, any_of
from dqdl.vocabulary.requests import Quantity, Request, ValueCounts
from dqdl.vocabulary.segments import Segment
from dqdl.vocabulary.states import State
from dqdl.vocabulary.types import DOUBLE

SegmentRows = Mapping[Segment, list[tuple[Any, ...]]]

_SKETCH_ACCURACY = 10_000


def _tagged(
    segments: SparkSegments, wheres: Sequence[Expr], values: Sequence[Expr], *, ordered: bool = False
) -> DataFrame:
    """Return a copy of each row for each condition that it meets, with that one's place as its `tag`."""
    tags = ", ".join(f"IF({segments.plan.sql(where)}, {at}, NULL)" for at, where in enumerate(wheres))
    rows = segments.plan.rows(any_of(wheres), [*segments.by, *values], ordered=ordered)
    return rows.selectExpr("*", f"explode(array({tags})) AS tag").where("tag IS NOT NULL")


def _leading(segments: SparkSegments, rows: DataFrame, order: str, limits: Sequence[int]) -> list[SegmentRows]:
    """Return the first rows of each tag in each segment. The rows start with the tag, and then the segment."""
    groups = ", ".join(rows.columns[: 1 + len(segments.keys)])
    placed = rows.selectExpr("*", f"row_number() OVER (PARTITION BY {groups} ORDER BY {order}) AS place")
    found = sorted(cells.collect(placed.where(f"place <= {max(limits)}")), key=lambda row: row[-1])
    return [
        segments.apart(row[1:-1] for row in found if row[0] == at and row[-1] <= limit)
        for at, limit in enumerate(limits)
    ]


def commonest(segments: SparkSegments, requests: Sequence[rq.Commonest]) -> list[dict[Segment, ValueCounts]]:
    wheres = [request.where & ~has_null_key(request) for request in requests]
    rows = _tagged(segments, wheres, [key for request in requests for key in request.keys])
    keys: list[str] = []
    spans = []
    for at, request in enumerate(requests):
        spans.append(slice(len(keys), len(keys) + len(request.keys)))
        keys += (f"IF(tag = {at}, {key}, NULL)" for key in segments.plan.keys(request.keys))
    counts = counted(rows, ["tag", *segments.keys, *keys])
    order = ", ".join([f"{COUNT} DESC", *counts.columns[-1 - len(keys) : -1]])
    found = _leading(segments, counts, order, [request.limit for request in requests])
    return [
        {segment: tuple((shown_key(row[span]), row[-1]) for row in top) for segment, top in each.items()}
        for each, span in zip(found, spans, strict=True)
    ]


def ranked_by_segment(segments: SparkSegments, request: rq.Ranked) -> dict[Segment, object]:
    """Sort each segment's distinct values on the executors."""
    rows = segments.plan.rows(request.where & ~IsNull(request.value), [*segments.by, request.value])
    counts = counted(rows, [*segments.keys, segments.plan.sql(request.value)])
    *keys, value, _ = counts.columns
    window = f"sum({COUNT}) OVER (PARTITION BY {', '.join(keys)}"
    running = counts.selectExpr("*", f"{window} ORDER BY {value}) AS reached", f"{window}) AS total")
    places = (
        f"{side}({constant(share, DOUBLE)} * (total - 1))" for share in request.shares for side in ("floor", "ceil")
    )
    ends = (F.expr(f"min(IF(reached > {place}, {value}, NULL))") for place in places)
    found = segments.apart(cells.collect(running.groupBy(*keys).agg(F.max("total"), *ends)))
    return {segment: ranks(request, count, values) for segment, ((count, *values),) in found.items()}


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
    return ranks(request, count, found)


def first_rows(segments: SparkSegments, requests: Sequence[rq.FirstRows]) -> list[dict[Segment, tuple[Any, ...]]]:
    """Make one pass for requests that are alike but for their rows and limits."""
    values, longest = requests[0].values, requests[0].longest
    rows = _tagged(segments, [request.where for request in requests], values, ordered=True)
    selected = (f"{segments.plan.sql(value)} AS v{at}" for at, value in enumerate(values))
    whole = rows.selectExpr("tag", *segments.selected, ORDER, *selected)
    fields = whole.schema.fields[2 + len(segments.keys) :]
    cut = whole.selectExpr("tag", *segments.names, ORDER, *(f"{_cut(each, longest)} AS {each.name}" for each in fields))
    found = _leading(segments, cut, ORDER, [request.limit for request in requests])
    return [{segment: tuple(row[1:] for row in first) for segment, first in each.items()} for each in found]


def value_states(segments: SparkSegments, request: Request[Any]) -> dict[Segment, State]:
    """Return the states that hold every value or every distinct key. All of those come to the driver."""
    plan, inputs = segments.plan, request.inputs
    if isinstance(request, rq.Frequencies | rq.Commonest):
        if len(keys := plan.keys(inputs)) > len(inputs):
            raise RuleError("the keys are times in nanoseconds, which a state from Spark cannot hold")
        rows = counted(plan.rows(request.where, [*segments.by, *inputs]), [*segments.keys, *keys])
    else:
        present = plan.rows(request.where & ~IsNull(inputs[0]), [*segments.by, *inputs])
        rows = present.selectExpr(*segments.selected, plan.sql(inputs[0]))
    return as_states(request, segments.apart(cells.collect(rows)))


def _cut(field: st.StructField, longest: int) -> str:
    if isinstance(field.dataType, st.StringType | st.BinaryType):
        return f"substring({field.name}, 1, {longest})"
    return f"slice({field.name}, 1, {longest})" if isinstance(field.dataType, st.ArrayType) else field.name
