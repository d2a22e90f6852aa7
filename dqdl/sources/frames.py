"""Frames that are already in memory: Polars, Arrow and pandas."""

from __future__ import annotations

import sys
from typing import Any

import polars as pl

from dqdl.errors import SourceError
from dqdl.sources.failures import reading
from dqdl.sources.table import Table


def read(data: Any) -> Table:
    name = type(data).__name__
    with reading(f"the {name}"):
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return Table(name, data.lazy())
        if _is_instance(data, "pandas", "DataFrame"):
            return Table(name, pl.from_pandas(data).lazy())
        if _is_instance(data, "pyarrow.dataset", "Dataset"):
            return Table(name, pl.scan_pyarrow_dataset(data))
        if hasattr(data, "__arrow_c_stream__"):
            return Table(name, pl.DataFrame(data).lazy())
    raise SourceError(f"cannot read a {name}: give a path, a URI, or a Polars, Arrow or pandas frame")


def _is_instance(data: object, module: str, name: str) -> bool:
    """Whoever holds such an object has imported its module."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))
