"""A metric beside the range that its earlier values lead us to expect."""

from __future__ import annotations

from dqdl.common.numbers import format_number, is_finite, to_float
from dqdl.rules.base import Metric
from dqdl.rules.context import Context
from dqdl.rules.signature import SHARE


def with_forecast(metric: Metric, context: Context, rows: int) -> Metric:
    """Return the metric with its forecast. It stays without an expectation while there are too few earlier values."""
    from dqdl.history.forecast import WINDOW, forecast

    lowest, highest, whole = metric.bounds
    expectation = forecast(
        context.earlier(metric.series, WINDOW),
        context.now,
        lowest=lowest,
        highest=highest,
        whole=whole,
        rows=rows if metric.bounds == SHARE else None,
        fixed=context.fixed_forecast,
    )
    return metric._replace(expectation=expectation)


def is_anomalous(metric: Metric) -> bool:
    if not is_finite(metric.value):
        return True
    return bool(metric.expectation and not metric.expectation.allows(to_float(metric.value)))


def describe_anomaly(metric: Metric) -> str:
    if metric.expectation is None:
        return f"{metric.name} is {format_number(metric.value)}"
    expected, lower, upper = metric.expectation.expected, metric.expectation.lower, metric.expectation.upper
    apart = [metric.value] if is_finite(metric.value) else []
    return (
        f"{metric.name} is {format_number(metric.value, (lower, upper))}, expected {format_number(expected, apart)}"
        f" (from {format_number(lower, apart)} to {format_number(upper, apart)})"
    )
