"""The rows that a search looks at, brought from any engine in one pass."""

from __future__ import annotations

from collections import Counter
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
_MOST_ROWS = 20_000
_ZERO = ex.ConstantValue(0.0, DOUBLE)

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
    """Rows in the table's order. Each has a draw from 0 to 1, and a stratum takes those below its share."""

    columns: Mapping[Subject, Sequence[Any]]
    numbers: Sequence[int]  # each row's place in the table, or its draw if it has none
    draws: NDArray[np.float64]
    measures: Sequence[float | None]
    taken: Mapping[Stratum, Mask]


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
    return min(_MOST_ROWS, engine.sample_cells // min(max(len(engine.column_names(PRIMARY)), 1), MOST_COLUMNS))


def draw_sample(engine: Engine, strata: Sequence[Stratum], measure: Expr = _ZERO) -> RowSample:
    """Take each stratum's share of rows, with the table's columns and the value of `measure`."""
    draw = _ZERO if engine.has_order and all(stratum.share == 1 for stratum in strata) else ex.RowDraw()
    identity = ex.RowNumber() if engine.has_order else draw
    while True:  # the check has confirmed the types of only those columns that it used
        columns = list(islice(_columns(engine), MOST_COLUMNS))
        views = [view for column in columns for view in (_value(column), column.stored) if _needs(column, view)]
        values = tuple(dict.fromkeys([identity, draw, measure, *views]))
        requests = {stratum: _request(stratum, values) for stratum in strata}
        answers = Answers(engine, requests.values())
        if not engine.confirm_types():
            break
    by_number: dict[Any, tuple[object, ...]] = {row[0]: row for each in requests.values() for row in answers[each]}
    numbers = sorted(by_number)
    transposed = list(zip(*map(by_number.get, numbers), strict=True)) or [()] * len(values)
    cells = dict(zip(values, transposed, strict=True))
    taken = {
        stratum: np.isin(numbers, np.array([row[0] for row in answers[each]])) for stratum, each in requests.items()
    }
    subjects = dict(each for column in columns for each in _subjects(column, cells))
    return RowSample(subjects, numbers, np.array(cells[draw]), cells[measure], taken)


def _request(stratum: Stratum, values: tuple[Expr, ...]) -> FirstRows:
    where, rows, share = stratum
    is_drawn = TRUE if share == 1 else ex.Compare(ex.RowDraw(), "<", ex.ConstantValue(share, DOUBLE))
    return FirstRows(values, 2 * int(rows * share) + 100, LONGEST_TEXT + 1, where=where & is_drawn)


def _columns(engine: Engine) -> Iterator[RuleColumn]:
    def leaves(column: RuleColumn) -> Iterator[RuleColumn]:
        if column.type.kind is not Kind.OTHER:
            yield column
        for name, _ in column.type.fields:
            yield from leaves(column._replace(path=(*column.path, name)))

    spellings = Counter(map(str.lower, engine.column_names(PRIMARY)))
    for name in engine.column_names(PRIMARY):
        if name and spellings[name.lower()] == 1:  # SQL cannot tell apart names that differ only in case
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
