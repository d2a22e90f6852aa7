"""The protocols for detecting and reading a format of numbers, dates or truth values."""

from __future__ import annotations

from typing import Protocol

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.sources.options import DateOrder

PADDING = " \t\u00a0"


class Spelling(Protocol):
    @property
    def is_standard(self) -> bool:
        """Whether a plain cast reads it."""

    @property
    def odd_pattern(self) -> str | None:
        """A regex of the column's odd values that a plain cast would read."""

    def standard_date(self, text: str) -> str | None:
        """Return a date in any spelling that has the order of this one, written in the standard way."""

    def value(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """Return text in this spelling as `dtype`. Other text never raises."""

    def value_or_null(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """Return what `value` does, more slowly, but always with null for other text."""

    def plain(self, text: pl.Expr) -> pl.Expr:
        """Return text in the standard spelling. Other text comes out as neither a number nor a date."""


@frozen
class FormatMatch:
    """What the values seen so far say about one kind of spelling."""

    spelling: Spelling
    dtype: pl.DataType  # of the values that fit
    fitting: int  # how many do
    ambiguity: str | None = None  # what else they could mean, and the option that settles it
    ambiguous_row: int = 0
    decimal_comma: bool | None = None  # each where it made a difference to a value
    date_order: DateOrder | None = None
    is_proven: bool = False  # the values themselves rule out the other mark or order


class FormatDetector(Protocol):
    """Gathers what a column's values have in common, for one kind of spelling."""

    def add(self, value: str, row: int) -> bool:
        """Take note of a value. False if it is not of this kind."""

    def finding(self) -> FormatMatch | None: ...

    def expects(self, text: pl.Expr) -> pl.Expr:
        """Return a test that passes only values that could not change the finding, and so need not be added."""

    def admits(self, text: pl.Expr) -> pl.Expr:
        """Return a test that fails only values that are odd in the leading spelling."""


def matches(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(f"^(?:{pattern})$")


def spoiled(text: pl.Expr) -> pl.Expr:
    """Return text that no cast will take for a number or a date."""
    return "?" + text
