"""A column's values across all the batches, as they are stored and counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from statistics import harmonic_mean
from typing import Any

import numpy as np
import polars as pl

from dqdl.common.immutables import frozen
from dqdl.vocabulary import types
from dqdl.vocabulary.types import DataType
from recommender.data.batch import BatchColumn, Totals
from recommender.survey import placeholders
from recommender.survey.tallies import Codes, Tally, listed, tally

_MOST_TEXTS = 4_000
_LIST_AGE = 2


@frozen(eq=False)
class Values:
    """One column's values in all the batches.

    `rows`, `nulls`, `filled` and `stored_totals` are exact. The rest is of the sample.
    """

    name: str
    parts: Sequence[BatchColumn]  # oldest first
    batch_rows: Sequence[int]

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
        """Whether the column holds text, as a text file's numbers and dates do too."""
        return all(part.texts is not None for part in self.parts)

    @property
    def rows(self) -> int:
        return sum(self.batch_rows)

    @property
    def nulls(self) -> int:
        return sum(part.nulls for part in self.parts)

    @property
    def filled(self) -> list[int]:
        """The rows with a value, in each batch."""
        return [rows - part.nulls for part, rows in zip(self.parts, self.batch_rows, strict=True)]

    @cached_property
    def usual_size(self) -> float:
        return usual(self.filled)

    @cached_property
    def stored_totals(self) -> Totals | None:
        """The totals of a typed column's numbers or times, placeholders included."""
        return Totals.merged([part.totals for part in self.parts if part.totals])

    @property
    def _series(self) -> list[pl.Series]:
        return [part.texts if self.is_text and part.texts is not None else part.values for part in self.parts]

    @cached_property
    def batch_values(self) -> list[list[Any]]:
        return list(map(listed, self._series))

    @cached_property
    def _tally(self) -> tuple[Tally, Codes]:
        return tally(self._series)

    @property
    def counts(self) -> Tally:
        return self._tally[0]

    @property
    def pooled_codes(self) -> Codes:
        """Every value as its rank in `counts`. A null comes after them all."""
        return self._tally[1]

    @cached_property
    def codes(self) -> list[Codes]:
        """The same, in each batch."""
        return np.split(self.pooled_codes, np.cumsum([len(part.values) for part in self.parts[:-1]], dtype=int))

    @cached_property
    def batch_counts(self) -> list[Tally]:
        return list(map(self.counts.within, self.codes)) if self.parts[1:] else [self.counts]

    @cached_property
    def texts(self) -> Tally:
        written = [part.texts for part in self.parts if part.texts is not None]
        return self.counts if self.is_text else tally(written or [pl.Series(dtype=pl.String)])[0]

    @cached_property
    def real_texts(self) -> Counter[str]:
        """The texts that are no placeholders.

        Of very many distinct ones, an even spread is enough to tell their form.
        """
        step = (len(self.texts) - sum(text in self.texts for text in self.placeholders)) // _MOST_TEXTS + 1
        pairs = self.texts.pairs()
        real = (pair for pair in pairs if pair[0] not in self.placeholders) if self.placeholders else pairs
        return Counter(dict(islice(real, 0, None, step)))

    @property
    def has_one_length(self) -> bool:
        return len(set(map(len, self.texts))) == 1

    def share_of_texts(self, test: Callable[[str], object]) -> float:
        """Return the share that passes the test, among the commonest distinct texts that are not placeholders."""
        texts = list(islice((text for text in self.texts if text not in self.placeholders), 500))
        return sum(bool(test(text)) for text in texts) / len(texts) if texts else 0.0

    @cached_property
    def size(self) -> int:
        return self.counts.total()

    @cached_property
    def is_unique(self) -> bool:
        """Whether no value repeats within a batch."""
        return all(len(counts) == counts.total() for counts in self.batch_counts)

    @cached_property
    def novelty(self) -> list[float]:
        """The share of each batch's values that no other batch has.

        For a lone batch it is Good and Turing's estimate.
        """
        batches = [known for codes in self.codes if len(known := codes[codes < len(self.counts)])]
        if len(batches) < 2:
            return [int(np.count_nonzero(self.counts.rows == 1)) / max(1, self.size)]
        return [float(np.mean(np.bincount(codes)[codes] == self.counts.rows[codes])) for codes in batches]

    @cached_property
    def arrivals(self) -> list[float]:
        """The share of each later batch's values that a list drawn up a few batches before would have lacked.

        A newcomer that stays is in several batches, so `novelty` misses it, and stands in only if batches are few.
        """
        batches = [counts for counts in self.batch_counts if counts]
        if len(batches) < 2 * _LIST_AGE + 2:
            return self.novelty
        first = {value: at for at, counts in reversed(list(enumerate(batches))) for value in counts}
        return [
            sum(rows for value, rows in batches[at].pairs() if first[value] > at - _LIST_AGE) / batches[at].total()
            for at in range(len(batches) // 2, len(batches))
        ]

    @cached_property
    def placeholders(self) -> Counter[Any]:
        if self.is_text:
            return placeholders.among_texts(self.counts)
        return placeholders.at_the_ends(self.counts, self.stored_totals, is_time=self.type.is_time)


def usual(sizes: Sequence[int]) -> float:
    """Return the size to expect of a batch. Small batches weigh most, as they are the noisiest."""
    return harmonic_mean([max(1, size) for size in sizes])


def share_of_rows(texts: Counter[str], test: Callable[[str], object]) -> float:
    return sum(rows for text, rows in texts.items() if test(text)) / texts.total()
