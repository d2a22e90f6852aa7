"""Values, paths and text made fit to show: on a terminal, in a spreadsheet or off this machine."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

_LONGEST_SHOWN = 60


def show_plainly(value: object) -> object:
    """Return a value as JSON can hold it."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {name: show_plainly(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [show_plainly(part) for part in value]
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


def format_value(value: object) -> str:
    """Format a value on one short line.

    Text is quoted, so that blanks show, and invisible characters are spelled out.
    """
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


def format_values(values: tuple[tuple[object, int], ...]) -> str:
    return ", ".join(format_value(value) + (f" ({count:,} rows)" if count > 1 else "") for value, count in values)


def portable(text: str) -> str:
    """Return the text with paths made relative to the working folder, or else to `~`, so that it names no user."""
    for find, short in ((Path.cwd, ""), (Path.home, "~/")):
        with suppress(OSError, RuntimeError):  # a process can be without either
            folder = re.escape(f"{find()}{os.sep}")
            text = re.sub(rf"""(?<![^\s"'=]){folder}(?=[^\s"'])""", short, text)
    return text


# After a sign or @, it takes a call, a link or arithmetic to do anything; a phone number or "-" must stay as it is.
FORMULA = r"(?s)^\s*(?:=.|[+@-].*(?:[A-Za-z][0-9]*\s*\(|[|!+*/^&=]))"


def inert(text: str) -> str:
    return f"'{text}" if re.search(FORMULA, text) else text


_COLOURS = {"red": "31", "green": "32", "yellow": "33", "magenta": "35", "cyan": "36", "dim": "2", "bold": "1"}


def printable(text: str) -> str:
    """Spell out control characters, so that data cannot move the cursor, recolour or forge a line."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def paint(text: str, *styles: str) -> str:
    return f"\x1b[{';'.join(_COLOURS[style] for style in styles)}m{text}\x1b[0m"
