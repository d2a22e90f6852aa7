"""The columns and rows that a run needs of a source in a database."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.jobs.definition.model import Job, Source, Step, producer
from catalog_adapter.jobs.sources.key_ranges import HIGH, LOW, ROWS, Ranges, ranges_of
from catalog_adapter.jobs.sources.keys import lowest_open_key
from catalog_adapter.jobs.state.ledger import Bookmark
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column
from dqdl.engines.database.engine import DatabaseEngine
from dqdl.errors import RuleError
from dqdl.frames.columns import column
from dqdl.frames.dtypes import from_polars
from dqdl.sources.databases.casts import cast_columns
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable


def needed(table: DatabaseTable, source: Source, job: Job, bookmark: Bookmark | None) -> DatabaseTable:
    """Return the columns that the job uses, of the rows that the bookmark has not settled."""
    if (used := _columns_used(job, source.name)) is not None:
        keys = (name for target in job.targets.values() for name in target.key)
        known_by = bookmark.window.columns if bookmark and bookmark.window else ()
        used |= set(map(str.lower, (*source.bookmark_keys, *source.types, *known_by, *(keys if bookmark else ()))))
        table = table.selected([name for name in table.columns if name.lower() in used] or table.columns)
    return _unsettled(table, source, bookmark) if bookmark and bookmark.keys else table


def _unsettled(table: DatabaseTable, source: Source, bookmark: Bookmark) -> DatabaseTable:
    """Text keys are all read, since only all of them show whether they sort as their values do."""
    key = find_column(source.bookmark_keys[0], table.columns)
    earlier = {name: parse_type(each) for name, each in bookmark.columns.items() if name in table.columns}
    is_retyped = bool(source.options) or find_column(key or "", source.types) is not None
    had_odd_values = any(
        dtype == pl.String != table.column(name).dtype and not find_column(name, source.types)
        for name, dtype in earlier.items()
    )
    if key is None or key != next(iter(bookmark.keys)) or is_retyped or had_odd_values:
        return table
    table = table.with_scales({name: each.scale for name, each in earlier.items() if isinstance(each, pl.Decimal)})
    held = from_polars(dtype := table.column(key).dtype)
    if not (held.is_number or held.is_time):
        return table
    try:
        lowest = lowest_open_key(bookmark, dtype, source.lookback)
    except RefusalError:  # which the whole table will bring up again
        return table
    return _from_key(DatabaseEngine({PRIMARY: table}, datetime.now(UTC), None), key, lowest)


def _from_key(engine: DatabaseEngine, key: str, lowest: Any) -> DatabaseTable:
    is_zoned = isinstance(lowest, datetime) and lowest.tzinfo
    return engine.from_key(key, lowest.astimezone(UTC).replace(tzinfo=None) if is_zoned else lowest)


def unfetched_ranges(table: DatabaseTable, source: Source, bookmark: Bookmark, cuts: pl.Series) -> Ranges | None:
    """Have the server count the rows that `needed` leaves there, between the cuts. None if it leaves none."""
    if not bookmark.keys or (fetched := _unsettled(table, source, bookmark)).condition == table.condition:
        return None
    key, is_left = next(iter(bookmark.keys)), f"NOT ({fetched.condition})"
    held = fetched.column(key)
    if held.dtype.is_float():  # the server may hold more digits than it sends, and would then cut elsewhere
        return ranges_of(table.copy([key], is_left), column(key).cast(cuts.dtype), cuts)
    engine, reference = DatabaseEngine({PRIMARY: table}, datetime.now(UTC), None), table.reference(key)

    def place(first: int, last: int) -> str:
        """A binary search among the cuts."""
        if first == last:
            return str(first)
        middle = (first + last) // 2
        is_above = _from_key(engine, key, cuts[middle]).condition
        return f"CASE WHEN {is_above} THEN {place(middle + 1, last)} ELSE {place(first, middle)} END"

    values: dict[str, tuple[str, pl.DataType]] = {
        LOW: (held.value.format(f"min({reference})"), held.dtype),
        HIGH: (held.value.format(f"max({reference})"), held.dtype),
        ROWS: ("count(*)", pl.Int64()),
    }
    rest = f"FROM {table.relation()} WHERE {is_left}" + (f" GROUP BY {place(0, len(cuts))}" if len(cuts) else "")
    typed = partial(cast_columns, declared={name: dtype for name, (_, dtype) in values.items()})
    with table.session() as session:
        return session.copy(values, rest, typed)[0].filter(pl.col(ROWS) > 0).collect()


def _columns_used(job: Job, node: str) -> set[str] | None:
    """Return names in lower case, or None if any column may matter."""
    gates = (step.settings for step in job.steps.values() if step.transform == "check")
    readers = [*(target.input for target in job.targets.values()), *(r for g in gates for r in g.references.values())]
    if node in map(producer, readers):
        return None
    uses = [_used_by(job, step) for step in job.steps.values() if node in map(producer, step.inputs)]
    return None if None in uses else set().union(*cast("list[set[str]]", uses))


def _used_by(job: Job, step: Step) -> set[str] | None:
    from dqdl.sql.parser import parse_predicate, parse_query

    with suppress(RuleError):
        match step.transform:
            case "select" | "apply_mapping":
                written = names(step.settings) if step.transform == "select" else step.settings
                return {part.lower() for name in written for part in (name, name.partition(".")[0])}
            case "sql" if (query := parse_query(step.settings)).tolerates_extra_columns:
                return None if query.reads_every_column else set(query.names)
            case "filter" if not (condition := parse_predicate(step.settings)).has_subquery:
                later = _columns_used(job, step.name)
                return None if later is None or condition.reads_every_column else later | condition.names
    return None
