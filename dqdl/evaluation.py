"""A run from end to end: read, plan, measure in one scan, judge, record."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, cast

from dqdl.common.times import run_time
from dqdl.engines.registry import open_engine
from dqdl.errors import UsageError
from dqdl.results.findings import TableSource
from dqdl.results.privacy import with_masked_names
from dqdl.results.result import LiveData, Result
from dqdl.rules.context import Context
from dqdl.sources.snapshots import Snapshot
from dqdl.sources.table import Table
from dqdl.storage.scratch import Scratch, run_scratch
from dqdl.syntax.tree import Ruleset
from dqdl.validation import as_ruleset
from dqdl.verdicts.analyzers import observe, plan_analyzer, with_forecasts
from dqdl.verdicts.composites import Modes, plan_item
from dqdl.verdicts.expectations import Planned
from dqdl.verdicts.rule_results import AnalyzerResult, severity
from dqdl.vocabulary.engine import Engine, Progress
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import Count, Remember

if TYPE_CHECKING:
    from dqdl.history.store import History
    from dqdl.results.stored_run import DatasetHistory

_Plan = TypeVar("_Plan")

DEFAULT_DATASET = "default"


def evaluate(
    data: object,
    rules: str | os.PathLike[str] | Ruleset,
    *,
    references: Mapping[str, object] | None = None,
    history: History | None = None,
    dataset: str | None = None,
    now: datetime | None = None,
    composite: Literal["column", "row"] = "column",
    filtered_rows: Literal["passed", "skipped"] = "passed",
    engine: Literal["polars", "spark"] | None = None,
    observe_rules: bool = False,
    forecast: Literal["trend", "fixed"] = "trend",
    progress: Progress | None = None,
    record: bool = True,
) -> Result:
    """Judge a table by a ruleset.

    Args:
        data: A path or URI, a Polars, Arrow, pandas or Spark frame, or what `dqdl.read` returns.
        rules: DQDL text, the Path of a file of it, or a Ruleset.
        references: The other tables that the rules name, by alias, each in any form that `data` takes.
        history: Where earlier runs are kept, for `last()` and anomalies.
        dataset: The name of this table's runs in the history.
        now: The time that the rules see. One without a zone is in UTC.
        composite: Whether the sides of `and` and `or` are combined on the whole table, or row by row.
        filtered_rows: How row outcomes list a rule whose `where` leaves the row out.
        engine: By default Spark if any table is on Spark, and otherwise Polars.
        observe_rules: Watch the rules' metrics for anomalies, as those of analyzers are.
        forecast: Follow trend and season, or take the runs as evenly spaced and level.
        progress: Called with what is being done, and to how many rows so far.
        record: Whether the run is added to the history after it is compared with it.

    Raises:
        RulesetError, SourceError: Nothing can be judged. One rule that cannot be is ERROR in the result.
    """
    started = time.perf_counter()
    settings = Settings(composite, filtered_rows, observe_rules, forecast)
    ruleset, now = as_ruleset(rules), run_time(now)
    inputs = open_inputs(data, references, engine, now, progress)
    past = None if history is None else _past(history, dataset or DEFAULT_DATASET, inputs)
    with inputs.reading(), past.baseline(now) if past else nullcontext() as baseline:
        context = Context(inputs.engine, now, baseline, fixed_forecast=forecast == "fixed")
        planned = measure(context, lambda: plan(ruleset, context, settings))
        result = judge(planned, inputs)
        notes = past.notes(result, baseline) if past and baseline else []
    seconds, dataset = time.perf_counter() - started, past.dataset if past else dataset
    result = replace(result, seconds=seconds, dataset=dataset, notes=[*notes, *result.notes])
    return past.record(result) if past and record else result


@dataclass(frozen=True)
class Settings:
    """The options of `evaluate` that decide how rules are judged."""

    composite: Literal["column", "row"] = "column"
    filtered_rows: Literal["passed", "skipped"] = "passed"
    observe_rules: bool = False
    forecast: Literal["trend", "fixed"] = "trend"

    def __post_init__(self) -> None:
        _require_one_of("composite", self.composite, "column", "row")
        _require_one_of("filtered_rows", self.filtered_rows, "passed", "skipped")
        _require_one_of("forecast", self.forecast, "trend", "fixed")


class Inputs(NamedTuple):
    """A run's tables, open on an engine."""

    engine: Engine
    tables: Mapping[str, Table]
    snapshot: Snapshot
    scratch: Scratch
    has_callers_tables: bool

    def reading(self) -> AbstractContextManager[object]:
        """Give the run the scratch files that are made inside, unless a table that outlives it may keep one."""
        return nullcontext() if self.has_callers_tables else self.scratch.in_use()


