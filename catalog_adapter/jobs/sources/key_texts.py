"""The values of bookmark keys as the text that a ledger holds."""

from __future__ import annotations

import polars as pl

from catalog_adapter.jobs.steps.casts import exact
from catalog_adapter.runtime.errors import RefusalError
from dqdl.sources.table import Table


def stored_key(key: str, text: str, dtype: pl.DataType) -> pl.Expr:
    count, _, unit = text.partition(" ")
    if isinstance(dtype, pl.Datetime) and unit == dtype.time_unit:
        return pl.lit(int(count), pl.Int64).cast(dtype)
    if (value := stored_keys(pl.Series(key, [text]), dtype)).has_nulls():
        raise RefusalError(f'the type of the bookmark key "{key}" has changed; reset the bookmark')
    return pl.lit(value).first()


def stored_keys(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Read back what `each_spelled` wrote, with null for each text that the type cannot hold."""
    if isinstance(dtype, pl.Datetime) and texts.str.ends_with(unit := f" {dtype.time_unit}").all():
        return texts.str.strip_suffix(unit).cast(pl.Int64).cast(dtype)
    stored = Table(texts.name, texts.to_frame().lazy())
    return stored.frame.select(exact(stored, texts.name, dtype).alias(texts.name)).collect().to_series()


def spelled(value: pl.Series) -> str:
    return str(each_spelled(value).item())


def each_spelled(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Datetime):  # as a count, which needs no zone
        return values.to_physical().cast(pl.String) + f" {values.dtype.time_unit}"
    return values.cast(pl.String)
