"""Text that stands for numbers or times, in the order of what it stands for."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MOMENT = r"^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$"


def ordered_text(texts: pl.Series) -> pl.Series | None:
    """Return the numbers or times that the texts stand for, if all stand for one kind."""
    return next((each for parse in _PARSERS if (each := parse(texts)).null_count() == texts.null_count()), None)


def _numbers(texts: pl.Series) -> pl.Series:
    """Return them as decimals where that can be, since doubles cannot tell long whole numbers apart."""
    is_number = texts.str.contains(_NUMBER).fill_null(value=True)
    if not is_number.all():
        return texts.clear(len(texts))
    scale = texts.str.extract(r"\.(\d+)").str.len_bytes().max() or 0
    exact = texts.cast(pl.Decimal(38, min(int(str(scale)), 38)), strict=False)
    has_exponent = texts.str.contains("[eE]").any()
    return texts.cast(pl.Float64) if has_exponent or exact.null_count() > texts.null_count() else exact


def _moments(texts: pl.Series) -> pl.Series:
    """Return nanoseconds since 1970. A time with no zone is taken for UTC."""
    parts = texts.str.extract_groups(_MOMENT).struct.rename_fields(["day", "time", "seconds", "zone"]).struct.unnest()
    seconds, zone = pl.col("seconds").fill_null(":00"), pl.col("zone").fill_null("Z")
    whole = pl.col("day") + " " + pl.col("time").fill_null("00:00") + seconds.str.head(3) + zone
    moment = whole.str.to_datetime("%Y-%m-%d %H:%M:%S%#z", time_unit="ms", strict=False).dt.epoch("s")
    nanoseconds = seconds.str.slice(4).str.pad_end(9, "0").cast(pl.Int128)
    return parts.select(moment.cast(pl.Int128) * 10**9 + nanoseconds).to_series()


_PARSERS: tuple[Callable[[pl.Series], pl.Series], ...] = (
    _numbers,
    _moments,
    lambda texts: texts.str.to_time("%H:%M:%S%.f", strict=False),
)