class RunPlan(NamedTuple):
    """A ruleset whose requests have been put to a context. It can be judged once they are measured, and again."""

    ruleset: Ruleset
    context: Context
    settings: Settings
    rows: Callable[[], int]
    rules: Sequence[Planned]
    analyzers: Sequence[Callable[[], AnalyzerResult]]


def open_inputs(
    data: object,
    references: Mapping[str, object] | None,
    engine: str | None,
    now: datetime,
    progress: Progress | None = None,
) -> Inputs:
    _require_one_of("engine", engine or "polars", "polars", "spark")
    sources = _by_alias(data, references or {})
    with run_scratch().in_use() as scratch:
        opened, tables = open_engine(engine, sources, now, progress)
    snapshot = Snapshot(file for table in tables.values() for file in table.files)
    given = any(isinstance(source, Table) or source is tables[alias] for alias, source in sources.items())
    return Inputs(opened, cast("Mapping[str, Table]", tables), snapshot, scratch, given)


def plan(ruleset: Ruleset, context: Context, settings: Settings) -> RunPlan:
    """Have each rule and analyzer ask for its metrics. Nothing is read."""
    modes = Modes(by_row=settings.composite == "row", skip_filtered=settings.filtered_rows == "skipped")
    rows = context.ask(Count())
    rules = [plan_item(rule, context, modes) for rule in ruleset.rules]
    for rule, planned in zip(ruleset.rules, rules, strict=True):
        if planned.row_outcome and severity(rule, ruleset.labels_of(rule)) == "quarantine":
            context.ask(Remember(~planned.row_outcome))
    analyzers = [plan_analyzer(analyzer, context) for analyzer in ruleset.analyzers]
    return RunPlan(ruleset, context, settings, rows, rules, analyzers)


def measure(context: Context, planner: Callable[[], _Plan]) -> _Plan:
    """Plan, and answer every request in one scan. Both are done again if a text file's inferred types prove wrong."""
    while True:
        context.forget_requests()
        planned = planner()
        context.measure()
        if not context.engine.confirm_types():
            return planned


def judge(planned: RunPlan, inputs: Inputs) -> Result:
    """Return the verdicts on what was measured, by the present time and baseline of the plan's context."""
    ruleset, context, rows = planned.ruleset, planned.context, planned.rows()
    verdicts = [rule.judge() for rule in planned.rules]
    verdicts = [replace(verdict, labels=ruleset.labels_of(verdict.rule)) for verdict in verdicts]
    analyses = [finish() for finish in planned.analyzers]
    if planned.settings.observe_rules and context.has_history:
        verdicts = [with_forecasts(verdict, context, rows) for verdict in verdicts]
    result = Result(
        ruleset,
        verdicts,
        analyses,
        list(observe(verdicts, analyses)),
        rows,
        [TableSource(alias, table.name, table.notes) for alias, table in inputs.tables.items()],
        context.now,
        engine_name=inputs.engine.name,
        column_names=tuple(inputs.engine.column_names(PRIMARY)),
        files=inputs.engine.files(PRIMARY),
        live=LiveData(inputs.engine, inputs.snapshot, inputs.scratch),
    )
    return with_masked_names(result, inputs.tables.values())


def _past(history: History, dataset: str, inputs: Inputs) -> DatasetHistory:
    from dqdl.history.store import History
    from dqdl.results.stored_run import DatasetHistory, fingerprint

    if not isinstance(history, History):
        raise UsageError("history must be a dqdl.History, as in history=dqdl.History(path)")
    return DatasetHistory(history, dataset, fingerprint(inputs.engine.files(PRIMARY)))


def _require_one_of(option: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise UsageError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _by_alias(data: object, references: Mapping[str, object]) -> dict[str, object]:
    if not isinstance(references, Mapping) or not all(isinstance(alias, str) for alias in references):
        raise UsageError('references must map aliases to tables, as in references={"shops": "shops.csv"}')
    if any(alias.lower() == PRIMARY for alias in references):
        raise UsageError(f'"{PRIMARY}" is the name of the data being checked; give the reference another alias')
    return {PRIMARY: data, **references}
