"""Records as an aligned table, as JSON or as CSV."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from dqdl.common.display import inert, printable
from dqdl.common.numbers import format_number

Record = Mapping[str, object]


def as_table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, numeric: Collection[str] = ()) -> str:
    """Columns with nothing in them are left out, and those headed by a name in `numeric` are set to the right."""
    columns = []
    for heading, *cells in zip(headings, *rows, strict=True):
        if any(cells):
            texts = [heading, *map(printable, cells)]
            width = max(map(len, texts))
            columns.append([text.rjust(width) if heading in numeric else text.ljust(width) for text in texts])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def as_json(value: object) -> str:
    return json.dumps(_plain(value), indent=2, allow_nan=False) + "\n"


def as_csv(fields: Sequence[str], records: Iterable[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, fields))
    writer.writerows([_cell(record[field]) for field in fields] for record in records)
    return text.getvalue()


def _plain(value: object) -> object:
    """What JSON has no type for becomes text, a decimal only if a float would change it."""
    match value:
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case datetime():
            return value.isoformat()
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else str(value)
        case float() if not math.isfinite(value):
            return format_number(value)
    return value


def _cell(value: object) -> object:
    match value:
        case str():
            return inert(value)
        case bool() | Mapping():
            return json.dumps(_plain(value))
        case Decimal():
            return f"{value:f}"
    return _plain(value)
