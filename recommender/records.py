"""What profiling and recommending give: plain, immutable values that reports show as they are."""

from __future__ import annotations

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from dqdl.common.display import format_value
from dqdl.common.immutables import frozen
from dqdl.syntax.tree import Composite, Rule, Ruleset
from recommender.options import Period


class ColumnRole(StrEnum):
    """What a column is for, as far as its values tell."""

    KEY = "key"
    RISING_ID = "rising id"
    CATEGORY = "category"
    MEASURE = "measure"
    CODE = "code"
    TEXT = "free text"
    TIME = "time"
    EMPTY = "empty"  # no value at all
    OTHER = "other"  # lists, structs, bytes


class ValueCount(NamedTuple):
    value: object
    rows: int


class Quantile(NamedTuple):
    share: float
    value: object


class Bin(NamedTuple):
    """The values from `low` up to `high`, which only the last bin includes. Ends are numbers, dates or timestamps."""

    low: object
    high: object
    rows: int


@frozen
class DataFinding:
    """Something suspicious in the data. The message holds no data value: those are in `values`."""

    columns: tuple[str, ...]  # none, if it is about the whole table
    message: str
    values: tuple[ValueCount, ...] = ()
    topic: str = ""  # what was found, where the message goes on to say how much of it

    @staticmethod
    def measured(columns: tuple[str, ...], topic: str, amount: str, values: tuple[ValueCount, ...] = ()) -> DataFinding:
        return DataFinding(columns, f"{topic}: {amount}", values, topic)

    def __str__(self) -> str:
        names = ", ".join(map(format_value, self.columns))
        return f"{names}: {self.message}" if names else self.message


@frozen
class ColumnProfile:
    """The description of one column.

    Nulls, extremes, mean and deviation cover every row. The rest covers the profile's `sampled_rows`.
    """

    name: str
    kind: ColumnRole
    type: str
    nulls: int
    distinct: int
    identifying: bool = False  # it looks like names, addresses or ids, so no rule or comment lists its values
    minimum: object = None
    maximum: object = None
    mean: float | None = None
    deviation: float | None = None
    lengths: tuple[int, int] | None = None  # of the shortest and longest text
    quantiles: tuple[Quantile, ...] = ()
    histogram: tuple[Bin, ...] = ()
    commonest: tuple[ValueCount, ...] = ()
    patterns: tuple[ValueCount, ...] = ()  # layouts such as "A99999": A is a capital, a a small letter and 9 a digit
    placeholders: tuple[ValueCount, ...] = ()


@frozen
class Profile:
    name: str  # of the data, for people
    rows: int
    sampled_rows: int  # equal to `rows` unless the table is large
    columns: tuple[ColumnProfile, ...]
    findings: tuple[DataFinding, ...] = ()
    notes: tuple[str, ...] = ()  # how the data was read and sampled, with no data values

    @property
    def is_sampled(self) -> bool:
        return self.sampled_rows < self.rows


@frozen
class Proposal:
    """A rule and the reason for it. Both may hold data values, though none of an identifying column."""

    rule: Rule
    column: str | None  # that it is listed under; None for a rule on the whole table
    evidence: str
    excuse: Rule | None = None  # tells a short batch of the data, which the rule would fail
    warned_by: Proposal | None = None  # the tighter form of this rule, which only warns

    @property
    def written(self) -> Rule | Composite:
        """The rule as it stands in the ruleset."""
        if not self.excuse:
            return self.rule
        return Composite("or", (replace(self.rule, labels=()), self.excuse), self.rule.labels)


@frozen
class Recommendation:
    profile: Profile  # of all the batches together, short ones aside
    proposals: tuple[Proposal, ...]  # those on the whole table first, then column by column
    batches: int
    basis: str  # a sentence on what the rules were drawn from and what they are meant for
    ruleset: Ruleset  # prints with its comments
    period: Period | None = None  # of a batch, where one table was cut by a column of dates

    @property
    def findings(self) -> tuple[DataFinding, ...]:
        return self.profile.findings

    @property
    def text(self) -> str:
        """The file to keep: DQDL grouped by column, with the evidence and the findings as comments."""
        return str(self.ruleset)
