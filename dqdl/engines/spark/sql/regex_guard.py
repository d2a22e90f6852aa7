"""Looks at the values that SQL would search, where Spark would run away with them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from pyspark.sql import DataFrame
from sqlglot import exp

from dqdl.engines.spark import runaway
from dqdl.engines.spark.expressions import too_long_for
from dqdl.engines.spark.sql import uses
from dqdl.engines.spark.tables import SparkTable
from dqdl.errors import RuleError
from dqdl.regexes.cost import longest_safe_text, may_run_away
from dqdl.sql.parser import Statement
from dqdl.vocabulary.expressions import Field, View
from dqdl.vocabulary.types import Kind

_MOST_TRIED = 10_000


def screen_regexes(statement: Statement, tables: Collection[SparkTable]) -> float | None:
    """As `runaway.screen`, for each regex on the columns that its text is made of."""
    limits = []
    for written, operand in uses.regexes(statement):
        for pattern in [written.name] if uses.literal(written) is not None else _patterns(written, tables):
            longest, is_risky = longest_safe_text(pattern), may_run_away(pattern)
            sources = list(_texts(operand, tables)) if longest or is_risky else []
            if longest and not all(texts.where(f"length(v) > {longest}").isEmpty() for texts in sources):
                raise RuleError(too_long_for(longest))
            if is_risky:
                limits += [runaway.screen(texts, pattern) for texts in sources] or [runaway.SECONDS_ALLOWED]
    return max(filter(None, limits), default=None)


def _patterns(written: exp.Expr, tables: Collection[SparkTable]) -> Iterator[str]:
    """Of a pattern that is not a literal: the valid ones among those that it is made of."""
    literals = [pattern for node in written.walk() if (pattern := uses.literal(node))]
    for pattern in [*literals, *(each for texts in _texts(written, tables) for each in _some(texts.dropna()))]:
        try:
            may_run_away(pattern)
        except RuleError:
            continue
        yield pattern


def _some(texts: DataFrame) -> list[str]:
    return [value for (value,) in texts.distinct().limit(_MOST_TRIED).collect()]


def _texts(operand: exp.Expr, tables: Collection[SparkTable]) -> Iterator[DataFrame]:
    """As column `v`, each column of text that the operand names."""
    named = {node.name.lower() for node in operand.find_all(exp.Column)}
    for table in tables:
        for name in table.columns:
            if name.lower() in named and (name in table.text_columns or table.data_type(name).kind is Kind.TEXT):
                yield table.scan([Field(name, view=View.WRITTEN)]).select(table.column(name, View.WRITTEN).alias("v"))
