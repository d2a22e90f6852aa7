"""Answers metric requests and marks rows, on Polars."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.engines.polars import outcomes, row_files, summaries
from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.keys import RepeatFinder, Tallier, key_names
from dqdl.engines.polars.plan import KeySet, Lookup, Plan, returned_rows
from dqdl.engines.polars.presumptions import Doubt, Presumptions
from dqdl.engines.polars.scan import Batch, batches
from dqdl.engines.polars.types import from_polars
from dqdl.errors import DqdlError, RuleError
from dqdl.sources.reading import failure
from dqdl.sources.table import Table, column
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import RESULT_COLUMN, Mark, Progress
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.sources.files import StoredFile
    from dqdl.sql.session import SqlSession

Answers = dict[Request[Any], object]

_ACCUMULATORS: dict[type, Callable[[Any], Accumulator]] = {
    rq.Count: summaries.Counter,
    rq.Extremes: summaries.ExtremesFinder,
    rq.Total: summaries.Adder,
    rq.Moments: summaries.MomentsFinder,
    rq.CoMoments: summaries.CoMomentsFinder,
    rq.Ranked: summaries.Ranker,
    rq.Histogram: summaries.Binner,
    rq.Commonest: Tallier,
    rq.FirstRows: summaries.RowKeeper,
}
_FAULTS = (RuleError, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class PolarsEngine:
    def __init__(self, tables: Mapping[str, Table], now: datetime, progress: Progress | None = None) -> None:
        self._tables, self._now = tables, now
        self._progress = progress or (lambda stage, rows: None)
        self._presumptions = Presumptions(tables)
        self._lookups: dict[Expr, Lookup | RuleError] = {}

    @property
    def tables(self) -> Collection[str]:
        return self._tables.keys()

    def column_names(self, table: str) -> Collection[str]:
        return self._tables[table].stored_schema.keys()

    def is_written(self, table: str, column: str) -> bool:
        return column in self._tables[table].text_columns

    def column_type(self, table: str, column: str) -> DataType:
        self._presumptions.note(table, column)
        return from_polars(self._tables[table].dtype(column))

    def ambiguity(self, table: str, column: str) -> str | None:
        self._presumptions.note(table, column)
        return self._tables[table].ambiguity(column)

    def confirm_types(self) -> bool:
        self._progress("reading types", 0)
        if overturned := self._presumptions.settle():
            self._lookups.clear()
        return overturned

    def files(self, table: str) -> Sequence[StoredFile]:
        return self._tables[table].files

    def measure(self, requests: Collection[Request[Any]]) -> Answers:
        parts = {
            request: [part for expression in request.expressions for part in expression.walk()] for request in requests
        }
        queries = [request for request in requests if isinstance(request, rq.QueryRows)]
        inner = (part for each in parts.values() for part in each if isinstance(part, ex.SqlCondition | ex.InQuery))
        if sql := {holder.text for holder in (*queries, *inner)}:
            self._sql.prepare(sql)
        # What needs the keys that repeat waits for the pass that finds them.
        passes: defaultdict[tuple[bool, str], list[Request[Any]]] = defaultdict(list)
        for request in requests:
            if not isinstance(request, rq.QueryRows):
                passes[any(isinstance(part, ex.Repeated) for part in parts[request]), request.table].append(request)
        answers: Answers = {}
        for (_, table), shared in sorted(passes.items()):
            doubts = {rq.Count(where=doubt, table=table): doubt.column for doubt in self._presumptions.doubts(table)}
            answers |= self._measure_apart_from_faults(table, [*shared, *doubts])
            self._tables[table].vouch(name for count, name in doubts.items() if answers.pop(count) == 0)
        for query in queries:
            answers[query] = self._query_rows(query)
        return answers

    def rows(self, where: Expr, marks: Sequence[Mark] | None) -> pl.LazyFrame:
        return self._rows(where, marks, for_csv=False)

    def write_rows(self, path: Path, marks: Sequence[Mark]) -> None:
        row_files.require_destination(path, self._tables.values())
        self._progress("writing rows", 0)
        try:
            row_files.write(self._rows(TRUE, marks, for_csv=path.suffix.lower() == ".csv"), path)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise DqdlError(f"cannot write {path}: {getattr(error, 'strerror', None) or _first_line(error)}") from error

    def _rows(self, where: Expr, marks: Sequence[Mark] | None, *, for_csv: bool) -> pl.LazyFrame:
        """A CSV file gets the characters that a text file had, not their values written anew."""
        table, plan = self._tables[PRIMARY], self._plan(PRIMARY)
        names = [name for name in table.columns if marks is None or name not in (*outcomes.LISTS, RESULT_COLUMN)]
        table.confirm(() if for_csv else names)
        values = [(column(name) if for_csv else table.value(name)).alias(name) for name in names]
        tests, kept = [plan.translate(mark.outcome) for mark in marks or ()], plan.translate(where)
        frame = plan.frame.filter(kept)
        if marks is None:
            return frame.select(values)
        lists = outcomes.outcome_lists([mark.text for mark in marks], tests, as_json=for_csv)
        return frame.select(*values, lists.alias(outcomes.LISTS[0]), outcomes.overall(tests)).unnest(outcomes.LISTS[0])

    @cached_property
    def _sql(self) -> SqlSession:
        from dqdl.sql.session import SqlSession

        return SqlSession(self._tables, self._now)

    def _query_rows(self, query: rq.QueryRows) -> object:
        self._progress("running SQL", 0)
        try:
            return tuple(self._sql.query(query.text, query.limit).iter_rows())
        except RuleError as error:
            return error

    def _plan(self, table: str) -> Plan:
        return Plan(self._tables[table], self._look_up)

    def _batches(self, plan: Plan, expressions: Sequence[Expr], stage: str) -> Iterator[Batch]:
        return batches(plan, expressions, lambda rows: self._progress(stage, rows))

    def _measure_apart_from_faults(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        """A request that cannot be translated is set aside at once. One that breaks the scan is found by halving."""
        answers: Answers = {}
        plan = self._plan(table)  # kept for the reruns, so that a regex that ran away is not waited for again
        for request in requests:
            try:
                for expression in request.expressions:
                    plan.translate(expression)
            except _FAULTS as error:
                answers[request] = _as_rule_error(error)
        groups, source_is_sound = [[request for request in requests if request not in answers]], False
        while groups:
            group = groups.pop()
            try:
                answers |= self._scan(plan, group)
            except _FAULTS as error:
                if not (source_is_sound or isinstance(error, RuleError)):
                    self._require_readable(table)
                    source_is_sound = True
                if len(group) > 1:
                    groups += [group[: len(group) // 2], group[len(group) // 2 :]]
                else:
                    answers |= dict.fromkeys(group, _as_rule_error(error))
        return answers

    def _require_readable(self, name: str) -> None:
        table = self._tables[name]
        try:
            for _ in table.frame.collect_batches():
                pass
        except _FAULTS as error:
            raise failure(table, error) from None

    def _scan(self, plan: Plan, requests: Sequence[Request[Any]]) -> Answers:
        accumulators = {request: self._accumulator(request) for request in requests}
        work = [(request.where, accumulator) for request, accumulator in accumulators.items()]
        needed = [expression for request in requests for expression in request.expressions]
        for batch in self._batches(plan, needed, "checking") if requests else ():
            for where, accumulator in work:
                if rows := batch.count(where):
                    accumulator.add(rows, *batch.values(accumulator.inputs, where))
            if not (work := [(where, accumulator) for where, accumulator in work if not accumulator.is_full]):
                break
        answers: Answers = {request: accumulator.answer() for request, accumulator in accumulators.items()}
        for request, accumulator in accumulators.items():
            if isinstance(accumulator, RepeatFinder) and request.table == PRIMARY:
                repeated = KeySet(accumulator.inputs, accumulator.repeated, request.where)
                self._lookups[ex.Repeated(accumulator.inputs, request.where)] = repeated
        return answers

    def _accumulator(self, request: Request[Any]) -> Accumulator:
        if not isinstance(request, rq.Frequencies):
            return _ACCUMULATORS[type(request)](request)

        def rescan() -> Iterator[list[pl.Series]]:
            for batch in self._batches(self._plan(request.table), request.expressions, "confirming repeats"):
                yield batch.values(request.keys, request.where)

        return RepeatFinder(request, rescan)

    def _look_up(self, expression: Expr) -> Lookup:
        if expression not in self._lookups:
            try:
                self._lookups[expression] = self._compute_lookup(expression)
            except RuleError as error:
                self._lookups[expression] = error
        if isinstance(found := self._lookups[expression], RuleError):
            raise found
        return found

    def _compute_lookup(self, expression: Expr) -> Lookup:
        match expression:
            case Doubt():
                return expression.test
            case ex.SqlCondition(text):
                return self._sql.predicate(text)
            case ex.InQuery(text):
                self._progress("running SQL", 0)
                return returned_rows(self._sql.query(text), self._tables[PRIMARY])
            case ex.InTable(ours, table, theirs):
                self._progress(f"reading {table}", 0)
                try:
                    members = self._plan(table).select(theirs).unique().collect()
                except _FAULTS:
                    self._require_readable(table)
                    raise
                members.columns = key_names(members.width)
                return KeySet(ours, members)
            case ex.Repeated(keys, among):
                self._scan(self._plan(PRIMARY), [rq.Frequencies(keys, where=among)])
                return self._look_up(expression)
        raise TypeError(f"no translation for {expression!r}")


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def _as_rule_error(error: BaseException) -> RuleError:
    """Polars appends its own account of the expression, and its messages can quote data values."""
    if isinstance(error, RuleError):
        return RuleError(str(error).partition("\n\nThis error occurred")[0], error.values)
    return RuleError(f"the engine could not compute this ({type(error).__name__})", [(_first_line(error), 0)])
