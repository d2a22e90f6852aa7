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
MOST_SEARCHES_UNASKED = 2_000  # failed rules times columns


def is_affordable(result: Result, *, at_any_length: bool = False) -> bool:
    """Whether to explain it unasked. A page does so however many rows there are, since it reads them anyway."""
    searches = result.count(Outcome.FAIL) * len(result.column_names)
    if result.live and result.engine.fallbacks and not at_any_length:  # the sample would need a copy of every column
        return False
    return searches <= MOST_SEARCHES_UNASKED and (at_any_length or result.row_count <= MOST_ROWS_UNASKED)


def has_failing_rows(rules: Sequence[RuleResult]) -> bool:
    """Whether there is something to explain without earlier data."""
    failed = [rule for rule in rules if rule.outcome is Outcome.FAIL]
    return any((rule.evidence and rule.evidence.failed) or has_failing_rows(rule.operands) for rule in failed)


def explained(result: Result, earlier: Sequence[object] = ()) -> Result:
    """Return the result with its `explanations`. Whatever goes wrong costs them, and never the verdicts."""
    if not (earlier or has_failing_rows(result.rules)):
        return replace(result, explanations=())
    from dqdl.explanations.explainer import unexplained

    started = perf_counter()
    try:
        found = result.explain_against(earlier)
    except DqdlError:
        found = unexplained(result.rules, "there is no explanation, because the data could not be read a second time")
    except Exception as error:  # a library's own message may quote the data
        found = unexplained(
            result.rules, f"there is no explanation, because the search failed ({type(error).__name__})"
        )
    return replace(result, explanations=found, seconds=result.seconds + perf_counter() - started)
