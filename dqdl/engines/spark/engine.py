"""Answers metric requests and marks rows, on Spark."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.engines.base import BaseEngine, planned_for_other_types
from dqdl.engines.faults import FaultIsolator, Faults
from dqdl.engines.pushdown.passes import Answers, own_parts
from dqdl.engines.spark import rows
from dqdl.engines.spark.expressions import whole
from dqdl.engines.spark.faults import as_rule_error, is_ours
from dqdl.engines.spark.lookups import SparkLookups
from dqdl.engines.spark.passes import SparkPasses
from dqdl.engines.spark.runaway import Watchdog, screen
from dqdl.engines.spark.tables import SparkTable, parts
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.engines.spark.tables.reader import read, session_of
from dqdl.errors import DqdlError, RuleError, SourceError, UsageError
from dqdl.regexes.cost import may_run_away
from dqdl.sources.row_files import require_destination
from dqdl.storage.listing import StoredFile
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.engine import Mark, PartOpener, Progress
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr, View
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.probes import SqlProbe, SqlRole
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.segments import InSegments
from dqdl.vocabulary.types import DataType

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def open_engine(sources: Mapping[str, object], now: datetime, progress: Progress | None) -> SparkEngine:
    spark = session_of(*sources.values())
    return SparkEngine({alias: read(source, spark) for alias, source in sources.items()}, now, progress)


class SparkEngine(BaseEngine[SparkTable]):
    def __init__(self, tables: Mapping[str, SparkTable], now: datetime, progress: Progress | None = None) -> None:
        super().__init__(tables, progress)
        self.name = f"Spark {tables[PRIMARY].spark.version}"
        self._lookups = SparkLookups(self._tables, now)
        self._types_changed = False
        self._screened: dict[tuple[str, ex.Matches], float | RuleError | None] = {}

    def confirm_types(self) -> bool:
        changed, self._types_changed = self._types_changed, False
        return changed or self._inferred_types.confirm()

    def measure(self, requests: Collection[Request[Any]]) -> Answers:
        self._progress("reading types", 0)
        if self._inferred_types.confirm():
            self._types_changed = True
            return planned_for_other_types(requests)
        if any(isinstance(request, rq.Remember) for request in requests):
            self._pin()
        answers: Answers = dict.fromkeys(request for request in requests if isinstance(request, rq.Remember))
        groups: defaultdict[tuple[float, str], list[Request[Any]]] = defaultdict(list)
        for request in requests:
            if request not in answers:
                try:
                    groups[self._vet(request), request.table].append(request)
                except Exception as error:
                    answers[request] = as_rule_error(error)
        isolator = FaultIsolator(self._tables.values(), Faults((Exception,), as_rule_error, is_ours))
        # What may run away comes last and apart, so that it holds up nothing else.
        for (seconds, table), shared in sorted(groups.items()):
            watchdog = Watchdog(self._tables[table].spark, seconds) if seconds else None
            answers |= SparkPasses(self._lookups, isolator, watchdog, self._progress).answer(table, shared)
        if isinstance(failure := answers.get(rq.Count()), RuleError):
            raise SourceError(f"cannot read {self._tables[PRIMARY].name}: {failure}")
        return answers

    def probes(self, sql: str, role: SqlRole) -> Sequence[SqlProbe]:
        return self._lookups.sql.probes(sql, role)

    def is_of_its_row(self, sql: str) -> bool:
        return self._lookups.sql.is_of_its_row(sql)

    def rows(self, where: Expr, marks: Sequence[Mark] | None, view: View = View.VALUE) -> DataFrame:
        if finer := self._tables[PRIMARY].cut_times:
            raise UsageError(f"Spark would drop the nanoseconds of {listed(finer)}; give {Option('engine', 'polars')}")
        return rows.marked(self._tables[PRIMARY], self._lookups, where, marks, view)

    def write_rows(self, path: Path, marks: Sequence[Mark]) -> None:
        """A CSV file gets the characters that a text file had, not their values written anew."""
        require_destination(path, self._tables.values())
        self._progress("writing rows", 0)
        view = View.WRITTEN if path.suffix.lower() == ".csv" else View.VALUE
        try:
            rows.write(self.rows(TRUE, marks, view), path)
        except UsageError:
            raise
        except Exception as error:
            reason = getattr(error, "strerror", None) or as_rule_error(error)
            raise DqdlError(f"cannot write {path}: {reason}") from error

    def split_by_key(
        self, key: Expr, held: DataType, values: Sequence[object], columns: Collection[str]
    ) -> Sequence[PartOpener]:
        filtered = (self.rows(InSegments((key,), (held,), ((value,),)), None) for value in values)
        return self._openers(parts.by_key(self._tables[PRIMARY], key, held, values, columns) or filtered)

    def split_by_files(self, groups: Sequence[Sequence[StoredFile]]) -> Sequence[PartOpener] | None:
        found = parts.by_files(self._tables[PRIMARY], groups)
        return None if found is None else self._openers(found)

    def _openers(self, sources: Iterable[object]) -> list[PartOpener]:
        spark = self._tables[PRIMARY].spark
        return [partial(SparkEngine, {**self._tables, PRIMARY: read(each, spark)}) for each in sources]

    def _odd_columns(self, sql: str) -> Iterable[tuple[str, str]]:
        return self._lookups.sql.odd_columns.get(sql, ())

    def _vet(self, request: Request[Any]) -> float:
        """Return the seconds that the request may take, or 0 for any number. Raise if its SQL or a regex is wrong."""
        limits: list[float | None] = []
        Measurement.of(request)
        if isinstance(request, rq.QueryRows):
            self._lookups.returned(request.text)
            limits.append(self._lookups.sql.seconds_allowed.get(request.text))
        for part in map(self._lookups.simplified, own_parts(request.expressions)):
            if isinstance(part, ex.SqlCondition | ex.InQuery | ex.QueryKey):
                self._lookups.fields_of(part)
                limits.append(self._lookups.sql.seconds_allowed.get(part.text))
            elif isinstance(part, ex.Matches) and may_run_away(part.pattern):
                limits.append(self._screen(request.table, part))
        return max(filter(None, limits), default=0)

    def _screen(self, table: str, search: ex.Matches) -> float | None:
        if (table, search) not in self._screened:
            plan = self._lookups.plan(table, [search.operand])
            texts = plan.frame([search.operand]).selectExpr(f"{plan.sql(search.operand)} AS v")
            try:
                self._screened[table, search] = screen(texts, whole(search.pattern))
            except RuleError as error:
                self._screened[table, search] = error
        if isinstance(found := self._screened[table, search], RuleError):
            raise found
        return found

    def _pin(self) -> None:
        """Spark works a frame out anew for each use. With a sample or a live source in it, a row could be judged
        as one thing and loaded as another, or be both loaded and quarantined.
        """
        table = self._tables[PRIMARY]
        if isinstance(table, FrameTable) and not table.is_settled:
            try:
                self._tables[PRIMARY] = FrameTable(table.frame.localCheckpoint(), table.name, is_settled=True)
            except Exception as error:
                table.require_readable()
                reason = f"{as_rule_error(error)}; cache it first"
                raise SourceError(f"cannot hold {table.name} still to quarantine its rows: {reason}") from error
