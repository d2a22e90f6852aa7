"""How old the rows are."""

from __future__ import annotations

from datetime import datetime

from dqdl.errors import RuleError
from dqdl.rules.base import EVERYTHING, Analysis, Check, Dimension, Finding, RuleType, tested
from dqdl.rules.compliance import compliance, gather, null_hint, row_test
from dqdl.rules.conditions import each_row
from dqdl.rules.context import Context
from dqdl.rules.operands import in_utc
from dqdl.rules.signature import COLUMN, Operands, Signature
from dqdl.rules.wording import bound
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operand, Operator, Rule
from dqdl.vocabulary.expressions import Compare, Comparison, ConstantValue, Expr
from dqdl.vocabulary.types import TIMESTAMP

_FOR_THE_TIME: dict[Comparison, Comparison] = {"=": "=", ">": "<", ">=": "<=", "<": ">", "<=": ">="}


class DataFreshness(RuleType):
    """The age of every row, not only the newest, meets the condition. A date counts from midnight UTC; a null fails."""

    name = "DataFreshness"
    signature = Signature((COLUMN,), (Operands.DURATION,), where=True, row_outcomes=True)
    example = 'DataFreshness "placed" <= 30 days'
    dimension = Dimension.TIMELINESS

    def sentence(self, rule: Rule) -> str:
        return f"Every row is {bound(rule.condition)} old, going by {rule.arguments[0]}"

    def expectation(self, rule: Rule) -> Condition:
        return EVERYTHING

    def plan(self, rule: Rule, context: Context) -> Check:
        assert rule.condition
        column, operator = context.column(rule.arguments[0]), rule.condition.operator
        instant, now = column.instant(), in_utc(context.now)

        def compare_age(comparison: Comparison, age: Operand) -> Expr:
            assert isinstance(age, tree.Duration)
            then = now - min(age.value, now - datetime.min)
            return Compare(instant, _FOR_THE_TIME[comparison], ConstantValue(then, TIMESTAMP))

        test = row_test(rule, context, each_row(operator, rule.condition.values, compare_age))
        gathered = gather(context, test, [column.stored])

        def find() -> Finding:
            name, evidence = f"Column.{column.name}.DataFreshness.Compliance", gathered()
            hints = null_hint(column, evidence)
            if operator in (Operator.LESS, Operator.AT_MOST) and evidence.nulls < evidence.failed < evidence.checked:
                hints.append("every row must be this fresh; to ask for some, use RowCount > 0 with a where")
            return compliance(rule, name, evidence, "failed", *tested(rule))._replace(hints=hints)

        return Check(find, test)

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        raise RuleError("DataFreshness measures nothing without an age to test; write it as a rule")
