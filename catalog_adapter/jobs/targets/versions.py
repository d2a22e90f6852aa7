"""Which of two versions of a row is the newer."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.numbers import counted

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MOMENT = r"^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$"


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


def ordered_text(texts: pl.Series) -> pl.Series | None:
    """Return the numbers or times that the texts stand for, if all stand for one kind."""
    return next((each for read in _READINGS if (each := read(texts)).null_count() == texts.null_count()), None)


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


def _numbers(texts: pl.Series) -> pl.Series:
    """Doubles cannot tell long whole numbers apart."""
    is_number = texts.str.contains(_NUMBER).fill_null(value=True)
    if not is_number.all():
        return texts.clear(len(texts))
    scale = texts.str.extract(r"\.(\d+)").str.len_bytes().max() or 0
    exact = texts.cast(pl.Decimal(38, min(int(str(scale)), 38)), strict=False)
    has_exponent = texts.str.contains("[eE]").any()
    return texts.cast(pl.Float64) if has_exponent or exact.null_count() > texts.null_count() else exact


def _moments(texts: pl.Series) -> pl.Series:
    """A time with no zone is taken for UTC."""
    parts = texts.str.extract_groups(_MOMENT).struct.rename_fields(["day", "time", "seconds", "zone"]).struct.unnest()
    seconds, zone = pl.col("seconds").fill_null(":00"), pl.col("zone").fill_null("Z")
    whole = pl.col("day") + " " + pl.col("time").fill_null("00:00") + seconds.str.head(3) + zone
    moment = whole.str.to_datetime("%Y-%m-%d %H:%M:%S%#z", time_unit="ms", strict=False).dt.epoch("s")
    nanoseconds = seconds.str.slice(4).str.pad_end(9, "0").cast(pl.Int128)
    return parts.select(moment.cast(pl.Int128) * 10**9 + nanoseconds).to_series()


_READINGS: tuple[Callable[[pl.Series], pl.Series], ...] = (
    _numbers,
    _moments,
    lambda texts: texts.str.to_time("%H:%M:%S%.f", strict=False),
)
