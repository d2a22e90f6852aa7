"""The columns and rows that a run needs of a source in a database."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from catalog_adapter.catalog.hive_types import parse_type
from catalog_adapter.jobs.definition.model import Job, Source, Step, producer
from catalog_adapter.jobs.sources.keys import lowest_open_key
from catalog_adapter.jobs.state.ledger import Bookmark
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column
from dqdl.engines.database.engine import DatabaseEngine
from dqdl.errors import RuleError
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable


def needed(table: DatabaseTable, source: Source, job: Job, bookmark: Bookmark | None) -> DatabaseTable:
    """Return the columns that the job uses, of the rows that the bookmark has not settled."""
    if (used := _columns_used(job, source.name)) is not None:
        keys = (name for target in job.targets.values() for name in target.key)
        known_by = list(bookmark.window.columns if bookmark and bookmark.window else ())
        known_by += bookmark.known.columns if bookmark and bookmark.known else ()
        used |= set(map(str.lower, (*source.bookmark_keys, *source.types, *known_by, *(keys if bookmark else ()))))
        table = table.selected([name for name in table.columns if name.lower() in used] or table.columns)
    return unsettled(table, source, bookmark) if bookmark and bookmark.keys else table


def unsettled(table: DatabaseTable, source: Source, bookmark: Bookmark) -> DatabaseTable:
    """Text keys are all read, since only all of them show whether they sort as their values do.

    So are the rows of a bookmark that has no ranges yet, which are cut from them.
    """
    if bookmark.ranges is None:
        return table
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
    return from_key(engine_for(table), key, lowest)


def engine_for(table: DatabaseTable) -> DatabaseEngine:
    return DatabaseEngine({PRIMARY: table}, datetime.now(UTC), None)


def from_key(engine: DatabaseEngine, key: str, lowest: Any) -> DatabaseTable:
    is_zoned = isinstance(lowest, datetime) and lowest.tzinfo
    return engine.from_key(key, lowest.astimezone(UTC).replace(tzinfo=None) if is_zoned else lowest)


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
