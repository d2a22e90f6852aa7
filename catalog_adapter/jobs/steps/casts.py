"""Casts that lose nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.backends.rowwise import summarised
from dqdl.common.display import format_value
from dqdl.common.numbers import counted
from dqdl.frames.columns import column
from dqdl.sources.declared_types import converted
from dqdl.sources.table import Table

_SHOWN_VALUES = 3
_SECOND_DIGITS = {"ms": 3, "us": 6, "ns": 6}  # text is parsed to the microsecond


class Misfit(NamedTuple):
    """A column with values that a cast would lose."""

    column: str
    rows: int
    problem: str
    values: str  # a few of them, so not to be stored
    ambiguity: str | None  # the reading option that would settle it, if that is the cause


def exact(table: Table, name: str, wanted: pl.DataType) -> pl.Expr:
    """Return the column as `wanted`, with null for each value that this cannot hold."""
    held, value = table.dtype(name), table.value(name)
    if held == wanted and name not in table.text_columns:
        return value
    if wanted == pl.Float32:
        double = exact(table, name, pl.Float64())
        single = double.cast(pl.Float32)
        is_kept = single.cast(pl.Float64).eq_missing(double) | single.cast(pl.String).cast(pl.Float64).eq(double)
        return pl.when(is_kept).then(single)
    if _is_reversible_cast(held, wanted):
        cast = value.cast(wanted, strict=False)
        return pl.when(cast.cast(held, strict=False).eq_missing(value)).then(cast)
    if isinstance(wanted, pl.Datetime) and table.stored_schema[name] == pl.String:  # the parser drops further digits
        is_finer = column(name).str.contains(rf":[0-9]{{2}}[.,][0-9]{{{_SECOND_DIGITS[wanted.time_unit]}}}0*[1-9]")
        return pl.when(~is_finer).then(converted(table, name, wanted))
    return converted(table, name, wanted)


def _is_reversible_cast(held: pl.DataType, wanted: pl.DataType) -> bool:
    """Whether Polars' own cast will do, if the value comes back from it."""
    if held.is_nested() or wanted.is_nested():
        return held.is_nested() and wanted.is_nested() and (held == pl.Struct) == (wanted == pl.Struct)
    if pl.Boolean in (held, wanted):
        return held.is_numeric() or wanted.is_numeric()
    return type(held) is type(wanted) and held in (pl.Datetime, pl.Duration)


def is_lost(table: Table, name: str, cast: pl.Expr) -> pl.Expr:
    return table.value(name).is_not_null() & cast.is_null()


def odd_values(table: Table, names: Iterable[str]) -> Iterator[Misfit]:
    """Yield each of these columns that has values which do not fit its usual type."""
    return misfits(table, {name: table.usual_value(name) for name in names})


def _a_few(values: pl.LazyFrame) -> pl.LazyFrame:
    return values.drop_nulls().head(1000).unique(maintain_order=True).head(_SHOWN_VALUES)


def misfits(table: Table, casts: Mapping[str, pl.Expr]) -> Iterator[Misfit]:
    """Yield the columns that lose values to `casts`, which are `exact` or stricter. They are counted in one pass."""
    changing = {name: cast for name, cast in casts.items() if not cast.meta.eq(table.value(name))}
    if not changing:
        return
    flags = [is_lost(table, name, cast).alias(name) for name, cast in changing.items()]
    for name, count in summarised(table, flags, pl.LazyFrame.sum).row(0, named=True).items():
        if count:
            wanted = hive_type(table.frame.select(casts[name]).collect_schema().dtypes()[0])
            has_nanoseconds = getattr(table.stored_schema[name], "time_unit", None) == "ns"  # which Python would drop
            shown = column(name).dt.to_string() if has_nanoseconds else column(name)
            lost = summarised(table, [pl.when(is_lost(table, name, casts[name])).then(shown)], _a_few)
            examples = ", ".join(map(format_value, lost.to_series()))
            problem = f'{wanted} cannot hold {counted(count, "value")} of "{name}"'
            yield Misfit(name, count, problem, f"such as {examples}", table.ambiguity(name))
