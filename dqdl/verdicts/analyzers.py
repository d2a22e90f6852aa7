"""Runs analyzers, and observes the metrics that are unlike their history."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from dqdl.common.numbers import to_decimal, to_float
from dqdl.errors import RuleError
from dqdl.rules.analysis import analyze
from dqdl.rules.base import DistributionMetric, Metric
from dqdl.rules.context import Context
from dqdl.rules.forecasts import describe_anomaly, is_anomalous, with_forecast
from dqdl.rules.registry import rule_types
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operator, Rule
from dqdl.verdicts.rule_results import AnalyzerResult, Observation, RuleResult, metrics_of, segment_metrics
from dqdl.vocabulary.requests import Count

_CONSTANT_WITHIN = 1e-6


def plan_analyzer(analyzer: Rule, context: Context) -> Callable[[], AnalyzerResult]:
    try:
        analysis, rows = analyze(analyzer, context), context.ask(Count())
    except RuleError as error:
        result = AnalyzerResult(analyzer, message=str(error))
        return lambda: result

    def finish() -> AnalyzerResult:
        try:
            found = analysis()
        except RuleError as error:
            return AnalyzerResult(analyzer, message=str(error))
        metrics = list({each.series: each for each in found if isinstance(each, Metric)}.values())
        if context.has_history:
            metrics = [with_forecast(metric, context, rows()) for metric in metrics]
        distributions = [each for each in found if isinstance(each, DistributionMetric)]
        return AnalyzerResult(analyzer, metrics, distributions, "" if found else "nothing to measure")

    return finish


def with_forecasts(result: RuleResult, context: Context, rows: int) -> RuleResult:
    """Return the result with a forecast for each of its metrics, and for those of its segments."""
    if result.segments and result.segments.results:
        each = [one._replace(result=with_forecasts(one.result, context, one.rows)) for one in result.segments.results]
        return replace(result, metrics=each[0].result.metrics, segments=replace(result.segments, results=each))
    needed = (metric._replace(is_incidental=False) for metric in result.metrics)
    metrics = [metric if metric.expectation else with_forecast(metric, context, rows) for metric in needed]
    rule = result.rule
    if metrics and isinstance(rule, Rule) and rule_types()[rule.type].expectation(rule) is rule.condition:
        metrics[0] = metrics[0]._replace(rule=rule)
    return replace(result, metrics=metrics)


def observe(rules: Sequence[RuleResult], analyzers: Sequence[AnalyzerResult]) -> Iterator[Observation]:
    """Yield an observation for each series that missed its forecast, and for each distribution that moved."""
    metrics = [metric for metric in (*metrics_of([*rules, *analyzers]), *segment_metrics(rules)) if metric.expectation]
    for metric in {metric.series: metric for metric in metrics}.values():
        if is_anomalous(metric):
            description = describe_anomaly(metric) + (f" in {metric.segment}" if metric.segment else "")
            yield Observation(description, metric.name, to_float(metric.value), metric.expectation, _suggest(metric))
    for distribution in (each for result in analyzers for each in result.distributions):
        if distribution.observation:
            yield Observation(distribution.observation, distribution.name)


def _suggest(metric: Metric) -> list[str]:
    """Return a rule that would have caught this value, with the expected range rounded outwards."""
    if metric.rule is None or metric.expectation is None or metric.segment:
        return []
    expected, lower, upper = metric.expectation
    lowest, highest, whole = metric.bounds
    places = 0 if whole else 1 - math.floor(math.log10(max(upper - lower, abs(upper) * 1e-4) or 1))
    step = Decimal(1).scaleb(-places)
    low, high = math.floor(Decimal(str(lower)) / step) * step, math.ceil(Decimal(str(upper)) / step) * step
    if whole:
        low, high = Decimal(math.ceil(lower)), Decimal(math.floor(upper))
    elif math.isclose(lower, upper, rel_tol=_CONSTANT_WITHIN):
        low = high = to_decimal(expected, 15)
    too_low = to_float(metric.value) < lower
    # A row-by-row rule bounds every value, so it can hold up a minimum or hold down a maximum, and nothing else.
    end = metric.name.rpartition(".")[2].removesuffix("Length")
    if end == ("Maximum" if too_low else "Minimum"):
        return []
    if end in ("Minimum", "Maximum") or (highest if too_low else lowest) == (high if too_low else low):
        operator, bounds = (Operator.AT_LEAST, [low]) if too_low else (Operator.AT_MOST, [high])
    elif low == high:
        operator, bounds = Operator.EQUAL, [low]
    else:
        operator, bounds = Operator.BETWEEN, [low - step * (low >= lower), high + step * (high <= upper)]
    condition = Condition(operator, tuple(tree.Number(Decimal(f"{bound.normalize():f}")) for bound in bounds))
    return [str(replace(metric.rule, condition=condition))]
