"""All the batches of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from dqdl.common.immutables import frozen
from recommender.data.batch import Batch
from recommender.survey.column import SurveyedColumn
from recommender.survey.names import calendar_part
from recommender.survey.nulls import has_optional_fields, likely_to_gain_nulls
from recommender.survey.values import usual


@frozen(eq=False)
class Survey:
    batches: Sequence[Batch]  # oldest first

    @cached_property
    def columns(self) -> list[SurveyedColumn]:
        """The columns that every batch has."""
        sizes = [batch.rows for batch in self.batches]
        shared = [name for name in self.batches[-1].columns if all(name in batch.columns for batch in self.batches)]
        parts = {name: [batch.columns[name] for batch in self.batches] for name in shared}
        has_month = "month" in map(calendar_part, shared)
        columns = [SurveyedColumn(name, each, sizes, beside_month=has_month) for name, each in parts.items()]
        nullable, is_optional = likely_to_gain_nulls(columns, self.rows), has_optional_fields(columns, self.rows)
        return [
            replace(each, may_gain_nulls=True, is_optional=is_optional) if each in nullable else each
            for each in columns
        ]

    @property
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)

    @property
    def sampled_rows(self) -> int:
        return sum(batch.sampled_rows for batch in self.batches)

    @cached_property
    def usual_rows(self) -> float:
        return usual([batch.rows for batch in self.batches])
