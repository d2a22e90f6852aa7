"""The columns that Spark groups by to tell segments apart. With no keys, the whole table is the one segment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.pushdown.groupings import apart
from dqdl.engines.spark import cells
from dqdl.engines.spark.literals import text
from dqdl.engines.spark.plan import SparkPlan
from dqdl.errors import RuleError
from dqdl.vocabulary import segments
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.segments import Segment, as_segment, too_many_segments, unfit_segments

_TIMES = st.DateType | st.TimestampNTZType
_KEY_TYPES = st.StringType | st.NumericType | st.BooleanType | _TIMES


class SparkSegments:
    """Every row that is collected starts with the `keys`."""

    def __init__(self, plan: SparkPlan, by: tuple[Expr, ...]) -> None:
        self.plan, self.by, self.keys = plan, by, plan.keys(by)
        self.names = [f"_dqdl_segment_{at}" for at in range(len(self.keys))]
        self.selected = [f"{key} AS {name}" for key, name in zip(self.keys, self.names, strict=True)]
        self._types = [each.dataType for each in plan.frame(by).selectExpr(*self.selected).schema] if by else []
        self._values: dict[Segment, Sequence[Any]] = {}

    def aggregated(self, frame: DataFrame, aggregates: Sequence[str]) -> dict[Segment, list[Any]] | RuleError:
        """Return the aggregates of each segment, or why the segments cannot be listed."""
        if not all(isinstance(held, _KEY_TYPES) for held in self._types):
            return unfit_segments()
        fields = ", ".join(f"'a{at}', {aggregate}" for at, aggregate in enumerate(aggregates))
        grouped = frame.groupBy(*map(F.expr, self.selected)).agg(F.expr(f"named_struct({fields}) AS found"))
        rows = cells.collect(grouped.limit(segments.MOST_SEGMENTS + 1) if self.by else grouped)
        if len(rows) > segments.MOST_SEGMENTS:
            return too_many_segments()
        self._values = {as_segment(row[: len(self.by)]): row[:-1] for row in rows}
        times = (row[at] for at, held in enumerate(self._types) if isinstance(held, _TIMES) for row in rows)
        if len(self._values) < len(rows) or not all(isinstance(time, date | None) for time in times):
            return unfit_segments()
        return {segment: list(row[-1].values()) for segment, row in zip(self._values, rows, strict=True)}

    def apart(self, rows: Iterable[Sequence[Any]]) -> defaultdict[Segment, list[tuple[Any, ...]]]:
        """Return the rows of each segment, without their keys."""
        return apart(rows, len(self.by), len(self.keys))

    def with_constants(self, frame: DataFrame, constants: Mapping[Segment, Mapping[str, str]]) -> DataFrame:
        """Return the frame with a column for each name, which has the constant that the row's segment gives it."""
        names = list(dict.fromkeys(name for each in constants.values() for name in each))
        if not self.by:
            return frame.selectExpr("*", *(f"{constants[()][name]} AS {name}" for name in names))
        rows = (
            [*map(_literal, self._values[segment], self._types), *(each.get(name, "NULL") for name in names)]
            for segment, each in constants.items()
        )
        keys = [f"{name}_given" for name in self.names]
        listed = ", ".join(f"({', '.join(row)})" for row in rows)
        given = self.plan.table.spark.sql(f"SELECT * FROM VALUES {listed} AS given({', '.join([*keys, *names])})")
        is_same = " AND ".join(f"{ours} <=> {theirs}" for ours, theirs in zip(self.keys, keys, strict=True))
        return frame.join(F.broadcast(given), F.expr(is_same), "left")


def _literal(value: object, held: st.DataType) -> str:
    written = "NULL" if value is None else text(f"{value:f}" if isinstance(value, Decimal) else str(value))
    return f"CAST({written} AS {held.simpleString()})"
