"""What a rule type is, and what it hands back."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from dqdl.common.numbers import Number
from dqdl.history.records import Expectation, Series
from dqdl.rules.signature import Bounds, Mistake, Signature
from dqdl.rules.wording import bound, series
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operator, Rule
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.requests import ValueCounts

if TYPE_CHECKING:
    from dqdl.rules.context import Context

_QUOTED_OR_BLANK = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`)|(?:\s|--[^\n]*)+""", re.DOTALL)
EVERYTHING = Condition(Operator.EQUAL, (tree.Number(Decimal(1)),))


class Dimension(StrEnum):
    """The aspect of quality that a rule tests. Reports give a score for each."""

    COMPLETENESS = "completeness"
    VALIDITY = "validity"
    UNIQUENESS = "uniqueness"
    CONSISTENCY = "consistency"
    TIMELINESS = "timeliness"
    VOLUME = "volume"


class Metric(NamedTuple):
    """A measured number. Its history is that of its name and its qualifier, which is all else that decides it."""

    name: str
    value: Number
    qualifier: str = ""
    bounds: Bounds = Bounds()
    rule: Rule | None = None  # the rule, less its condition, that would bound this metric
    expectation: Expectation | None = None  # the forecast, once one is made
    is_incidental: bool = False  # a data value that Glue reports beside a verdict, and that nothing here needs
    columns: tuple[str, ...] = ()  # those that a count of columns counted, for later runs to compare with
    segment: str = ""  # set above the rule types, which see one segment as if it were the table

    @property
    def series(self) -> Series:
        return Series(self.name, self.qualifier).within(self.segment)


class Evidence(NamedTuple):
    """How the rows in scope fared in a rule's own test, whatever its verdict."""

    checked: int
    failed: int
    nulls: int = 0  # among the failed
    values: ValueCounts = ()  # the commonest in the failed rows that are not null
    exact: bool = True  # if not, each value's count is a lower bound


class Finding(NamedTuple):
    """What was measured for a rule. It passes unless `judged` misses the expectation or there is a `fault`."""

    judged: Metric | None = None
    others: Sequence[Metric] = ()
    detail: str = ""  # says what the judged value rests on, with no data values
    fault: bool = False
    evidence: Evidence | None = None
    hints: Sequence[str] = ()  # shown if the rule fails
    note: str = ""  # shown even if it passes

    @property
    def metrics(self) -> list[Metric]:
        return [self.judged, *self.others] if self.judged else list(self.others)


class RowTest(NamedTuple):
    """Neither condition is ever null."""

    passes: Expr
    scope: Expr


class Check(NamedTuple):
    """A rule bound to the data. `find` is called once the engine has answered."""

    find: Callable[[], Finding]
    row_test: RowTest | None = None


class DistributionMetric(NamedTuple):
    """The one metric that is not a number. `state` goes to history for the next run."""

    series: Series
    data_type: str
    edges: Sequence[object]  # one more than the counts for numbers, else the values counted
    counts: Sequence[int]
    state: Mapping[str, Any] | None = None
    observation: str | None = None
    nulls: int = 0
    tail: int | None = None  # rows whose values are too rare to be among those counted

    @property
    def name(self) -> str:
        return self.series.metric

    @property
    def is_binned(self) -> bool:
        return len(self.edges) > len(self.counts)


Analysis = Callable[[], Sequence[Metric | DistributionMetric]]


class RuleType(ABC):
    """A subclass with a `name`, in any module of `dqdl.rules.types`, is a rule type. Its docstring is its reference.

    `plan` and `analyze` raise RuleError, at once or from what they return, where there can be no verdict.
    """

    name: ClassVar[str]
    signature: ClassVar[Signature]
    example: ClassVar[str]
    dimension: ClassVar[Dimension] = Dimension.VALIDITY
    measure_name: ClassVar[str] = ""  # the metric in a sentence, such as "average"

    def subject(self, rule: Rule) -> str:
        """Return what the rule measures, in words that can follow "the"."""
        return " of ".join(filter(None, [self.measure_name or self.name, series(rule.arguments)]))

    def sentence(self, rule: Rule) -> str:
        """Return what the rule asks of the data, less its filter, for a reader who knows no DQDL."""
        return f"The {self.subject(rule)} is {bound(rule.condition)}"

    def dimension_of(self, rule: Rule) -> Dimension:
        return self.dimension

    def mistakes(self, rule: Rule) -> Iterable[Mistake]:
        """Return what is wrong with a rule that fits the signature."""
        return ()

    def takes_where(self, rule: Rule) -> bool:
        return self.signature.where

    @abstractmethod
    def plan(self, rule: Rule, context: Context) -> Check: ...

    def expectation(self, rule: Rule) -> Condition:
        """Return what the judged metric must meet. Where a type takes a threshold, its condition is on single rows."""
        return (rule.threshold if self.signature.threshold else rule.condition) or EVERYTHING

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        """Plan the metrics alone, for a rule that has no condition."""
        find = self.plan(rule, context).find
        return lambda: find().metrics

    def metric(self, rule: Rule, subject: str, value: Number, *deciders: object, name: str = "") -> Metric:
        """Return this type's metric. `deciders` are whatever changes its value besides the subject and the filter."""
        return Metric(f"{subject}.{name or self.name}", value, qualifier(rule, *deciders), self.signature.bounds)


DATASET = "Dataset.*"


def subject_of(names: Sequence[str]) -> str:
    return f"Column.{names[0]}" if len(names) == 1 else f"Multicolumn.{','.join(names)}"


def qualifier(rule: Rule, *deciders: object) -> str:
    """Return what tells a metric from others of its name. History is keyed by it, so a change needs a migration."""
    parts = [str(decider) for decider in deciders]
    if rule.where:
        parts.append(f"where {tidy_sql(rule.where.value)}")
    return "\n".join(parts)


def tidy_sql(text: str) -> str:
    """Return the SQL with single spaces and no comments, so that laying a query out anew keeps its history."""
    return _QUOTED_OR_BLANK.sub(lambda found: found[1] or " ", text).strip()


def tested(rule: Rule) -> list[object]:
    """Return the condition and tags of a row-by-row rule, which decide its compliance."""
    tags = sorted(rule.tags, key=lambda tag: tag.name)
    if rule.condition is None:
        return [*tags]
    values = rule.condition.values
    if rule.condition.operator in (Operator.IN, Operator.NOT_IN):
        values = tuple(sorted(set(values), key=str))
    return [Condition(rule.condition.operator, values), *tags]


def flag(rule: Rule, name: str, *, default: bool = False) -> bool:
    value = rule.tag(name)
    return default if value is None else str(value).lower() == "true"
