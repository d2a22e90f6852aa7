"""Plans an analyzer, with `AllColumns` standing for each column."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import replace

from dqdl.errors import RuleError
from dqdl.rules.base import Analysis, DistributionMetric, Metric
from dqdl.rules.context import Context
from dqdl.rules.registry import rule_types
from dqdl.syntax.tree import Parameter, Rule

ALL_COLUMNS = "AllColumns"


def analyze(analyzer: Rule, context: Context) -> Analysis:
    columns = [Parameter(column.name) for column in context.columns()] if ALL_COLUMNS in analyzer.arguments else []
    if not columns or Parameter(ALL_COLUMNS) in columns:
        return analyze_one(analyzer, context)
    choices = [columns if parameter.value == ALL_COLUMNS else [parameter] for parameter in analyzer.parameters]
    picks = (chosen for chosen in itertools.product(*choices) if len(set(chosen)) == len(chosen))
    return analyze_what_fits([replace(analyzer, parameters=chosen) for chosen in picks], context)


def analyze_what_fits(analyzers: list[Rule], context: Context) -> Analysis:
    """Plan the analyzers, passing over those that cannot be measured, such as the mean of names."""
    analyses: list[Analysis] = []
    for analyzer in analyzers:
        with suppress(RuleError):
            analyses.append(analyze_one(analyzer, context))

    def measured() -> list[Metric | DistributionMetric]:
        found: list[Metric | DistributionMetric] = []
        for analysis in analyses:
            with suppress(RuleError):
                found += analysis()
        return found

    return measured


def analyze_one(analyzer: Rule, context: Context) -> Analysis:
    analysis = rule_types()[analyzer.type].analyze(analyzer, context)
    return lambda: [
        found._replace(rule=analyzer) if isinstance(found, Metric) and found.rule is None else found
        for found in analysis()
    ]
