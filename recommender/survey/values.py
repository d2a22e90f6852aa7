"""A column's values across all the batches, as they are stored and counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count, islice
from statistics import harmonic_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dqdl.common.immutables import frozen
from dqdl.vocabulary import types
from dqdl.vocabulary.types import DataType
from recommender.data.batch import BatchColumn, Totals
from recommender.survey import placeholders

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

    @cached_property
    def batch_values(self) -> list[Sequence[Any]]:
        return [part.texts if self.is_text and part.texts is not None else part.values for part in self.parts]

    @cached_property
    def batch_counts(self) -> list[Counter[Any]]:
        return [_counted(values) for values in self.batch_values]

    @cached_property
    def counts(self) -> Counter[Any]:
        """The values' counts, commonest first, and equal ones in the order of their first row."""
        counts = _counted(*self.batch_values) if self.parts[1:] else self.batch_counts[0]
        return counts if counts.total() == len(counts) else Counter(dict(counts.most_common()))

    @cached_property
    def texts(self) -> Counter[str]:
        return self.counts if self.is_text else _counted(*(part.texts or () for part in self.parts))

    @cached_property
    def real_texts(self) -> Counter[str]:
        """The texts that are no placeholders.

        Of very many distinct ones, an even spread is enough to tell their form.
        """
        texts = [item for item in self.texts.items() if item[0] not in self.placeholders]
        return Counter(dict(texts[:: len(texts) // _MOST_TEXTS + 1]))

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
    def codes(self) -> list[NDArray[np.int64]]:
        """Every value as its rank in `counts`, in each batch. A null comes after them all."""
        ranks = dict(zip([*self.counts, None], count(), strict=False))
        return [np.fromiter(map(ranks.__getitem__, values), np.int64, len(values)) for values in self.batch_values]

    @cached_property
    def is_unique(self) -> bool:
        """Whether no value repeats within a batch."""
        return all(len(counts) == counts.total() for counts in self.batch_counts)

    @cached_property
    def novelty(self) -> list[float]:
        """The share of each batch's values that no other batch has.

        For a lone batch it is Good and Turing's estimate.
        """
        batches = [counts for counts in self.batch_counts if counts]
        if len(batches) < 2:
            return [sum(rows == 1 for rows in self.counts.values()) / max(1, self.size)]
        return [sum(n for value, n in each.items() if self.counts[value] == n) / each.total() for each in batches]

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
            sum(rows for value, rows in batches[at].items() if first[value] > at - _LIST_AGE) / batches[at].total()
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


def _counted(*sequences: Sequence[Any]) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    for values in sequences:
        counts.update(values)
    del counts[None]
    return counts
