"""Data values, as they are shown."""

from __future__ import annotations

import json
from datetime import datetime

from dqdl.vocabulary.requests import ValueCounts

_LONGEST_SHOWN = 60


def show_plainly(value: object) -> object:
    """As JSON can hold it."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {name: show_plainly(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [show_plainly(part) for part in value]
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


def format_value(value: object) -> str:
    """On one short line. Text is quoted, so that blanks show, and invisible characters are spelled out."""
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        shown = f"({', '.join(map(format_value, value[:8]))}{', ...' if value[8:] else ''})"
    elif isinstance(value, str):
        quoted = json.dumps(value[:_LONGEST_SHOWN], ensure_ascii=False)
        shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in quoted)
        shown += "..." if value[_LONGEST_SHOWN:] else ""
    elif value is None or isinstance(value, bool | float):
        shown = json.dumps(value)
    else:
        shown = str(value)[: 2 * _LONGEST_SHOWN]
    return shown


def format_values(values: ValueCounts) -> str:
    return ", ".join(format_value(value) + (f" ({count:,} rows)" if count > 1 else "") for value, count in values)
