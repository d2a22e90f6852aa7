"""What a rule may see and ask for while it is planned."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar, cast

from dqdl.common.names import find_column, unknown
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import RuleError
from dqdl.rules.columns import RuleColumn, find
from dqdl.rules.sql_notes import SqlNotes
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr, IsTrue, SqlCondition
from dqdl.vocabulary.requests import Request

if TYPE_CHECKING:
    from dqdl.history.baseline import Baseline
    from dqdl.history.records import Point, Series

Answer = TypeVar("Answer")


class Context:
    """One run. Rules `ask`, then `measure` has the engine answer all of them together."""

    def __init__(
        self,
        engine: Engine,
        now: datetime,
        baseline: Baseline | None,
        *,
        fixed_forecast: bool,
        shows_values: bool = True,
    ) -> None:
        self.engine = engine
        self.now = now
        self.fixed_forecast = fixed_forecast
        self.named: list[str] = []  # the primary table's columns, each time that one is looked up
        self.baseline = baseline
        self.shows_values = shows_values  # whether anybody will look at the values that fail a rule
        self.compared: set[Series] = set()  # whose earlier values have been asked for
        self._answers: dict[Request[Any], list[object]] = {}  # in cells, since a request is slow to hash
        self._sql_notes = SqlNotes()

    def ask(self, request: Request[Answer]) -> Callable[[], Answer]:
        cell = self._answers.setdefault(request, [None])

        def answer() -> Answer:
            if isinstance(found := cell[0], RuleError):
                raise found.with_traceback(None)  # which would grow with each segment
            return cast("Answer", found)

        return answer

    def forget_requests(self) -> None:
        self._answers.clear()
        self._sql_notes = SqlNotes()

    @property
    def requests(self) -> Collection[Request[Any]]:
        return self._answers.keys()

    def supply(self, answers: Mapping[Request[Any], object]) -> None:
        """Take the answers, or RuleErrors, to the `requests`. A back-test supplies those of one batch.

        SQL that may have passed over something is probed now.
        """
        for request, cell in self._answers.items():
            cell[0] = answers.get(request)
        self._sql_notes.review(self.engine, self._answers)

    def column(self, name: str, table: str = PRIMARY) -> RuleColumn:
        found = find(self.engine, table, name)
        if table == PRIMARY:
            self.named.append(found.actual_name)
        return found

    def columns(self, table: str = PRIMARY) -> list[RuleColumn]:
        return [RuleColumn(self.engine, table, name, name) for name in self.engine.column_names(table)]

    def reference(self, alias: str) -> str:
        if (table := find_column(alias, self.engine.tables)) is not None:
            return table
        if others := [table for table in self.engine.tables if table != PRIMARY]:
            raise RuleError(unknown("reference", alias, others))
        raise RuleError(f'no reference "{alias}"; give it with {Option("references")}')

    def scope(self, rule: Rule) -> Expr:
        return IsTrue(SqlCondition(rule.where.value)) if rule.where else TRUE

    def note_on_sql(self, texts: Iterable[str]) -> str:
        """After `measure`, say what a rule's SQL has taken for null although it is not, or otherwise passed over."""
        texts = list(texts)
        counts = dict(each for text in texts for each in self.engine.odd_values(text))
        odd = [f'{counted(count, "odd value")} of "{name}"' for name, count in counts.items() if count]
        notes = [f"SQL reads as null {' and '.join(odd)}"] if odd else []
        return "; ".join([*notes, *self._sql_notes.on(texts)])

    @property
    def has_vanished(self) -> bool:
        """Whether the rows that are being judged were there in earlier runs, and are all gone."""
        return False

    @property
    def has_history(self) -> bool:
        return self.baseline is not None

    def require_history(self) -> Baseline:
        if self.baseline is None:
            advice = f"give {Option('dataset', 'NAME').flag}, or {Option('history').keyword} in Python"
            raise RuleError(f"this run keeps no history to compare with; {advice}")
        return self.baseline

    def earlier(self, series: Series, limit: int) -> Sequence[Point]:
        """Return the series in earlier runs, newest first."""
        self.compared.add(series)
        return self.require_history().points(series, limit)
