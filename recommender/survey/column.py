"""One column across all the batches: what it is for, and what its order of rows says of the next batch."""

from __future__ import annotations

from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from dqdl.common.immutables import frozen
from recommender.records import ColumnRole
from recommender.survey import domains, drift, identifiers, kinds
from recommender.survey.parsed_values import ParsedValues

WANDERING = 0.5  # of drift or persistence
_ROWS_FOR_A_RATE, _NEW_RATES = 10, 0.3  # for each value, and the share of a batch that earlier ones lack
_FEWEST_EPISODES = 6
_FEW_EVENTS = 40
_MANY_RUNS = 30
_EPISODIC_DRIFT = 0.2


@frozen(eq=False)
class SurveyedColumn(ParsedValues):
    may_gain_nulls: bool = False  # there are few rows, and other columns have nulls
    is_optional: bool = False  # people seem to fill the table in, and to leave out what they do not know
    beside_month: bool = False  # the table has a column of months

    @cached_property
    def kind(self) -> ColumnRole:
        return kinds.kind_of(self)

    @cached_property
    def identifying(self) -> bool:
        return identifiers.is_identifying(self, self.kind)

    @cached_property
    def interval(self) -> domains.Interval | None:
        return domains.interval_of(self, beside_month=self.beside_month)

    @cached_property
    def standard(self) -> domains.CodeList | None:
        return domains.codes_of(self)

    @property
    def may_be_null(self) -> bool:
        return self.nulls > 0 or self.is_optional

    @cached_property
    def drift(self) -> float:
        """A score from 0, if the latest batch's values are well mixed, to 1, if each stretch has its own."""
        if self.is_numeric or self.is_temporal:
            return drift.of_numbers(self.positions[-1])
        return drift.of_labels(self._latest_codes)

    @cached_property
    def persistence(self) -> float:
        return drift.persistence(self.positions[-1])

    @property
    def wanders(self) -> bool:
        """Whether its level moves on between batches.

        It does if it moves within one, as a temperature's does, or if each has a few values of its own, as a rate has.
        """
        is_periodic = len(self.counts) * _ROWS_FOR_A_RATE < self.size and fmean(self.arrivals) > _NEW_RATES
        return max(self.drift, self.persistence) > WANDERING or is_periodic

    @cached_property
    def clumping(self) -> float:
        """How much rows come in groups, as one party's bookings do. Such rows say less than their number suggests.

        Where each value has about one run the table is just sorted by the column, which says nothing of the next batch.
        """
        codes = self._latest_codes
        is_sorted = np.count_nonzero(np.diff(codes)) < 2 * len(self.batch_counts[-1])
        return 0.0 if is_sorted else drift.clumping(codes)

    @cached_property
    def runs(self) -> NDArray[np.intp]:
        """The number of separate runs of rows that each value has in the latest batch."""
        codes = self._latest_codes
        return np.bincount(codes[np.diff(codes, prepend=-1) != 0], minlength=len(self.counts))

    @property
    def changes_often(self) -> bool:
        return int(self.runs.sum()) >= _MANY_RUNS

    @cached_property
    def is_episodic(self) -> bool:
        """Whether a lone batch has many values, each in a stretch of rows, as the events of a season are.

        However many rows each has, the next batch may have other values, so each is only one piece of evidence.
        """
        return len(self.parts) == 1 and len(self.counts) > _FEWEST_EPISODES and self.drift > _EPISODIC_DRIFT

    @cached_property
    def holds_events(self) -> bool:
        """A few episodes, so that one odd value would fill many rows. A roster's members, which return, are even."""
        rows = self.counts.rows
        return self.is_episodic and len(rows) < _FEW_EVENTS and bool(rows[0] > 3 * rows[-1])

    @cached_property
    def collision_chance(self) -> float:
        """The chance that two rows of the latest batch have the same value."""
        counts = np.bincount(self.codes[-1]).astype(float)
        return float((counts * (counts - 1)).sum() / (counts.sum() * (counts.sum() - 1)))

    @cached_property
    def null_drift(self) -> float:
        return drift.of_labels((self.codes[-1] == len(self.counts)).astype(np.int64))

    @property
    def _latest_codes(self) -> NDArray[np.int64]:
        """The codes of the latest batch's values, without nulls."""
        return self.codes[-1][self.codes[-1] < len(self.counts)]
