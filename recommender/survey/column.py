"""One column across all the batches."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dqdl.vocabulary import types
from dqdl.vocabulary.types import DataType
from recommender.data.batch import BatchColumn, Floats, Totals
from recommender.records import Kind
from recommender.survey import drift, identifiers, kinds, placeholders

_MOST_TEXTS = 4_000
_FEWEST_EPISODES = 6
_FEW_EVENTS = 40
_EPISODIC_DRIFT = 0.2
_LIST_AGE = 2
_MOSTLY = 0.9  # text is taken for numbers or times if this share of it reads so


@dataclass(frozen=True, eq=False)
class Column:
    """`rows`, `nulls`, `filled` and the `totals` of a typed column are exact. The rest is of the sample."""

    name: str
    parts: Sequence[BatchColumn]  # oldest first
    batch_rows: Sequence[int]
    may_gain_nulls: bool = False  # there are few rows, and columns like it tend to have nulls

    @property
    def path(self) -> tuple[str, ...]:
        return self.parts[-1].path

    @cached_property
    def type(self) -> DataType:
        """A batch with no values has no say. Batches that disagree make it a double, a timestamp or `other`."""
        held = [part.type for part, rows in zip(self.parts, self.batch_rows, strict=True) if part.nulls < rows]
        if len({each.kind for each in held}) <= 1:
            return held[-1] if held else self.parts[-1].type
        if all(each.is_number for each in held):
            return types.DOUBLE
        if all(each.is_time for each in held):
            return types.TIMESTAMP
        return types.STRING if self.holds_text else DataType(types.Kind.OTHER, "mixed")

    @property
    def is_text(self) -> bool:
        return self.type.kind is types.Kind.TEXT

    @property
    def holds_text(self) -> bool:
        """Also true of a text file's numbers and dates."""
        return all(part.texts is not None for part in self.parts)

    @cached_property
    def kind(self) -> Kind:
        return kinds.kind_of(self)

    @cached_property
    def identifying(self) -> bool:
        return identifiers.is_identifying(self)

    @property
    def rows(self) -> int:
        return sum(self.batch_rows)

    @property
    def nulls(self) -> int:
        return sum(part.nulls for part in self.parts)

    @property
    def may_be_null(self) -> bool:
        """Facts go unrecorded where keys and times do not, so a few rows without a null may have been luck."""
        return self.nulls > 0 or (self.may_gain_nulls and self.kind not in (Kind.KEY, Kind.RISING_ID, Kind.TIME))

    @property
    def filled(self) -> list[int]:
        """The rows with a value, in each batch."""
        return [rows - part.nulls for part, rows in zip(self.parts, self.batch_rows, strict=True)]

    @property
    def usual_size(self) -> float:
        """The values to expect in a batch. Small batches weigh most, as they are the noisiest."""
        return len(self.filled) / sum(1 / max(1, filled) for filled in self.filled)

    @cached_property
    def batch_values(self) -> list[Sequence[Any]]:
        return [part.texts if self.is_text and part.texts is not None else part.values for part in self.parts]

    @cached_property
    def batch_counts(self) -> list[Counter[Any]]:
        return [_counted(values) for values in self.batch_values]

    @cached_property
    def counts(self) -> Counter[Any]:
        """Commonest first, and equals in the order of their first row."""
        return Counter(dict(_counted(*self.batch_values).most_common()))

    @cached_property
    def texts(self) -> Counter[str]:
        return self.counts if self.is_text else _counted(*(part.texts or () for part in self.parts))

    @cached_property
    def real_texts(self) -> Counter[str]:
        """Placeholders aside. Of very many distinct texts, an even spread, which is enough to tell their form."""
        texts = [item for item in self.texts.items() if item[0] not in self.placeholders]
        return Counter(dict(texts[:: len(texts) // _MOST_TEXTS + 1]))

    @cached_property
    def size(self) -> int:
        return self.counts.total()

    @cached_property
    def codes(self) -> list[NDArray[np.int64]]:
        """In each batch, every value as its rank in `counts`. A null comes after them all."""
        ranks = {value: rank for rank, value in enumerate([*self.counts, None])}
        return [np.fromiter(map(ranks.__getitem__, values), np.int64, len(values)) for values in self.batch_values]

    @cached_property
    def is_unique(self) -> bool:
        """Whether no value repeats within a batch."""
        return all(len(counts) == counts.total() for counts in self.batch_counts)

    @cached_property
    def novelty(self) -> list[float]:
        """For each batch, the share of its values that no other batch has; for a lone one, Good and Turing's."""
        batches = [counts for counts in self.batch_counts if counts]
        if len(batches) < 2:
            return [sum(count == 1 for count in self.counts.values()) / max(1, self.size)]
        return [sum(n for value, n in each.items() if self.counts[value] == n) / each.total() for each in batches]

    @cached_property
    def arrivals(self) -> list[float]:
        """For each later batch, the share of its values that a list drawn up a few batches before would have lacked.

        A newcomer that stays is in several batches, so `novelty` misses it, and stands in only if batches are few.
        """
        batches = [counts for counts in self.batch_counts if counts]
        if len(batches) < 2 * _LIST_AGE + 2:
            return self.novelty
        first = {value: at for at, counts in reversed(list(enumerate(batches))) for value in counts}
        return [
            sum(rows for value, rows in batches[at].items() if first[value] > at - _LIST_AGE) / batches[at].total()
            for at in range(len(batches) // 2, len(batches))
        ]

    @cached_property
    def placeholders(self) -> Counter[Any]:
        return placeholders.found_in(self)

    def share_read(self, readings: Sequence[Floats]) -> float:
        """The share of the values, placeholders aside, that have one of these readings."""
        real = self.size - (self.placeholders.total() if self.is_text else 0)
        return sum(np.count_nonzero(~np.isnan(each)) for each in readings) / real if real else 0.0

    @cached_property
    def is_numeric(self) -> bool:
        if not self.is_text:
            return self.type.is_number
        mostly = self.share_read([part.numbers for part in self.parts]) >= _MOSTLY
        return mostly and not any(text[:1] in "0+" and text[1:2].isdigit() for text in self.texts)

    @cached_property
    def is_temporal(self) -> bool:
        return self.type.is_time or (self.is_text and self.share_read([p.instants for p in self.parts]) >= _MOSTLY)

    @cached_property
    def positions(self) -> list[Floats]:
        """In each batch, every row's number or instant. NaN where it has none, or a placeholder."""
        if self.is_temporal:
            return [part.instants for part in self.parts]
        skipped = [] if self.is_text else [float(value) for value in self.placeholders]
        return [np.where(np.isin(part.numbers, skipped), np.nan, part.numbers) for part in self.parts]

    @cached_property
    def ordered(self) -> Floats:
        """All the positions, sorted. Empty unless the column holds numbers or times."""
        pooled = np.concatenate(self.positions) if self.is_numeric or self.is_temporal else np.empty(0)
        return np.sort(pooled[~np.isnan(pooled)])

    def shown(self, value: Any) -> object:
        """A value or a position as people know it: seconds become a date or timestamp, where Python has that year."""
        if not self.is_temporal or isinstance(value, str):
            return value
        try:
            instant = datetime(1970, 1, 1) + timedelta(seconds=float(value))
        except OverflowError:
            return f"the year {1970 + value // 31_556_952:.0f}"
        return instant.date() if self.type.kind is types.Kind.DATE else instant

    def quantile(self, share: float) -> float:
        return float(self.ordered[round(share * (len(self.ordered) - 1))])

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and bool(np.all(self.ordered == np.floor(self.ordered)))

    @cached_property
    def totals(self) -> Totals | None:
        """Exact for a typed column, placeholders included. For text, of the sampled values that can be read."""
        if not self.is_text:
            return Totals.merged([part.totals for part in self.parts if part.totals])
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

    @cached_property
    def drift(self) -> float:
        """From 0, if the latest batch's values are well mixed, to 1, if each stretch of its rows has its own."""
        if self.is_numeric or self.is_temporal:
            return drift.of_numbers(self.positions[-1])
        return drift.of_labels(self.codes[-1][self.codes[-1] < len(self.counts)])

    @cached_property
    def persistence(self) -> float:
        return drift.persistence(self.positions[-1])

    @cached_property
    def clumping(self) -> float:
        """Rows that come in groups, as the bookings of one party do, say less than their number suggests.

        Where each value has about one run the table is just sorted by the column, which says nothing of the next batch.
        """
        codes = self.codes[-1][self.codes[-1] < len(self.counts)]
        is_sorted = np.count_nonzero(np.diff(codes)) < 2 * len(self.batch_counts[-1])
        return 0.0 if is_sorted else drift.clumping(codes)

    @cached_property
    def is_episodic(self) -> bool:
        """Whether a lone batch has many values, each in a stretch of rows, as the events of a season are.

        However many rows each has, the next batch may have other values, so each is only one piece of evidence.
        """
        return len(self.parts) == 1 and len(self.counts) > _FEWEST_EPISODES and self.drift > _EPISODIC_DRIFT

    @cached_property
    def holds_events(self) -> bool:
        """A few episodes, so that one odd value would fill many rows. A roster's members, which return, are even."""
        rows = self.counts.values()
        return self.is_episodic and len(rows) < _FEW_EVENTS and max(rows) > 3 * min(rows)

    @cached_property
    def null_drift(self) -> float:
        return drift.of_labels((self.codes[-1] == len(self.counts)).astype(np.int64))


def _counted(*sequences: Sequence[Any]) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    for values in sequences:
        counts.update(values)
    del counts[None]
    return counts
