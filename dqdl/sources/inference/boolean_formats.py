"""`true` and `false`, in any letter case."""

from __future__ import annotations

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.sources.inference.detectors import FormatMatch, matches

_PATTERN = "(?i-u:true|false)"


@frozen
class BooleanSpelling:
    is_standard = True
    odd_pattern = None

    def standard_date(self, text: str) -> None:
        return None

    def value(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return text.str.len_bytes() == len("true")

    def value_or_null(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return pl.when(matches(text, _PATTERN)).then(self.value(text, dtype))

    def plain(self, text: pl.Expr) -> pl.Expr:
        return text


class BooleanEvidence:
    def __init__(self) -> None:
        self._count = 0

    def add(self, value: str, row: int) -> bool:
        fits = value.lower() in ("true", "false")
        self._count += fits
        return fits

    def finding(self) -> FormatMatch | None:
        return FormatMatch(BooleanSpelling(), pl.Boolean(), self._count) if self._count else None

    def expects(self, text: pl.Expr) -> pl.Expr:
        return matches(text, _PATTERN)

    admits = expects
