"""Columns that a server has sent as text, in their declared types.

A column stays text if its type cannot hold some value, such as the date `infinity` or `0000-00-00`, or a number
of 50 digits.
"""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl

from dqdl.frames.columns import column
from dqdl.frames.spool import spool
from dqdl.sources.python_rows import text_notes
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

ANY_DECIMAL = pl.Decimal(1, 1)  # stands for a number of no fixed precision, which its values decide


def decimal_type(precision: int | None, scale: int | None) -> pl.DataType:
    is_fixed = precision is not None and scale is not None and 0 <= scale <= precision <= MAX_DECIMAL_DIGITS
    return pl.Decimal(precision, scale or 0) if is_fixed else ANY_DECIMAL


def cast_columns(
    texts: pl.LazyFrame, declared: Mapping[str, pl.DataType], least_scales: Mapping[str, int] | None = None
) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    """Return the typed rows, in scratch files of their own, and notes."""
    dtypes = {name: dtype for name, dtype in declared.items() if dtype != pl.String}
    decimals = [name for name, dtype in dtypes.items() if dtype is ANY_DECIMAL]
    for name, own in _measure(texts, {name: _scale(column(name)) for name in decimals}).items():
        scale = max(own, (least_scales or {}).get(name, 0))
        dtypes[name] = pl.Decimal(MAX_DECIMAL_DIGITS, scale) if scale <= MAX_DECIMAL_DIGITS else pl.Null()
    lost = {
        name: _parse(column(name), dtype).null_count() - column(name).null_count() for name, dtype in dtypes.items()
    }
    unfit = [name for name, count in _measure(texts, lost).items() if count]
    typed = texts.with_columns(_parse(column(name), dtype) for name, dtype in dtypes.items() if name not in unfit)
    return spool([typed]), text_notes(unfit)


def _measure(texts: pl.LazyFrame, measures: Mapping[str, pl.Expr]) -> dict[str, int]:
    if not measures:
        return {}
    named = (measure.alias(name) for name, measure in measures.items())
    return texts.select(named).collect(engine="streaming").row(0, named=True)


def _scale(text: pl.Expr) -> pl.Expr:
    return text.str.extract(r"\.(\d*[1-9])").str.len_bytes().max().fill_null(0)


def _parse(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cast text to the type, with null where it does not fit."""
    if dtype == pl.Boolean:
        return text == "t"
    if dtype == pl.Binary:
        return text.str.strip_prefix("\\x").str.decode("hex")
    if dtype == pl.Date:
        return text.str.to_date("%Y-%m-%d", strict=False)
    if dtype == pl.Time:
        return text.str.to_time("%H:%M:%S%.f", strict=False)
    if isinstance(dtype, pl.Datetime):  # sessions are set to UTC
        moment = text.str.strip_suffix("+00").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        return moment.dt.replace_time_zone(dtype.time_zone)
    return text.cast(dtype, strict=False)
