"""A run from end to end: read, plan, measure in one scan, judge, record.

A text file's column types are inferred from a sample, and the same scan tests them against every value. If one was
wrong, the run is planned and measured again. A scan of only some rows, as under `where`, cannot confirm the file's
types, so the file then gets a pass of its own.

A rule with `by` asks for each of its requests by segment, and is then judged on one segment at a time.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, cast

from dqdl.common.immutables import frozen
from dqdl.common.options import Option
from dqdl.common.times import run_time
from dqdl.engines.registry import open_engine
from dqdl.errors import MissingDataError, RuleError, UsageError
from dqdl.results.findings import TableSource
from dqdl.results.pandas_rows import is_pandas
from dqdl.results.privacy import with_masked_names
from dqdl.results.result import LiveData, Result
from dqdl.rules.context import Context
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sources.snapshots import Snapshot
from dqdl.sources.table import Table
from dqdl.storage.scratch import Scratch, run_scratch
from dqdl.syntax.tree import Ruleset
from dqdl.validation import as_ruleset
from dqdl.validation.traits import can_be_segmented, column_list, default_by
from dqdl.verdicts.analyzers import observe, plan_analyzer, with_forecasts
from dqdl.verdicts.composites import plan_item
from dqdl.verdicts.expectations import Modes, Planned
from dqdl.verdicts.rule_results import AnalyzerResult, RuleResult, rosters_of, severity
from dqdl.vocabulary.engine import Engine, Progress
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import Count, Remember, Request

if TYPE_CHECKING:
    from dqdl.history.baseline import Baseline
    from dqdl.history.store import History
    from dqdl.incremental.engine import IncrementalEngine
    from dqdl.results.stored_run import DatasetHistory
    from dqdl.storage.listing import StoredFile
    from dqdl.vocabulary.table import TableInfo

_Plan = TypeVar("_Plan")
_Answerer = Callable[[Collection[Request[Any]]], Mapping[Request[Any], object]]

DEFAULT_DATASET = "default"


@one_snapshot()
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
    engine: str | None = None,
    observe_rules: bool = False,
    forecast: Literal["trend", "fixed"] = "trend",
    by: str | Sequence[str] = (),
    progress: Progress | None = None,
    record: bool = True,
    full: bool = False,
    where: str | None = None,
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
        engine: "polars", "spark" or "sql". By default a table is checked where it is: on Spark, or in its database.
        observe_rules: Watch the rules' metrics for anomalies, as those of analyzers are.
        forecast: Follow trend and season, or take the runs as evenly spaced and level.
        by: Columns in whose segments each rule is judged, if it can be and has no `by` label of its own.
        progress: Called with what is being done, and to how many rows so far.
        record: Whether the run is added to the history after it is compared with it.
        full: Read every file. Otherwise a recorded run keeps each file's states, and reads only new or changed files.
        where: A Spark SQL condition. The table is then only the rows that meet it.

    Raises:
        RulesetError, SourceError: Nothing can be judged. One rule that cannot be is ERROR in the result.
    """
    started = time.perf_counter()
    settings = Settings(composite, filtered_rows, observe_rules, forecast, by)
    ruleset, now = as_ruleset(rules), run_time(now)
    inputs = open_inputs(data, references, engine, now, progress, where)
    past = None if history is None else _past(history, dataset or DEFAULT_DATASET, inputs)
    with inputs.reading(), past.baseline(now) if past else nullcontext() as baseline:
        stored = _incremental(inputs, past, now, progress) if past and record and not full else None
        context = Context(stored or inputs.engine, now, baseline, fixed_forecast=forecast == "fixed")
        with inputs.snapshot.held(afresh=inputs.has_callers_tables):
            planned = measure(context, lambda: plan(ruleset, context, settings))
        result = judge(planned, inputs)
        if past and baseline and context.compared and not past.fingerprint:
            past, baseline, result = _as_retry(past, baseline, planned, inputs, result)
        notes = past.notes(result, baseline, suggests=record) if past and baseline else []
    if stored:
        has_offenders = any(not rule.passed and rule.row_outcome is not None for rule in result.rules)
        notes += stored.notes(shows_values=has_offenders)
        result = replace(result, files_read=stored.files_read)
    seconds, dataset = time.perf_counter() - started, past.dataset if past else dataset
    result = replace(result, seconds=seconds, dataset=dataset, notes=[*notes, *result.notes])
    return past.record(result) if past and record else result


