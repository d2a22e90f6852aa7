"""pandas frames. NaN is how pandas writes a missing value, so it becomes null."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow

from dqdl.common.names import distinct
from dqdl.frames.arrow_batches import from_arrow
from dqdl.sources.inference.value_shapes import ValueShape
from dqdl.sources.python_rows import text_notes


def from_pandas(data: Any) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    """Return the columns, after those of the index, and notes on their types."""
    index = list(_index_columns(data))
    columns = [(_name(label), values) for label, values in data.items()]
    # A column keeps its name even where a level of the index has it too.
    names = distinct([name for name, _ in columns + index])
    names = names[len(columns) :] + names[: len(columns)]
    series = {}
    kept_as_text: list[str] = []
    for name, (_, values) in zip(names, index + columns, strict=True):
        if (dates := _dates(values)) is not None:
            series[name] = dates
        elif _has_arrow_type(values):
            series[name] = from_arrow(pyarrow.table({name: pyarrow.array(values, from_pandas=True)})).to_series()
        else:
            shape, objects = ValueShape(depth=1), list(map(_plain, values.astype(object)))
            shape.see(objects)
            series[name] = shape.series(objects)
            kept_as_text += shape.kept_as_text(name)
    return pl.LazyFrame(series), text_notes(kept_as_text)


def _index_columns(data: Any) -> Iterator[tuple[str, Any]]:
    """Yield each level of the index, except one that only numbers the rows or repeats a column."""
    for level, label in enumerate(data.index.names):
        values = data.index.get_level_values(level).to_series(index=data.index)
        if label is None and data.index.nlevels == 1:
            if len(values) and not pd.api.types.is_integer_dtype(values):
                yield "index", values
        elif not any(label == other and column.equals(values) for other, column in data.items()):
            yield f"level_{level}" if label is None else _name(label), values


def _name(label: object) -> str:
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _dates(values: Any) -> pl.Series | None:
    """Return a column whose objects are all dates. They repeat, so each distinct one is tested and converted once."""
    objects = values.to_numpy() if pd.api.types.is_object_dtype(values.dtype) else ()
    if type(next((each for each in objects if each is not None), None)) is not date:
        return None
    try:
        codes, found = pd.factorize(objects)
    except TypeError:  # one is a list or the like
        return None
    if any(type(each) is not date for each in found):
        return None
    return pl.Series([*found, None], dtype=pl.Date).gather(pl.Series(codes))  # -1 is the code of null


def _has_arrow_type(values: Any) -> bool:
    """Whether Arrow can convert the values.

    It guesses the type of mixed objects from the first, and cuts the others.
    """
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return bool(dtype.categories.inferred_type == "string")
    if pd.api.types.is_object_dtype(dtype):
        return pd.api.types.infer_dtype(values) in ("string", "boolean")
    return not isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype) and dtype.kind != "c"


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | np.ndarray):
        return list(map(_plain, value))
    if pd.isna(value) is True and not isinstance(value, Decimal):
        return None
    if isinstance(value, np.datetime64):
        return _plain(pd.Timestamp(value))
    if isinstance(value, pd.Timestamp) and not value.nanosecond:
        return value.to_pydatetime()
    return (
        _plain(value.item()) if isinstance(value, np.bool_ | np.str_ | np.integer | np.float32 | np.float64) else value
    )
