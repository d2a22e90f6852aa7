"""A run from end to end: read, plan, measure in one scan, judge, record."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from dqdl.common.times import run_time
from dqdl.engines.registry import open_engine
from dqdl.errors import UsageError
from dqdl.results.privacy import with_masked_names
from dqdl.results.result import Result, TableSource
from dqdl.rules.context import Context
from dqdl.sources.snapshots import Snapshot
from dqdl.syntax.tree import Ruleset
from dqdl.validation import load, parse
from dqdl.verdicts.analyzers import observe, plan_analyzer, with_forecasts
from dqdl.verdicts.composites import Modes, plan
from dqdl.verdicts.rule_results import AnalyzerResult, RuleResult, severity
from dqdl.vocabulary.engine import Progress
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import Count, Remember

if TYPE_CHECKING:
    from collections.abc import Iterable

    from dqdl.history.store import History
    from dqdl.sources.table import Table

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
    """Judge `data` by `rules`, which is DQDL text, the Path of a file of it, or a Ruleset.

    The data and each reference are a path or URI, a Polars, Arrow, pandas or Spark frame, or what `dqdl.read`
    gives. The `engine` is Spark if any of them is on Spark, and otherwise Polars.
    With a `history` the run is compared with the dataset's earlier ones and then, if `record`, recorded. A `now`
    without a zone is in UTC. Raises RulesetError or SourceError if nothing can be judged; a rule that cannot be is
    ERROR in the result.
    """
    started = time.perf_counter()
    _require_one_of("composite", composite, "column", "row")
    _require_one_of("filtered_rows", filtered_rows, "passed", "skipped")
    _require_one_of("engine", engine or "polars", "polars", "spark")
    _require_one_of("forecast", forecast, "trend", "fixed")
    ruleset, now = _as_ruleset(rules), run_time(now)
    runner, tables = open_engine(engine, _by_alias(data, references or {}), now, progress)
    snapshot = Snapshot(file for table in tables.values() for file in table.files)
    modes = Modes(by_row=composite == "row", skip_filtered=filtered_rows == "skipped")
    files, notes = None, []
    if history is not None:
        from dqdl.history.store import History
        from dqdl.results import stored_run

        if not isinstance(history, History):
            raise UsageError("history must be a dqdl.History, as in history=dqdl.History(path)")
        dataset, files = dataset or DEFAULT_DATASET, stored_run.fingerprint(tables[PRIMARY].files)
    with history.baseline(dataset, now, files) if history and dataset else nullcontext() as baseline:
        context = Context(runner, now, baseline, fixed_forecast=forecast == "fixed")
        rows, verdicts, analyses = _run(ruleset, context, modes)
        if observe_rules and context.has_history:
            verdicts = [with_forecasts(verdict, context, rows) for verdict in verdicts]
        if history and dataset and baseline:
            notes = stored_run.standing(history, dataset, tables[PRIMARY].name, baseline.retry_of)
    sources = [TableSource(alias, table.name, table.notes) for alias, table in tables.items()]
    observations, seconds = list(observe(verdicts, analyses)), time.perf_counter() - started
    result = Result(ruleset, verdicts, analyses, observations, rows, sources, now, seconds, dataset, runner, notes)
    result = with_masked_names(replace(result, snapshot=snapshot), cast("Iterable[Table]", tables.values()))
    if history is None or not record:
        return result
    return replace(result, run_id=history.record(stored_run.to_run(result, files)))


def _require_one_of(option: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise UsageError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _as_ruleset(rules: str | os.PathLike[str] | Ruleset) -> Ruleset:
    if isinstance(rules, os.PathLike):
        return load(Path(rules))
    if not isinstance(rules, str | Ruleset):
        raise UsageError(f"rules must be DQDL text, a Path or a Ruleset, not {type(rules).__name__}")
    if isinstance(rules, str) and rules.endswith(".dqdl") and "=" not in rules:
        raise UsageError(f"a string is read as DQDL text; for a file, pass Path({rules!r})")
    # Only the parser gives a ruleset a span. One built in code has yet to be validated.
    return rules if isinstance(rules, Ruleset) and rules.span else parse(str(rules))


def _by_alias(data: object, references: Mapping[str, object]) -> dict[str, object]:
    if not isinstance(references, Mapping) or not all(isinstance(alias, str) for alias in references):
        raise UsageError('references must map aliases to tables, as in references={"shops": "shops.csv"}')
    if any(alias.lower() == PRIMARY for alias in references):
        raise UsageError(f'"{PRIMARY}" is the name of the data being checked; give the reference another alias')
    return {PRIMARY: data, **references}


def _run(ruleset: Ruleset, context: Context, modes: Modes) -> tuple[int, list[RuleResult], list[AnalyzerResult]]:
    """Plans again while the types that a text file's sample suggested turn out to be wrong."""
    while True:
        context.forget_requests()
        rows = context.ask(Count())
        rules = [plan(rule, context, modes) for rule in ruleset.rules]
        for rule, planned in zip(ruleset.rules, rules, strict=True):
            if planned.row_outcome and severity(rule, ruleset.labels_of(rule)) == "quarantine":
                context.ask(Remember(~planned.row_outcome))
        analyzers = [plan_analyzer(analyzer, context) for analyzer in ruleset.analyzers]
        context.measure()
        if not context.engine.confirm_types():
            break
    verdicts = [rule.judge() for rule in rules]
    labelled = [replace(verdict, labels=ruleset.labels_of(verdict.rule)) for verdict in verdicts]
    return rows(), labelled, [finish() for finish in analyzers]
