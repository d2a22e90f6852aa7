"""Tells what a person has changed in an exported column from what a spreadsheet did to it in passing."""

from __future__ import annotations

import re
from decimal import Decimal, InvalidOperation

import polars as pl

from catalog_adapter.jobs.quarantine.values import as_text
from catalog_adapter.jobs.run.rejects import GUARDED
from catalog_adapter.runtime.errors import RefusalError
from dqdl.sources.row_files import for_spreadsheets, json_object

_SHOWN_DIGITS = 8  # a spreadsheet rounds to the width of a cell, which has at least so many
_ISO_DATE = re.compile(r"([0-9]{4})-([0-9]{2})-([0-9]{2})(?:[ T]([0-9]{2}):([0-9]{2})(?::([0-9]{2}))?.*)?")
_LOCAL_DATE = re.compile(
    r"([0-9]{1,2})[./-]([0-9]{1,2})[./-]([0-9]{4}|[0-9]{2})(?: ([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?)?"
)
_PAIR = re.compile(r"[0-9]{1,2}[-/][0-9]{1,2}")
_DAY_AND_MONTH = re.compile(r"[0-9]{1,2}[-. ]+[^\W\d]{3}|[^\W\d]{3}[-. ][0-9]{2}")


def mended(original: pl.Series, given: pl.Series, standard: pl.Series, type_name: str | None) -> tuple[pl.Series, int]:
    """Return the column with the cells that someone changed in `given`, and their number.

    `standard` is `given` with its numbers and dates spelled our way. Raises RefusalError where it cannot be told
    whether a change was meant.
    """
    before, after = as_text(original), as_text(given)
    differs = before.fill_null("") != after.fill_null("")  # CSV cannot tell empty text from null
    differs &= ~(before.str.contains(GUARDED) & (before.str.slice(1) == after)).fill_null(False)  # nor whose quote
    for spelling in _as_exported(original):
        differs &= after.ne_missing(spelling)
    is_text = original.dtype == pl.String and type_name in (None, "string")
    values, count = before.to_list(), 0
    for at in differs.arg_true():
        old, new, plain = values[at] or "", after[at] or "", standard[at] or ""
        if _is_same_date(old, new) or (not is_text and _is_rounded(old, plain)):
            continue
        if _is_spoilt(old, plain, is_text=is_text):
            raise RefusalError(
                f'a spreadsheet seems to have taken codes in "{original.name}" for numbers or dates, and changed them. '
                "Open the file with that column as text, or delete the column from it to keep its values as they are"
            )
        if not is_text and (date := _LOCAL_DATE.fullmatch(new)) and _could_be_swapped(date):
            raise RefusalError(
                f'a mended date in "{original.name}" could be day first or month first; write it as 2025-03-31', new
            )
        values[at], count = after[at] if is_text else standard[at], count + 1
    return (pl.Series(original.name, values, pl.String) if count else original), count


def _as_exported(values: pl.Series) -> list[pl.Series]:
    """Return the text that CSV and JSON Lines have for times and floats, where that may differ from `as_text`."""
    if not (values.dtype.is_temporal() or values.dtype.is_float()):
        return []
    rows = values.alias("value").to_frame()
    in_csv = for_spreadsheets(rows.lazy()).collect().write_csv(include_header=False).splitlines()
    in_json = rows.select(json_object(rows.schema).str.json_path_match("$.value")).to_series()
    return [pl.Series(in_csv, dtype=pl.String), in_json]


def _is_same_date(old: str, new: str) -> bool:
    if not (ours := _ISO_DATE.fullmatch(old)) or not (theirs := _LOCAL_DATE.fullmatch(new)):
        return False
    year, month, day, *time = (int(part or 0) for part in ours.groups())
    first, second = int(theirs[1]), int(theirs[2])
    is_that_day = (first, second) in ((day, month), (month, day)) and int(theirs[3]) in (year, year % 100)
    return is_that_day and all(int(part) == own for part, own in zip(theirs.groups()[3:], time, strict=True) if part)


def _could_be_swapped(date: re.Match[str]) -> bool:
    first, second = int(date[1]), int(date[2])
    return "." not in date[0] and first != second and max(first, second) <= 12


def _is_rounded(old: str, new: str) -> bool:
    if (was := _number(old)) is None or (now := _number(new)) is None:
        return old.lower() == new.lower()  # as TRUE for true
    return was == now or (len(now.as_tuple().digits) >= _SHOWN_DIGITS and _rounds_to(was, now))


def _is_spoilt(old: str, new: str, *, is_text: bool) -> bool:
    if (was := _number(old)) is None or (now := _number(new)) is None:
        return bool(_PAIR.fullmatch(old) and _DAY_AND_MONTH.fullmatch(new))
    return (is_text and was == now) or ("E+" in new and _rounds_to(was, now))


def _rounds_to(number: Decimal, shown: Decimal) -> bool:
    return abs(number - shown) <= Decimal(1).scaleb(int(shown.as_tuple().exponent)) / 2


def _number(text: str) -> Decimal | None:
    try:
        return number if (number := Decimal(text)).is_finite() and text == text.strip() else None
    except InvalidOperation:
        return None
