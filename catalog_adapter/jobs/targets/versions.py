"""Which of two versions of a row is the newer."""

from __future__ import annotations

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.text_order import ordered_text
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.numbers import counted


def comparable(name: str, *columns: pl.Series) -> list[pl.Series]:
    """The values of `newer_by` in one type whose order is that of time. As text, 9 would come after 10."""
    values = pl.concat([each.to_frame("value") for each in columns], how="vertical_relaxed").to_series()
    if values.dtype == pl.String:
        ordered = ordered_text(values)
    else:
        is_ordered = values.dtype.is_numeric() or values.dtype.is_temporal() or values.dtype == pl.Null
        ordered = values if is_ordered else None
    if ordered is None:
        raise RefusalError(
            f'newer_by: "{name}" is {hive_type(values.dtype)}, and its values are not all numbers, or all dates and '
            "times in ISO 8601, so they do not tell which row is newer; convert them in a step"
        )
    ordered = ordered.fill_nan(None) if ordered.dtype.is_float() else ordered
    starts = [sum(map(len, columns[:at])) for at in range(len(columns))]
    return [ordered.slice(start, len(each)) for start, each in zip(starts, columns, strict=True)]


def newest(rows: pl.DataFrame, key: str, newer_by: str | None) -> pl.DataFrame:
    """The newest row of each key. Refuses rows of which that cannot be said."""
    if newer_by and rows.height:
        (order,) = comparable(newer_by, rows[newer_by])
        if missing := order.null_count():
            raise RefusalError(
                f'newer_by: "{newer_by}" has no value in {counted(missing, "row")}, so nothing tells if they are newer '
                f'than the loaded ones; fill it in, or quarantine them with the rule IsComplete "{newer_by}"'
            )
        ranked = pl.DataFrame({"key": rows[key], "order": order})
        rows = rows.filter(ranked.select(pl.col("order") == pl.col("order").max().over("key")).to_series())
    if repeated := rows.height - rows[key].n_unique():
        raise RefusalError(f"the key repeats in {counted(repeated, 'row')}, and nothing tells which version is newer")
    return rows
