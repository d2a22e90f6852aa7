"""A result's rows as pandas frames. Those of a pandas frame that was checked are its own, with its index and types."""

from __future__ import annotations

from typing import Any

import polars as pl

from dqdl.errors import UsageError

_OUTCOME_COLUMNS = 4


def is_pandas(data: object) -> bool:
    return any(
        each.__module__.partition(".")[0] == "pandas" and each.__name__ == "DataFrame" for each in type(data).__mro__
    )


def converted(rows: object) -> Any:
    if not isinstance(rows, pl.LazyFrame):
        raise UsageError("these rows are on Spark; call toPandas() on them")
    return rows.collect().to_pandas(use_pyarrow_extension_array=True)


def outcomes(rows: pl.LazyFrame) -> pl.DataFrame:
    return rows.select(pl.nth(range(-_OUTCOME_COLUMNS, 0))).collect()


def with_outcomes(frame: Any, found: pl.DataFrame) -> Any:
    """Return the frame with the outcomes of its rows, which take the place of any from an earlier check."""
    import pandas as pd

    if len(frame) != found.height:
        raise UsageError("the frame has changed since it was checked; check it again")
    return frame.assign(**{each.name: pd.Series(each.to_list(), dtype=object).to_numpy() for each in found})
