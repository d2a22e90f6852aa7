"""Each rule's verdict on a sample."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import dqdl
from dqdl.common.display import format_values
from dqdl.diagnostics import SourceText
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.sentences import sentence
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Call, Composite, Rule, Ruleset, walk
from dqdl.verdicts.rule_results import Status
from dqdl_console.samples import TableSample

_OF_SIZE = ("RowCount", "RowCountMatch", "Sum", "DistinctValuesCount", "AggregateMatch", "DatasetMatch")
_TOTAL = re.compile(r"(?i)\b(?:count|count_if|sum)\s*\(")


class LiveVerdict(NamedTuple):
    line: int
    sentence: str
    status: Status | None = None  # none, if a sample cannot tell
    message: str = ""
    values: str = ""


def paths_in(ruleset: Ruleset) -> Iterator[str]:
    return (each.value for leaf in ruleset.leaves() for each in parameters_in_role(leaf, Role.PATH))


def _is_of_size(rule: Rule) -> bool:
    """A count of bad rows that must be 0 is a rule on each row, of which a sample can tell."""
    if rule.type == "CustomSql":
        return bool(rule.condition and str(rule.condition) != "= 0" and _TOTAL.search(str(rule.arguments[0])))
    return rule.type in _OF_SIZE and not (rule.where and str(rule.condition) == "= 0")


def _needs_more(rule: Rule | Composite, sample: TableSample) -> bool:
    """Whether it is about the files, the history or, unless the sample is all there is, the table's size."""
    if any(isinstance(node, Call) and node.function == "last" for node in walk(rule)):
        return True
    return any(leaf.type.startswith(("File", "Detect")) for leaf in rule.leaves()) or (
        not sample.is_whole and any(map(_is_of_size, rule.leaves()))
    )


def live_verdicts(
    text: str, ruleset: Ruleset, sample: TableSample, references: Mapping[str, object]
) -> list[LiveVerdict]:
    judged = tuple(rule for rule in ruleset.rules if not _needs_more(rule, sample))
    results = iter(
        dqdl.evaluate(sample.table, replace(ruleset, rules=judged, analyzers=()), references=references).rules
        if judged
        else ()
    )
    source, found = SourceText(text), []
    for rule in ruleset.rules:
        verdict = LiveVerdict(
            source.position(rule.span.start if rule.span else 0)[0], sentence(rule, ruleset.labels_of(rule))
        )
        if not _needs_more(rule, sample):
            result = next(results)
            message = result.message or (
                f"observed {result.observed}" if result.observed and not result.evidence else ""
            )
            values = "" if result.passed else format_values(result.values)
            verdict = verdict._replace(status=Status.of(result.outcome, result.on_fail), message=message, values=values)
        found.append(verdict)
    return found
