"""Answers metric requests in a database server, or else on Polars from a copy in the same snapshot."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.engines.base import BaseEngine, counts_for, planned_for_other_types
from dqdl.engines.database.copies import Needs, without_row_numbers
from dqdl.engines.database.dialect import Unpushable
from dqdl.engines.database.groupings import ServerSegments
from dqdl.engines.database.passes import ServerPasses
from dqdl.engines.database.scan import Scan
from dqdl.engines.faults import FaultIsolator, Faults
from dqdl.engines.inferred_types import InferredTypes
from dqdl.engines.polars.engine import PolarsEngine
from dqdl.engines.pushdown.passes import Answers
from dqdl.errors import RuleError, SourceError, UsageError
from dqdl.sources import databases
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sources.databases.table import DatabaseTable, RefusedQueryError
from dqdl.sources.reader import read
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile
from dqdl.storage.scratch import run_scratch
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Mark, PartOpener, Progress
from dqdl.vocabulary.expressions import PRIMARY, Expr, View
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.probes import SqlProbe, SqlRole
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from dqdl.engines.database.statements import Statements

_DOUBTFUL = "values on which the server's answer might differ from ours"


def open_engine(sources: Mapping[str, object], now: datetime, progress: Progress | None) -> DatabaseEngine:
    if not databases.is_on_a_server(sources[PRIMARY]):
        raise UsageError("the SQL engine needs a table in PostgreSQL, MySQL or MariaDB, read with no options or types")
    with one_snapshot():
        tables = {alias: _opened(source) for alias, source in sources.items()}
    return DatabaseEngine(tables, now, progress)


def _opened(source: object) -> DatabaseTable | Table:
    return databases.opened(source) if databases.is_on_a_server(source) else read(source)


class _TypesChanged(Exception):
    """A presumed type has proved wrong, so what was written for it is void."""


class DatabaseEngine(BaseEngine[DatabaseTable | Table]):
    has_order = False
    sample_cells = 20_000  # so that little leaves the server

    def __init__(self, tables: Mapping[str, DatabaseTable | Table], now: datetime, progress: Progress | None) -> None:
        super().__init__(tables, progress)
        self._now, self._scratch = now, run_scratch()
        self._servers = {alias: each for alias, each in tables.items() if isinstance(each, DatabaseTable)}
        self.name = self._servers[PRIMARY].server
        self._copied: dict[str, None] = {}
        self._odd: dict[str, Sequence[tuple[str, int]]] = {}
        self._whole: PolarsEngine | None = None
        self._first: tuple[object, Answers] | None = None  # the session of the run, and what was found in it
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._statements = cache(self._new_statements)
        self._scans: dict[str, Scan] = {}
        by_login: defaultdict[object, dict[str, Scan]] = defaultdict(dict)
        for alias, table in self._servers.items():
            beside = by_login[table.address.login]
            beside[alias] = self._scans[alias] = Scan(table, beside, self._statements)

    def _new_statements(self) -> Statements:
        from dqdl.engines.database.statements import Statements

        return Statements(self._tables, self._now)

    @property
    def fallbacks(self) -> Sequence[str]:
        return list(self._copied)

    def confirm_types(self) -> bool:
        """The queries have tested the presumed types on the rows that they read."""
        local = (
            table.confirm(self._inferred_types.columns(alias))
            for alias, table in self._tables.items()
            if isinstance(table, Table)
        )
        changed = any(list(local)) or self._inferred_types.have_changed()
        self._inferred_types = InferredTypes(self._tables)
        if changed:
            self._first = self._whole = None
            self._copied.clear()
            self._start_afresh()
        return changed

    def odd_values(self, sql: str) -> Sequence[tuple[str, int]]:
        return self._odd.get(self._counted.get(sql, sql), ())

    def _odd_columns(self, sql: str) -> Iterable[tuple[str, str]]:
        return ()

    def probes(self, sql: str, role: SqlRole) -> Sequence[SqlProbe]:
        return self._statements().session.probes(sql, role)

    def is_of_its_row(self, sql: str) -> bool:
        return self._statements().session.is_of_its_row(sql)

    def measure(self, requests: Collection[Request[Any]]) -> Answers:
        with self._reading() as session:
            while True:
                try:
                    answers = self._with_counts(requests)
                except _TypesChanged:
                    self._start_afresh()
                    if self._inferred_types.have_changed():
                        return planned_for_other_types(requests)
                else:
                    self._first = self._first or (session, answers)
                    return answers

    def queries(self, requests: Collection[Request[Any]]) -> Iterator[str]:
        """Yield the SQL that `measure` would send, each after any comment on it."""
        with self._reading():
            answers, pushed = self._sorted(_with_shared(requests, counts_for(requests)))
            for table, shared in pushed.items():
                yield from self._passes(table, shared).queries(shared)
            fallen = {request: each for request, each in answers.items() if isinstance(each, Unpushable)}
            needs, reasons = Needs(self._tables, fallen), "; ".join(dict.fromkeys(map(str, fallen.values())))
            for alias in (alias for alias in needs.rows if alias in self._servers):
                copy = self._servers[alias].copy_query(*self._part(alias, needs))
                yield f"-- copied to Polars for {' '.join(reasons.split())}\n{copy}"

    def limited(self, where: Expr) -> DatabaseTable:
        """Return the primary rows that meet a condition on their own values. Raises RuleError if it is Unpushable."""
        scan = self._scans[PRIMARY]
        test = scan.sql(where)
        # Under any plan a guard must see the same rows, or one query could fail where another did not.
        is_plain = test.text in (test.implied, f"({test.implied})") or not test.implied
        exact = test if is_plain else scan.ops.only_if(test.implied, test)
        return scan.table.limited(scan.ops.as_filter(test._replace(text=exact.text)))

    def from_key(self, name: str, lowest: Any) -> DatabaseTable:
        """Return the primary rows from this value of a column on, and those whose value has no place in the order."""
        scan = self._scans[PRIMARY]
        key, literal = scan.table.reference(name), scan.ops.literal
        earliest = [f"{key} < {literal(date.min)}"] if isinstance(lowest, date) else []
        return scan.table.limited(" OR ".join([f"{key} >= {literal(lowest)}", f"{key} IS NULL", *earliest]))

    def checksum(self, names: Sequence[str]) -> str:
        """Return SQL for a 32-bit checksum of these columns in a primary row. Making their text would be slow."""
        scan, checksum = self._scans[PRIMARY], "1"
        for name in names:
            dtype = scan.table.column(name).dtype
            kind = "integer hash" if dtype.is_integer() else "time hash" if dtype in (pl.Date, pl.Datetime) else "hash"
            checksum = scan.ops.dialect(kind, scan.table.reference(name), checksum)
        return f"mod({checksum}, {2**32})"

    def sample(self, share: float) -> DatabaseTable:
        """Return about this share of the primary rows. It is for one copy, since each query draws anew."""
        ops = self._scans[PRIMARY].ops
        return self._servers[PRIMARY].limited(f"{ops.dialect('random')} < {ops.literal(share)}")

    @contextmanager
    def _reading(self) -> Iterator[object]:
        with self._scratch.in_use(), self._servers[PRIMARY].session() as session:
            if (
                self._first
                and self._first[0] is not session
                and not all(t.is_as_opened() for t in self._servers.values())
            ):
                raise self._changed()
            yield session

    def _with_counts(self, requests: Collection[Request[Any]]) -> Answers:
        """A query that only counts rows joins the shared scan. If it fails there, the query says what is wrong."""
        counts = counts_for(requests)
        answers = self._measure(_with_shared(requests, counts))
        for query, count in counts.items():
            if isinstance(rows := answers[count], int):
                answers[query] = self._answer_as_count(query, count, rows)
        answers |= self._measure([query for query in counts if query not in answers])
        return {request: answers[request] for request in requests}

    def _measure(self, requests: Collection[Request[Any]]) -> Answers:
        if self._whole or any(isinstance(request, rq.Remember) for request in requests):
            return self._measure_whole(requests)
        answers, pushed = self._sorted(requests)
        for table, shared in pushed.items():
            answers |= self._passes(table, shared).answer(table, shared)
        fallen = {request: each for request, each in answers.items() if isinstance(each, Unpushable)}
        if drawn := [each for each in requests if any(ex.RowDraw() in part.walk() for part in each.expressions)]:
            fallen |= dict.fromkeys(drawn, next((fallen[each] for each in drawn if each in fallen), None))  # type: ignore[arg-type]
        return answers | self._on_copies({request: reason for request, reason in fallen.items() if reason})

    def _sorted(self, requests: Iterable[Request[Any]]) -> tuple[Answers, Mapping[str, Sequence[Request[Any]]]]:
        """Return why some requests cannot be written for a server, and the others by table."""
        refused: Answers = {}
        pushed: defaultdict[str, list[Request[Any]]] = defaultdict(list)
        for request in requests:
            try:
                self._vet(request)
                pushed[request.table].append(request)
            except RefusedQueryError:
                refused[request] = Unpushable("SQL that the server cannot plan")
            except RuleError as error:
                refused[request] = error
        return refused, pushed

    def _vet(self, asked: Request[Any]) -> None:
        request, by, _ = Measurement.of(asked)
        if (scan := self._scans.get(request.table)) is None:
            raise Unpushable("")
        ServerSegments(scan, by)
        if isinstance(request, rq.QueryRows):
            self._statements().query(request.text)
        for expression in request.expressions:
            if ex.RowDraw() not in expression.walk():
                scan.keys([expression])

    def _passes(self, table: str, requests: Sequence[Request[Any]]) -> ServerPasses:
        server = self._servers[table]
        relied_on = self._inferred_types.columns(table)
        watched = [name for name in relied_on if server.column(name).is_unfit and not server.has_odd_values(name)]

        def as_rule_error(error: BaseException) -> RuleError:
            if isinstance(error, RuleError):
                return error
            needs = Needs(self._tables, requests)
            needs.columns[table].update(watched)
            self._confirm({alias: (names, "") for alias, names in needs.columns.items()})
            return Unpushable(_DOUBTFUL)

        isolator = FaultIsolator((), Faults((RuleError, RefusedQueryError), as_rule_error))
        return ServerPasses(self._scans[table], self._statements, watched, isolator, self._progress)

    def _confirm(self, parts: Mapping[str, tuple[Iterable[str], str]]) -> None:
        changes = [self._servers[alias].confirm(*part) for alias, part in parts.items() if alias in self._servers]
        if any(changes):
            raise _TypesChanged

    def _part(self, alias: str, needs: Needs) -> tuple[list[str], str]:
        """Return the columns to copy, and a condition on the rows. Only all of its values say what an odd column is."""
        table = self._servers[alias]
        names = [name for name in table.columns if name in needs.columns[alias]] or table.columns[:1]
        return names, "" if any(map(table.has_odd_values, names)) else self._scans[alias].implied(needs.rows[alias])

    def _on_copies(self, reasons: Mapping[Request[Any], Unpushable]) -> Answers:
        if not reasons:
            return {}
        needs = Needs(self._tables, reasons)
        parts = {alias: self._part(alias, needs) for alias in needs.rows if alias in self._servers}
        self._confirm(parts)
        self._progress("copying", 0)
        tables = {alias: each if isinstance(each, Table) else each.outline() for alias, each in self._tables.items()}
        tables |= {alias: self._servers[alias].copy(*part) for alias, part in parts.items()}
        if parts:
            names = listed([name for columns, _ in parts.values() for name in columns], most=8)
            causes = "; ".join(filter(None, dict.fromkeys(map(str, reasons.values()))))
            self._copied[f"Polars ran on a copy of {names} for {causes}"] = None
        return self._on_polars(PolarsEngine(tables, self._now, self._progress), reasons)

    def _on_polars(self, engine: PolarsEngine, requests: Collection[Request[Any]]) -> Answers:
        answers = engine.measure(dict.fromkeys(map(without_row_numbers, requests)))
        holders = (part for each in requests for whole in each.expressions for part in whole.walk())
        for text in {
            each.text for each in (*requests, *holders) if isinstance(each, rq.QueryRows | ex.SqlCondition | ex.InQuery)
        }:
            self._odd[text] = engine.odd_values(text)
        return {request: answers[without_row_numbers(request)] for request in requests}

    def _measure_whole(self, requests: Collection[Request[Any]]) -> Answers:
        """Rows that will be split are judged on the very copy that is split."""
        if not self._whole:
            self._confirm({alias: (table.columns, "") for alias, table in self._servers.items()})
            self._whole = self._copy_all()
            self._copied["Polars ran on a copy of the whole table, since rows are quarantined"] = None
        return self._on_polars(self._whole, requests)

    def _copy_all(self) -> PolarsEngine:
        self._progress("copying", 0)
        return PolarsEngine({alias: read(table) for alias, table in self._tables.items()}, self._now, self._progress)

    def _rows_as_checked(self) -> PolarsEngine:
        """Return a copy of all. If the run's snapshot has ended, the rules must find again what they found then."""
        if not self._whole:
            with self._reading() as session:
                if self._first and self._first[0] is not session:
                    found = self._first[1]
                    if not _is_same(list(found.values()), list(map(self.measure(found).get, found))):
                        raise self._changed()
                self._whole = self._copy_all()
        return self._whole

    def _changed(self) -> SourceError:
        return SourceError(
            f"{self._servers[PRIMARY].name} has changed since it was checked; check it again, "
            f"with {Option('engine', 'polars').keyword} or inside dqdl.one_snapshot() to keep its rows"
        )

    def rows(self, where: Expr, marks: Sequence[Mark] | None, view: View = View.VALUE) -> pl.LazyFrame:
        return self._rows_as_checked().rows(where, marks, view)

    def write_rows(self, path: Path, marks: Sequence[Mark]) -> None:
        self._rows_as_checked().write_rows(path, marks)

    def split_by_key(
        self, key: Expr, held: DataType, values: Sequence[object], columns: Collection[str]
    ) -> Sequence[PartOpener]:
        return self._rows_as_checked().split_by_key(key, held, values, columns)

    def split_by_files(self, groups: Sequence[Sequence[StoredFile]]) -> None:
        return None


def _with_shared(requests: Iterable[Request[Any]], counts: Mapping[Any, rq.Count]) -> Collection[Request[Any]]:
    return dict.fromkeys(counts.get(request, request) for request in requests)


def _is_same(one: Any, other: Any) -> bool:
    """A server may add floats in another order each time."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9) or (math.isnan(one) and math.isnan(other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return _is_same(list(one.items()), list(other.items()))
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return str(one) == str(other) if isinstance(one, RuleError) else bool(one == other)
