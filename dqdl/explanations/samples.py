"""The rows that a search looks at, brought from any engine in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from dqdl.errors import RuleError
from dqdl.rules.columns import RuleColumn
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr
from dqdl.vocabulary.requests import FirstRows, Request
from dqdl.vocabulary.types import DOUBLE, STRING, DataType, Kind

MOST_COLUMNS = 200
LONGEST_TEXT = 200  # a longer one is no category
_CELLS = 1_000_000
_MOST_ROWS = 20_000

Answer = TypeVar("Answer")
Mask = NDArray[np.bool_]

UNNAMED = object()
"""Stands for a value that is not null, and that no condition on this column is to name."""


class Subject(NamedTuple):
    """What a condition can be about. A column's odd values are a subject apart from its numbers or dates."""

    path: tuple[str, ...]
    type: DataType
    is_odd: bool = False


class Stratum(NamedTuple):
    """The rows that meet a condition, of which `share` are to be taken."""

    where: Expr
    rows: int
    share: float

    @classmethod
    def of(cls, where: Expr, rows: int, wanted: int) -> Stratum:
        return cls(where, rows, min(1.0, wanted / max(rows, 1)))


class RowSample(NamedTuple):
    columns: Mapping[Subject, Sequence[Any]]
    numbers: Sequence[int]  # each row's place in the table
    extras: Mapping[Expr, Sequence[Any]]
    draws: NDArray[np.float64]

    def holds(self, condition: Expr) -> Mask:
        return np.array([True] * len(self.numbers) if condition == TRUE else self.extras[condition], dtype=bool)

    def taken(self, stratum: Stratum) -> Mask:
        """Return a fair sample of the stratum. Its other rows are here for the sake of other strata."""
        return self.holds(stratum.where) & (self.draws < stratum.share)


class Answers:
    """The answers to some requests, of one pass. Looking one up raises its RuleError, if it has one."""

    def __init__(self, engine: Engine, requests: Iterable[Request[Any]]) -> None:
        asked = dict.fromkeys(requests)
        self._found = engine.measure(asked) if asked else {}

    def __getitem__(self, request: Request[Answer]) -> Answer:
        if isinstance(found := self._found[request], RuleError):
            raise found
        return cast("Answer", found)


def row_budget(engine: Engine) -> int:
    """Return how many rows one search can afford."""
    return min(_MOST_ROWS, _CELLS // min(max(len(engine.column_names(PRIMARY)), 1), MOST_COLUMNS))


def draw_sample(engine: Engine, strata: Sequence[Stratum], extras: Sequence[Expr] = ()) -> RowSample:
    """Take each stratum's share of rows, with the table's columns and the values of `extras`."""
    is_whole = all(stratum.share == 1 for stratum in strata)
    draw = ex.ConstantValue(0.0, DOUBLE) if is_whole else ex.RowDraw()
    where = ex.any_of(
        each.where & (TRUE if each.share == 1 else ex.Compare(draw, "<", ex.ConstantValue(each.share, DOUBLE)))
        for each in dict.fromkeys(strata)
    )
    limit = 2 * int(sum(each.rows * each.share for each in strata)) + 100
    extras = list(dict.fromkeys([*extras, *(each.where for each in strata if each.where != TRUE)]))
    while True:  # the check has confirmed the types of only those columns that it used
        columns = list(islice(_columns(engine), MOST_COLUMNS))
        views = [view for column in columns for view in (_value(column), column.stored) if _needs(column, view)]
        values = tuple(dict.fromkeys([ex.RowNumber(), draw, *extras, *views]))
        answers = Answers(engine, [request := FirstRows(values, limit, LONGEST_TEXT + 1, where=where)])
        if not engine.confirm_types():
            break
    cells = dict(zip(values, list(zip(*answers[request], strict=True)) or [()] * len(values), strict=True))
    subjects = dict(each for column in columns for each in _subjects(column, cells))
    return RowSample(subjects, cells[ex.RowNumber()], {each: cells[each] for each in extras}, np.array(cells[draw]))


def _columns(engine: Engine) -> Iterator[RuleColumn]:
    def leaves(column: RuleColumn) -> Iterator[RuleColumn]:
        if column.type.kind is not Kind.OTHER:
            yield column
        for name, _ in column.type.fields:
            yield from leaves(column._replace(path=(*column.path, name)))

    for name in engine.column_names(PRIMARY):
        if name:
            yield from leaves(RuleColumn(engine, PRIMARY, name, name).usual())


def _value(column: RuleColumn) -> Expr:
    return column.instant() if column.type.kind is Kind.TIMESTAMP else column.value()


def _needs(column: RuleColumn, view: Expr) -> bool:
    return column.hides_odd_values or view == _value(column)


def _subjects(column: RuleColumn, cells: Mapping[Expr, Sequence[Any]]) -> Iterator[tuple[Subject, Sequence[Any]]]:
    path, values = (column.column, *column.path), cells[_value(column)]
    if column.hides_odd_values:
        pairs = list(zip(values, cells[column.stored], strict=True))
        odd = [text if value is None and text is not None else UNNAMED for value, text in pairs]
        yield Subject(path, STRING, is_odd=True), odd
        values = [UNNAMED if value is None and text is not None else value for value, text in pairs]
    yield Subject(path, column.type), values
