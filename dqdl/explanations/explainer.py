"""Explains each failed rule of a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from dqdl.engines.registry import DEFAULT_ENGINE, ENGINES, open_engine
from dqdl.errors import RuleError
from dqdl.explanations.changes import ChangeTracer
from dqdl.explanations.failures import Case, explain_failures
from dqdl.explanations.records import Explanation
from dqdl.explanations.samples import MOST_COLUMNS
from dqdl.explanations.targets import blamed_of, failures_of, traced_rule
from dqdl.sources.doubtful_headers import Masks, header_masks, mask, watched_headers
from dqdl.syntax.tree import Rule
from dqdl.verdicts.rule_results import Outcome, RuleResult
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY


class CheckedRun(NamedTuple):
    rules: Sequence[RuleResult]
    engine: Engine
    row_count: int
    now: datetime
    notes: Sequence[str]  # on how the primary table was read


def explain(run: CheckedRun, earlier: Sequence[object]) -> list[Explanation]:
    """Return an explanation for each rule that failed, in order.

    `earlier` holds tables in any form that `evaluate` takes. A changed metric is compared with their mean.
    """
    found = {each.number: each for each in unexplained(run.rules)}
    engines = [_open(run, table) for table in earlier]
    failures = {number: failures_of(run.rules[number - 1], run.row_count) for number in found}
    cases = [
        Case(found[number], each, blamed_of(run.rules[number - 1], each)) for number, each in failures.items() if each
    ]
    try:
        explained = explain_failures(run.engine, cases, run.row_count)
    except RuleError:
        explained = [replace(case.blank, note="its rows could not be read a second time") for case in cases]
    found |= {each.number: each for each in explained}
    for number, by_rows in found.items():
        if engines and (traced := traced_rule(run.rules[number - 1])):
            found[number] = _traced(by_rows, traced, run, engines)
    masks = _masks(run)
    return [_masked(_with_limits(each, run.engine), masks) for each in found.values()]


def _traced(by_rows: Explanation, rule: Rule, run: CheckedRun, earlier: Sequence[Engine]) -> Explanation:
    """Return what moved the metric. If nothing did, or it cannot be told, the failing rows are still explained."""
    has_own_rows = rule is run.rules[by_rows.number - 1].rule  # a composite's may be another operand's
    start = by_rows if has_own_rows else Explanation(by_rows.number, by_rows.rule, "unknown")
    try:
        by_change = ChangeTracer(rule, run.engine, earlier, run.row_count).explain(start)
    except RuleError as error:
        return replace(by_rows, note=f"it cannot be compared with the earlier data: {error}")
    is_unchanged = by_change.pattern == "unchanged" and by_rows.pattern != "unknown"
    return by_rows if is_unchanged or (by_rows.stretches and not by_change.segments) else by_change


def unexplained(rules: Sequence[RuleResult], note: str = "") -> list[Explanation]:
    """Return an explanation that says nothing but the note, for each rule that failed."""
    failed = ((number, rule) for number, rule in enumerate(rules, start=1) if rule.outcome is Outcome.FAIL)
    return [Explanation(number, rule.description, "unknown", note=note) for number, rule in failed]


def _masks(run: CheckedRun) -> Masks:
    """Return what stands for the names of a header that may be a row of data, unless a rule has confirmed it."""
    is_confirmed = any(rule.columns for rule in run.rules)
    own = {} if is_confirmed else header_masks(run.engine.column_names(PRIMARY), run.notes)
    return {name: masked for masks in (*watched_headers(), own) for name, masked in masks.items()}


def _masked(explanation: Explanation, masks: Masks) -> Explanation:
    segments = [
        replace(each, columns=[masks.get(name, name) for name in each.columns]) for each in explanation.segments
    ]
    return replace(explanation, segments=segments, note=mask(explanation.note, masks))


def _open(run: CheckedRun, table: object) -> Engine:
    """Read earlier data on the engine that did the check, or on the one that holds it."""
    ours = next((name for name, entry in ENGINES.items() if run.engine.name.startswith(entry.title)), None)
    kind = None if ours == DEFAULT_ENGINE else ours
    return open_engine(kind, {PRIMARY: table}, run.now, None)[0]


def _with_limits(explanation: Explanation, engine: Engine) -> Explanation:
    if explanation.pattern == "even" and len(engine.column_names(PRIMARY)) > MOST_COLUMNS:
        return replace(explanation, note=f"only the first {MOST_COLUMNS} columns were searched")
    return explanation
