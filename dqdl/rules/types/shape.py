"""Rules on the table's size and column names."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from dqdl import regexes
from dqdl.common.names import listed, unknown
from dqdl.common.numbers import counted
from dqdl.errors import RuleError
from dqdl.rules.base import DATASET, Check, Dimension, Finding, Metric, RuleType
from dqdl.rules.context import Context
from dqdl.rules.signature import COLUMN, COUNT, NUMERIC, SHARE, Role, Signature, Slot
from dqdl.rules.wording import how_many
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.requests import Count

_RUNS_SEARCHED = 30


class RowCount(RuleType):
    """The number of rows. With `= 0` and a filter, the rows that the filter keeps are its failing rows."""

    name = "RowCount"
    signature = Signature(operands=NUMERIC, bounds=COUNT, where=True, counts_rows=True)
    example = "RowCount between 100 and 50000"
    dimension = Dimension.VOLUME
    measure_name = "number of rows"

    def sentence(self, rule: Rule) -> str:
        return f"The table has {how_many(rule.condition, 'row')}"

    def plan(self, rule: Rule, context: Context) -> Check:
        rows = context.ask(Count(where=context.scope(rule)))
        return Check(lambda: Finding(self.metric(rule, DATASET, rows())))


class ColumnCount(RuleType):
    """The number of columns. With history, a failure names the columns that came or went."""

    name = "ColumnCount"
    signature = Signature(operands=NUMERIC, bounds=COUNT)
    example = "ColumnCount >= 5"
    dimension = Dimension.CONSISTENCY
    measure_name = "number of columns"

    def sentence(self, rule: Rule) -> str:
        return f"The table has {how_many(rule.condition, 'column')}"

    def plan(self, rule: Rule, context: Context) -> Check:
        names = tuple(column.name for column in context.columns())
        metric = self.metric(rule, DATASET, len(names))._replace(columns=names)
        return Check(lambda: Finding(metric, detail=column_changes(metric, context)))


def column_changes(metric: Metric, context: Context) -> str:
    """Name the columns that came or went since the latest run that had others, which a repeated failure has not."""
    points = context.earlier(metric.series, _RUNS_SEARCHED) if metric.columns and context.has_history else ()
    for point in points:
        before = (point.detail or {}).get("columns", metric.columns)
        changes = {"new": _others(metric.columns, before), "gone": _others(before, metric.columns)}
        if told := [f"{word} {listed(names)}" for word, names in changes.items() if names]:
            return f"since the run of {point.time:%Y-%m-%d %H:%M}: {'; '.join(told)}"
    return ""


def _others(names: Sequence[str], known: Sequence[str]) -> list[str]:
    folded = set(map(str.casefold, known))
    return [name for name in names if name.casefold() not in folded]


class ColumnExists(RuleType):
    """The table has the column, in the same letter case."""

    name = "ColumnExists"
    signature = Signature((COLUMN,))
    example = 'ColumnExists "order_id"'
    dimension = Dimension.COMPLETENESS

    def sentence(self, rule: Rule) -> str:
        return f"The table has a column named {rule.arguments[0]}"

    def plan(self, rule: Rule, context: Context) -> Check:
        (wanted,) = rule.arguments
        names = [column.name for column in context.columns()]
        try:
            found = context.column(wanted).actual_name.replace("`", "") == wanted.replace("`", "")
        except RuleError:
            found = False
        detail = "" if found else unknown("column", wanted, names)
        return Check(lambda: Finding(self.metric(rule, f"Dataset.{wanted}", int(found)), detail=detail))


class ColumnNamesMatchPattern(RuleType):
    """The regex is found in every column name. Anchor it with `^` and `$` to cover whole names."""

    name = "ColumnNamesMatchPattern"
    signature = Signature((Slot("regex", Role.REGEX),), bounds=SHARE)
    example = 'ColumnNamesMatchPattern "^[a-z_]+$"'

    def sentence(self, rule: Rule) -> str:
        return f'Every column name has the pattern "{rule.arguments[0]}"'

    def plan(self, rule: Rule, context: Context) -> Check:
        (pattern,) = rule.arguments
        names = [column.name for column in context.columns()]
        if not names:
            raise RuleError("the table has no columns")
        odd = [name for name in names if not regexes.search(pattern, name)]
        share = 1 - Fraction(len(odd), len(names))
        metric = self.metric(rule, DATASET, share, pattern, name="ColumnNamesPatternMatchRatio")
        detail = f"no match in {len(odd):,} of {counted(len(names), 'name')}: {listed(odd)}"
        return Check(lambda: Finding(metric, detail=detail))
