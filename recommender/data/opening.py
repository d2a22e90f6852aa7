"""Whatever the user has, as a Table. Rows that are on Spark stay there."""

from __future__ import annotations

import sys

from dqdl.sources import reading
from dqdl.sources.table import Table


def read(data: object) -> Table:
    if isinstance(data, Table):
        return data
    if "pyspark" in sys.modules:
        from dqdl.engines.spark.tables.reading import as_readers_table

        if table := as_readers_table(data):
            return table
    return reading.read(data)
