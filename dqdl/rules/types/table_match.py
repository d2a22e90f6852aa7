"""Rules that compare the table as a whole with a reference."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fractions import Fraction

from dqdl.common.numbers import Number, counted, format_number, to_float
from dqdl.errors import RuleError
from dqdl.rules.base import Check, Dimension, Finding, RuleType
from dqdl.rules.columns import RuleColumn
from dqdl.rules.context import Context
from dqdl.rules.measures import Numbers
from dqdl.rules.signature import NOT_NEGATIVE, NUMERIC, REFERENCE, SHARE, Mistake, Role, Signature, Slot
from dqdl.rules.wording import ratio, share_of
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.expressions import TRUE
from dqdl.vocabulary.requests import Count

_AGGREGATE = re.compile(r"\s*(sum|avg)\s*\((.+)\)\s*", re.IGNORECASE | re.DOTALL)
_DIFFERENCES_SHOWN = 5


class RowCountMatch(RuleType):
    """The table's rows divided by the reference's."""

    name = "RowCountMatch"
    signature = Signature((REFERENCE,), NUMERIC, bounds=NOT_NEGATIVE)
    example = 'RowCountMatch "yesterday" between 0.5 and 2'
    dimension = Dimension.VOLUME

    def sentence(self, rule: Rule) -> str:
        return ratio(rule.condition, "number of rows", f"number in {rule.arguments[0]}")

    def plan(self, rule: Rule, context: Context) -> Check:
        alias = context.reference(rule.arguments[0])
        ours, theirs = context.ask(Count()), context.ask(Count(table=alias))

        def find() -> Finding:
            if not theirs():
                raise RuleError(f'the reference "{alias}" has no rows to divide by')
            metric = self.metric(rule, f"Dataset.{alias}", Fraction(ours(), theirs()))
            return Finding(metric, detail=f"{counted(ours(), 'row')} against {theirs():,}")

        return Check(find)


class SchemaMatch(RuleType):
    """The share of columns with the same name and type in the reference, in any order.

    If the two have different numbers of columns, the share is 0 and the rule fails whatever its condition.
    """

    name = "SchemaMatch"
    signature = Signature((REFERENCE,), NUMERIC, bounds=SHARE)
    example = 'SchemaMatch "yesterday" = 1'
    dimension = Dimension.CONSISTENCY

    def sentence(self, rule: Rule) -> str:
        same = f"the same name and type in {rule.arguments[0]}"
        return share_of(rule.condition, "column", f"has {same}", f"have {same}")

    def plan(self, rule: Rule, context: Context) -> Check:
        alias = context.reference(rule.arguments[0])
        ours = {column.name: column.type.name for column in context.columns()}
        theirs = {column.name: column.type.name for column in context.columns(alias)}
        if not ours:
            raise RuleError("the table has no columns")
        differences = [
            f'"{name}" is {held}, not {theirs[name]}' if name in theirs else f'"{name}" is not in the reference'
            for name, held in ours.items()
            if theirs.get(name) != held
        ]
        uneven = len(ours) != len(theirs)
        share = Fraction(0) if uneven else 1 - Fraction(len(differences), len(ours))
        differences += [f'"{name}" is missing' for name in theirs if name not in ours]
        if uneven:
            differences.insert(0, f"{counted(len(ours), 'column')} against {len(theirs):,}")
        detail = "; ".join(differences[:_DIFFERENCES_SHOWN]) + ("; ..." if differences[_DIFFERENCES_SHOWN:] else "")
        return Check(lambda: Finding(self.metric(rule, f"Dataset.{alias}", share), detail=detail, fault=uneven))


class AggregateMatch(RuleType):
    """One `sum(...)` or `avg(...)` divided by another; `alias.column` is a reference's. 0 divided by 0 is 1."""

    name = "AggregateMatch"
    signature = Signature((Slot("aggregate", Role.TEXT), Slot("aggregate", Role.TEXT)), NUMERIC)
    example = 'AggregateMatch "sum(total)" "sum(yesterday.total)" > 0.8'
    dimension = Dimension.CONSISTENCY

    def sentence(self, rule: Rule) -> str:
        ours, theirs = (
            f"{'sum' if parts[1].lower() == 'sum' else 'average'} of {parts[2].strip()}"
            for parts in map(_AGGREGATE.fullmatch, rule.arguments)
            if parts
        )
        return ratio(rule.condition, ours, theirs)

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        for parameter in rule.parameters:
            if not _AGGREGATE.fullmatch(parameter.value):
                yield Mistake(parameter, "this is not an aggregate", 'write "sum(column)" or "avg(alias.column)"')

    def plan(self, rule: Rule, context: Context) -> Check:
        (first, dividend), (second, divisor) = (_aggregate(text, context) for text in rule.arguments)
        subject = f"Column.{first.name}" if first.name == second.name else f"Column.{first.name},{second.name}"

        def find() -> Finding:
            ours, theirs = dividend(), divisor()
            if ours and not theirs:
                raise RuleError(f"{rule.arguments[1]} is 0, so there is no ratio")
            detail = f"{format_number(ours)} against {format_number(theirs)}"
            return Finding(self.metric(rule, subject, _ratio(ours, theirs), *rule.arguments), detail=detail)

        return Check(find)


def _aggregate(text: str, context: Context) -> tuple[RuleColumn, Callable[[], Number]]:
    parts = _AGGREGATE.fullmatch(text)
    assert parts
    name = parts[2].strip()
    alias, _, rest = name.rpartition(".")
    try:
        column = context.column(name)
    except RuleError:
        if not alias:
            raise
        column = context.column(rest, context.reference(alias))
    numbers = Numbers(context, column, TRUE)
    return column, numbers.total() if parts[1].lower() == "sum" else numbers.mean()


def _ratio(ours: Number, theirs: Number) -> Number:
    if not theirs:
        return 1
    if isinstance(ours, float) or isinstance(theirs, float):
        return to_float(ours) / to_float(theirs)
    return Fraction(ours) / Fraction(theirs)
