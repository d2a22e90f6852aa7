"""A back-test from end to end: cut the data into batches, judge them in order, and perhaps record them."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol, get_args

from dqdl.backtests import past
from dqdl.backtests.column_batches import ColumnBatches
from dqdl.backtests.file_batches import FileBatches
from dqdl.backtests.periods import gap_notes
from dqdl.backtests.records import Backtest, BatchLabel, CheckedBatch, Period
from dqdl.common.names import find_column
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.common.times import run_time
from dqdl.errors import UsageError
from dqdl.evaluation import DEFAULT_DATASET, Inputs, Settings, open_inputs
from dqdl.history.store import History
from dqdl.results.result import Result
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sql.connections import shared_connections
from dqdl.syntax.tree import Ruleset
from dqdl.validation import as_ruleset
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.vocabulary.engine import Progress


class Batches(Protocol):
    """A way to cut a table."""

    by: str
    period: Period | None
    labels: list[BatchLabel]  # oldest first

    def check(self, place: int, now: datetime, histories: Sequence[past.ReplayedHistory]) -> Iterator[Result]:
        """Yield the result of one batch under each ruleset, which has a history of its own."""


@one_snapshot()
def backtest(
    data: object,
    rules: str | os.PathLike[str] | Ruleset,
    batch_by: str,
    *,
    period: Period | None = None,
    compare: str | os.PathLike[str] | Ruleset | None = None,
    references: Mapping[str, object] | None = None,
    backfill: History | None = None,
    dataset: str | Callable[[BatchLabel], str] | None = None,
    now: datetime | None = None,
    engine: str | None = None,
    composite: Literal["column", "row"] = "column",
    observe_rules: bool = False,
    forecast: Literal["trend", "fixed"] = "trend",
    by: str | Sequence[str] = (),
    progress: Progress | None = None,
) -> Backtest:
    """Judge each past batch of a table in order, as if it had been checked alone when it came.

    Args:
        data: The table, in any form that `evaluate` takes.
        rules: DQDL text, the Path of a file of it, or a Ruleset.
        batch_by: A column; or "file" or "partition", if no column has that name.
        period: The length of a batch, if the column holds dates. By default it is a day.
        compare: Another ruleset, to be played over the same batches.
        references: The other tables that the rules name. Every batch sees them whole.
        backfill: A history in which to record the batches. Without one nothing is recorded.
        dataset: The name that they are recorded under, or what gives each batch's. Where batches share names,
            each is compared only with the earlier ones of its dataset.
        now: The present. A batch with dates is judged at the end of its period, unless that is later.
        engine: As for `evaluate`, as are `composite`, `observe_rules`, `forecast`, `by` and `progress`.

    Raises:
        RulesetError, SourceError: Nothing can be judged.
        UsageError: The data cannot be cut that way, or has no rows.
    """
    started, now = time.perf_counter(), run_time(now)
    if period not in (None, *get_args(Period)):
        raise UsageError(f"period must be {' or '.join(map(repr, get_args(Period)))}, not {period!r}")
    if not isinstance(batch_by, str):
        raise UsageError('batch_by is the name of one column, or "file" or "partition"')
    if not isinstance(backfill, History | None):
        raise UsageError("backfill must be a dqdl.History, as in backfill=dqdl.History(path)")
    settings = Settings(composite=composite, observe_rules=observe_rules, forecast=forecast, by=by)
    rulesets = [as_ruleset(each) for each in ([rules] if compare is None else [rules, compare])]
    inputs = open_inputs(data, references, engine, now, progress)
    with inputs.reading(), shared_connections():
        batches = _cut(inputs, batch_by, period, rulesets, settings)
        if not batches.labels:
            raise UsageError(f"cannot cut the data into batches: {inputs.tables[PRIMARY].name} has no rows")
        names = [dataset(label) if callable(dataset) else dataset or DEFAULT_DATASET for label in batches.labels]
        # Where each batch is a dataset of its own, as with load=1 and load=2, they still follow one another.
        series = names if len(set(names)) < len(names) else [""] * len(names)
        ours, *others = _replay(batches, series, len(rulesets), now, progress or (lambda stage, rows: None))
    inputs.snapshot.require_unchanged()  # the files may have been read more than once
    notes = gap_notes(batches.labels, batches.period) if batches.period else []
    if (last := ours[-1]).label.value is None:
        notes.append(f"The last batch, {last.name}, has the {counted(last.result.row_count, 'row')} that fit no other")
    if backfill:
        ours, recorded = past.backfill(ours, backfill, names)
        notes += recorded
    compared = Backtest(others[0], batches.by) if others else None
    return Backtest(ours, batches.by, notes, time.perf_counter() - started, compared)


def _cut(inputs: Inputs, by: str, period: Period | None, rulesets: Sequence[Ruleset], settings: Settings) -> Batches:
    if by not in ("file", "partition") or find_column(by, inputs.engine.column_names(PRIMARY)):
        return ColumnBatches(inputs, by, period, rulesets, settings)
    if period:
        raise UsageError(f"{Option('period')} goes with a column of dates, and not with batches by {by}")
    return FileBatches(inputs, by, rulesets, settings)


def _replay(
    batches: Batches, datasets: Sequence[str], rulesets: int, now: datetime, progress: Progress
) -> list[list[CheckedBatch]]:
    """Return the checked batches of each ruleset."""
    checked: list[list[CheckedBatch]] = [[] for _ in range(rulesets)]
    rows = 0
    with ExitStack() as held:
        by_dataset: defaultdict[str, list[past.ReplayedHistory]] = defaultdict(
            lambda: [held.enter_context(closing(past.ReplayedHistory(now))) for _ in checked]
        )
        for place, label in enumerate(batches.labels):
            progress("checking batches", rows)
            then, histories = min(label.end or now, now), by_dataset[datasets[place]]
            for history in histories:
                history.now = then
            for result, history, done in zip(batches.check(place, then, histories), histories, checked, strict=True):
                done.append(CheckedBatch(label, result.detached()))
                history.add(done[-1].result)
            rows += checked[0][-1].result.row_count
    return checked
