"""Batches by the values of a column, or by the periods of its dates, measured in one scan by segments.

A request that such a scan cannot answer is measured on the batch's own rows, which are then copied apart, once. Those
are queries, and requests that differ from batch to batch because they hold the time or something from the history.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, cast

from dqdl.backtests.past import ReplayedHistory
from dqdl.backtests.periods import period_label
from dqdl.backtests.plans import BatchPlan
from dqdl.backtests.records import MOST_BATCHES, BatchLabel, Period, too_many_batches
from dqdl.common.options import Option
from dqdl.errors import RuleError, UsageError
from dqdl.evaluation import Inputs, Settings, judge
from dqdl.results.result import Result
from dqdl.rules.columns import RuleColumn, find
from dqdl.syntax.tree import Ruleset
from dqdl.validation.traits import counted_condition
from dqdl.verdicts.segment_context import value_name
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.engine import Engine, PartOpener
from dqdl.vocabulary.expressions import PRIMARY, Expr
from dqdl.vocabulary.requests import Count, QueryRows, Remember, Request
from dqdl.vocabulary.segments import BySegment, Segmented, too_many_segments
from dqdl.vocabulary.types import DATE, TIMESTAMP, DataType, Kind

Answers = dict[Request[Any], object]

_HOLDERS = (ex.SqlCondition, ex.InQuery, ex.QueryKey, QueryRows)  # of SQL


class _Key(NamedTuple):
    value: Expr
    type: DataType
    period: Period | None


class ColumnBatches:
    def __init__(
        self, inputs: Inputs, name: str, period: Period | None, rulesets: Sequence[Ruleset], settings: Settings
    ) -> None:
        self._inputs, self.engine, self._rulesets, self._settings = inputs, inputs.engine, rulesets, settings
        try:
            column = find(self.engine, PRIMARY, name)
            values = self._scan(column, period)
        except RuleError as error:
            raise UsageError(f"cannot cut the data into batches: {error}") from None
        self.period = self._key.period
        self.by = f'{self.period or "value"} of "{column.actual_name}"'
        self.labels = [self._label(value) for value in values]
        self._parts: Sequence[PartOpener] = ()
        self._parted_columns: set[str] = set()

    def check(self, place: int, now: datetime, histories: Sequence[ReplayedHistory]) -> Iterator[Result]:
        """Yield the result of one batch under each ruleset."""
        engine = cast("Engine", _BatchEngine(self, place, now))
        for planned, history in zip(self._plans, histories, strict=True):
            yield judge(planned.measured(engine, history), self._inputs.of_batch(engine))

    def shared_answers(self, place: int, requests: Collection[Request[Any]]) -> Answers:
        """Return the batch's answers to those of the requests that the shared scan measured."""
        segment = (self.labels[place].value,)
        found = ((request, self._shared.get(request)) for request in requests)
        return {request: answers.of(segment) for request, answers in found if answers is not None}

    def open_part(self, place: int, now: datetime, columns: set[str]) -> Engine:
        """Return an engine whose primary table is the batch, with at least these columns."""
        if not self._parts or not columns <= self._parted_columns:
            self._parted_columns |= columns
            values = [label.value for label in self.labels]
            self._parts = self.engine.split_by_key(self._key.value, self._key.type, values, self._parted_columns)
        return self._parts[place](now)

    def _scan(self, column: RuleColumn, period: Period | None) -> list[object]:
        """Answer what the batches have in common, and return the key's values in order."""
        engine = self.engine
        while True:
            self._key = _key(engine, column, period)
            self._plans = [BatchPlan(ruleset, engine, self._settings) for ruleset in self._rulesets]
            by = (self._key.value,)
            asked = [Count(), *(request for planned in self._plans for request in planned.requests)]
            measured = {request: form for request in asked if is_shareable(form := _as_count(request), engine)}
            wrapped = {form: BySegment(form, by) if form.table == PRIMARY else form for form in measured.values()}
            answers = engine.measure(list(wrapped.values()))
            if not engine.confirm_types():
                break
        sizes = answers[wrapped[Count()]]
        if isinstance(sizes, RuleError) and sizes.args != too_many_segments().args:
            raise sizes
        if not isinstance(sizes, Segmented) or len(sizes) > MOST_BATCHES:
            raise too_many_batches()
        # A fault may be one batch's alone, and so may the odd values that a rule's message counts.
        self._shared = {
            request: _by_batch(request, answer)
            for request, form in measured.items()
            if not isinstance(answer := answers[wrapped[form]], RuleError)
            and not any(count for text in _sql(form) for _, count in engine.odd_values(text))
        }
        values = [value for (value,) in sizes]
        if self._key.period and values == [None] and not column.usual().type.is_time:
            raise RuleError(f'column "{column.name}" holds no dates')
        # Odd values make a key text, which would put 10 before 2.
        return sorted(values, key=_as_number) if column.is_mixed and column.usual().type.is_number else values

    def _label(self, value: object) -> BatchLabel:
        if value is None:
            return BatchLabel("(no date)" if self.period else "null", None)
        return period_label(cast("date", value), self.period) if self.period else BatchLabel(value_name(value), value)


