"""All the batches of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from recommender.data.batch import Batch
from recommender.survey.column import Column
from recommender.survey.values import usual

_STRAY_SHARE = 0.006
_TELLING_ROWS = 20_000
_FEWEST_COUNTS = 5


@dataclass(frozen=True, eq=False)
class Survey:
    batches: Sequence[Batch]  # oldest first

    @cached_property
    def columns(self) -> list[Column]:
        """Those that every batch has."""
        sizes = [batch.rows for batch in self.batches]
        shared = [name for name in self.batches[-1].columns if all(name in batch.columns for batch in self.batches)]
        parts = {name: [batch.columns[name] for batch in self.batches] for name in shared}
        columns = [Column(name, each, sizes) for name, each in parts.items()]
        doubtful = _likely_to_gain_nulls(columns) if self.rows < _TELLING_ROWS else []
        return [replace(column, may_gain_nulls=True) if column in doubtful else column for column in columns]

    @property
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)

    @property
    def sampled_rows(self) -> int:
        return sum(batch.sampled_rows for batch in self.batches)

    @cached_property
    def usual_rows(self) -> float:
        return usual([batch.rows for batch in self.batches])


def _likely_to_gain_nulls(columns: Sequence[Column]) -> Sequence[Column]:
    """Where few rows were seen, a column without nulls is judged by the columns like it."""
    gappy = [column for column in columns if column.nulls]
    with_strays = sum(column.nulls <= _STRAY_SHARE * column.rows for column in gappy)
    if len(gappy) > max(4, len(columns) / 3) or with_strays > 1:
        return columns
    numbers = [column for column in columns if column.type.is_number]
    if sum(column.nulls > 0 for column in numbers) > 1:
        return numbers
    # A fraction among many counts is mostly their ratio, which is null when its divisor is 0.
    fractions = [column for column in numbers if not column.is_whole]
    return fractions if len(numbers) - len(fractions) >= max(_FEWEST_COUNTS, 3 * len(fractions)) else []
