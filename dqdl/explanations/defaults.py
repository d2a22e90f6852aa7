"""When a command, a page or a job explains without being asked. Importing this costs nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING

from dqdl.errors import DqdlError
from dqdl.verdicts.rule_results import Outcome, RuleResult

if TYPE_CHECKING:
    from dqdl.results.result import Result

MOST_ROWS_UNASKED = 2**20


def has_failing_rows(rules: Sequence[RuleResult]) -> bool:
    """Whether there is something to explain without earlier data."""
    failed = [rule for rule in rules if rule.outcome is Outcome.FAIL]
    return any((rule.evidence and rule.evidence.failed) or has_failing_rows(rule.operands) for rule in failed)


def explained(result: Result, earlier: Sequence[object] = ()) -> Result:
    """Return the result with its `explanations`. Data that cannot be read again costs them, and not the verdicts."""
    if not (earlier or has_failing_rows(result.rules)):
        return replace(result, explanations=())
    from dqdl.explanations.explainer import explain, unexplained

    started = perf_counter()
    try:
        found = explain(result, earlier)
    except DqdlError:
        found = unexplained(result, "there is no explanation, because the data could not be read a second time")
    return replace(result, explanations=found, seconds=result.seconds + perf_counter() - started)
