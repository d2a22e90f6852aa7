"""An explanation and its words. Only a segment's `where` and a stretch's `file` hold data values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from dqdl.common.display import portable
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted, format_number, format_share

Pattern = Literal["gathered", "even", "few", "all", "unchanged", "unknown"]
"""In segments; spread evenly; too few rows to tell; in every row; as in the earlier data; or not looked into."""

_SUBJECTS = {"RowCount": "the row count", "Sum": "the sum", "Mean": "the mean", "Completeness": "completeness"}
_WITHOUT_PLACES = {
    "even": "the failures are spread evenly; no segment stands out",
    "few": "too few rows fail to tell whether they gather anywhere",
    "all": "every row fails",
}


class Line(NamedTuple):
    """A line with no label goes on from the one above."""

    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label}: {self.text}" if self.label else f"  {self.text}"


@frozen(kw_only=True)
class RowSet:
    """Some rows, counted exactly. Where a change is explained, it has their metric `before` and `now`."""

    rows: int = 0
    failed: int = 0
    share: float = 0.0  # of the rule's failures, or of the change
    before: float | None = None
    now: float | None = None

    @property
    def rate(self) -> str:
        return format_share(self.failed, self.rows or 1)


@frozen(kw_only=True)
class ExplainedSegment(RowSet):
    """The rows that the Spark SQL condition `where` selects. It includes the rule's own filter."""

    where: str
    columns: Sequence[str]

    def title(self, *, values: bool) -> str:
        return self.where if values else "a segment of " + " and ".join(f'"{name}"' for name in self.columns)


@frozen(kw_only=True)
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


@frozen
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
        return "\n".join([self.rule, *(f"  {line}" for line in self.lines(values=True))])

    def lines(self, *, values: bool) -> Iterator[Line]:
        """Yield what is worth saying, which is nothing if too few rows fail, or all do."""
        if self.metric:
            yield Line("change", self.change())
        if self.pattern == "even":
            yield Line("where", self.verdict())
        for place in self.places:
            yield Line("where", place.title(values=values))
            yield Line("", self._figures(place))
        yield from (Line("also", text) for text in self.overlap_lines())
        if self.note:
            yield Line("note", self.note)

    def brief(self, *, values: bool) -> str:
        """Return the best segment in a few words, or nothing."""
        if not self.places:
            return ""
        best = self.places[0]
        whole = "change" if self.metric else "failures"
        return f"{self.share_of(best)} of the {whole} in {best.title(values=values)}"

    def verdict(self) -> str:
        """Return why there is no segment to show."""
        if self.metric:
            return "the change is spread evenly; no segment stands out" if self.pattern == "even" else ""
        return _WITHOUT_PLACES.get(self.pattern, "")

    def change(self) -> str:
        subject, whole = _SUBJECTS[self.metric], self.whole
        if self.pattern == "unchanged":
            return f"{subject} is as in the earlier data"
        return f"{subject} went {self._movement(whole)}"

    def _figures(self, place: RowSet) -> str:
        rest = self.rest
        if self.metric:
            others = f"; the rest went {self._movement(rest)}" if rest.rows or rest.before else ""
            return f"{self.share_of(place)} of the change: it went {self._movement(place)}{others}"
        others = f", against {rest.rate} of the rest" if rest.rows else ""
        inside = f"{place.failed:,} of its {counted(place.rows, 'row')} fail ({place.rate})"
        return f"{self.share_of(place)} of the failures: {inside}{others}"

    def share_of(self, rows: RowSet) -> str:
        if self.metric:
            return f"{round(100 * rows.share):,}%"
        return format_share(rows.failed, self.whole.failed)

    def _movement(self, rows: RowSet) -> str:
        return f"from {self.format_metric(rows.before)} to {self.format_metric(rows.now)}"

    def format_metric(self, value: float | None) -> str:
        if value is None:
            return "no value"
        if self.metric == "Completeness":
            return format_share(*value.as_integer_ratio())
        return format_number(round(value) if self.metric == "RowCount" else value)

    def overlap_lines(self) -> list[str]:
        return [
            f"the same rows fail {each.rule}" if each.is_exact else f"{each.rows:,} of these rows fail {each.rule}"
            for each in self.overlaps
        ]
