"""The types and spellings that a source's batches have shown, by which its next batch is read."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, listed
from dqdl.frames.columns import column
from dqdl.sources.declared_types import with_types
from dqdl.sources.inference.inferred_columns import Format
from dqdl.sources.table import Table

Formats = dict[str, dict[str, Any]]
"""For each column its `type`, and its `decimal_comma` or `date_order` once a value has depended on it."""

_SPELLINGS = ("decimal_comma", "date_order")
_SHORT_DATE = r"^([0-9]{2}[/.][0-9]{1,2}[/.][0-9]{1,2})(?:[^0-9]|$)"
_WIDER = {(pl.Int64(), pl.Float64()), (pl.Date(), pl.Datetime("us"))}


def remembered(table: Table, before: Formats) -> Formats:
    """Return `before` with what this batch adds to it, as plain JSON that holds no data value."""
    table.confirm(table.inferred_columns)
    after = dict(before)
    for name in table.columns:
        if (found := _format(table, name)) is None:
            continue
        known = after.pop(find_column(name, before) or name, {})
        spelled = {key: getattr(found, key) for key in _SPELLINGS if getattr(found, key) is not None}
        is_ours = found.is_respelled or _has_number_cells(table, name)
        after[name] = known | {"type": hive_type(table.usual_type(name))} | ({} if is_ours else spelled)
    return after


def _format(table: Table, name: str) -> Format | None:
    dtype = table.usual_type(name)
    if name in table.inferred_columns:
        found = table.reading(name).format
        is_respelled = name in table.formats and table.formats[name].is_respelled
        return found and replace(found, is_respelled=is_respelled)
    # A later JSON file may hold nothing but "n/a" there.
    return Format(dtype) if table.spells_values and (dtype.is_numeric() or dtype == pl.Boolean) else None


def read_as_before(table: Table, before: Formats) -> Table:
    """Return the batch read by the types and spellings of the earlier ones.

    A value that does not fit its column's type is odd. Raises RefusalError if a file has the other decimal mark or
    order of day and month. Declared types and reading options win over what is remembered.
    """
    known = {name: before[found] for name in table.columns if (found := find_column(name, before))}
    strings = {name for name in known if table.stored_schema[name] == pl.String}
    declared = {name: each.usual_type for name, each in table.settled.items() if each.is_declared}
    types = {name: declared.get(name) or parse_type(known[name]["type"]) for name in strings}
    typed = {name for name in strings if types[name] != pl.String}
    settled = {name: each for name, each in table.settled.items() if name not in typed}
    alone = replace(table, settled=settled) if len(settled) < len(table.settled) else table
    spelled = [name for name in typed & table.inferred_columns if any(key in known[name] for key in _SPELLINGS)]
    alone.confirm(spelled)
    for name in spelled:
        _require_same_spelling(alone, name, known[name])
    formats = {name: _known_format(table, name, types[name], known[name]) for name in typed}
    mixed = table.mixed_columns | (typed - table.text_columns)
    table = replace(alone, formats={**table.formats, **formats}, mixed_columns=mixed) if typed else table
    table.confirm(typed)
    for name in sorted(typed):
        if "date_order" not in known[name] and table.options.date_order is None:
            _require_plain_year(table, name)
    kept = {name: types[name] for name in typed if name in declared or (table.dtype(name), types[name]) in _WIDER}
    texts = {name: types[name] for name in (strings - typed) & table.text_columns if name not in declared}
    retyped = with_types(table, kept | texts, hive_type)
    return replace(retyped, notes=tuple(dict.fromkeys(retyped.notes))) if retyped.notes != table.notes else retyped


def _open_spellings(table: Table, name: str) -> list[str]:
    """Return those that no option settles."""
    if _has_number_cells(table, name):
        return []
    return [key for key in _SPELLINGS if getattr(table.options, key) is None]


def _has_number_cells(table: Table, name: str) -> bool:
    """Whether the column has a workbook's numbers, which neither follow the source's decimal mark nor change it."""
    return name in table.formats and table.formats[name].is_proven


def _known_format(table: Table, name: str, dtype: pl.DataType, known: dict[str, Any]) -> Format:
    given = {key: known[key] for key in _open_spellings(table, name) if key in known}
    return replace(table.formats.get(name, Format(dtype)), dtype=dtype, **given)


def _require_same_spelling(table: Table, name: str, known: dict[str, Any]) -> None:
    found = _format(table, name) or Format(pl.String())
    for key in _open_spellings(table, name):
        if key not in known:
            continue
        if found.is_respelled or (found.is_proven and getattr(found, key) not in (None, known[key])):
            files = _files(table)
            raise RefusalError(
                f'"{name}" had {_described(key, known[key])} in earlier batches, and is written otherwise in {files}; '
                f"mend or remove the delivery or, if the source has changed for good, give it the option {key}"
            )


def _require_plain_year(table: Table, name: str) -> None:
    """A two-digit year is read as the last part, but a source that wrote 2013-01-28 may well mean that by 13/01/28."""
    if (_format(table, name) or Format(None)).date_order not in ("dmy", "mdy"):
        return
    year_first = column(name).str.strip_chars().str.extract(_SHORT_DATE).str.replace_all(".", "/", literal=True)
    fits = year_first.str.to_date("%y/%m/%d", strict=False).is_not_null() | table.usual_value(name).is_null()
    if table.frame.select(fits.all()).collect().item():
        raise RefusalError(
            f'the dates of "{name}" in {_files(table)} may have their year first or last, and earlier batches do not '
            "say which; mend or remove the delivery, or give the source the option date_order"
        )


def _files(table: Table) -> str:
    return listed([file.name for file in table.files], most=3) or table.name


def _described(key: str, value: object) -> str:
    if key == "date_order":
        return f"dates in the order {value}"
    return "decimal commas" if value else "decimal points"
