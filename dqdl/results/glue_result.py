"""A result in the shape of Glue's GetDataQualityResult."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dqdl.common.display import format_values, show_plainly
from dqdl.common.numbers import to_float
from dqdl.errors import DqdlError
from dqdl.results.findings import RunFindings
from dqdl.verdicts.rule_results import SKIPPED, AnalyzerResult, Observation, Outcome, RuleResult, SegmentResult
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import IsTrue, any_of
from dqdl.vocabulary.requests import Count


def to_glue(result: RunFindings, engine: Engine | None, *, values: bool) -> dict[str, Any]:
    return {
        "Score": result.score,
        "RuleResults": [
            {"Name": f"Rule_{number}", **_rule(rule, result.row_count, values=values)}
            for number, rule in enumerate(result.rules, start=1)
        ],
        "AnalyzerResults": [
            {"Name": f"Analyzer_{number}", **_analyzer(analyzer, values=values)}
            for number, analyzer in enumerate(result.analyzers, start=1)
        ],
        "Observations": [_observation(observation) for observation in result.observations],
        "AggregatedMetrics": {
            "TotalRowsProcessed": result.row_count,
            **_row_totals(result, engine),
            "TotalRulesProcessed": len(result.rules),
            "TotalRulesPassed": result.count(Outcome.PASS),
            "TotalRulesFailed": len(result.rules) - result.count(Outcome.PASS),
        },
        "Passed": result.passed,
        "Notes": list(result.notes),
        "Sources": [
            {"Alias": source.alias, "Name": source.name, "Notes": list(source.notes)} for source in result.sources
        ],
    }


def _row_totals(result: RunFindings, engine: Engine | None) -> dict[str, int]:
    failed = _failed_rows(result, engine)
    return {} if failed is None else {"TotalRowsPassed": result.row_count - failed, "TotalRowsFailed": failed}


def _failed_rows(result: RunFindings, engine: Engine | None) -> int | None:
    """Count the rows that fail any rule. Only where several rules have some does that take another scan.

    None if the data is no longer as it was.
    """
    failing = {
        rule.mark: rule.evidence.failed
        for rule in result.rules
        if rule.mark is not SKIPPED and rule.evidence and rule.evidence.failed
    }
    least, most = max(failing.values(), default=0), min(sum(failing.values()), result.row_count)
    if least == most:
        return most
    rows, failed = Count(), Count(where=any_of(IsTrue(~outcome) for outcome in failing))
    with suppress(DqdlError, OSError):
        answers = engine.measure([rows, failed]) if engine else {}
        if answers.get(rows) == result.row_count and isinstance(count := answers[failed], int):
            return count if least <= count <= most else None
    return None


def _rule(rule: RuleResult, rows: int, *, values: bool) -> dict[str, Any]:
    shown: dict[str, Any] = {"Description": rule.description, "Result": rule.outcome.value}
    with_values = values and rule.values and not rule.passed
    if rule.message:
        shown["EvaluationMessage"] = rule.message + (f": {format_values(rule.values)}" if with_values else "")
    shown["EvaluatedMetrics"] = {metric.name: to_float(metric.value) for metric in rule.metrics}
    shown["EvaluatedRule"] = str(rule.evaluated)
    shown["Labels"] = dict(rule.labels)
    if evidence := rule.evidence:
        shown["RuleMetrics"] = {
            "RowsPassed": evidence.checked - evidence.failed,
            "RowsFailed": evidence.failed,
            "RowsFailedWithNull": evidence.nulls,
            "RowsSkipped": rows - evidence.checked,
            "RowsTotal": rows,
        }
    if rule.hints:
        shown["Hints"] = list(rule.hints)
    if with_values:
        shown["OffendingValues"] = [{"Value": show_plainly(value), "Rows": count} for value, count in rule.values]
    if rule.operands:
        shown["Operands"] = [_rule(operand, rows, values=values) for operand in rule.operands]
    if segments := rule.segments:
        shown["SegmentedBy"] = list(segments.columns)
        shown["Segments"] = [_segment(each, segments.columns, values=values) for each in segments.results]
        shown["NewSegments"], shown["VanishedSegments"] = list(segments.new), list(segments.vanished)
    return shown


def _segment(segment: SegmentResult, columns: Sequence[str], *, values: bool) -> dict[str, Any]:
    verdict = _rule(segment.result, segment.rows, values=values)
    del verdict["Description"], verdict["Labels"]
    keys = dict(zip(columns, map(show_plainly, segment.values), strict=False))
    return {"Segment": segment.name, "Values": keys, "Rows": segment.rows, **verdict}


def _analyzer(analyzer: AnalyzerResult, *, values: bool) -> dict[str, Any]:
    shown: dict[str, Any] = {"Description": analyzer.description}
    if analyzer.message:
        shown["EvaluationMessage"] = analyzer.message
    shown["EvaluatedMetrics"] = {metric.name: to_float(metric.value) for metric in analyzer.metrics}
    if analyzer.distributions:
        shown["EvaluatedDistributions"] = {
            each.name: {
                "BinEdges": [show_plainly(edge) for edge in each.edges] if values or each.is_binned else [],
                "Count": list(each.counts),
                "DataType": each.data_type,
                "NullCount": each.nulls,
                **({} if each.tail is None else {"TailCount": each.tail}),
            }
            for each in analyzer.distributions
        }
    return shown


def _observation(observation: Observation) -> dict[str, Any]:
    found: dict[str, Any] = {"MetricName": observation.metric, "NewRules": list(observation.suggested_rules)}
    if observation.expectation:
        expected, lower, upper = observation.expectation
        limits = {"ExpectedValue": expected, "LowerLimit": lower, "UpperLimit": upper}
        found["MetricValues"] = {"ActualValue": observation.actual, **limits}
    return {"Description": observation.description, "MetricBasedObservation": found}
