"""A ruleset tried on many tables for its verdicts and metrics: with no history, and by default no offending values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl

from dqdl.backtests.column_batches import Answers, is_shareable
from dqdl.common.names import distinct
from dqdl.common.times import run_time
from dqdl.evaluation import Inputs, Settings, judge, measure, open_inputs, plan
from dqdl.frames.columns import size_in_memory
from dqdl.frames.scans import scan_batches
from dqdl.rules.context import Context
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sources.table import Table
from dqdl.sql.connections import shared_connections
from dqdl.storage.failures import reading
from dqdl.syntax.tree import Ruleset
from dqdl.verdicts.rule_results import RuleResult
from dqdl.vocabulary.expressions import PRIMARY, Field
from dqdl.vocabulary.requests import QueryRows, Request
from dqdl.vocabulary.segments import BySegment, Segmented

_MOST_CELLS_HELD, _MOST_BYTES_HELD = 10_000_000, 2**28  # in memory, of parts that are measured together

Known = Mapping[str, Mapping[int, object]]  # by a query's text, its one value on each part
Shortcut = Callable[[Table, str | None], Known]
"""Answers queries without SQL. It is given a table and the column that numbers its parts, or None if all is part 0."""


@one_snapshot()
@shared_connections()
def try_on(
    tables: Sequence[object],
    ruleset: Ruleset,
    references: Mapping[str, object],
    engine: str | None,
    now: datetime,
    shortcut: Shortcut = lambda table, by: {},
    *,
    shows_values: bool = False,
) -> list[Sequence[RuleResult]]:
    """Return each table's results. Parts of one table are planned once, and measured in one scan by segments."""
    opened = partial(open_inputs, references=references, engine=engine, now=(now := run_time(now)))
    start = partial(_context, now=now, shows_values=shows_values)
    parts = [each for each in tables if isinstance(each, Table) and each.whole and not each.shards]
    if engine is None and len(parts) == len(tables) > 1 and len({(each.whole, *each.columns) for each in parts}) == 1:
        parts[0].confirm(parts[0].columns)
        stacked, place = _stacked(parts)
        known = shortcut(stacked, place.column)
        return list(_together(opened(stacked), place, list(map(opened, parts)), known, ruleset, start))
    local = (shortcut(each, None) if engine is None and isinstance(each, Table) else {} for each in tables)
    return [_alone(opened(table), known, ruleset, start) for table, known in zip(tables, local, strict=True)]


def _answers(requests: Collection[Request[Any]], inputs: Inputs, known: Known, part: int = 0) -> Answers:
    queries = (each for each in requests if isinstance(each, QueryRows) and each.text in known)
    given: Answers = {each: ((known[each.text][part],),) for each in queries}
    rest = [each for each in requests if each not in given]
    return {**inputs.engine.measure(rest), **given} if rest else given


def _context(inputs: Inputs, now: datetime, shows_values: bool) -> Context:
    return Context(inputs.engine, now, None, fixed_forecast=False, shows_values=shows_values)


def _alone(inputs: Inputs, known: Known, ruleset: Ruleset, start: Callable[[Inputs], Context]) -> Sequence[RuleResult]:
    with inputs.reading():
        planner = partial(plan, ruleset, context := start(inputs), Settings())
        return judge(measure(context, planner, lambda requests: _answers(requests, inputs, known)), inputs).rules


def _stacked(parts: Sequence[Table]) -> tuple[Table, Field]:
    """Return the rows of all, and the column that says which part each is of."""
    name = distinct([*parts[0].columns, "part"])[-1]
    frames = [each.frame.with_columns(pl.lit(place).alias(name)) for place, each in enumerate(parts)]
    rows = pl.concat(frames)
    with reading(parts[0].name):  # each run of rows costs as much again as a few thousand rows do
        held = collect_if_small(rows, sum(each.count() for each in parts) * len(parts[0].columns))
    return parts[0].part(rows if held is None else held.lazy()), Field(name)


def collect_if_small(rows: pl.LazyFrame, cells: int) -> pl.DataFrame | None:
    """Return the rows in one run, or None if they take much memory. Even a few cells may, as long texts do."""
    if cells > _MOST_CELLS_HELD:
        return None
    held, size = [], 0
    with closing(scan_batches(rows)) as batches:
        for batch in batches:
            if (size := size + size_in_memory(batch)) > _MOST_BYTES_HELD:
                return None
            held.append(batch)
    return pl.concat(held, rechunk=True) if held else rows.clear().collect()


def _together(
    stacked: Inputs,
    place: Field,
    parts: Sequence[Inputs],
    known: Known,
    ruleset: Ruleset,
    start: Callable[[Inputs], Context],
) -> Iterator[Sequence[RuleResult]]:
    planned = plan(ruleset, context := start(parts[0]), Settings())
    shareable = (each for each in context.requests if each.table == PRIMARY and is_shareable(each, stacked.engine))
    wrapped = {request: BySegment(request, (place,)) for request in shareable if request is request.bare}
    answers = stacked.engine.measure(list(wrapped.values()))
    # A fault may be one part's alone.
    shared = {request: found for request, each in wrapped.items() if isinstance(found := answers[each], Segmented)}
    rest = [request for request in context.requests if request not in shared]
    for number, part in enumerate(parts):
        own, context.engine = _answers(rest, part, known, number), part.engine
        context.supply({**{request: found.of((number,)) for request, found in shared.items()}, **own})
        yield judge(planned, part).rules
