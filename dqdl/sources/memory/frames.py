"""Frames that the caller already holds: Polars, Arrow and pandas."""

from __future__ import annotations

import sys
from typing import Any

import polars as pl

from dqdl.errors import SourceError, UsageError
from dqdl.frames.arrow_batches import from_arrow, is_plain, spool_arrow
from dqdl.frames.plans import is_steady
from dqdl.frames.spool import spool
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.failures import reading


def read(data: Any, options: ReadOptions) -> Table:
    if is_spark_frame(data):
        raise UsageError("a Spark DataFrame needs no reading: pass it to dqdl.evaluate as it is")
    name = f"the {type(data).__name__}"
    notes: tuple[str, ...] = ()
    is_query = False
    with reading(name):
        if isinstance(data, pl.DataFrame):
            frame = data.lazy()
        elif isinstance(data, pl.LazyFrame):
            frame = data if (is_query := is_steady(data)) else spool([data])
        elif _is_instance(data, "pandas", "DataFrame"):
            from dqdl.sources.memory.pandas_frames import from_pandas

            frame, notes = from_pandas(data)
        elif _is_instance(data, "pyarrow", "Table") or _is_instance(data, "pyarrow", "RecordBatch"):
            frame = from_arrow(data).lazy()
        elif _is_instance(data, "pyarrow.dataset", "Dataset"):
            is_query = is_plain(data.schema)
            frame = (
                pl.scan_pyarrow_dataset(data, allow_pyarrow_filter=False)
                if is_query
                else spool_arrow(data.to_batches(), data.schema)
            )
        elif hasattr(data, "__arrow_c_stream__"):
            import pyarrow

            batches = pyarrow.RecordBatchReader.from_stream(data)
            frame = spool_arrow(batches, batches.schema)
        else:
            raise SourceError(f"cannot read {name}: give a path, a URI, or a Polars, Arrow or pandas frame")
    return Table(name, frame, options=options, notes=notes, may_change_unseen=is_query)


def is_spark_frame(data: object) -> bool:
    """Return whether it is a DataFrame of classic Spark or of Spark Connect, without importing pyspark."""
    return any(
        kind.__name__ == "DataFrame" and kind.__module__.startswith("pyspark.sql") for kind in type(data).__mro__
    )


def _is_instance(data: object, module: str, name: str) -> bool:
    """Whoever holds such an object has imported its module."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))
