"""A column's values as numbers or times, whether they are stored so or as text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dqdl.vocabulary import types
from recommender.data.batch import DAY, Floats, Totals, moment
from recommender.survey.values import Values

_MOSTLY = 0.9  # text is taken for numbers or times if this share of it reads so


class ParsedValues(Values):
    @cached_property
    def is_numeric(self) -> bool:
        if not self.is_text:
            return self.type.is_number
        mostly = self._share_read([part.numbers for part in self.parts]) >= _MOSTLY
        return mostly and not any(text[:1] in "0+" and text[1:2].isdigit() for text in self.texts)

    @cached_property
    def is_temporal(self) -> bool:
        return self.type.is_time or (self.is_text and self._share_read([p.instants for p in self.parts]) >= _MOSTLY)

    def _share_read(self, readings: Sequence[Floats]) -> float:
        """Return the share of the values, placeholders aside, that have one of these readings."""
        real = self.size - (self.placeholders.total() if self.is_text else 0)
        return sum(np.count_nonzero(~np.isnan(each)) for each in readings) / real if real else 0.0

    @cached_property
    def positions(self) -> list[Floats]:
        """Every row's number or instant, in each batch. It is NaN where the row has none, or a placeholder."""
        if self.is_temporal:
            return [part.instants for part in self.parts]
        skipped = [] if self.is_text else [float(value) for value in self.placeholders]
        numbers = [part.numbers for part in self.parts]
        return [np.where(np.isin(each, skipped), np.nan, each) for each in numbers] if skipped else numbers

    @cached_property
    def pooled(self) -> Floats:
        return np.concatenate(self.positions) if self.parts[1:] else self.positions[0]

    @cached_property
    def ordered(self) -> Floats:
        """All the positions, sorted. Empty unless the column holds numbers or times."""
        pooled = self.pooled if self.is_numeric or self.is_temporal else np.empty(0)
        return np.sort(pooled)[: len(pooled) - np.count_nonzero(np.isnan(pooled))]  # NaN comes last

    def shown(self, value: Any) -> object:
        """Return a value as people know it: seconds become a date or timestamp, where Python has that year."""
        if not self.is_temporal or isinstance(value, str):
            return value
        try:
            instant = moment(value)
        except OverflowError:
            return f"the year {1970 + value // 31_556_952:.0f}"
        return instant.date() if self.type.kind is types.Kind.DATE else instant

    def quantile(self, share: float) -> float:
        return float(self.ordered[round(share * (len(self.ordered) - 1))])

    @cached_property
    def is_whole(self) -> bool:
        is_integer = all(part.type.kind is types.Kind.INTEGER for part in self.parts)
        return self.is_numeric and (is_integer or bool(np.all(self.ordered == np.floor(self.ordered))))

    @property
    def is_in_days(self) -> bool:
        """Whether it holds times, all at midnight."""
        return self.is_temporal and not (self.ordered % DAY).any()

    @cached_property
    def totals(self) -> Totals | None:
        """The totals: exact for a typed column, placeholders included, and for text those of the readable sample."""
        if not self.is_text:
            return self.stored_totals
        if not len(self.ordered):
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            moments = float(self.ordered.mean()), float(self.ordered.var())
        return Totals(len(self.ordered), self.quantile(0), self.quantile(1), *moments)

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and highest position that is not a placeholder."""
        assert self.totals
        low, high = self.totals.minimum, self.totals.maximum
        return (
            self.quantile(0) if low in self.placeholders else float(low),
            self.quantile(1) if high in self.placeholders else float(high),
        )

    @cached_property
    def deviation(self) -> float:
        """The standard deviation, placeholders aside. Infinite where it is too large to compute."""
        with np.errstate(over="ignore", invalid="ignore"):
            deviation = float(self.ordered.std()) if len(self.ordered) else 0.0
        return deviation if math.isfinite(deviation) else math.inf