@frozen
class Settings:
    """The options of `evaluate` that decide how rules are judged."""

    composite: Literal["column", "row"] = "column"
    filtered_rows: Literal["passed", "skipped"] = "passed"
    observe_rules: bool = False
    forecast: Literal["trend", "fixed"] = "trend"
    by: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        _require_one_of("composite", self.composite, "column", "row")
        _require_one_of("filtered_rows", self.filtered_rows, "passed", "skipped")
        _require_one_of("forecast", self.forecast, "trend", "fixed")
        if not isinstance(self.by, Sequence) or not all(isinstance(name, str) for name in self.by):
            raise UsageError(f'by must name columns, as in by=["region", "store"], not {self.by!r}')


class Inputs(NamedTuple):
    """A run's tables, open on an engine."""

    engine: Engine
    tables: Mapping[str, TableInfo]
    snapshot: Snapshot
    scratch: Scratch
    has_callers_tables: bool
    frame: object = None  # the pandas frame that was given, if all its rows are checked
    files: Sequence[StoredFile] = ()  # that the primary table's rows come from
    condition: str | None = None  # that picked those rows

    def of_batch(self, engine: Engine) -> Inputs:
        """Return the inputs with an engine on only some of the rows."""
        return self._replace(engine=engine, files=engine.files(PRIMARY))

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
    where: str | None = None,
) -> Inputs:
    sources = _by_alias(data, references or {})
    with run_scratch().in_use() as scratch, _pointing_to_the_catalog(data):
        rows = {} if where is None else {PRIMARY: _limited(data, where, now)}
        opened, tables = open_engine(engine, sources | rows, now, progress)
    parts = {alias: each for alias, each in (sources | rows).items() if isinstance(each, Table) and each.whole}
    files = {alias: parts[alias].files_behind if alias in parts else each.files for alias, each in tables.items()}
    snapshot = Snapshot(file for own in files.values() for file in own)
    condition = parts[PRIMARY].condition if PRIMARY in parts else None
    given = any(isinstance(source, Table) or source is tables[alias] for alias, source in sources.items())
    frame = cast("Any", data).copy(deep=False) if where is None and is_pandas(data) else None
    return Inputs(opened, tables, snapshot, scratch, given, frame, files[PRIMARY], condition)


@one_snapshot()
def planned_sql(
    data: object, ruleset: Ruleset, references: Mapping[str, object], settings: Settings, now: datetime | None = None
) -> list[str]:
    """Return the queries that would check a database's table. None that reads its rows is run."""
    from dqdl.engines.database.engine import open_engine as open_server

    engine = open_server(_by_alias(data, references), now := run_time(now), None)
    plan(ruleset, context := Context(engine, now, None, fixed_forecast=False), settings)
    return list(engine.queries(context.requests))


def plan(ruleset: Ruleset, context: Context, settings: Settings) -> RunPlan:
    """Have each rule and analyzer ask for its metrics. Nothing is read."""
    modes = Modes(by_row=settings.composite == "row", skip_filtered=settings.filtered_rows == "skipped")
    by = _default_by(ruleset, context, settings)
    rows, rules = context.ask(Count()), []
    for rule in ruleset.rules:
        quarantines = severity(rule, ruleset.labels_of(rule)) == "quarantine"
        rules.append(planned := plan_item(rule, context, modes._replace(quarantines=quarantines), by))
        if planned.row_outcome and quarantines:
            context.ask(Remember(~planned.row_outcome))
    analyzers = [plan_analyzer(analyzer, context) for analyzer in ruleset.analyzers]
    return RunPlan(ruleset, context, settings, rows, rules, analyzers)


def measure(context: Context, planner: Callable[[], _Plan], answer: _Answerer | None = None) -> _Plan:
    """Plan, and answer every request in one scan. Both are done again if a text file's inferred types prove wrong.

    `answer` stands in for the engine, for a caller that knows some of the answers.
    """
    while True:
        context.forget_requests()
        planned = planner()
        context.supply((answer or context.engine.measure)(context.requests))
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
        notes=[
            *inputs.engine.fallbacks,
            *_segment_notes(verdicts),
            *(_unsegmented(ruleset) if planned.settings.by else ()),
        ],
        engine_name=inputs.engine.name,
        column_names=tuple(inputs.engine.column_names(PRIMARY)),
        files=inputs.files,
        files_read=len(inputs.files),
        live=LiveData(
            inputs.engine, inputs.snapshot, inputs.scratch, context.engine, inputs.tables[PRIMARY], inputs.frame
        ),
    )
    return with_masked_names(result, inputs.tables.values())


