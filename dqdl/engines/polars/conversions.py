"""The vocabulary's `Convert` on Polars."""

from __future__ import annotations

import polars as pl

from dqdl.engines.polars.types import to_polars
from dqdl.vocabulary.expressions import ISO_DATE, ISO_TIME, ISO_ZONE
from dqdl.vocabulary.types import DataType, Kind

_TIMESTAMP = f"^{ISO_DATE}(?:{ISO_TIME}(?:{ISO_ZONE})?)?$".replace(r"\d", "[0-9]")
_PLAIN_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_LARGEST_OFFSET_HOURS = 18
_FARTHEST_MILLISECONDS = 8 * 10**15


def convert(value: pl.Expr, source: DataType, target: DataType) -> pl.Expr:
    if source.kind is Kind.TEXT and target.is_time:
        value = value.map_batches(_parse_timestamps, pl.Datetime("us"), is_elementwise=True)
    elif source.is_time and target.kind is Kind.TIMESTAMP:
        value = value.map_batches(_to_microseconds, pl.Datetime("us"), is_elementwise=True)
    elif source.kind is Kind.FLOAT and target.kind is Kind.DECIMAL:
        value = value.cast(pl.String)  # straight from a float, one digit too many raises instead of giving null
    return value.cast(to_polars(target), strict=False)


def _to_microseconds(times: pl.Series) -> pl.Series:
    """In UTC. A time too far off to count in microseconds would wrap round, so it stops at the farthest that can."""
    milliseconds = times.dt.epoch("ms")
    if (near := milliseconds.abs() < _FARTHEST_MILLISECONDS).all():
        return times.cast(pl.Datetime("us"))
    farthest = (milliseconds.sign() * _FARTHEST_MILLISECONDS * 1000).cast(pl.Datetime("us"))
    return times.zip_with(near, times.clear(len(times))).cast(pl.Datetime("us")).zip_with(near, farthest)


def _parse_timestamps(texts: pl.Series) -> pl.Series:
    """Capturing groups is slow, so a batch of plain dates goes without."""
    if texts.str.contains(_PLAIN_DATE).all():
        return texts.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    parts = texts.str.extract_groups(_TIMESTAMP).struct.unnest()
    year, month, day, hour, minute, second, fraction, sign, zone_hour, zone_minute = map(pl.col, parts.columns)
    hour, minute, second, zone_hour, zone_minute = (
        part.cast(pl.Int64).fill_null(0) for part in (hour, minute, second, zone_hour, zone_minute)
    )
    midnight = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    offset = (zone_hour * 60 + zone_minute) * pl.when(sign == "-").then(-1).otherwise(1)
    microseconds = fraction.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = pl.duration(minutes=hour * 60 + minute - offset, seconds=second, microseconds=microseconds)
    valid = (hour < 24) & (minute < 60) & (second < 60) & (zone_hour <= _LARGEST_OFFSET_HOURS) & (zone_minute < 60)
    return parts.select(pl.when(valid).then(midnight.cast(pl.Datetime("us")) + clock)).to_series()
