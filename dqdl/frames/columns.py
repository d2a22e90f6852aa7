"""Ways round the quirks of Polars' columns and types."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from polars._typing import PolarsDataType

_BYTES_A_VIEW = 16


def column(name: str) -> pl.Expr:
    """Return the column of exactly this name; `pl.col` would take `*` and `^a$` for patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.selectors.by_name(name).as_expr() if is_pattern else pl.col(name)


def instance(dtype: PolarsDataType) -> pl.DataType:
    """Return an instance of the type, since one inside a list or a struct may be given as its class."""
    return dtype if isinstance(dtype, pl.DataType) else dtype()


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the rows, since a few strings picked from a batch would keep all of its text in memory."""
    return rows.with_columns(pl.col(pl.String) + "")


def size_in_memory(rows: pl.DataFrame) -> int:
    """Return the bytes in memory. Polars counts a text's characters, and not the view that even a null one has."""
    return int(rows.estimated_size()) + _BYTES_A_VIEW * sum(map(_views, rows))


def _views(values: pl.Series) -> int:
    if values.dtype == pl.Struct:
        return sum(map(_views, values.struct.unnest()))
    if values.dtype in (pl.List, pl.Array):
        return _views(values.rename("").explode())
    return len(values) if values.dtype in (pl.String, pl.Binary) else 0


def json_text(value: pl.Expr) -> pl.Expr:
    """Return a value of any type as JSON, which Polars writes only of a struct."""
    return pl.struct(v=value).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def time_text(times: pl.Expr) -> pl.Expr:
    """Return times of day as text. A cast would drop the fraction of a second."""
    return times.dt.to_string("%H:%M:%S%.f")