@contextmanager
def _pointing_to_the_catalog(data: object) -> Iterator[None]:
    try:
        yield
    except MissingDataError as error:
        from dqdl.sources.detection import named_format

        is_name = isinstance(data, str) and re.fullmatch(r"[\w-]+\.[\w-]+", data) and not named_format(data)
        if not is_name or os.path.lexists(str(data)):
            raise
        advice = f'for a table of the catalog, call catalog_adapter.check_table(open_catalog(), "{data}")'
        raise MissingDataError(f"{error}; {advice}") from None


def _limited(data: object, where: str, now: datetime) -> object:
    from dqdl.engines.row_limits import limited

    return limited(data, where, now)


def _default_by(ruleset: Ruleset, context: Context, settings: Settings) -> str:
    """Return the `by` of the rules that have none. An unknown column in the option is no one rule's mistake."""
    if not settings.by:
        return default_by(ruleset)
    given = [settings.by] if isinstance(settings.by, str) else settings.by
    text = ",".join(
        f"`{name}`" if "," in name and name in context.engine.column_names(PRIMARY) else name for name in given
    )
    try:
        for name in column_list(text) or [""]:
            context.column(name)
    except RuleError as error:
        raise UsageError(f"{Option('by')}: {error}") from None
    return text


def _segment_notes(verdicts: Sequence[RuleResult]) -> list[str]:
    if not (rosters := rosters_of(verdicts)):
        return []
    from dqdl.verdicts.segments import roster_notes

    return list(roster_notes(rosters))


def _unsegmented(ruleset: Ruleset) -> list[str]:
    """Return a note on the rules that the option `by` could not reach."""
    types = [leaf.type for rule in ruleset.rules for leaf in rule.leaves() if not can_be_segmented(leaf)]
    return [f"judged on the whole table, having no segments: {', '.join(dict.fromkeys(types))}"] if types else []


def _incremental(
    inputs: Inputs, past: DatasetHistory, now: datetime, progress: Progress | None
) -> IncrementalEngine | None:
    if not inputs.files:
        return None
    from dqdl.incremental.engine import with_stored_states

    return with_stored_states(inputs.engine, past.history.path, past.dataset, now, progress)


def _past(history: History, dataset: str, inputs: Inputs) -> DatasetHistory:
    from dqdl.history.store import History
    from dqdl.results.stored_run import DatasetHistory, fingerprint

    if not isinstance(history, History):
        raise UsageError("history must be a dqdl.History, as in history=dqdl.History(path)")
    return DatasetHistory(history, dataset, fingerprint(inputs.files, inputs.condition))


def _as_retry(
    past: DatasetHistory, baseline: Baseline, planned: RunPlan, inputs: Inputs, result: Result
) -> tuple[DatasetHistory, Baseline, Result]:
    """Judge the run again if it retries a failed one. A frame or a database has no stamps, so its metrics stand in.

    A dataset's first run had nothing to be compared with, so its failure shows nothing about a later one's data.
    """
    from dqdl.results.stored_run import fingerprint_of_metrics

    known = past._replace(fingerprint=fingerprint_of_metrics(result, planned.context.compared))
    if (apart := baseline.for_fingerprint(known.fingerprint)).retry_of is None:
        return known if baseline.has_runs and not result.passed else past, baseline, result
    planned.context.baseline = apart
    return known, apart, judge(planned, inputs)


def _require_one_of(option: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise UsageError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _by_alias(data: object, references: Mapping[str, object]) -> dict[str, object]:
    if not isinstance(references, Mapping) or not all(isinstance(alias, str) for alias in references):
        raise UsageError('references must map aliases to tables, as in references={"shops": "shops.csv"}')
    if any(alias.lower() == PRIMARY for alias in references):
        raise UsageError(f'"{PRIMARY}" is the name of the data being checked; give the reference another alias')
    return {PRIMARY: data, **references}
