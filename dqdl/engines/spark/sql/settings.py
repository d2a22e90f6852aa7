"""Spark settles most of what SQL means as it analyses it, by the session's settings, and the plan keeps that meaning.

So users' SQL is analysed in a second session, which has our settings, and its plan is run in the caller's.
"""

from __future__ import annotations

from weakref import WeakKeyDictionary

from pyspark.sql import DataFrame, SparkSession

from dqdl.engines.spark.settings import OUR_MEANING, STRICT_DATES, is_remote

SETTINGS = OUR_MEANING | {
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.groupByAliases": "true",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.legacy.interval.enabled": "false",
    "spark.sql.legacy.sizeOfNull": "true",
    "spark.sql.legacy.statisticalAggregate": "false",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
}
_SAFEGUARDS = STRICT_DATES | {
    "spark.sql.icu.caseMappings.enabled": "false",
    "spark.sql.legacy.ctePrecedencePolicy": "CORRECTED",
    "spark.sql.runSQLOnFiles": "false",
    "spark.sql.variable.substitute": "false",
}
_second_sessions: WeakKeyDictionary[SparkSession, SparkSession] = WeakKeyDictionary()


def analysing_session(spark: SparkSession) -> SparkSession:
    """It has none of the caller's temporary views and functions, and is shown to nobody."""
    if is_remote(spark):  # it analyses a plan anew in the session that runs it, so a second would be of no use
        return spark
    if spark not in _second_sessions:
        second = spark.newSession()
        for name, value in (SETTINGS | _SAFEGUARDS).items():
            second.conf.set(name, value)
        _second_sessions[spark] = second
    return _second_sessions[spark]


def moved(frame: DataFrame, spark: SparkSession) -> DataFrame:
    """The same rows in another session. A union belongs to its first frame's, and the optimizer drops an empty one."""
    if frame.sparkSession is spark:
        return frame
    if not (names := frame.columns):
        return moved(frame.selectExpr("true"), spark).select()
    nulls = ", ".join(f"NULL AS c{at}" for at in range(len(names)))
    nothing = spark.sql(f"SELECT {nulls} FROM VALUES (1) AS one WHERE false")
    # The filter keeps Spark from merging these unions before it drops them, which breaks a correlated subquery.
    return nothing.union(frame.where("true")).toDF(*names)
