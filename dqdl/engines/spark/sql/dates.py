"""How Spark treats a date pattern is settled only as a job runs, so by the caller's session."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl
from pyspark.sql import SparkSession
from sqlglot import exp

from dqdl.engines.spark.literals import text
from dqdl.engines.spark.sql import uses
from dqdl.engines.spark.tables import SparkTable
from dqdl.errors import RuleError
from dqdl.sql.parsing import Statement
from dqdl.sql.values.date_patterns import parser
from dqdl.vocabulary.expressions import Field, View
from dqdl.vocabulary.types import Kind

POLICY = "spark.sql.legacy.timeParserPolicy"
_MOST_TRIED = 10_000
_LONGEST = 200


def require_strict_parsing(spark: SparkSession, statement: Statement, tables: Mapping[str, SparkTable]) -> None:
    """Text that nearly fits its pattern stops Spark 3.5, and is null under CORRECTED, which is Spark 4's default.

    A `where` would then drop its rows unseen, so the text that gives null is tried on the parser that Polars uses.
    """
    if not uses.has_date_patterns(statement):
        return
    policy = str(spark.conf.get(POLICY)).upper()
    if policy == "LEGACY":
        raise RuleError(f"date patterns mean something else while the session's {POLICY} is LEGACY")
    for pattern, operand in uses.date_patterns(statement) if policy == "CORRECTED" else ():
        named = operand.name.lower() if isinstance(operand, exp.Column) else None
        for table in tables.values():
            for name in (name for name in table.columns if name.lower() == named):
                if pattern and (name in table.text_columns or table.dtype(name).kind is Kind.TEXT):
                    _try_unparsed(table, name, pattern)


def _try_unparsed(table: SparkTable, name: str, pattern: str) -> None:
    texts = table.scan([Field(name, view=View.WRITTEN)]).select(table.column(name, View.WRITTEN).alias("v"))
    unparsed = texts.where(f"v RLIKE '[0-9]' AND try_to_timestamp(v, {text(pattern)}) IS NULL")
    found = [value for (value,) in unparsed.selectExpr(f"left(v, {_LONGEST})").distinct().limit(_MOST_TRIED).collect()]
    try:
        pl.DataFrame({"v": found}, {"v": pl.String}).select(parser(pattern)(pl.col("v")))
    except RuleError as error:  # Polars adds its plan to the message
        raise RuleError(str(error).partition("\n\nThis error occurred")[0]) from None
