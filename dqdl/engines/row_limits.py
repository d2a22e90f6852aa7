"""A table limited to the rows that meet a condition."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from dqdl.common.options import Option
from dqdl.errors import RuleError, SourceError, UsageError
from dqdl.sources import databases
from dqdl.sources.reader import read
from dqdl.sources.table import Table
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
    frame = table.frame.filter(session.predicate(condition))
    counts = ((name, table.count_odd(name)) for _, name in session.odd_columns(condition))
    odd = [f'the condition reads {count:,} odd values of "{name}" as null' for name, count in counts if count]
    notes, both = (
        (*table.notes, _NOTE, *odd),
        f"({table.condition}) and ({condition})" if table.condition else condition,
    )
    rows = replace(table.part(frame), notes=notes, locations=tuple(table.places), condition=both)
    return rows, not (tries and frame.head(1).collect().is_empty())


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
