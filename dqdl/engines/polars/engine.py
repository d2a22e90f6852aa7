"""Answers metric requests and marks rows, on Polars."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.engines.base import BaseEngine, counts_for, planned_for_other_types
from dqdl.engines.faults import FaultIsolator, Faults
from dqdl.engines.polars import outcomes
from dqdl.engines.polars.expressions import viewed
from dqdl.engines.polars.inferred_types import type_checks
from dqdl.engines.polars.lookups import Lookups
from dqdl.engines.polars.plan import Native
from dqdl.engines.polars.scan import FAULTS
from dqdl.errors import DqdlError, RuleError
from dqdl.sources.reader import read
from dqdl.sources.table import Table
from dqdl.storage.failures import first_line, without_plan
from dqdl.storage.listing import StoredFile
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import RESULT_COLUMN, Mark, PartOpener, Progress
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr, View
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.probes import SqlProbe, SqlRole
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.sql.summaries import QuerySummary

Answers = dict[Request[Any], object]

_MOST_BYTES_REMEMBERED = 2**30  # of a table's files


def open_engine(sources: Mapping[str, object], now: datetime, progress: Progress | None) -> PolarsEngine:
    return PolarsEngine({alias: read(source) for alias, source in sources.items()}, now, progress)


class PolarsEngine(BaseEngine[Table]):
    name = f"Polars {pl.__version__}"

    def __init__(self, tables: Mapping[str, Table], now: datetime, progress: Progress | None = None) -> None:
        super().__init__(tables, progress)
        self._lookups = Lookups(tables, now, self._progress)
        self._remembered: dict[Expr, pl.Series] = {}
        self._has_scanned = False

    def column_names(self, table: str) -> Collection[str]:
        return self._tables[table].stored_schema.keys()  # a list would be made and searched for every rule

    def confirm_types(self) -> bool:
        self._progress("reading types", 0)
        if changed := self._inferred_types.confirm():
            self._lookups.forget()
            self._remembered.clear()
            self._has_scanned = False
        return changed

    def measure(self, requests: Collection[Request[Any]]) -> Answers:
        """A query that only counts or aggregates joins the shared scan. If it fails there, it is run, to say why."""
        if not (queries := [request for request in requests if isinstance(request, rq.QueryRows)]):
            return self._scan_for(requests)
        from dqdl.engines.polars.query_scans import QueryScans
        from dqdl.sql.connections import shared_connections

        self._prepare_sql(requests)
        counts, sql = counts_for(queries), self._lookups.sql
        summaries = {text: sql.summary(text, Native) for text in (each.text for each in queries if each not in counts)}
        added: list[Request[Any]] = [count for count in dict.fromkeys(counts.values()) if count not in requests]
        with closing(QueryScans(self._tables)) as scans, shared_connections():
            for text, summary in summaries.items():
                if summary:
                    added += summary.requests
                elif scans.is_worthwhile:
                    added += scans.requests(text, sql.scans(text))
            answers = self._scan_for([*requests, *added])
            for query in queries:
                if query in counts and isinstance(rows := answers[counts[query]], int):
                    answers[query] = self._answer_as_count(query, counts[query], rows)
                elif query not in answers:
                    row = _summed_up(summaries.get(query.text), answers)
                    answers[query] = (row,) if row else self._query_rows(query, scans.read(query.text, answers))
        return {request: answers[request] for request in requests}

    def probes(self, sql: str, role: SqlRole) -> Sequence[SqlProbe]:
        return self._lookups.sql.probes(sql, role)

    def is_of_its_row(self, sql: str) -> bool:
        return self._lookups.sql.is_of_its_row(sql)

    def rows(self, where: Expr, marks: Sequence[Mark] | None, view: View = View.VALUE) -> pl.LazyFrame:
        return self._rows(where, marks, view)

    def write_rows(self, path: Path, marks: Sequence[Mark]) -> None:
        from dqdl.sources import row_files

        row_files.require_destination(path, self._tables.values())
        self._progress("writing rows", 0)
        try:
            form = path.suffix.lower().removeprefix(".")
            rows = self._rows(TRUE, marks, View.WRITTEN if form == "csv" else View.VALUE, form)
            row_files.write(rows, path, outcomes.LISTS)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            if reason := getattr(error, "strerror", None):
                raise DqdlError(f"cannot write {path}: {reason}") from error
            raise DqdlError(f"cannot write {path}", first_line(error)) from error

    def split_by_key(
        self, key: Expr, held: DataType, values: Sequence[object], columns: Collection[str]
    ) -> Sequence[PartOpener]:
        from dqdl.engines.polars.splits import places, split_rows

        table = self._tables[PRIMARY]
        return self._openers(split_rows(table, places(table, key, held, values), len(values), columns))

    def split_by_files(self, groups: Sequence[Sequence[StoredFile]]) -> Sequence[PartOpener] | None:
        from dqdl.engines.polars.splits import split_files

        parts = split_files(self._tables[PRIMARY], groups)
        return None if parts is None else self._openers(parts)

    def _openers(self, parts: Sequence[Table]) -> list[PartOpener]:
        return [partial(PolarsEngine, {**self._tables, PRIMARY: part}) for part in parts]

    def _odd_columns(self, sql: str) -> Iterable[tuple[str, str]]:
        return self._lookups.sql.odd_columns(sql)

    def _prepare_sql(self, requests: Collection[Request[Any]]) -> None:
        holders = (part for request in requests for part in (request, *request.subexpressions()))
        if sql := {each.text for each in holders if isinstance(each, rq.QueryRows | ex.SqlCondition | ex.InQuery)}:
            self._lookups.sql.prepare(sql)

    def _scan_for(self, requests: Collection[Request[Any]]) -> Answers:
        """Answer all but the queries, or void them all if settling the types for SQL has changed one."""
        self._prepare_sql(requests)
        if self._inferred_types.have_changed():
            return planned_for_other_types(requests)
        # What needs the keys that repeat waits for the pass that finds them.
        finds_repeats = any(isinstance(request.bare, rq.Frequencies) for request in requests)
        passes: defaultdict[tuple[bool, str], list[Request[Any]]] = defaultdict(list)
        for request in requests:
            if not isinstance(request, rq.QueryRows):
                waits = finds_repeats and any(isinstance(part, ex.Repeated) for part in request.subexpressions())
                passes[waits, request.table].append(request)
        answers: Answers = {}
        for (_, table), shared in sorted(passes.items()):
            checks = type_checks(table, self._tables[table], self._inferred_types.columns(table))
            hints = [] if self._has_scanned else _costly_tests(self._tables[table], shared)
            found = self._measure_apart_from_faults(table, list(dict.fromkeys([*shared, *checks, *hints])))
            answers |= {request: found[request] for request in shared}
            for request, answer in () if self._tables[table].may_change_unseen else found.items():
                if isinstance(request, rq.Remember) and isinstance(answer, pl.Series):
                    self._remembered[request.condition] = answer
        self._has_scanned = True
        return answers

    def _rows(self, where: Expr, marks: Sequence[Mark] | None, view: View, form: str = "") -> pl.LazyFrame:
        """`form` is the format of the file that the rows are for, if any."""
        table, plan = self._tables[PRIMARY], self._lookups.plan(PRIMARY)
        names = [name for name in table.columns if marks is None or name not in (*outcomes.LISTS, RESULT_COLUMN)]
        table.confirm(names if view is View.VALUE else ())
        values = [viewed(table, name, view).alias(name) for name in names]
        plan.recall(self._remembered)
        tests, kept = [plan.translate(mark.outcome) for mark in marks or ()], plan.translate(where)
        frame = plan.frame.filter(kept)
        if marks is None:
            return frame.select(values)
        lists = outcomes.outcome_lists([mark.text for mark in marks], tests, form)
        marked = frame.select(*values, lists.alias(outcomes.LISTS[0]), outcomes.overall(tests))
        return (marked if table.columns else marked.clear()).unnest(outcomes.LISTS[0])

    def _query_rows(self, query: rq.QueryRows, read: Mapping[str, pl.LazyFrame]) -> object:
        self._progress("running SQL", 0)
        try:
            return tuple(self._lookups.sql.query(query.text, query.limit, read).iter_rows())
        except FAULTS as error:
            return _as_rule_error(error)

    def _measure_apart_from_faults(self, table: str, requests: Sequence[Request[Any]]) -> Answers:
        """A request that cannot be translated is set aside at once. One that breaks the scan is found by halving."""
        answers: Answers = {}
        plan = self._lookups.plan(table)  # kept for the reruns, so that a regex that ran away is not waited for again
        if table == PRIMARY and self._remembered:
            used = {part for request in requests for part in request.subexpressions()}
            plan.recall({test: bits for test, bits in self._remembered.items() if test in used or ~test in used})
        for request in requests:
            try:
                Measurement.of(request)
                for expression in request.expressions:
                    plan.translate(expression)
            except FAULTS as error:
                answers[request] = _as_rule_error(error)
        isolate = FaultIsolator([self._tables[table]], Faults(FAULTS, _as_rule_error))
        sound = [request for request in requests if request not in answers]
        return answers | isolate(sound, partial(self._lookups.measure, plan))


def _summed_up(summary: QuerySummary | None, answers: Answers) -> tuple[object] | None:
    """Return the query's one row, unless something has gone wrong."""
    if summary is None or any(isinstance(answers[request], RuleError) for request in summary.requests):
        return None
    with suppress(*FAULTS):
        return (summary.value([answers[request] for request in summary.requests]),)
    return None


def _costly_tests(table: Table, requests: Iterable[Request[Any]]) -> list[rq.Remember]:
    """Return the conditions with a regex. A bit a row spares explanations and rows from matching it again."""
    if table.may_change_unseen or sum(file.size for file in table.files) > _MOST_BYTES_REMEMBERED:
        return []
    scopes = (request.where for request in requests if request.table == PRIMARY)
    return [rq.Remember(test) for test in scopes if any(isinstance(part, ex.Matches) for part in test.walk())]


def _as_rule_error(error: BaseException) -> RuleError:
    """Polars' own messages can quote data values."""
    if isinstance(error, RuleError):
        return RuleError(without_plan(error), error.values)
    if isinstance(error, DqdlError):
        raise error
    if isinstance(error, OSError) and error.strerror:
        return RuleError(f"cannot use a temporary file: {error.strerror}; set TMPDIR to a folder with room")
    return RuleError(f"the engine could not compute this ({type(error).__name__})", [(first_line(error), 0)])
