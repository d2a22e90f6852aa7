"""A rule whose bound is still open, and how measurements settle it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum
from typing import Literal

from dqdl.syntax.tree import Condition, Operator, Rule
from recommender import round_numbers
from recommender.data.trials import TrialResult
from recommender.intervals import ARCSINE, LARGEST, Scatter
from recommender.nodes import condition
from recommender.records import DataFinding, Proposal
from recommender.survey.column import SurveyedColumn
from recommender.survey.table import Survey

_TAKE_THRESHOLD = ("ColumnValues", "ColumnDataType")
_COUNTS = ("RowCount", "DistinctValuesCount")
_ERRATIC = 0.6  # a share that has ranged further than this can go anywhere
_ROUNDING_SLACK = 0.15  # of the distance from a bound to the nearest measurement


@dataclass(frozen=True)
class Brief:
    """The input of a heuristic: the surveyed data and the user's options."""

    survey: Survey
    columns: Sequence[SurveyedColumn]  # those that a rule can name
    references: Mapping[str, Survey]
    now: datetime
    freshness: bool = False
    dynamic: bool = False


class Rank(IntEnum):
    """A rule's priority, for when a ruleset would be too large for Glue."""

    TABLE = 0
    PRESENCE = 1
    VALUES = 2
    SHAPE = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """A rule that may be proposed. With no `scatter`, it is kept as it stands if every batch passes it.

    With one, a rule that lacks its condition or threshold. That is set from its metric in each batch.
    """

    rule: Rule
    column: SurveyedColumn | None
    evidence: str  # "{}" stands for what was measured
    rank: Rank = Rank.VALUES
    scatter: Scatter | None = None
    sides: Literal["floor", "ceiling", "both"] = "floor"
    strict: Rule | None = None  # takes its place if the metric is 1 in every batch
    room: str = ""  # what its bound lets in, to be said if the batches had none of it
    useless: float | None = None  # a floor at or below this would catch nothing
    flaw: Callable[[float], DataFinding | None] = field(default=lambda lowest: None)  # from the lowest measurement
    tried_on: Literal["all", "latest", "none"] = "all"  # a rule on age cannot pass old batches, nor one on history any
    reference: str = ""  # the alias of another table that it reads

    @property
    def trial(self) -> Rule:
        """The rule to measure with."""
        if self.scatter is None or self.rule.type in _TAKE_THRESHOLD:
            return self.rule
        return replace(self.rule, condition=condition(Operator.AT_LEAST, 0))

    @property
    def family(self) -> tuple[str, Operator | None]:
        """What this rule has in common with others that watch for the same sort of incident."""
        return self.rule.type, self.rule.condition.operator if self.rule.condition else None

    def risks(self, measurements: Sequence[TrialResult]) -> int:
        """Count its bounds that draw on the budget of false alarms."""
        if self.scatter is None or self._is_flawless(_values(measurements)):
            return 0
        return 2 if self.sides == "both" else 1

    def finding(self, measurements: Sequence[TrialResult]) -> DataFinding | None:
        values = _values(measurements)
        return self.flaw(min(values)) if values and all(map(math.isfinite, values)) else None

    def settle(self, measurements: Sequence[TrialResult], risk: float) -> Proposal | None:
        """Return a rule that passes on every measured batch, if there is one worth having."""
        values = _values(measurements)
        if not all(map(math.isfinite, values)):
            return None
        settled: Rule | None
        if self.scatter is None:
            settled = self.rule if all(each.passed for each in measurements) else None
        elif self._is_flawless(values):
            settled = self.strict
        else:
            settled = self._bounded(self.scatter, values, risk) if values else None
        if settled is None:
            return None
        evidence = self.evidence.replace("{}", self._describe(values)) if values else self.evidence
        if self.room and settled is not self.strict and all(value == 1 for value in values):
            evidence += f"; leaves room for {self.room}"
        return Proposal(settled, self.column.name if self.column else None, evidence)

    def _is_flawless(self, values: Sequence[float]) -> bool:
        return self.strict is not None and all(value == 1 for value in values)

    def _bounded(self, scatter: Scatter, values: Sequence[float], risk: float) -> Rule | None:
        is_share = scatter.scale is ARCSINE
        if max(map(abs, values)) > LARGEST or (is_share and max(values) - min(values) > _ERRATIC):
            return None
        low, high = scatter.interval(values, risk)
        if max(-low, high) > LARGEST or (bound := self._condition(low, high, values, is_share=is_share)) is None:
            return None
        if self.rule.type in _TAKE_THRESHOLD:
            return replace(self.rule, threshold=bound)
        return replace(self.rule, condition=bound)

    def _condition(self, low: float, high: float, values: Sequence[float], *, is_share: bool) -> Condition | None:
        below, above = min(values) - low, high - max(values)
        floor = round_numbers.down(low, _ROUNDING_SLACK * (min(below, low) if low > 0 else below))
        ceiling = round_numbers.up(high, _ROUNDING_SLACK * (min(above, 1 - high) if is_share else above))
        if self.rule.type in _COUNTS:
            floor, ceiling = floor.to_integral_value("ROUND_FLOOR"), ceiling.to_integral_value("ROUND_CEILING")
        has_floor = self.sides != "ceiling" and floor < min(values) and not (is_share and floor <= 0)
        has_ceiling = self.sides != "floor" and ceiling > max(values) and not (is_share and ceiling >= 1)
        if has_floor and has_ceiling:
            return condition(Operator.BETWEEN, floor, ceiling)
        if has_floor and (self.useless is None or floor > self.useless):
            return condition(Operator.AT_LEAST, floor)
        if has_ceiling:
            return condition(Operator.AT_MOST, ceiling)
        return None

    def _describe(self, values: Sequence[float]) -> str:
        is_share = self.scatter is not None and self.scatter.scale is ARCSINE
        show = round_numbers.percent if is_share else round_numbers.roughly
        return " to ".join(dict.fromkeys((show(min(values)), show(max(values)))))


def _values(measurements: Sequence[TrialResult]) -> list[float]:
    return [each.value for each in measurements if each.value is not None]