class _BatchEngine:
    """The engine as one batch's rules see it. The schema is the whole table's."""

    def __init__(self, batches: ColumnBatches, place: int, now: datetime) -> None:
        self._batches, self._place, self._now = batches, place, now
        self._measured_sql: dict[str, Engine] = {}

    def __getattr__(self, name: str) -> object:
        return getattr(self._batches.engine, name)

    def files(self, table: str) -> Sequence[object]:
        return () if table == PRIMARY else self._batches.engine.files(table)

    def odd_values(self, sql: str) -> Sequence[tuple[str, int]]:
        return self._measured_sql[sql].odd_values(sql) if sql in self._measured_sql else ()

    def measure(self, requests: Collection[Request[Any]]) -> Mapping[Request[Any], object]:
        answers = self._batches.shared_answers(self._place, requests)
        if len(answers) == len(requests):
            return answers
        answers |= dict.fromkeys(request for request in requests if isinstance(request, Remember))
        if rest := [request for request in requests if request not in answers]:
            part, measured = self._measure_alone(rest)
            answers |= measured
            self._measured_sql |= {text: part for request in rest for text in _sql(request)}
        return answers

    def _measure_alone(self, requests: Collection[Request[Any]]) -> tuple[Engine, Mapping[Request[Any], object]]:
        """Measure on a copy of the batch. Faulty SQL is given every column, since its message may suggest one."""
        whole = self._batches.engine
        part = self._batches.open_part(self._place, self._now, _columns_read(requests, whole))
        answers = part.measure(requests)
        is_faulty = any(isinstance(answers[request], RuleError) and _sql(request) for request in requests)
        if is_faulty and set(part.column_names(PRIMARY)) != (every := set(whole.column_names(PRIMARY))):
            part = self._batches.open_part(self._place, self._now, every)
            answers = part.measure(requests)
        return part, answers


def is_shareable(request: Request[Any], engine: Engine) -> bool:
    """Return whether the request gives on a segment of the table what it would give on those rows alone."""
    return not isinstance(request, QueryRows | Remember) and not any(
        isinstance(part, ex.InQuery | ex.QueryKey | ex.RowNumber)
        or (isinstance(part, ex.InTable) and part.table == PRIMARY)
        or (isinstance(part, ex.SqlCondition) and not engine.is_of_its_row(part.text))
        for part in request.subexpressions()
    )


def _key(engine: Engine, column: RuleColumn, period: Period | None) -> _Key:
    """Return what tells the batches apart. Text counts as dates if a period is given, or if all of it is dates."""
    held = column.usual().type
    if cause := column.ambiguity:
        raise RuleError(cause)
    if held.kind is Kind.OTHER:
        raise RuleError(f'column "{column.name}" holds {held.name} values')
    if not (held.is_time or (held.kind is Kind.TEXT and (period or _holds_only_dates(engine, column)))):
        if period:
            raise RuleError(f'{Option("period")} needs dates, and column "{column.name}" holds {held.name} values')
        return _Key(column.key(), column.type, None)
    is_date = held.kind is Kind.DATE
    day = column.usual().value() if is_date else ex.Convert(column.instant(), TIMESTAMP, DATE)
    return _Key(day if period is None or period == "day" else ex.PeriodStart(day, period), DATE, period or "day")


def _holds_only_dates(engine: Engine, column: RuleColumn) -> bool:
    if column.is_written:  # its type has been inferred already
        return False
    values, dates = Count(where=~column.is_null), Count(where=~ex.IsNull(column.instant()))
    answers = engine.measure([values, dates])
    return answers[values] == answers[dates] != 0


def _as_number(text: object) -> tuple[int, Decimal]:
    """Return a key that puts numbers in order, and whatever else after them."""
    with suppress(InvalidOperation):
        if not (number := Decimal(str(text))).is_nan():
            return 0, number
    return 1, Decimal()


def _as_count(request: Request[Any]) -> Request[Any]:
    """Return a query that only counts the rows which meet a condition as that count, and any other request as it is."""
    condition = counted_condition(request.text) if isinstance(request, QueryRows) else None
    return Count(where=ex.IsTrue(ex.SqlCondition(condition))) if condition else request


def _by_batch(request: Request[Any], answer: Any) -> Segmented:
    if isinstance(request, QueryRows):
        return Segmented({segment: ((count,),) for segment, count in answer.items()}, ((0,),))
    return cast("Segmented", answer) if request.table == PRIMARY else Segmented({}, answer)


def _sql(request: Request[Any]) -> list[str]:
    return [part.text for part in (request, *request.subexpressions()) if isinstance(part, _HOLDERS)]


def _columns_read(requests: Collection[Request[Any]], engine: Engine) -> set[str]:
    """Return the names of the fields, and of the columns that any SQL may read."""
    parts = [part for request in requests for part in (request, *request.subexpressions())]
    names = {part.column for part in parts if isinstance(part, ex.Field)}
    for part in parts:
        if isinstance(part, _HOLDERS):
            is_condition = isinstance(part, ex.SqlCondition)
            names.update(_columns_of_sql(part.text, engine.column_names(PRIMARY), is_condition=is_condition))
    return names


def _columns_of_sql(text: str, columns: Collection[str], *, is_condition: bool) -> Collection[str]:
    from dqdl.sql.parser import parse_statement

    with suppress(RuleError):  # which the rule will report
        statement = parse_statement(text, is_condition=is_condition)
        return statement.columns_among(columns) if statement.tolerates_extra_columns else columns
    return ()
