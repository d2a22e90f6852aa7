"""Rules on nulls."""

from __future__ import annotations

from dqdl.rules.base import Check, Dimension, Evidence, Finding, RowTest, RuleType
from dqdl.rules.compliance import compliance, gather
from dqdl.rules.context import Context
from dqdl.rules.signature import COLUMN, NUMERIC, SHARE, Signature
from dqdl.rules.wording import share_of, with_article
from dqdl.syntax.tree import Rule


class Completeness(RuleType):
    """The share of rows that are not null. An empty string and NaN are values; a blank field in a text file is null."""

    name = "Completeness"
    signature = Signature((COLUMN,), NUMERIC, bounds=SHARE, where=True, row_outcomes=True)
    example = 'Completeness "email" > 0.95'
    dimension = Dimension.COMPLETENESS
    measure_name = "completeness"

    def sentence(self, rule: Rule) -> str:
        value = with_article(rule.arguments[0])
        return share_of(rule.condition, "row", f"has {value}", f"have {value}")

    def plan(self, rule: Rule, context: Context) -> Check:
        column = context.column(rule.arguments[0])
        test = RowTest(~column.is_null, context.scope(rule))
        gathered = gather(context, test)

        def find() -> Finding:
            checked, nulls = gathered()[:2]
            return compliance(rule, f"Column.{column.name}.Completeness", Evidence(checked, nulls, nulls), "null")

        return Check(find, test)


class IsComplete(Completeness):
    """No row is null."""

    name = "IsComplete"
    signature = Signature((COLUMN,), where=True, row_outcomes=True)
    example = 'IsComplete "order_id"'
