"""`dqdl query`: run Spark SQL over the catalog's tables."""

from __future__ import annotations

import argparse
import csv
import json
import math
import sys
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

import catalog_adapter
from dqdl.common.display import inert, printable
from dqdl.common.numbers import counted, format_number
from dqdl_cli import data, flags
from dqdl_cli.listings import as_table
from dqdl_cli.terminal import is_terminal, progress_line

if TYPE_CHECKING:
    import polars as pl

_SHOWN_AS_TEXT = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SQL", help="a query that names tables as DATABASE.TABLE; - for standard input")
    parser.add_argument("--database", metavar="NAME", help="the database of tables that are named without one")
    flags.add_format(parser, ("text", "json", "csv"))
    limit = f"print at most N rows (default: {_SHOWN_AS_TEXT:,} as text, otherwise all)"
    parser.add_argument("--limit", metavar="N", type=flags.count, help=limit)
    parser.add_argument("--catalog", metavar="KIND", help=data.CATALOG_HELP)


def run(arguments: argparse.Namespace) -> int:
    limit = _SHOWN_AS_TEXT if arguments.limit is None and arguments.format == "text" else arguments.limit
    sql = sys.stdin.read().removeprefix("\ufeff") if arguments.sql == "-" else arguments.sql
    with progress_line():
        catalog = catalog_adapter.open_catalog(arguments.catalog)
        found = catalog_adapter.query(catalog, sql, database=arguments.database, limit=limit and limit + 1)
    shown = found.slice(0, limit)
    {"text": _write_text, "json": _write_json, "csv": _write_csv}[arguments.format](shown)
    sys.stdout.flush()
    if shown.height < found.height:
        print(f"only the first {counted(shown.height, 'row')}; --limit N shows more", file=sys.stderr)
    elif arguments.format == "text":
        print(counted(shown.height, "row"), file=sys.stderr)
    return 0


def _write_text(frame: pl.DataFrame) -> None:
    rows = [["NULL" if value is None else _text(value) or '""' for value in row] for row in _rows(frame)]
    numeric = [printable(name) for name, dtype in frame.schema.items() if dtype.is_numeric()]
    headings = list(map(printable, frame.columns))
    sys.stdout.write(as_table(headings, rows, numeric=numeric) if rows else "  ".join(headings) + "\n")


def _write_json(frame: pl.DataFrame) -> None:
    sys.stdout.write("[")
    for number, row in enumerate(_rows(frame)):
        sys.stdout.write(f"{',' if number else ''}\n  {_json(dict(zip(frame.columns, row, strict=True)))}")
    sys.stdout.write("\n]\n" if frame.height else "]\n")


def _write_csv(frame: pl.DataFrame) -> None:
    shown = printable if is_terminal(sys.stdout) else str
    writer = csv.writer(sys.stdout)
    writer.writerow(shown(inert(name)) for name in frame.columns)
    writer.writerows(["" if value is None else shown(inert(_text(value))) for value in row] for row in _rows(frame))


def _rows(frame: pl.DataFrame) -> Iterator[Sequence[object]]:
    from dqdl.frames.dtypes import to_python

    for part in frame.iter_slices():
        yield from zip(*(to_python(_exact(column)) for column in part), strict=True)


def _exact(column: pl.Series) -> pl.Series:
    """Python's times stop at microseconds, and its floats would show a single-precision 0.1 with 17 digits."""
    import polars as pl

    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if getattr(column.dtype, "time_unit", None) == "ns":
        return column.dt.to_string("iso:strict")
    return column.cast(pl.String).cast(pl.Float64) if column.dtype == pl.Float32 else column


def _text(value: object) -> str:
    match value:
        case str():
            return value
        case Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return format_number(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return str(value)
        case bytes():
            return value.hex()
    return _json(value)


def _json(value: object) -> str:
    """Written here because `json` would send a decimal through a float."""
    match value:
        case dict():
            return "{" + ", ".join(f"{json.dumps(_text(key))}: {_json(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_json, value)) + "]"
        case Decimal():
            return _text(value)
        case int() | float() | None if not isinstance(value, float) or math.isfinite(value):
            return json.dumps(value)
    return json.dumps(_text(value))
