"""Statistics of one numeric column. Nulls are left out, and with no value left the rule cannot be evaluated."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable
from fractions import Fraction

from dqdl.common.numbers import Number, is_finite, is_nan
from dqdl.rules.base import Check, Finding, RuleType
from dqdl.rules.conditions import compare_number
from dqdl.rules.context import Context
from dqdl.rules.measures import Numbers, no_values
from dqdl.rules.signature import COLUMN, COUNT, NOT_NEGATIVE, NUMERIC, UNBOUNDED, Bounds, Signature
from dqdl.rules.wording import how_many
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.requests import Count, Extremes, Moments, Quantity, Ranked, Spread


def _signature(bounds: Bounds = UNBOUNDED, *, in_glue: bool = True) -> Signature:
    return Signature((COLUMN,), NUMERIC, bounds=bounds, where=True, in_glue=in_glue)


def _for_arithmetic(value: Quantity) -> Fraction | float:
    return value if isinstance(value, float) else Fraction(value)


class Statistic(RuleType):
    @abstractmethod
    def measure(self, numbers: Numbers) -> Callable[[], Number]: ...

    def plan(self, rule: Rule, context: Context) -> Check:
        column = context.column(rule.arguments[0])
        measured = self.measure(Numbers(context, column, context.scope(rule)))

        def find() -> Finding:
            value = measured()
            detail = (
                "" if is_finite(value) else "the column holds NaN or an infinity, or numbers too large to compute with"
            )
            return Finding(self.metric(rule, f"Column.{column.name}", value), detail=detail)

        return Check(find)


class Mean(Statistic):
    """The arithmetic mean."""

    name = "Mean"
    signature = _signature()
    example = 'Mean "total" between 20 and 200'
    measure_name = "average"

    def measure(self, numbers: Numbers) -> Callable[[], Number]:
        return numbers.mean()


class Sum(Statistic):
    """The sum. It is exact for integers and decimals, and for text with up to nine decimal places."""

    name = "Sum"
    signature = _signature()
    example = 'Sum "total" > 0'
    measure_name = "sum"

    def measure(self, numbers: Numbers) -> Callable[[], Number]:
        return numbers.total()


class _FromMoments(Statistic):
    order = 2

    @abstractmethod
    def compute(self, spread: Spread) -> float: ...

    def measure(self, numbers: Numbers) -> Callable[[], Number]:
        moments = numbers.ask(Moments(numbers.value, self.order, where=numbers.scope))

        def measured() -> Number:
            if not moments().values:
                raise no_values()
            value = self.compute(moments()) if moments().m2 else 0.0
            return value if math.isfinite(value + moments().m2) else math.nan  # an overflow must not pass a bound

        return measured


class StandardDeviation(_FromMoments):
    """The population standard deviation."""

    name = "StandardDeviation"
    signature = _signature(NOT_NEGATIVE)
    example = 'StandardDeviation "total" < 100'
    measure_name = "standard deviation"

    def compute(self, spread: Spread) -> float:
        return math.sqrt(spread.m2 / spread.values)


class Variance(_FromMoments):
    """The population variance."""

    name = "Variance"
    signature = _signature(NOT_NEGATIVE)
    example = 'Variance "quantity" < 25'
    measure_name = "variance"

    def compute(self, spread: Spread) -> float:
        return spread.m2 / spread.values


class Skewness(_FromMoments):
    """The population skewness; 0 for a constant column."""

    name = "Skewness"
    signature = _signature(in_glue=False)
    example = 'Skewness "total" between -5 and 5'
    order = 4
    measure_name = "skewness"

    def compute(self, spread: Spread) -> float:
        return spread.m3 / spread.m2 * math.sqrt(spread.values / spread.m2)


class Kurtosis(_FromMoments):
    """The population excess kurtosis; 0 for a constant column."""

    name = "Kurtosis"
    signature = _signature(Bounds(-2), in_glue=False)
    example = 'Kurtosis "total" < 20'
    order = 4
    measure_name = "kurtosis"

    def compute(self, spread: Spread) -> float:
        return spread.m4 / spread.m2 * spread.values / spread.m2 - 3


class Range(Statistic):
    """The maximum less the minimum."""

    name = "Range"
    signature = _signature(NOT_NEGATIVE, in_glue=False)
    example = 'Range "quantity" < 50'
    measure_name = "range"

    def measure(self, numbers: Numbers) -> Callable[[], Number]:
        extremes = numbers.ask(Extremes(numbers.value, where=numbers.scope))

        def measured() -> Number:
            if (ends := extremes()) is None:
                raise no_values()
            width = _for_arithmetic(ends.maximum) - _for_arithmetic(ends.minimum)
            return width if isinstance(width, float) else numbers.type.value_of(int(width * 10**numbers.type.scale))

        return measured


class InterquartileRange(Statistic):
    """The third quartile less the first, each interpolated linearly between the exact sorted values."""

    name = "InterquartileRange"
    signature = _signature(NOT_NEGATIVE, in_glue=False)
    example = 'InterquartileRange "total" < 150'
    measure_name = "interquartile range"

    def measure(self, numbers: Numbers) -> Callable[[], Number]:
        ranked = numbers.ask(Ranked(numbers.value, (0.25, 0.75, 1.0), where=numbers.scope))

        def measured() -> Number:
            if (positions := ranked()) is None:
                raise no_values()
            first, third, highest = (self._interpolate(*position) for position in positions)
            return math.nan if is_nan(highest) else third - first

        return measured

    @staticmethod
    def _interpolate(below: Quantity, above: Quantity, part: float) -> Fraction | float:
        low, high = _for_arithmetic(below), _for_arithmetic(above)
        return low if low == high or not part else low + (high - low) * Fraction(part)


class ZerosCount(Statistic):
    """The number of values equal to 0."""

    name = "ZerosCount"
    signature = _signature(COUNT, in_glue=False)
    example = 'ZerosCount "quantity" = 0'

    def sentence(self, rule: Rule) -> str:
        return f"The column {rule.arguments[0]} has {how_many(rule.condition, 'zero')}"

    def measure(self, numbers: Numbers) -> Callable[[], Number]:
        is_zero = compare_number(numbers.value, numbers.type, "=", Fraction(0))
        return numbers.ask(Count(where=numbers.scope & is_zero))
