"""All the batches of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from recommender.data.batch import Batch
from recommender.survey.column import Column

_STRAY_SHARE = 0.006
_TELLING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Survey:
    batches: Sequence[Batch]  # oldest first

    @cached_property
    def columns(self) -> list[Column]:
        """Those that every batch has."""
        sizes = [batch.rows for batch in self.batches]
        shared = [name for name in self.batches[-1].columns if all(name in batch.columns for batch in self.batches)]
        parts = {name: [batch.columns[name] for batch in self.batches] for name in shared}
        nulls = {name: total for name, each in parts.items() if (total := sum(part.nulls for part in each))}
        numbers = {name for name, each in parts.items() if each[-1].type.is_number}
        is_gappy = len(nulls) > max(4, len(parts) / 3) or any(
            each <= _STRAY_SHARE * self.rows for each in nulls.values()
        )
        doubtful = parts.keys() if is_gappy else numbers if len(numbers & nulls.keys()) > 1 else set()
        return [
            Column(name, each, sizes, name in doubtful and self.rows < _TELLING_ROWS) for name, each in parts.items()
        ]

    @property
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)

    @property
    def sampled_rows(self) -> int:
        return sum(batch.sampled_rows for batch in self.batches)

    @property
    def usual_rows(self) -> float:
        """The rows to expect in a batch. Small batches weigh most, as they are the noisiest."""
        return len(self.batches) / sum(1 / max(1, batch.rows) for batch in self.batches)
