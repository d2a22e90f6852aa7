"""A context in which a rule is planned once, and then sees one segment at a time without knowing it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple, cast

from dqdl.common.display import printable, show_plainly
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.history.rosters import Roster
from dqdl.rules.context import Answer, Context
from dqdl.validation.traits import counted_condition
from dqdl.vocabulary.expressions import PRIMARY, Expr, IsTrue, OnText, SqlCondition
from dqdl.vocabulary.requests import Count, Extremes, QueryRows, Request
from dqdl.vocabulary.segments import BySegment, InSegments, Segment
from dqdl.vocabulary.types import Kind

if TYPE_CHECKING:
    from dqdl.history.records import Point, Series

_MOST_ZEROS = 40
_PLAIN_TEXT = re.compile(r"[\w.:+/@&-]+(?: [\w.:+/@&-]+)*")


class NamedSegment(NamedTuple):
    name: str  # as in carrier=UA
    values: Segment  # none for a segment that has vanished
    rows: int


NO_SEGMENT = NamedSegment("", (), 0)


class SegmentContext(Context):
    """Asks the run's context for each request by segment, and answers for the `current` one."""

    def __init__(self, run: Context, names: Sequence[str]) -> None:
        """Find the columns, and raise RuleError if the table cannot be segmented by them."""
        super().__init__(run.engine, run.now, run.baseline, fixed_forecast=run.fixed_forecast)
        columns = [self.column(name) for name in names]
        for column in columns:
            if column.type.kind is Kind.OTHER:
                raise column.unfit("text, numbers, booleans or dates to segment by")
        self._run, self._types = run, tuple(column.type for column in columns)
        self.names = tuple(column.name for column in columns)
        self.actual_names = [column.actual_name for column in columns]
        self.keys = tuple(column.key() for column in columns)
        self.current = NO_SEGMENT
        self._rows = run.ask(BySegment(Count(), self.keys))
        self._lengths = {
            column.actual_name: run.ask(BySegment(Extremes(OnText("length", column.stored)), self.keys))
            for column in columns
            if column.is_written and (kind := column.usual().type).is_number and kind.kind is not Kind.INTEGER
        }
        self._sql: dict[str, None] = {}

    def ask(self, request: Request[Answer]) -> Callable[[], Answer]:
        if request.table != PRIMARY:
            return self._run.ask(request)
        if isinstance(request, QueryRows) and (condition := counted_condition(request.text)):
            self._sql[condition] = None
            count = self.ask(Count(where=IsTrue(SqlCondition(condition))))
            return lambda: cast("Answer", ((count(),),))
        answers = self._run.ask(BySegment(request, self.keys))
        return lambda: cast("Answer", answers().of(self.current.values))

    def segments(self) -> tuple[list[NamedSegment], Roster]:
        """After `measure`, return the segments that have rows, and how they differ from those of earlier runs."""
        self.now, self.baseline = self._run.now, self._run.baseline  # a back-test moves them on
        present = [NamedSegment(self._name(values), values, rows) for values, rows in self._rows().items() if rows]
        roster = Roster(self.names, [segment.name for segment in present])
        return present, roster.compared(self._run.earlier) if self.has_history else roster

    @property
    def has_vanished(self) -> bool:
        return self.current is not NO_SEGMENT and not self.current.rows

    def notes_on_spellings(self) -> Iterator[str]:
        """After `measure`, say where numbers that a file spells in several ways were taken as one segment."""
        for name, lengths in self._lengths.items():
            if joined := sum(ends[0] != ends[1] for ends in map(lengths().of, self._rows()) if ends):
                yield (
                    f'"{name}" is read as numbers, so spellings such as 1.1 and 1.10 are one in '
                    f"{counted(joined, 'segment')}; if they are codes, give {Option('types', f'{name}=string').flag}"
                )

    def rows_of(self, segments: Iterable[Segment]) -> Expr:
        return InSegments(self.keys, self._types, tuple(segments))

    def earlier(self, series: Series, limit: int) -> Sequence[Point]:
        return self._run.earlier(series.within(self.current.name), limit)

    def note_on_sql(self, texts: Iterable[str]) -> str:
        """Say nothing for a segment, since odd values are counted in the whole table."""
        self._sql.update(dict.fromkeys(texts))
        return ""

    def note_on_all_sql(self) -> str:
        return self._run.note_on_sql(self._sql)

    def _name(self, values: Segment) -> str:
        """Stored history is keyed by this text, so changing how it is built needs a migration."""
        return ", ".join(f"{name}={value_name(value)}" for name, value in zip(self.names, values, strict=True))


def value_name(value: object) -> str:
    """Spell a value so that it keeps its name when a text file's column is inferred as another type."""
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, Decimal) or (isinstance(value, float) and abs(Decimal(value).adjusted()) < _MOST_ZEROS):
        digits = f"{Decimal(str(value)):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    text = str(show_plainly(value))
    return text if _PLAIN_TEXT.fullmatch(text) and text != "null" else printable(json.dumps(text, ensure_ascii=False))
