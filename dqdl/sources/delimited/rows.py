"""A row of fields, and what a field looks like when there is no column to judge it by."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dqdl.sources.inference.date_formats import is_date

NULL = "\0"  # stands for a null word where its own characters cannot; no file that is read holds it

_REMARK = re.compile(r"\s*(?:#(?! *$|[0-9])|//|%[ %])|.*[:=]\s*$")
_LABEL = re.compile(": |=")


class Row(NamedTuple):
    line: int
    next_line: int
    fields: list[str]

    @property
    def values(self) -> list[str]:
        return [value for field in self.fields if (value := field.strip())]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.fields).strip()

    @property
    def extent(self) -> int:
        """The number of fields, less the blank ones at the end."""
        extent = len(self.fields)
        while extent and not self.fields[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def is_words(self) -> bool:
        return all(look(value) == Appearance.WORDS for value in self.values)

    @property
    def is_prose(self) -> bool:
        """Whether a space follows a separator, as it does a comma in a sentence."""
        return any(field.startswith(" ") for field in self.fields[1:] if field.strip())

    @property
    def is_remark(self) -> bool:
        """Whether this is a comment, or starts with a label such as `Period:`."""
        is_sentence = len(self.values) == 1 or self.is_prose
        return bool(_REMARK.match(self.fields[0]) or (is_sentence and _LABEL.search(self.fields[0])))

    @property
    def is_setting(self) -> bool:
        """Whether this could be a name and its value, as `Model,X1` could."""
        is_name = look(self.fields[0]) == Appearance.WORDS and not any(map(str.isdigit, self.fields[0]))
        return is_name and len(self.values) == 2 and not self.is_prose

    def is_apart_from(self, above: Row) -> bool:
        """Whether blank lines lie between this row and the last one with a value."""
        return self.line > above.next_line


class Appearance(Enum):
    MISSING = auto()
    NUMBER = auto()
    MOMENT = auto()
    TRUTH = auto()
    WORDS = auto()


_MAX_MOMENT_LENGTH = 60
_MISSING = re.compile(r"[-–?.*]*|\0|NA|na|\\N|#[A-Z/0]+[!?]|(?i:#?n/a|n\.a\.|nan|null|[+-]?inf)")
_NUMBER = re.compile(
    r"[<>(]?[+−-]?[$£€¥]? ?-?[.,]?[0-9][0-9.,'’ \u00a0\u202f]*(?:(?:[eE][+-]?|[dD][+-])[0-9]+)? ?[%$£€)]?"
)
_MOMENT = re.compile(r"[0-9]{1,4}[-/:][0-9]{1,2}(?:[-/:.,T +][0-9]+)*(?: ?[AP]M|Z)?", re.I)


@lru_cache(maxsize=4096)
def look(field: str) -> Appearance:
    value = field.strip()
    if _MISSING.fullmatch(value):
        return Appearance.MISSING
    if _NUMBER.fullmatch(value):
        return Appearance.NUMBER
    if len(value) > _MAX_MOMENT_LENGTH:
        return Appearance.WORDS
    if _MOMENT.fullmatch(value) or is_date(value):
        return Appearance.MOMENT
    return Appearance.TRUTH if value.lower() in ("true", "false") else Appearance.WORDS


def are_steps(cells: list[str]) -> bool:
    """Whether these are whole numbers that rise or fall evenly."""
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 9 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and steps != {0}
