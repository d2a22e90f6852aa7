"""What an explanation holds. Only a segment's `where` and a stretch's `file` say anything of the data's values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from dqdl.common.display import portable
from dqdl.explanations.sentences import lines

Pattern = Literal["gathered", "even", "few", "all", "unchanged", "unknown"]
"""In segments; spread evenly; too few rows to tell; in every row; as in the earlier data; or not looked into."""


@dataclass(frozen=True, kw_only=True)
class RowSet:
    """Some rows, counted exactly. Where a change is explained, it has their metric `before` and `now`."""

    rows: int = 0
    failed: int = 0
    share: float = 0.0  # of the rule's failures, or of the change
    before: float | None = None
    now: float | None = None


@dataclass(frozen=True, kw_only=True)
class ExplainedSegment(RowSet):
    """The rows that the Spark SQL condition `where` selects. It includes the rule's own filter."""

    where: str
    columns: Sequence[str]

    def title(self, *, values: bool) -> str:
        return self.where if values else "a segment of " + " and ".join(f'"{name}"' for name in self.columns)


@dataclass(frozen=True, kw_only=True)
class Stretch(RowSet):
    """Neighbouring rows, numbered from 1, or the rows of one `file`. SQL has no condition for either."""

    first: int
    last: int
    file: str | None = None

    def title(self, *, values: bool) -> str:
        rows = f"rows {self.first:,} to {self.last:,}"
        if self.file is None:
            return rows
        return f"the file {portable(self.file)}" if values else f"one file, {rows}"


class Overlap(NamedTuple):
    """Another rule that fails on much the same rows."""

    number: int
    rule: str
    rows: int  # that fail both
    is_exact: bool  # no row fails only one of them


@dataclass(frozen=True)
class Explanation:
    number: int  # the rule's place in the ruleset, from 1
    rule: str
    pattern: Pattern
    segments: Sequence[ExplainedSegment] = ()  # best first
    stretches: Sequence[Stretch] = ()
    whole: RowSet = RowSet()
    rest: RowSet = RowSet()  # in no segment or stretch
    metric: str = ""  # whose change is explained; if none, failing rows are
    overlaps: Sequence[Overlap] = ()
    note: str = ""  # what kept it from saying more

    @property
    def places(self) -> list[ExplainedSegment | Stretch]:
        return [*self.segments, *self.stretches]

    def __str__(self) -> str:
        return "\n".join([self.rule, *(f"  {line}" for line in lines(self, values=True))])
