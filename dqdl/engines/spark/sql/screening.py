"""Looks at the values that SQL would search or parse, where Spark would run away with them or let them pass unseen."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import polars as pl
from pyspark.sql import DataFrame, SparkSession
from sqlglot import exp

from dqdl.engines.spark import runaway
from dqdl.engines.spark.expressions import too_long_for
from dqdl.engines.spark.literals import text
from dqdl.engines.spark.sql import uses
from dqdl.engines.spark.tables import SparkTable
from dqdl.errors import RuleError
from dqdl.regexes.effort import longest_safe_text, may_run_away
from dqdl.sql.parsing import Statement
from dqdl.sql.values.date_patterns import parser
from dqdl.vocabulary.expressions import Field, View
from dqdl.vocabulary.types import Kind

POLICY = "spark.sql.legacy.timeParserPolicy"
_MOST_TRIED = 10_000
_LONGEST_DATE = 200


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


def require_strict_dates(spark: SparkSession, statement: Statement, tables: Collection[SparkTable]) -> None:
    """Date patterns are settled only as a job runs, so by the caller's session.

    Text that nearly fits its pattern stops Spark 3.5, and is null under CORRECTED, which is Spark 4's default. A
    `where` would then drop its rows unseen, so the text that gives null is tried on the parser that Polars uses.
    """
    if not uses.has_date_patterns(statement):
        return
    policy = str(spark.conf.get(POLICY)).upper()
    if policy == "LEGACY":
        raise RuleError(f"date patterns mean something else while the session's {POLICY} is LEGACY")
    for pattern, operand in uses.date_patterns(statement) if policy == "CORRECTED" else ():
        for texts in _texts(operand, tables) if pattern and isinstance(operand, exp.Column) else ():
            unparsed = texts.where(f"v RLIKE '[0-9]' AND try_to_timestamp(v, {text(pattern)}) IS NULL")
            found = _some(unparsed.selectExpr(f"left(v, {_LONGEST_DATE})"))
            try:
                pl.DataFrame({"v": found}, {"v": pl.String}).select(parser(pattern)(pl.col("v")))
            except RuleError as error:  # Polars adds its plan to the message
                advice = f"if the SQL keeps such text from the pattern, set {POLICY} to EXCEPTION"
                message, _, _ = str(error).partition("\n\nThis error occurred")
                raise RuleError(f"{message}; {advice}") from None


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
            if name.lower() in named and (name in table.text_columns or table.dtype(name).kind is Kind.TEXT):
                yield table.scan([Field(name, view=View.WRITTEN)]).select(table.column(name, View.WRITTEN).alias("v"))
