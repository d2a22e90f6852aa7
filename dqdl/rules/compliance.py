"""Row-by-row rules: the test that gives the share of passing rows also marks the failing ones, so the two agree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from dqdl.common.numbers import counted, format_share
from dqdl.errors import RuleError
from dqdl.rules.base import Evidence, Finding, Metric, RowTest, qualifier
from dqdl.rules.columns import RuleColumn
from dqdl.rules.context import Context
from dqdl.rules.signature import SHARE
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.expressions import Expr, IsTrue
from dqdl.vocabulary.requests import Commonest, Count

_SQL_WORDS = ("null", "true", "false", "current_date", "current_timestamp", "not", "case", "select", "from", "order")


def row_test(rule: Rule, context: Context, passes: Expr) -> RowTest:
    """Return the test within the rule's filter. A row for which `passes` is null fails."""
    return RowTest(IsTrue(passes), context.scope(rule))


def gather(context: Context, test: RowTest, shown: Sequence[Expr] = ()) -> Callable[[], Evidence]:
    """Count the rows that fail, and the commonest values of `shown` in them."""
    failing = test.scope & ~test.passes
    checked = context.ask(Count(where=test.scope))
    if not (shown and context.shows_values):
        failed = context.ask(Count(where=failing))
        return lambda: Evidence(checked(), failed())
    tally = context.ask(Commonest(tuple(shown), where=failing, only_shown=True))
    return lambda: Evidence(checked(), *tally())


def nothing_to_check(rule: Rule) -> Finding:
    if rule.where is None:
        raise RuleError("the table has no rows to check")
    return Finding(evidence=Evidence(0, 0), note="checked 0 rows: the filter keeps none")


def compliance(rule: Rule, name: str, evidence: Evidence, failing: str, *deciders: object) -> Finding:
    """Judge the share of rows that pass. `failing` completes "3 of 10 rows ..."."""
    if not evidence.checked:
        return nothing_to_check(rule)
    share = Fraction(evidence.checked - evidence.failed, evidence.checked)
    metric = Metric(name, share, qualifier(rule, *deciders), SHARE)
    return Finding(metric, detail=describe(evidence, failing), evidence=evidence)


def describe(evidence: Evidence, failing: str) -> str:
    share = format_share(evidence.failed, evidence.checked)
    rows = f"{evidence.failed:,} of {counted(evidence.checked, 'row')} ({share})"
    if evidence.nulls and evidence.nulls == evidence.failed:
        return f"{rows} null"
    return f"{rows} {failing}" + (f", {evidence.nulls:,} of them null" if evidence.nulls else "")


def null_hint(column: RuleColumn, evidence: Evidence) -> list[str]:
    if not evidence.nulls:
        return []
    name = ".".join(map(sql_name, (column.column, *column.path)))
    return [f'a null fails this rule; to allow nulls, keep them out of it with where "{name} is not null"']


def sql_name(name: str) -> str:
    is_bare = name.isascii() and name.isidentifier() and name.lower() not in _SQL_WORDS
    return name if is_bare else f"`{name.replace('`', '``')}`"


def bound_hint(on_bound: int) -> list[str]:
    if not on_bound:
        return []
    return [f"between excludes both ends, and {counted(on_bound, 'row')} {'is' if on_bound == 1 else 'are'} on one"]
