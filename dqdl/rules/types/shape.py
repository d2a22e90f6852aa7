"""Rules on the table's size and column names."""

from __future__ import annotations

from fractions import Fraction

from dqdl import regexes
from dqdl.errors import RuleError
from dqdl.numbers import counted
from dqdl.rules.base import DATASET, Check, Finding, RuleType
from dqdl.rules.context import Context
from dqdl.rules.signature import COLUMN, COUNT, NUMERIC, SHARE, Role, Signature, Slot
from dqdl.suggest import listed, unknown
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.requests import Count


class RowCount(RuleType):
    """The number of rows."""

    name = "RowCount"
    signature = Signature(operands=NUMERIC, bounds=COUNT, where=True)
    example = "RowCount between 100 and 50000"

    def plan(self, rule: Rule, context: Context) -> Check:
        rows = context.ask(Count(where=context.scope(rule)))
        return Check(lambda: Finding(self.metric(rule, DATASET, rows())))


class ColumnCount(RuleType):
    """The number of columns."""

    name = "ColumnCount"
    signature = Signature(operands=NUMERIC, bounds=COUNT)
    example = "ColumnCount >= 5"

    def plan(self, rule: Rule, context: Context) -> Check:
        return Check(lambda: Finding(self.metric(rule, DATASET, len(context.columns()))))


class ColumnExists(RuleType):
    """The table has the column, in the same letter case."""

    name = "ColumnExists"
    signature = Signature((COLUMN,))
    example = 'ColumnExists "order_id"'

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
