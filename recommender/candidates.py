"""A rule whose bound is still open, and how measurements settle it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from datetime import datetime
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from typing import Literal

from dqdl.common.immutables import frozen
from dqdl.syntax.tree import Condition, Operator, Rule, Text
from recommender import round_numbers
from recommender.data.grouped_queries import GroupedQuery
from recommender.data.trials import TrialResult
from recommender.intervals import ARCSINE, LARGEST, Scatter
from recommender.nodes import condition, sql_name
from recommender.options import FALSE_ALARMS
from recommender.records import DataFinding, Proposal
from recommender.survey.column import SurveyedColumn
from recommender.survey.combinations import is_key
from recommender.survey.identities import Identity, identities
from recommender.survey.table import Survey
from recommender.tiers import (
    AS_SHARES,
    FEW_ROWS,
    GROSS,
    MANY_IF_IRREGULAR,
    MANY_ROWS,
    MOST_EXCEPTIONS,
    STRAY_SHARE,
    TAKE_THRESHOLD,
    TELLING_BATCHES,
    TELLING_ROWS,
    Stops,
    warning,
)

_COUNTS = ("RowCount", "DistinctValuesCount")
_ERRATIC = 0.6  # a share that has ranged further than this can go anywhere
_UNSEEN_ROWS, _MOST_UNSEEN = 2, 0.02  # a larger share would come near what stops a load
_SAME_BOUND, _SAME_SHARE = 0.1, 0.08  # a second rule whose bounds differ by less is not worth reading
_ROUNDING_SLACK = 0.15  # of the distance from a bound to the nearest measurement


@frozen
class Brief:
    """The input of a heuristic: the surveyed data and the user's options."""

    survey: Survey
    columns: Sequence[SurveyedColumn]  # those that a rule can name
    references: Mapping[str, Survey]
    neighbours: Mapping[str, Survey]  # tables that nobody has said it refers to
    now: datetime
    freshness: bool = False
    dynamic: bool = False
    false_alarms: float = FALSE_ALARMS

    @cached_property
    def identities(self) -> list[Identity]:
        return identities(self.columns)

    @cached_property
    def key(self) -> SurveyedColumn | None:
        return next(filter(is_key, self.columns), None)

    @cached_property
    def _namesakes(self) -> Counter[str]:
        return Counter(each.name.lower() for each in self.survey.columns)

    def is_ambiguous(self, column: SurveyedColumn) -> bool:
        """Whether SQL, which ignores letter case, cannot tell the column or its struct from another."""
        return any(self._namesakes[name.lower()] > 1 for name in accumulate(column.path, "{}.{}".format))

    @property
    def has_history(self) -> bool:
        return len(self.survey.batches) >= TELLING_BATCHES

    @property
    def is_thin(self) -> bool:
        """Whether so little was seen that a rule may have had no exception only by luck."""
        return not self.has_history and self.survey.rows < TELLING_ROWS

    def leaves_room_for_nulls(self, column: SurveyedColumn) -> bool:
        return (self.is_thin or column.may_gain_nulls) and _unseen(column.usual_size) > 0


class Rank(IntEnum):
    """A rule's priority, for when a column would have too many rules, or a ruleset be too large for Glue."""

    TABLE = 0
    PRESENCE = 1
    VALUES = 2
    SHAPE = 3
    SPARE = 4  # other rules see most of what it does


