"""How two numeric columns move together."""

from __future__ import annotations

import math

from dqdl.errors import RuleError
from dqdl.rules.base import Check, Dimension, Finding, RuleType, subject_of
from dqdl.rules.context import Context
from dqdl.rules.measures import Numbers, no_values
from dqdl.rules.signature import COLUMN, NUMERIC, Bounds, Signature
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.requests import CoMoments


class ColumnCorrelation(RuleType):
    """Pearson's r, over the rows that have both values."""

    name = "ColumnCorrelation"
    signature = Signature((COLUMN, COLUMN), NUMERIC, bounds=Bounds(-1, 1), where=True)
    example = 'ColumnCorrelation "quantity" "total" > 0.3'
    dimension = Dimension.CONSISTENCY
    measure_name = "correlation"

    def plan(self, rule: Rule, context: Context) -> Check:
        scope = context.scope(rule)
        x, y = (Numbers(context, context.column(name), scope) for name in rule.arguments)
        moments = x.ask(CoMoments(x.value, y.value, where=scope))

        def find() -> Finding:
            y.require_numbers()
            pairs, xx, yy, xy = moments()
            if not pairs:
                raise no_values()
            if not xx or not yy:
                raise RuleError(f'column "{(y if xx else x).column.name}" is constant, so there is no correlation')
            r = xy / math.sqrt(xx) / math.sqrt(yy)
            subject = subject_of([x.column.name, y.column.name])
            return Finding(self.metric(rule, subject, math.copysign(1.0, r) if abs(r) > 1 else r))

        return Check(find)
