"""Segments: the rows that share their values in some columns, and requests that are answered for each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

from dqdl.common.immutables import frozen
from dqdl.errors import RuleError
from dqdl.vocabulary.expressions import Expr, Repeated, RowExpr, with_expressions
from dqdl.vocabulary.requests import Request, Wrapper
from dqdl.vocabulary.types import DataType

MOST_SEGMENTS = 50_000

Segment = tuple[object, ...]  # a value for each key, as `as_segment` gives them
Held = TypeVar("Held", bound=Expr | Request[Any])


def as_segment(values: Iterable[object]) -> Segment:
    """Return the values in a form that can key a dict: NaN as one object, and times in UTC with no zone."""
    return tuple(map(_canonical, values))


def _canonical(value: object) -> object:
    if isinstance(value, float):
        return math.nan if math.isnan(value) else value + 0.0  # which makes -0.0 into 0.0
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value


def _rank(segment: Segment) -> list[tuple[int, Any]]:
    return [(2, 0) if value is None else (1, 0) if value is math.nan else (0, value) for value in segment]


class Segmented(Mapping[Segment, Any]):
    """An answer for each segment, in the order of the keys with null last. One with no row in scope may be left out."""

    def __init__(self, answers: Mapping[Segment, object], empty: object) -> None:
        self._answers = answers
        self._empty = empty

    @cached_property
    def _order(self) -> list[Segment]:
        return sorted(self._answers, key=_rank)

    def of(self, segment: Segment) -> Any:
        """Return the segment's answer, which is the answer over no rows if it was left out or never seen."""
        return self._answers.get(segment, self._empty)

    def __getitem__(self, segment: Segment) -> Any:
        return self._answers[segment]

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._order)

    def __len__(self) -> int:
        return len(self._answers)

    def __repr__(self) -> str:
        return f"Segmented({self._answers!r})"


@frozen
class BySegment(Wrapper[Segmented]):
    """What the request gives on each segment's rows alone. Null is a segment.

    References, queries and subqueries still see whole tables.
    """

    by: tuple[Expr, ...]

    def __post_init__(self) -> None:
        vars(self).update(where=within_segments(self.request.where, self.by), table=self.request.table)

    @property
    def expressions(self) -> list[Expr]:
        return [*(within_segments(each, self.by) for each in self.request.expressions), *self.by]


@frozen
class InSegments(RowExpr):
    """Whether the row is in one of these segments. `types` are those of the keys. Never null."""

    by: tuple[Expr, ...]
    types: tuple[DataType, ...]
    segments: tuple[Segment, ...]


def within_segments(holder: Held, by: tuple[Expr, ...]) -> Held:
    """Return the expression or request such that a key counts as repeated only within its own segment."""
    parts = holder.walk() if isinstance(holder, Expr) else holder.subexpressions()
    return _keyed_by(by, holder) if by and any(isinstance(part, Repeated) for part in parts) else holder


def _keyed_by(by: tuple[Expr, ...], holder: Held) -> Held:
    inner = with_expressions(holder, lambda part: _keyed_by(by, part))
    if isinstance(inner, Repeated):
        return Repeated(tuple(dict.fromkeys((*inner.keys, *by))), inner.among)  # type: ignore[return-value]
    return inner


def too_many_segments() -> RuleError:
    return RuleError(f"there are more than {MOST_SEGMENTS:,} segments; choose columns with fewer values")


def unfit_segments() -> RuleError:
    return RuleError(
        "segments need columns of text, numbers, booleans or times; "
        "a time must lie in the years 1 to 9999, and differ from the others by a microsecond or more"
    )
