"""Explains each failed rule of a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dqdl.engines.registry import DEFAULT_ENGINE, ENGINES, open_engine
from dqdl.errors import RuleError
from dqdl.explanations.changes import ChangeTracer
from dqdl.explanations.failures import Case, explain_failures
from dqdl.explanations.records import Explanation
from dqdl.explanations.samples import MOST_COLUMNS
from dqdl.explanations.targets import failures_of, traced_rule
from dqdl.sources.doubtful_headers import Masks, header_masks, mask, watched_headers
from dqdl.syntax.tree import Rule
from dqdl.verdicts.rule_results import Outcome
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.results.result import Result


def explain(result: Result, earlier: Sequence[object] = ()) -> list[Explanation]:
    """Return an explanation for each rule that failed, in order.

    `earlier` holds tables in any form that `evaluate` takes. A changed metric is compared with their mean.
    Raises SourceError if the data has changed since it was checked.
    """
    if not result.count(Outcome.FAIL):
        return []
    result.snapshot.require_unchanged()
    assert result.live
    with result.live.scratch.in_use():
        return _explain(result, earlier)


def _explain(result: Result, earlier: Sequence[object]) -> list[Explanation]:
    found = {each.number: each for each in unexplained(result)}
    engines = [_open(result, table) for table in earlier]
    failures = {number: failures_of(result.rules[number - 1], result.row_count) for number in found}
    cases = [Case(found[number], each) for number, each in failures.items() if each]
    try:
        explained = explain_failures(result.engine, cases, result.row_count) if cases else []
    except RuleError:
        explained = [replace(case.blank, note="its rows could not be read a second time") for case in cases]
    found |= {each.number: each for each in explained}
    for number, by_rows in found.items():
        if engines and (traced := traced_rule(result.rules[number - 1])):
            found[number] = _traced(by_rows, traced, result, engines)
    masks = _masks(result)
    return [_masked(_with_limits(each, result.engine), masks) for each in found.values()]


def _traced(by_rows: Explanation, rule: Rule, result: Result, earlier: Sequence[Engine]) -> Explanation:
    """Return what moved the metric. If nothing did, or it cannot be told, the failing rows are still explained."""
    has_own_rows = rule is result.rules[by_rows.number - 1].rule  # a composite's may be another operand's
    start = by_rows if has_own_rows else Explanation(by_rows.number, by_rows.rule, "unknown")
    try:
        by_change = ChangeTracer(rule, result.engine, earlier, result.row_count).explain(start)
    except RuleError as error:
        return replace(by_rows, note=f"it cannot be compared with the earlier data: {error}")
    is_unchanged = by_change.pattern == "unchanged" and by_rows.pattern != "unknown"
    return by_rows if is_unchanged or (by_rows.stretches and not by_change.segments) else by_change


def unexplained(result: Result, note: str = "") -> list[Explanation]:
    """Return an explanation that says nothing but the note, for each rule that failed."""
    failed = ((number, rule) for number, rule in enumerate(result.rules, start=1) if rule.outcome is Outcome.FAIL)
    return [Explanation(number, rule.description, "unknown", note=note) for number, rule in failed]


def _masks(result: Result) -> Masks:
    """Return what stands for the names of a header that may be a row of data, unless a rule has confirmed it."""
    is_confirmed = any(rule.columns for rule in result.rules)
    own = {} if is_confirmed else header_masks(result.engine.column_names(PRIMARY), result.sources[0].notes)
    return {name: masked for masks in (*watched_headers(), own) for name, masked in masks.items()}


def _masked(explanation: Explanation, masks: Masks) -> Explanation:
    segments = [
        replace(each, columns=[masks.get(name, name) for name in each.columns]) for each in explanation.segments
    ]
    return replace(explanation, segments=segments, note=mask(explanation.note, masks))


def _open(result: Result, table: object) -> Engine:
    """Read earlier data on the engine that did the check, or on the one that holds it."""
    ours = next((name for name, entry in ENGINES.items() if result.engine.name.startswith(entry.title)), None)
    kind = None if ours == DEFAULT_ENGINE else ours
    return open_engine(kind, {PRIMARY: table}, result.now, None)[0]


def _with_limits(explanation: Explanation, engine: Engine) -> Explanation:
    if explanation.pattern == "even" and len(engine.column_names(PRIMARY)) > MOST_COLUMNS:
        return replace(explanation, note=f"only the first {MOST_COLUMNS} columns were searched")
    return explanation
