"""Answers metric requests and marks rows, on Polars."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.engines.polars import outcomes, summaries
from dqdl.engines.polars.accumulator import Accumulator
from dqdl.engines.polars.expressions import viewed
from dqdl.engines.polars.inferred_types import InferredTypes
from dqdl.engines.polars.keys import COUNTER_BYTES, RepeatFinder
from dqdl.engines.polars.lookups import Lookups
from dqdl.engines.polars.plan import PolarsPlan
from dqdl.engines.polars.scan import FAULTS, feed, require_readable
from dqdl.engines.polars.tallies import Tallier
from dqdl.errors import DqdlError, RuleError
from dqdl.frames.dtypes import from_polars
from dqdl.sources import row_files
from dqdl.sources.table import Table
from dqdl.storage.failures import first_line, without_plan
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import RESULT_COLUMN, Mark, Progress
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr, View
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile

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
    rq.Remember: summaries.BitKeeper,
}


class PolarsEngine:
    name = f"Polars {pl.__version__}"

    def __init__(self, tables: Mapping[str, Table], now: datetime, progress: Progress | None = None) -> None:
        self._tables = tables
        self._progress = progress or (lambda stage, rows: None)
        self._inferred_types = InferredTypes(tables)
        self._lookups = Lookups(tables, now, self._progress)
        self._remembered: dict[Expr, pl.Series] = {}
        self._count_odd = cache(lambda table, name: tables[table].count_odd(name))

    @property
    def tables(self) -> Collection[str]:
        return self._tables.keys()

    def column_names(self, table: str) -> Collection[str]:
        return self._tables[table].stored_schema.keys()

    def is_written(self, table: str, column: str) -> bool:
        return self._tables[table].is_written(column)

    def column_type(self, table: str, column: str) -> DataType:
        self._inferred_types.note(table, column)
        return from_polars(self._tables[table].dtype(column))

    def usual_type(self, table: str, column: str) -> DataType:
        self._inferred_types.note(table, column)
        return from_polars(self._tables[table].usual_type(column))

    def odd_values(self, sql: str) -> Sequence[tuple[str, int]]:
        return [(name, self._count_odd(table, name)) for table, name in self._lookups.sql.odd_columns(sql)]

    def ambiguity(self, table: str, column: str) -> str | None:
        self._inferred_types.note(table, column)
        return self._tables[table].ambiguity(column)

    def confirm_types(self) -> bool:
        self._progress("reading types", 0)
        if overturned := self._inferred_types.settle():
            self._lookups.forget()
            self._remembered.clear()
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
            self._lookups.sql.prepare(sql)
        if self._inferred_types.have_changed():
            return dict.fromkeys(requests, RuleError("the rule was planned for another column type"))
        # What needs the keys that repeat waits for the pass that finds them.
        passes: defaultdict[tuple[bool, str], list[Request[Any]]] = defaultdict(list)
        for request in requests:
            if not isinstance(request, rq.QueryRows):
                passes[any(isinstance(part, ex.Repeated) for part in parts[request]), request.table].append(request)
        answers: Answers = {}
        for (_, table), shared in sorted(passes.items()):
            doubts = {rq.Count(where=doubt, table=table): doubt.column for doubt in self._inferred_types.doubts(table)}
            answers |= self._measure_apart_from_faults(table, [*shared, *doubts])
            self._tables[table].mark_confirmed(name for count, name in doubts.items() if answers.pop(count) == 0)
        for query in queries:
            answers[query] = self._query_rows(query)
        for request, answer in answers.items():
            if isinstance(request, rq.Remember) and isinstance(answer, pl.Series):
                self._remembered[request.condition] = answer
        return answers

    def rows(self, where: Expr, marks: Sequence[Mark] | None, view: View = View.VALUE) -> pl.LazyFrame:
        return self._rows(where, marks, view, for_csv=False)

    def write_rows(self, path: Path, marks: Sequence[Mark]) -> None:
        row_files.require_destination(path, self._tables.values())
        self._progress("writing rows", 0)
        try:
            for_csv = path.suffix.lower() == ".csv"
            row_files.write(self._rows(TRUE, marks, View.WRITTEN if for_csv else View.VALUE, for_csv=for_csv), path)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            if reason := getattr(error, "strerror", None):
                raise DqdlError(f"cannot write {path}: {reason}") from error
            raise DqdlError(f"cannot write {path}", first_line(error)) from error

    def _rows(self, where: Expr, marks: Sequence[Mark] | None, view: View, *, for_csv: bool) -> pl.LazyFrame:
        """A CSV file gets the characters that a text file had, not their values written anew."""
        table, plan = self._tables[PRIMARY], self._lookups.plan(PRIMARY)
        names = [name for name in table.columns if marks is None or name not in (*outcomes.LISTS, RESULT_COLUMN)]
        table.confirm(names if view is View.VALUE else ())
        values = [viewed(table, name, view).alias(name) for name in names]
        plan.recall(self._remembered)
        tests, kept = [plan.translate(mark.outcome) for mark in marks or ()], plan.translate(where)
        frame = plan.frame.filter(kept)
        if marks is None:
            return frame.select(values)
        lists = outcomes.outcome_lists([mark.text for mark in marks], tests, as_json=for_csv)
        marked = frame.select(*values, lists.alias(outcomes.LISTS[0]), outcomes.overall(tests))
        return (marked if table.columns else marked.clear()).unnest(outcomes.LISTS[0])

    def _query_rows(self, query: rq.QueryRows) -> object:
        self._progress("running SQL", 0)
        try:
            return tuple(self._lookups.sql.query(query.text, query.limit).iter_rows())
        except FAULTS as error:
            return _as_rule_error(error)

    def _measure_apart_from_faults(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        """A request that cannot be translated is set aside at once. One that breaks the scan is found by halving."""
        answers: Answers = {}
        plan = self._lookups.plan(table)  # kept for the reruns, so that a regex that ran away is not waited for again
        for request in requests:
            try:
                for expression in request.expressions:
                    plan.translate(expression)
            except FAULTS as error:
                answers[request] = _as_rule_error(error)
        groups, source_is_sound = [[request for request in requests if request not in answers]], False
        while groups:
            group = groups.pop()
            try:
                answers |= self._scan(plan, group)
            except FAULTS as error:
                if not (source_is_sound or isinstance(error, RuleError)):
                    require_readable(self._tables[table])
                    source_is_sound = True
                if len(group) > 1:
                    groups += [group[: len(group) // 2], group[len(group) // 2 :]]
                else:
                    answers |= dict.fromkeys(group, _as_rule_error(error))
        return answers

    def _scan(self, plan: PolarsPlan, requests: Sequence[Request[Any]]) -> Answers:
        room = COUNTER_BYTES // max(1, sum(isinstance(request, rq.Frequencies) for request in requests))
        makers = _ACCUMULATORS | {rq.Frequencies: lambda request: RepeatFinder(request, room)}
        accumulators = {request: makers[type(request)](request) for request in requests}
        feed(plan, accumulators, self._progress)
        answers: Answers = {request: accumulator.answer() for request, accumulator in accumulators.items()}
        for request, accumulator in accumulators.items():
            if isinstance(accumulator, RepeatFinder) and request.table == PRIMARY:
                self._lookups.remember_repeats(ex.Repeated(accumulator.inputs, request.where), accumulator)
        return answers


def _as_rule_error(error: BaseException) -> RuleError:
    """Polars' own messages can quote data values."""
    if isinstance(error, RuleError):
        return RuleError(without_plan(error), error.values)
    if isinstance(error, DqdlError):
        raise error
    if isinstance(error, OSError) and error.strerror:
        return RuleError(f"cannot use a temporary file: {error.strerror}; set TMPDIR to a folder with room")
    return RuleError(f"the engine could not compute this ({type(error).__name__})", [(first_line(error), 0)])
