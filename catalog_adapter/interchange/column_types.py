"""The rules that test a column's declared type. A null is of every type."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.errors import SqlglotError

from catalog_adapter.interchange import translations as sql
from catalog_adapter.interchange.translations import NotCarried, filtered
from dqdl.syntax.strings import quote_plain

_SINGLE = {"integer": "LONG", "number": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMP"}
_NESTED = {"array": "array", "object": "(struct|map)"}
_Type = exp.DataType.Type
# The first that fits counts. Whole numbers are all one kind, since `int` has 32 bits here and 38 digits there.
_KINDS = {
    "boolean": {_Type.BOOLEAN, _Type.BIT},
    "integer": exp.DataType.INTEGER_TYPES,
    "number": exp.DataType.REAL_TYPES,
    "string": exp.DataType.TEXT_TYPES,
    "date": {_Type.DATE, _Type.DATE32},
    "time": {_Type.TIME, _Type.TIMETZ},
    "timestamp": exp.DataType.TEMPORAL_TYPES,
    "array": exp.DataType.ARRAY_TYPES,
    "object": {_Type.STRUCT, _Type.MAP},
}


def stored_type(name: str, dialect: str) -> tuple[str | None, list[str]]:
    """Return the logical type of a warehouse's type, if it has one, and the sizes that are written in it."""
    try:
        found = exp.DataType.build(name, dialect=dialect)
    except (SqlglotError, ValueError):
        return None, []
    kind = next((kind for kind, members in _KINDS.items() if found.this in members), None)
    is_sized = kind == "string" or found.this == _Type.DECIMAL  # from the text, as dialects add and drop sizes
    return kind, re.findall(r"[(,]\s*([0-9]+)", name) if is_sized else []


def type_rules(column: str, kind: str, sizes: list[str], date_format: str | None = None) -> Iterator[str]:
    """Yield the rules for a logical type. Any value can be written as a string, so only its length is tested."""
    filled, quoted = f"{sql.name(column)} is not null", quote_plain(column)
    if kind in _SINGLE:
        name = f"DECIMAL({','.join(sizes)})" if sizes else _SINGLE[kind]
        tag = f" with format = {quote_plain(date_format)}" if date_format and kind in ("date", "timestamp") else ""
        yield filtered(f'ColumnDataType {quoted} = "{name}"', filled) + tag
    elif kind in _NESTED:
        yield filtered("RowCount = 0", f"{filled} and typeof({sql.name(column)}) not rlike '^{_NESTED[kind]}<'")
    elif kind != "string":
        raise NotCarried(f"no rule tests for the type {kind}")
    elif sizes:
        yield filtered("RowCount = 0", f"length({sql.name(column)}) > {sizes[0]}")