@frozen(eq=False)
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
    flaw: Callable[[float], DataFinding | None] = field(default=lambda worst: None)  # from the worst measurement
    tried_on: Literal["all", "latest", "none"] = "all"  # a rule on age cannot pass old batches, nor one on history any
    reference: str = ""  # the alias of another table that it reads
    stops: Stops = Stops.IN_BULK
    is_irregular: bool = False  # clean batches may breach it widely, so only a gross breach stops
    limits: tuple[float, float] = (-math.inf, math.inf)  # which the metric cannot pass, so that a bound there is idle
    query: GroupedQuery | None = None  # that the rule holds
    reads_text: bool = False  # it needs the characters of a text file's numbers or dates, and not only their values
    is_monotone: bool = False  # a batch passes it if any of its rows do, so the sample may be proof enough

    @property
    def trial(self) -> Rule:
        """The rule to measure with."""
        if self.scatter is None or self.rule.type in TAKE_THRESHOLD:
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

    def settle(self, measurements: Sequence[TrialResult], risk: float, brief: Brief) -> list[Proposal]:
        """Return the rules that pass on every measured batch and are worth having. One that stops comes last."""
        values = _values(measurements)
        if not all(map(math.isfinite, values)) or not (near := self._near(measurements, risk, brief)):
            return []
        evidence = self.evidence.replace("{}", self._describe(values)) if values else self.evidence
        if self.room and (near.threshold or near is not self.strict) and all(value == 1 for value in values):
            evidence += f"; leaves room for {self.room}"
        name = self.column.name if self.column else None
        far = self._stopping(near, values, risk, brief)
        if far == near:
            return [Proposal(self._sparing_nulls(near, brief), name, evidence)]
        if self.column and brief.leaves_room_for_nulls(self.column):
            near = self._sparing_nulls(near, brief)
        warns = Proposal(warning(near), name, evidence)
        twin = None if self._needs_gross_breach(values) else warns  # so loose a rule cannot stand in for its warning
        return [warns, Proposal(far, name, "a breach this large stops the load", warned_by=twin)] if far else [warns]

    def _needs_gross_breach(self, values: Sequence[float]) -> bool:
        """Whether only a gross breach is very probably a fault, as where more than strays are exceptions already."""
        has_exceptions = self._is_share and min(values) < 1 - STRAY_SHARE
        return self.is_irregular or (has_exceptions and self.family[1] is not Operator.NOT_IN)  # placeholders do harm

    def _sparing_nulls(self, rule: Rule, brief: Brief) -> Rule:
        """A column's first null would fail a test of each value, and is no reason to stop. The key's is."""
        is_strict = (
            rule.type in TAKE_THRESHOLD and not (rule.where or rule.threshold) and self.family[1] is not Operator.NOT_IN
        )
        if is_strict and self.column and self.column is not brief.key and not brief.is_ambiguous(self.column):
            return replace(rule, where=Text(f"{sql_name(self.column)} is not null"))
        return rule

    def _near(self, measurements: Sequence[TrialResult], risk: float, brief: Brief) -> Rule | None:
        """Return the rule that fails first."""
        values = _values(measurements)
        if self.scatter is None:
            return self.rule if all(each.passed for each in measurements) else None
        if self._is_flawless(values):
            return self.strict
        return self._bounded(self.scatter, values, risk) if values else None

    def _stopping(self, near: Rule, values: Sequence[float], risk: float, brief: Brief) -> Rule | None:
        if self.stops is Stops.ALWAYS or (self.stops is Stops.WITH_HISTORY and brief.has_history):
            return near
        return self._far(near, values, risk, brief) if self.stops is Stops.IN_BULK else None

    def _far(self, near: Rule, values: Sequence[float], risk: float, brief: Brief) -> Rule | None:
        """Return the rule that only a large breach fails. It may be the near one."""
        is_irregular = self._needs_gross_breach(values)
        many = MANY_IF_IRREGULAR if is_irregular else MANY_ROWS
        many = min(0.5, max(many, _strays(self.column.usual_size if self.column else brief.survey.usual_rows, brief)))
        if self.scatter is None or self._is_flawless(values):
            return _at_least(self.rule, round_numbers.down(min(values, default=1) - many, min(many, MANY_ROWS) / 4))
        if not self._is_share and (is_irregular or self.scatter.trends(values)):  # as far as a change of unit would go
            return self._bounded(self.scatter, values, risk, math.inf)
        if brief.has_history and not self._is_share:  # what the batches' spread could explain only warns
            far = self._bounded(replace(self.scatter, deepest=math.inf, highest=math.inf), values, risk)
            return near if not far or _are_alike(near, far) else far
        far = self._bounded(self.scatter, values, risk, 1 if brief.has_history else GROSS, many)
        return near if far and _gap(near, far) < min(many / 2, _SAME_SHARE) and self._is_share else far

    @property
    def _is_share(self) -> bool:
        return self.scatter is not None and self.scatter.scale is ARCSINE

    def _is_flawless(self, values: Sequence[float]) -> bool:
        return self.strict is not None and all(value == 1 for value in values)

    def _bounded(
        self, scatter: Scatter, values: Sequence[float], risk: float, times: float = 1, least_share: float = 0
    ) -> Rule | None:
        """Return the rule with bounds so many `times` as far out, and for a share at least `least_share`."""
        if max(map(abs, values)) > LARGEST or (self._is_share and max(values) - min(values) > _ERRATIC):
            return None
        low, high = scatter.interval(values, risk, times)
        if self._is_share:
            low, high = min(low, min(values) - least_share), max(high, max(values) + least_share)
        if max(-low, high) > LARGEST or (bound := self._condition(low, high, values)) is None:
            return None
        return _with_bound(self.rule, bound)

    def _condition(self, low: float, high: float, values: Sequence[float]) -> Condition | None:
        below, above = min(values) - low, high - max(values)
        floor = round_numbers.down(low, _ROUNDING_SLACK * (min(below, low) if low > 0 else below))
        ceiling = round_numbers.up(high, _ROUNDING_SLACK * (min(above, 1 - high) if self._is_share else above))
        if self.rule.type in _COUNTS:
            floor, ceiling = floor.to_integral_value("ROUND_FLOOR"), ceiling.to_integral_value("ROUND_CEILING")
        lowest, highest = (0, 1) if self._is_share else self.limits
        has_floor = self.sides != "ceiling" and lowest < floor < min(values)
        has_ceiling = self.sides != "floor" and max(values) < ceiling < highest
        if has_floor and has_ceiling:
            return condition(Operator.BETWEEN, floor, ceiling)
        if has_floor and (self.useless is None or floor > self.useless):
            return condition(Operator.AT_LEAST, floor)
        if has_ceiling:
            return condition(Operator.AT_MOST, ceiling)
        return None

    def _describe(self, values: Sequence[float]) -> str:
        show = round_numbers.percent if self._is_share else round_numbers.roughly
        return " to ".join(dict.fromkeys((show(min(values)), show(max(values)))))


