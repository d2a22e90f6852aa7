"""What PostgreSQL would make of the values that it is sent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import polars as pl

from catalog_adapter.jobs.targets.postgres_table import NUMBER, ServerColumn, ServerTable, as_text, identifier
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.display import format_value
from dqdl.common.numbers import counted
from dqdl.frames.columns import column
from dqdl.frames.scans import scan_batches

_LENGTH_BIAS = 4  # of the modifier of a text type
_CUT_TO_MODIFIER = ("numeric", "interval", "varchar", "bpchar")
_TIMES = ("timestamp", "timestamptz", "time", "timetz")  # whose modifier is the number of digits after the point
_MOST_DIGITS = 6
_CODE = r"^\s*[+-]?0[0-9]"  # 007 is not the number 7
_TIME_OF_DAY = r"(?i)^\s*\d{1,2}:[0-5]\d(:[0-5]\d(\.\d+)?)?\s*([ap]m)?\s*$"  # the server would drop a date or a zone


def require_unchanged(table: ServerTable, rows: pl.LazyFrame) -> None:
    """The server rounds and trims to a column's type without a word, so such values are refused before it can."""
    for name, dtype in rows.collect_schema().items():
        held, texts = table.columns[name], as_text(rows.select(column(name))).drop_nulls()
        if changed := [*_changed_in_form(held, texts, dtype), *_changed_in_value(table, held, texts, dtype)]:
            count = texts.filter(column(name).is_in(changed)).select(pl.len()).collect().item()
            raise RefusalError(
                f"the schema is incompatible: the target's {held.declared} would change {counted(count, 'value')} of "
                f'"{name}"; round or trim them in a step, quarantine their rows with a rule, or widen the column',
                f"such as {', '.join(map(format_value, changed[:3]))}",
            )


def _changed_in_form(held: ServerColumn, texts: pl.LazyFrame, dtype: pl.DataType) -> list[str]:
    """Return the values that would change, as far as can be told without asking the server."""
    text, tests = column(held.name), []
    if held.kind in ("varchar", "bpchar") and held.modifier >= 0:
        tests.append(text.str.len_chars() > held.modifier - _LENGTH_BIAS)
    is_fitted = dtype != pl.String and held.kind.startswith("timestamp") and held.modifier in (-1, _MOST_DIGITS)
    if (kind := held.kind.removeprefix("_")) in (*_TIMES, "interval") and not is_fitted:
        digits = held.modifier if kind in _TIMES and held.modifier >= 0 else _MOST_DIGITS
        tests.append(text.str.contains(rf"\.\d{{{digits}}}\d*[1-9]"))
    if held.kind == "numeric" and dtype == pl.String:
        tests.append(text.str.contains(_CODE))
    if held.kind == "time":
        tests.append(~text.str.contains(_TIME_OF_DAY))
    return texts.filter(pl.any_horizontal(tests)).unique().collect().to_series().to_list() if tests else []


def _changed_in_value(table: ServerTable, held: ServerColumn, texts: pl.LazyFrame, dtype: pl.DataType) -> Iterator[str]:
    is_fitted = held.kind in ("varchar", "bpchar") or (
        isinstance(dtype, pl.Decimal) and held.declared == f"numeric({dtype.precision},{dtype.scale})"
    )
    if held.kind == "money":
        test = "abs(given::money::numeric) <> regexp_replace(given, '[^0-9.eE+-]|^[^0-9]*[+-]', '', 'g')::numeric"
    elif held.kind in ("name", "char"):
        test = f"given::{held.declared}::text <> given"
    elif held.modifier >= 0 and held.kind.removeprefix("_") in _CUT_TO_MODIFIER and not is_fitted:
        test = f"given::{held.declared}::{held.unbounded} <> given::{held.unbounded}"
    else:
        return
    for batch in scan_batches(texts):
        values = batch.to_series().unique().to_list()
        found = table.connection.execute(f"SELECT given FROM unnest(%s::text[]) AS given WHERE {test}", [values])
        yield from (value for (value,) in found)


def has_many_spellings(held: ServerColumn, dtype: pl.DataType) -> bool:
    """Whether the server may take two different texts for one value."""
    return dtype == pl.String and not (held.kind in ("text", "varchar") and held.is_bytewise)


def respelled(table: ServerTable, rows: pl.LazyFrame, key: Sequence[str], *, as_loaded: bool) -> pl.LazyFrame:
    """Return the rows with each key written as the first that the server takes for equal, or as the loaded one."""
    schema = rows.collect_schema()
    keys = rows.select(map(column, key)).drop_nulls().unique(maintain_order=True).collect()
    require_unchanged(table, keys.lazy())
    new, place = table.beside(keys.with_row_index(NUMBER).lazy()), f"new.{identifier(NUMBER)}"
    loose = [name for name in key if has_many_spellings(table.columns[name], schema[name])]
    equals = f"OVER (PARTITION BY {', '.join(f'new.{identifier(name)}' for name in key)} ORDER BY {place})"
    values = {
        name: f"coalesce(old.{identifier(name)}, first_value(new.{identifier(name)}) {equals})"
        + {"bpchar": "::text", "money": "::numeric"}.get(table.columns[name].kind, "")
        for name in loose
    }
    match = " AND ".join(table.matches(keys)) if as_loaded and keys.height else "false"
    found = table.select({NUMBER: place, **values}, f"FROM {new.name} AS new LEFT JOIN {table.name} AS old ON {match}")
    spellings = found.cast({NUMBER: pl.Int64}).unique(NUMBER).sort(NUMBER).drop(NUMBER).collect()
    pairs = keys.hstack(spellings.rename({name: f"\0{name}" for name in loose})).lazy()
    joined = rows.join(pairs, on=list(map(column, key)), how="left", coalesce=True, maintain_order="left")
    stored = {name: pl.coalesce(column(f"\0{name}"), column(name)) for name in loose}
    times = {name: stored[name].str.to_time("%H:%M:%S%.f") for name in loose if table.columns[name].kind == "time"}
    return joined.select((stored | times).get(name, column(name)).alias(name) for name in schema)
