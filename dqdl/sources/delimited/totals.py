"""A last row that adds up the others. As data it would double every sum."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import polars as pl

from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.delimited.footer import TOTALS_WORD, is_totals
from dqdl.sources.delimited.layout import Layout
from dqdl.sources.delimited.rows import Appearance, Row, look

_LABEL = re.compile(rf"{TOTALS_WORD}\s*:?", re.IGNORECASE)
_EMPHATIC = re.compile(r"grand .*|.*:", re.IGNORECASE)
_FEWEST_ROWS = _FEWEST_DIGITS = 3  # with fewer, a value may be the sum of the others by chance
_FLOAT_ERROR = 1e-11
_MOST_ROUNDING, _MOST_UNITS = 0.002, 3  # as a share of the total, and in its last place


def may_be_totals(row: Row | None, layout: Layout) -> bool:
    """Whether the row has numbers, and either a label such as `Total` or a blank where the others begin."""
    if row is None or layout.width == 1 or not _numbers(row, layout):
        return False
    if is_totals(row):
        return True
    if row.fields[0].strip() or 0 not in _always_filled(row, layout):
        return False
    # Most such rows only lack their id, and should not cost a pass over the file.
    others = _others(row, layout)
    return any(
        _digits(text) > max(_digits(each.fields[at]) for each in others if at < len(each.fields))
        for at, text in _numbers(row, layout).items()
        if at in layout.shape.used
    )


def _digits(text: str) -> tuple[int, str]:
    """Return a key that roughly orders numbers by their size, whatever their format."""
    digits = re.sub("[.,][0-9]{1,2}$|[^0-9]", "", text.strip()).lstrip("0")
    return len(digits), digits


def adds_up(row: Row, above: pl.LazyFrame, count: int, layout: Layout, *, is_apart: bool) -> bool:
    """Whether the row proves to hold the sums of the `count` rows of text `above` it."""
    places = _numbers(row, layout)
    names = above.collect_schema().names()
    sums = {f"{at}{mark}": _number(pl.nth(at), mark).sum() for at in places if at < len(names) for mark in ".,"}
    found = above.select(**sums).collect(engine="streaming").row(0, named=True) if sums else {}
    proven = [
        text
        for at, text in places.items()
        if any(_is_close(text, mark, found.get(f"{at}{mark}"), count) for mark in ".,")
    ]
    digits = max((len(re.sub("[^0-9]", "", text).lstrip("0")) for text in proven), default=0)
    is_whole = len(proven) == len(places)
    if _is_evident(row, layout, is_apart=is_apart):  # its other numbers may be means or shares
        return bool(digits) or is_whole
    if _label(row):
        return is_whole and bool(digits)
    return is_whole and digits >= _FEWEST_DIGITS and count >= _FEWEST_ROWS


def require_data(name: str, row: Row, layout: Layout, footer_rows: int, *, is_apart: bool) -> None:
    """Refuse a row that does not add up, if it is totals all the same."""
    if _is_evident(row, layout, is_apart=is_apart):
        raise SourceError(
            f"{name}, line {row.line:,}: this reads as a row of totals, but no number in it is the sum of the rows "
            f"above, so some may be missing; if the table is whole, leave it out with "
            f"{Option('skip_footer', footer_rows + 1)}, or keep it as a row with {Option('skip_footer', footer_rows)}"
        )


def _is_evident(row: Row, layout: Layout, *, is_apart: bool) -> bool:
    """Whether it is totals by its looks alone, as the row of a firm called Total is not."""
    words = _words(row)
    if len(words) != 1 or not is_totals(row):
        return False
    ((at, text),) = words.items()
    others = _others(row, layout)
    if any(each.fields[at].strip() == text for each in others if at < len(each.fields)):  # one category among others
        return False
    if others and all(look(each.fields[at]) != Appearance.WORDS for each in others if at < len(each.fields)):
        return at in _always_filled(row, layout)  # it stands in place of a number or a date
    is_blank = [not field.strip() for field in row.fields] + [True] * layout.shape.length
    has_gaps = any(is_blank[each] for each in _always_filled(row, layout))
    return bool(_label(row)) and (is_apart or has_gaps or bool(_EMPHATIC.fullmatch(text)))


def _label(row: Row) -> str | None:
    words = list(_words(row).values())
    return words[0] if len(words) == 1 and _LABEL.fullmatch(words[0]) else None


def _words(row: Row) -> dict[int, str]:
    return {at: field.strip() for at, field in enumerate(row.fields) if look(field) == Appearance.WORDS}


def _numbers(row: Row, layout: Layout) -> dict[int, str]:
    fields = enumerate(row.fields[: layout.width])
    return {at: field.strip() for at, field in fields if look(field) == Appearance.NUMBER}


def _others(row: Row, layout: Layout) -> Sequence[Row]:
    return [each for each in layout.shape.typical if each.line >= layout.data_line and each.fields != row.fields]


def _always_filled(row: Row, layout: Layout) -> set[int]:
    others = _others(row, layout)
    return {at for at in layout.shape.used if all(each.fields[at].strip() for each in others)} if others else set()


def _number(text: pl.Expr, mark: str) -> pl.Expr:
    """Read amounts as reports write them: with a currency, thousands separators, or brackets for a minus."""
    digits = text.str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".", literal=True)
    size = pl.when(text.str.contains("[0-9][eE][+-]?[0-9]")).then(text.str.replace(",", ".")).otherwise(digits)
    sign = pl.when(text.str.contains("^[^0-9]*[-−(]")).then(-1).otherwise(1)
    return size.str.strip_chars().cast(pl.Float64, strict=False).abs() * sign


def _is_close(text: str, mark: str, total: float | None, count: int) -> bool:
    """Each row may have been rounded to the places that the total has."""
    stated = pl.select(_number(pl.lit(text), mark)).item()
    if stated is None or total is None:
        return False
    unit = 10.0 ** -len(re.sub("[^0-9]", "", text.partition(mark)[2]))
    rounding = min(unit * min((count + 1) / 2, _MOST_UNITS), abs(stated) * _MOST_ROUNDING)
    return math.isclose(stated, total, rel_tol=_FLOAT_ERROR, abs_tol=rounding + _FLOAT_ERROR)
