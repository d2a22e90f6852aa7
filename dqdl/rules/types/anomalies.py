"""A rule that learns its own bounds from earlier runs."""

from __future__ import annotations

from collections.abc import Iterator

from dqdl.common.names import nearest
from dqdl.rules.analysis import analyze_one
from dqdl.rules.base import Check, Dimension, Finding, Metric, RuleType
from dqdl.rules.context import Context
from dqdl.rules.forecasts import describe_anomaly, is_anomalous, with_forecast
from dqdl.rules.measures import no_values
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import Mistake, Role, Signature, Slot
from dqdl.rules.types.shape import column_changes
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.requests import Count

_WATCHED = (
    *("RowCount", "ColumnCount", "Completeness", "Uniqueness", "Mean", "Sum", "StandardDeviation", "Entropy"),
    *("DistinctValuesCount", "UniqueValueRatio", "ColumnLength", "ColumnValues", "ColumnCorrelation", "CustomSql"),
)


def _watched(rule: Rule) -> Rule:
    """Return the analyzer whose metrics a DetectAnomalies rule watches."""
    return Rule(rule.arguments[0].replace("CustomSQL", "CustomSql"), rule.parameters[1:], where=rule.where)


def _change_of_kind(metric: Metric, context: Context) -> str | None:
    """Say whether the column held another kind of value in earlier runs.

    ColumnValues watches numbers by value and text by length, so a column that breaks would seem to have no past.
    """
    is_text = metric.name.endswith("Length")
    other = metric.name.removesuffix("Length") if is_text else f"{metric.name}Length"
    if not context.earlier(metric.series._replace(metric=other), 1):
        return None
    return (
        f"the column {'held numbers in earlier runs, and no longer does' if is_text else 'held text in earlier runs'}"
    )


class DetectAnomalies(RuleType):
    """A metric lies in the range forecast from earlier runs. It passes until there are three of them.

    Name a type and then its parameters: RowCount, ColumnCount, Completeness, Uniqueness, Mean, Sum, StandardDeviation,
    Entropy, DistinctValuesCount, UniqueValueRatio, ColumnCorrelation or CustomSql; or ColumnValues or ColumnLength,
    which watch both the minimum and the maximum. All but ColumnCount and CustomSql take `where`.
    """

    name = "DetectAnomalies"
    signature = Signature(
        (Slot("type", Role.TEXT), Slot("parameter", Role.TEXT, optional=True, repeats=True)), where=True
    )
    example = 'DetectAnomalies "Mean" "total"'

    def sentence(self, rule: Rule) -> str:
        inner = _watched(rule)
        return f"The {rule_types()[inner.type].subject(inner)} is in line with earlier runs"

    def dimension_of(self, rule: Rule) -> Dimension:
        inner = _watched(rule)
        return rule_types()[inner.type].dimension_of(inner)

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        inner = _watched(rule)
        if inner.type not in _WATCHED:
            guess = nearest(inner.type, _WATCHED)
            advice = f'did you mean "{guess}"?' if guess else f"it can watch {', '.join(_WATCHED)}"
            yield Mistake(rule.parameters[0], f'DetectAnomalies cannot watch "{inner.type}"', advice)
            return
        slots = rule_types()[inner.type].signature.parameters
        if len(inner.parameters) < len(slots) or (inner.parameters[len(slots) :] and not (slots and slots[-1].repeats)):
            form = " ".join(f'"{name}"' for name in (inner.type, *(slot.name for slot in slots)))
            yield Mistake(rule, f"wrong number of parameters for {inner.type}", f"write DetectAnomalies {form}")
        elif rule.where and not self.takes_where(rule):
            yield Mistake(rule.where, f'DetectAnomalies of {inner.type} does not take "where"')

    def takes_where(self, rule: Rule) -> bool:
        return rule_types()[_watched(rule).type].signature.where

    def plan(self, rule: Rule, context: Context) -> Check:
        context.require_history()
        analysis, rows = analyze_one(_watched(rule), context), context.ask(Count(where=context.scope(rule)))

        def find() -> Finding:
            metrics = [with_forecast(metric, context, rows()) for metric in analysis() if isinstance(metric, Metric)]
            if not metrics:
                raise no_values()
            if odd := [metric for metric in metrics if is_anomalous(metric)]:
                told = [*map(describe_anomaly, odd), column_changes(odd[0], context)]
                return Finding(others=metrics, detail="; ".join(filter(None, told)), fault=True)
            if any(metric.expectation is None for metric in metrics):
                if _watched(rule).type == "ColumnValues" and (change := _change_of_kind(metrics[0], context)):
                    return Finding(others=metrics, detail=change, fault=True)
                return Finding(others=metrics, note="nothing is detected until there are three earlier runs")
            return Finding(others=metrics)

        return Check(find)
