"""Whatever the user has, as a table that Spark can scan."""

from dqdl.common.imports import needs_extra

with needs_extra("spark", "the Spark engine"):
    import pyspark  # noqa: F401

from dqdl.engines.spark.tables.base import ROW, SparkTable
from dqdl.engines.spark.tables.executors import Executors
from dqdl.engines.spark.tables.reader import read

__all__ = ["ROW", "Executors", "SparkTable", "read"]