@frozen(eq=False)
class BreachCount(Candidate):
    """A rule on how many rows break a relation. It lacks its condition, and its flaw is told the most in a batch."""

    strays: float = 0.0  # to expect in a batch even though none was seen
    most_seen: float = MOST_EXCEPTIONS  # of the rows; with more, it is only a finding

    @property
    def trial(self) -> Rule:
        return replace(self.rule, condition=condition(Operator.AT_LEAST, 0))

    def finding(self, measurements: Sequence[TrialResult]) -> DataFinding | None:
        values = _values(measurements)
        return self.flaw(sum(values)) if any(values) and all(map(math.isfinite, values)) else None

    def _near(self, measurements: Sequence[TrialResult], risk: float, brief: Brief) -> Rule | None:
        seen = max(_values(measurements), default=0)
        if seen > self.most_seen * max(batch.rows for batch in brief.survey.batches):
            return None
        # Faulty rows come in clumps, so twice those seen, with Poisson's noise on top.
        return self._at_most(max(self.strays, 2 * seen + 3 * math.sqrt(seen)))

    def _far(self, near: Rule, values: Sequence[float], risk: float, brief: Brief) -> Rule | None:
        rows = brief.survey.usual_rows
        return self._at_most(max(MANY_ROWS, _strays(rows, brief)) * rows + 2 * _ends(near)[0])

    def _at_most(self, rows: float) -> Rule:
        most = int(round_numbers.up(int(rows), rows / 5))
        return replace(self.rule, condition=condition(Operator.AT_MOST if most else Operator.EQUAL, most))


def with_room(strict: Rule, rows: float) -> Rule:
    """Return a rule on each of so many rows, loosened to let strays pass."""
    share = _unseen(rows)
    return _at_least(strict, round_numbers.down(1 - share, share / 4)) if share else strict


def _unseen(rows: float) -> float:
    """Return the share of so many rows that may be exceptions though none was seen.

    By the rule of succession, a batch without any leaves an even chance that the next has some, and one in eight that
    it has over two.
    """
    return min(_UNSEEN_ROWS, int(_MOST_UNSEEN * rows)) / rows


def _strays(rows: float, brief: Brief) -> float:
    """Return the share of a batch of so many rows that may be strays, or of a sort too rare to have been seen."""
    return FEW_ROWS / rows * (1 + 1 / len(brief.survey.batches))


def _at_least(rule: Rule, share: Decimal) -> Rule:
    """Return the rule that this share of the rows passes a test."""
    return _with_bound(replace(rule, type=AS_SHARES.get(rule.type, rule.type)), condition(Operator.AT_LEAST, share))


def _with_bound(rule: Rule, bound: Condition) -> Rule:
    return replace(rule, threshold=bound) if rule.type in TAKE_THRESHOLD else replace(rule, condition=bound)


def _ends(rule: Rule) -> list[float]:
    bound = rule.threshold or rule.condition
    return [float(str(operand)) for operand in bound.operands] if bound else []


def _are_alike(near: Rule, far: Rule) -> bool:
    ours, theirs = _ends(near), _ends(far)
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=_SAME_BOUND) for a, b in zip(ours, theirs, strict=True)
    )


def _gap(near: Rule, far: Rule) -> float:
    ours, theirs = _ends(near), _ends(far)
    return max(abs(a - b) for a, b in zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else math.inf


def _values(measurements: Sequence[TrialResult]) -> list[float]:
    return [each.value for each in measurements if each.value is not None]
