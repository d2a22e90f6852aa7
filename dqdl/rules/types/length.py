"""The length of text."""

from __future__ import annotations

from collections.abc import Callable

from dqdl.rules.base import Analysis, Check, Finding, Metric, RuleType, tested
from dqdl.rules.columns import RuleColumn
from dqdl.rules.compliance import bound_hint, compliance, gather, null_hint, row_test
from dqdl.rules.conditions import each_number
from dqdl.rules.context import Context
from dqdl.rules.measures import ends
from dqdl.rules.operands import number_of
from dqdl.rules.signature import COLUMN, COUNT, NUMERIC, Signature
from dqdl.rules.wording import how_many, share_of, with_article
from dqdl.syntax.tree import Operator, Rule
from dqdl.vocabulary.expressions import Choose, ConstantValue, Expr, IsNull, OnText
from dqdl.vocabulary.requests import Count
from dqdl.vocabulary.types import INT


def _length(text: Expr) -> Expr:
    return Choose(IsNull(text), ConstantValue(0, INT), OnText("length", text))


def length_ends(rule: Rule, context: Context, column: RuleColumn, text: Expr) -> Callable[[], list[Metric]]:
    return ends(rule, context, column, _length(text), lengths=True)


class ColumnLength(RuleType):
    """The number of characters in each value meets the condition. A null has length 0; an integer is its digits."""

    name = "ColumnLength"
    signature = Signature((COLUMN,), NUMERIC, bounds=COUNT, where=True, threshold=True, row_outcomes=True)
    example = 'ColumnLength "country" between 1 and 4'
    measure_name = "length"

    def sentence(self, rule: Rule) -> str:
        value = f"{with_article(rule.arguments[0])} with {how_many(rule.condition, 'character')}"
        return share_of(rule.threshold, "row", f"has {value}", f"have {value}")

    def plan(self, rule: Rule, context: Context) -> Check:
        assert rule.condition
        column, operator = context.column(rule.arguments[0]), rule.condition.operator
        length, bounds = _length(column.text()), [number_of(operand) for operand in rule.condition.values]
        test = row_test(rule, context, each_number(length, INT, operator, bounds))
        gathered, lengths = gather(context, test, [column.stored]), length_ends(rule, context, column, column.text())
        on_bound = None
        if operator is Operator.BETWEEN:
            on_bound = context.ask(Count(where=test.scope & each_number(length, INT, Operator.IN, bounds)))

        def find() -> Finding:
            name = f"Column.{column.name}.ColumnLength.Compliance"
            finding = compliance(rule, name, gathered(), "of another length", *tested(rule))
            hints = bound_hint(on_bound() if on_bound else 0) + null_hint(column, gathered())
            if not lengths():
                return finding
            shortest, longest = (metric.value for metric in lengths())
            detail = f"{finding.detail}; lengths run from {shortest:,} to {longest:,}"
            return finding._replace(others=lengths(), detail=detail, hints=hints)

        return Check(find, test)

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        column = context.column(rule.arguments[0])
        return length_ends(rule, context, column, column.text())
