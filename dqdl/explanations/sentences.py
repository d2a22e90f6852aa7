"""An explanation in words, which the terminal, pages and alerts share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from dqdl.common.numbers import counted, format_number, format_share

if TYPE_CHECKING:
    from dqdl.explanations.records import Explanation, RowSet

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


def lines(explanation: Explanation, *, values: bool) -> Iterator[Line]:
    """Yield what is worth saying, which is nothing if too few rows fail, or all do."""
    if explanation.metric:
        yield Line("change", change(explanation))
    if explanation.pattern == "even":
        yield Line("where", verdict(explanation))
    for place in explanation.places:
        yield Line("where", place.title(values=values))
        yield Line("", figures(explanation, place))
    yield from (Line("also", text) for text in overlaps(explanation))
    if explanation.note:
        yield Line("note", explanation.note)


def brief(explanation: Explanation, *, values: bool) -> str:
    """Return the best segment in a few words, or nothing."""
    if not explanation.places:
        return ""
    best = explanation.places[0]
    whole = "change" if explanation.metric else "failures"
    return f"{share(explanation, best)} of the {whole} in {best.title(values=values)}"


def verdict(explanation: Explanation) -> str:
    """Return why there is no segment to show."""
    if explanation.metric:
        return "the change is spread evenly; no segment stands out" if explanation.pattern == "even" else ""
    return _WITHOUT_PLACES.get(explanation.pattern, "")


def change(explanation: Explanation) -> str:
    subject, whole = _SUBJECTS[explanation.metric], explanation.whole
    if explanation.pattern == "unchanged":
        return f"{subject} is as in the earlier data"
    return f"{subject} went {movement(explanation, whole)}"


def figures(explanation: Explanation, place: RowSet) -> str:
    rest = explanation.rest
    if explanation.metric:
        others = f"; the rest went {movement(explanation, rest)}" if rest.rows or rest.before else ""
        return f"{share(explanation, place)} of the change: it went {movement(explanation, place)}{others}"
    others = f", against {rate(rest)} of the rest" if rest.rows else ""
    inside = f"{place.failed:,} of its {counted(place.rows, 'row')} fail ({rate(place)})"
    return f"{share(explanation, place)} of the failures: {inside}{others}"


def share(explanation: Explanation, rows: RowSet) -> str:
    if explanation.metric:
        return f"{round(100 * rows.share):,}%"
    return format_share(rows.failed, explanation.whole.failed)


def rate(rows: RowSet) -> str:
    return format_share(rows.failed, rows.rows or 1)


def movement(explanation: Explanation, rows: RowSet) -> str:
    return f"from {metric_value(explanation, rows.before)} to {metric_value(explanation, rows.now)}"


def metric_value(explanation: Explanation, value: float | None) -> str:
    if value is None:
        return "no value"
    if explanation.metric == "Completeness":
        return format_share(*value.as_integer_ratio())
    return format_number(round(value) if explanation.metric == "RowCount" else value)


def overlaps(explanation: Explanation) -> list[str]:
    return [
        f"the same rows fail {each.rule}" if each.is_exact else f"{each.rows:,} of these rows fail {each.rule}"
        for each in explanation.overlaps
    ]
