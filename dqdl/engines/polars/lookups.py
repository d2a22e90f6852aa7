"""Works out, once for a run, the expressions that depend on more than a row's own values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.common.names import find_column, unknown
from dqdl.engines.polars.accumulators import KnowsRepeats, accumulators_for, repeats_found
from dqdl.engines.polars.key_counts import KeyCounts, key_frame
from dqdl.engines.polars.plan import KeySet, Lookup, PolarsPlan
from dqdl.engines.polars.scan import FAULTS, batches, feed
from dqdl.errors import RuleError
from dqdl.frames.dtypes import is_text_in_disguise
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import PRIMARY, Expr
from dqdl.vocabulary.requests import Frequencies, Request

if TYPE_CHECKING:
    from dqdl.sql.session import SqlSession


class Lookups:
    def __init__(self, tables: Mapping[str, Table], now: datetime, progress: Progress) -> None:
        self._tables, self._now, self._progress = tables, now, progress
        self._found: dict[Expr, Lookup | RuleError] = {}
        self._repeats: dict[Expr, KnowsRepeats] = {}
        self._selected: dict[str, list[ex.Field]] = {}

    @cached_property
    def sql(self) -> SqlSession:
        from dqdl.sql.session import SqlSession

        return SqlSession(self._tables, self._now)

    def plan(self, table: str) -> PolarsPlan:
        return PolarsPlan(self._tables[table], self._look_up)

    def measure(self, plan: PolarsPlan, requests: Sequence[Request[Any]]) -> dict[Request[Any], object]:
        """Answer the requests in one scan, and remember the keys that it finds to repeat."""
        accumulators = accumulators_for(requests)
        feed(plan, accumulators, self._progress)
        answers = {request: accumulator.answer() for request, accumulator in accumulators.items()}
        self._repeats |= repeats_found(accumulators, answers)
        return answers

    def forget(self) -> None:
        self._found.clear()
        self._repeats.clear()

    def _look_up(self, expression: Expr) -> Lookup:
        if expression not in self._found:
            try:
                self._found[expression] = self._compute(expression)
            except RuleError as error:
                self._found[expression] = error
        if isinstance(found := self._found[expression], RuleError):
            raise found
        return found

    def _compute(self, expression: Expr) -> Lookup:
        match expression:
            case ex.SqlCondition(text):
                return self.sql.predicate(text)
            case ex.InQuery(text):
                if (kept := self.sql.row_filter(text)) is None:
                    return self._membership(self._returned_rows(text))
                names, test = kept
                self._selected[text] = list(map(ex.Field, names))
                return test
            case ex.QueryKey(text):
                self._look_up(ex.InQuery(text))
                translate = self.plan(PRIMARY).translate
                values = {field.column: translate(field).alias(field.column) for field in self._selected[text]}
                return pl.struct(values.values()) if len(values) > 1 else values.popitem()[1]
            case ex.InTable(ours, table, theirs):
                members = KeyCounts()
                for keys in self._keys(table, theirs):
                    members.add(keys)
                return self._membership(KeySet(ours, members))
            case ex.Repeated(keys, among):
                if expression not in self._repeats:
                    self.measure(self.plan(PRIMARY), [Frequencies(keys, where=among)])
                return self._membership(KeySet(keys, self._repeats[expression].repeated(), among))
        raise TypeError(f"no translation for {expression!r}")

    def _keys(self, table: str, keys: Sequence[Expr]) -> Iterator[pl.DataFrame]:
        try:
            for batch in batches(self.plan(table), keys, f"reading the keys of {table}", self._progress):
                yield key_frame(batch.values(keys, ex.TRUE))
        except FAULTS:
            self._tables[table].require_readable()
            raise

    def _membership(self, keys: KeySet) -> Lookup:
        """Few keys are joined in the scan. Against many, each row is marked beforehand."""
        if keys.members.whole() is not None:
            return keys
        marks = keys.members.marks(self._keys(PRIMARY, keys.keys))
        if keys.among == ex.TRUE:
            return marks
        return marks & pl.concat(batch.to_series() for batch in self._keys(PRIMARY, [keys.among]))

    def _returned_rows(self, query: str) -> KeySet:
        """Return what a query returns, as keys of the table. A value that its column cannot hold matches no row."""
        self._progress("running SQL", 0)
        table = self._tables[PRIMARY]
        keys, values, fitting = [], [], []
        for series in self.sql.query(query):
            if (name := find_column(series.name, table.columns)) is None:
                missing = unknown("column", series.name, table.columns)
                raise RuleError(f"without a condition, the query must return columns of primary: {missing}")
            table.confirm([name])
            ours = pl.String() if is_text_in_disguise(table.dtype(name)) else table.dtype(name)
            view = ex.View.VALUE
            if table.is_mixed(name):
                view, ours = (
                    (ex.View.KEY, ours) if series.dtype == pl.String else (ex.View.USUAL, table.usual_type(name))
                )
            keys.append(ex.Field(name, view=view))
            values.append(series.cast(ours, strict=False))
            if ours != series.dtype:
                fitting.append(values[-1].cast(series.dtype, strict=False).eq_missing(series))
        self._selected[query], members = keys, KeyCounts()
        members.add(key_frame(values).filter(True, *fitting))
        return KeySet(keys, members)
