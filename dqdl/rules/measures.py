"""Numbers for aggregates to work on. Text is read as numbers, and must all be numbers."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from dqdl.common.numbers import Number, counted
from dqdl.errors import RuleError
from dqdl.rules.base import Metric, qualifier
from dqdl.rules.columns import RuleColumn, UnfitColumnError
from dqdl.rules.context import Context
from dqdl.rules.signature import COUNT, Bounds
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.expressions import Convert, Expr, IsNull, Matches
from dqdl.vocabulary.requests import Commonest, Count, Extremes, Request, Summed, Total
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS, STRING, decimal

Answer = TypeVar("Answer")

_SHORT_DECIMAL = r"[+-]?\d{0,29}(\.\d{0,9})?"
_SHORT_DECIMAL_TYPE = decimal(MAX_DECIMAL_DIGITS, 9)


def no_values() -> RuleError:
    return RuleError("nothing to measure: there is no value")


class Numbers:
    """The numbers of a column in the rows of `scope`."""

    def __init__(self, context: Context, column: RuleColumn, scope: Expr) -> None:
        self.context, self.column, self.scope = context, column, scope
        self.value, self.type = column.number()
        self._strays = None
        if not column.type.is_number:
            stray = scope & IsNull(self.value) & ~column.is_null
            self._strays = context.ask(Commonest((column.stored,), where=stray, table=column.table, only_shown=True))

    def require_numbers(self) -> None:
        if self._strays and (strays := self._strays()).rows:
            message = f'column "{self.column.name}" holds text that is not a number in {counted(strays.rows, "row")}'
            raise UnfitColumnError(message, strays.values)

    def ask(self, request: Request[Answer]) -> Callable[[], Answer]:
        answer = self.context.ask(request)

        def checked_answer() -> Answer:
            self.require_numbers()
            return answer()

        return checked_answer

    def mean(self) -> Callable[[], Number]:
        summed = self._summed(self.value)

        def mean() -> Number:
            values, total = summed()
            return total / values if isinstance(total, float) else Fraction(total) / values

        return mean

    def total(self) -> Callable[[], Number]:
        total = self._total()
        return lambda: 0 if self.context.has_vanished else total()

    def _total(self) -> Callable[[], Number]:
        summed = self._summed(self.value)
        if self.type.is_exact or not self.column.holds_text:
            return lambda: summed().total
        # Amounts written as text add up exactly, so that a ledger that balances sums to 0.
        text = self.column.plain("numbers")
        exact = self._summed(Convert(text, STRING, _SHORT_DECIMAL_TYPE))
        others = self.context.ask(Count(where=self.scope & ~Matches(text, _SHORT_DECIMAL), table=self.column.table))
        return lambda: (summed if others() else exact)().total

    def _summed(self, value: Expr) -> Callable[[], Summed]:
        answer = self.ask(Total(value, where=self.scope, table=self.column.table))

        def summed() -> Summed:
            if not answer().values:
                raise no_values()
            return answer()

        return summed


def ends(rule: Rule, context: Context, column: RuleColumn, value: Expr, *, lengths: bool) -> Callable[[], list[Metric]]:
    """Return the minimum and maximum of values or of lengths, or nothing if there is no value."""
    extremes = context.ask(Extremes(value, where=context.scope(rule)))
    suffix, bounds = ("Length", COUNT) if lengths else ("", Bounds())
    bounding = Rule("ColumnLength" if lengths else "ColumnValues", rule.parameters, where=rule.where)
    return lambda: [
        Metric(f"Column.{column.name}.{end}{suffix}", found, qualifier(rule), bounds, bounding)
        for end, found in zip(("Minimum", "Maximum"), extremes() or (), strict=False)
    ]
