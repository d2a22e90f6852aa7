"""A table limited to the rows that meet a condition."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from dqdl.common.options import Option
from dqdl.errors import RuleError, SourceError, UsageError
from dqdl.sources import databases
from dqdl.sources.parts import Part
from dqdl.sources.reader import read
from dqdl.sources.table import Table
from dqdl.sql.parser import parse_predicate
from dqdl.sql.session import SqlSession
from dqdl.vocabulary.expressions import PRIMARY, SqlCondition

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable

_NOTE = "only the rows that meet the condition were read"


def limited(data: object, condition: str, now: datetime, *, tries: bool = True) -> Table | DatabaseTable:
    """Return the rows for which a Spark SQL condition is true. A database's stay in it, if it can tell which.

    If `tries`, it raises when there are none, since a check of no rows could pass.
    """
    try:
        rows, has_any = (_in_server if databases.is_on_a_server(data) else _on_polars)(data, condition, now, tries)
    except RuleError as error:
        raise UsageError(f"cannot use {Option('where')}: {error}") from None
    if not has_any:
        raise SourceError(f"no row of {rows.name} meets {condition}")
    return rows


def _on_polars(data: object, condition: str, now: datetime, tries: bool) -> tuple[Table, bool]:
    table = data if isinstance(data, Table) else read(data)
    if table.shards:
        raise RuleError("the rows are on a cluster; give each rule a where of its own")
    session = SqlSession({PRIMARY: table}, now)
    test = session.predicate(condition)
    counts = ((name, table.count_odd(name)) for _, name in session.odd_columns(condition))
    odd = [f'the condition reads {count:,} odd values of "{name}" as null' for name, count in counts if count]
    rows = replace(
        table.part(table.frame.filter(test)),
        notes=(*table.notes, _NOTE, *odd),
        locations=tuple(table.places),
        condition=f"({table.condition}) and ({condition})" if table.condition else condition,
    )
    if isinstance(test, pl.Expr) and session.is_of_its_row(condition):
        rows = rows.made_of(partial(_parts_meeting, table, condition, test))
    return rows, not tries or _has_rows(rows)


def _parts_meeting(table: Table, condition: str, test: pl.Expr) -> list[Part] | None:
    """Return each file's share of the rows, so that a check can keep its states."""
    names = sorted(parse_predicate(condition).columns_among(table.columns))
    recipe = (condition, [(name, table.stored_schema[name], table.interpretation(name)) for name in names])
    return None if table.parts is None else [part.filter(test, recipe) for part in table.parts]


def _has_rows(rows: Table) -> bool:
    """The last file is tried first: it is the likeliest to have the rows, and to be read anyway."""
    frames = [*(part.scan() for part in (rows.parts or ())[1:][-1:]), rows.frame]
    return any(not frame.head(1).collect().is_empty() for frame in frames)


def _in_server(data: object, condition: str, now: datetime, tries: bool) -> tuple[Table | DatabaseTable, bool]:
    from dqdl.engines.database.dialect import Unpushable
    from dqdl.engines.database.engine import DatabaseEngine
    from dqdl.sources.databases.table import RefusedQueryError

    table = databases.opened(data)
    try:
        rows = DatabaseEngine({PRIMARY: table}, now, None).limited(SqlCondition(condition))
        rows.notes = (*table.notes, _NOTE)
        # A guard that lets every row through now will do so for the rest of the snapshot.
        return rows, not tries or rows.count() > 0
    except (Unpushable, RefusedQueryError):
        copied, has_any = _on_polars(table, condition, now, tries)
        note = "the server cannot surely tell which rows meet the condition, so Polars ran on a copy of the table"
        return replace(copied, notes=(*copied.notes, note)), has_any
