"""The data values that hide in a result: a column's extremes, and names from a header that may be a row."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from dqdl.rules.base import Metric
from dqdl.sources.doubtful_headers import Masks, header_masks, mask, unmask, watched_headers
from dqdl.validation.statements import names_in_sql
from dqdl.verdicts.rule_results import AnalyzerResult, RuleResult

if TYPE_CHECKING:
    from dqdl.results.result import Result
    from dqdl.vocabulary.table import TableInfo

_Change = Callable[[str], str]


def without_values(result: Result) -> Result:
    """Return the result as a job stores it and `--no-values` shows it: without the extremes that nothing asked for.

    Its rules keep their offending `values`, which no output shows unless it is asked to.
    """
    return replace(result, rules=[_without_extremes(rule) for rule in result.rules])


def _without_extremes(rule: RuleResult) -> RuleResult:
    metrics = [metric for metric in rule.metrics if not metric.is_incidental]
    return replace(rule.with_each(_without_extremes), metrics=metrics)


def with_masked_names(result: Result, tables: Iterable[TableInfo]) -> Result:
    """Mask the names of each doubtful header, unless the ruleset names one of its columns and so confirms it."""
    watched = watched_headers()
    headers = [*watched, *filter(None, (header_masks(table.columns, table.notes) for table in tables))]
    if not headers:
        return result
    named = _names_in(result)
    doubtful = [masks for masks in headers if named.isdisjoint(map(str.casefold, masks))]
    watched[:] = [masks for masks in watched if masks in doubtful]
    merged: Masks = {name: masked for masks in doubtful for name, masked in masks.items()}
    return _changed(result, lambda text: mask(text, merged)) if merged else result


def with_names(result: Result) -> Result:
    """Return the result for output that may hold data values."""
    return _changed(result, unmask)


def _names_in(result: Result) -> set[str]:
    rules = list(result.ruleset.leaves())
    names = [name for rule in rules for name in (*rule.arguments, *names_in_sql(rule))]
    names += [name for rule in result.rules for name in rule.columns]
    return {name.strip("`").casefold() for name in names}


def _changed(result: Result, change: _Change) -> Result:
    return replace(
        result,
        rules=[_changed_rule(rule, change) for rule in result.rules],
        analyzers=[_changed_analyzer(analyzer, change) for analyzer in result.analyzers],
        observations=[
            replace(
                each,
                description=change(each.description),
                metric=change(each.metric),
                suggested_rules=list(map(change, each.suggested_rules)),
            )
            for each in result.observations
        ],
        sources=[source._replace(notes=tuple(map(change, source.notes))) for source in result.sources],
    )


def _changed_rule(rule: RuleResult, change: _Change) -> RuleResult:
    rule = rule.with_each(lambda each: _changed_rule(each, change))
    metrics, hints = [_changed_metric(each, change) for each in rule.metrics], tuple(map(change, rule.hints))
    return replace(rule, message=change(rule.message), metrics=metrics, hints=hints)


def _changed_metric(metric: Metric, change: _Change) -> Metric:
    has_masked = any(change(f'"{name}"') != f'"{name}"' for name in metric.columns)
    return metric._replace(name=change(metric.name), columns=() if has_masked else metric.columns)


def _changed_analyzer(analyzer: AnalyzerResult, change: _Change) -> AnalyzerResult:
    return replace(
        analyzer,
        message=change(analyzer.message),
        metrics=[_changed_metric(metric, change) for metric in analyzer.metrics],
        distributions=[
            each._replace(series=each.series._replace(metric=change(each.name))) for each in analyzer.distributions
        ],
    )
