"""Runs trial rules on the real engine, so that a bound rests on the very number that a check will compute.

Rows are kept with their types from the pass that takes the totals and the sample: in memory up to 512 MB in all, or for
a text file in temporary files up to 4 GB a batch. Larger data, and that on Spark or in a database, is read again. So is
a text file for rules on how it spells its numbers or dates, unless the spelling is the standard one.

The batches of a cut table are measured together, and the queries on dependencies and segments are answered for all of
them at once. A rule that only asks for values to be present is settled by a large batch's sample, if that passes it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from dqdl.backtests.trials import try_on
from dqdl.common.immutables import frozen
from dqdl.common.numbers import to_float
from dqdl.sources.table import Table
from dqdl.syntax.tree import Call, Composite, Constant, ConstantUse, Rule, Ruleset, Text, walk
from dqdl.validation import parse
from dqdl.verdicts.rule_results import Outcome, RuleResult
from dqdl.vocabulary.table import TableInfo
from recommender.data.grouped_queries import GroupedQuery, answers


class TrialResult(NamedTuple):
    """What one rule made of one batch."""

    passed: bool
    value: float | None  # None if the rule's filter kept no row, and NaN if it could not be evaluated


@frozen
class Trials:
    """What rules are tried with, besides the batches."""

    references: Mapping[str, TableInfo]
    now: datetime
    queries: Sequence[GroupedQuery] = ()  # that the rules may hold
    known: dict[Rule | Composite, dict[int, TrialResult]] = field(default_factory=dict)  # by the batch's place

    def measure(
        self, rules: Sequence[Rule | Composite], tables: Mapping[int, TableInfo]
    ) -> dict[Rule | Composite, list[TrialResult]]:
        """Return each rule's measurements on these batches, which are given by place. None is taken twice."""
        found = {rule: self.known.setdefault(rule, {}) for rule in rules}
        if untried := {rule: results for rule, results in found.items() if tables.keys() - results.keys()}:
            for place, run in zip(tables, self.run(ruleset_of(untried), list(tables.values())), strict=True):
                for results, result in zip(untried.values(), run, strict=True):
                    results[place] = _trial_result(result)
        return {rule: [results[place] for place in tables] for rule, results in found.items()}

    def run(
        self, ruleset: Ruleset, tables: Sequence[TableInfo], *, shows_values: bool = False
    ) -> list[Sequence[RuleResult]]:
        """Return each batch's results."""
        is_on_spark = any(isinstance(each, Table) and each.shards for each in (*tables, *self.references.values()))
        parsed = parse(str(ruleset))
        held = {text for leaf in parsed.leaves() for text in leaf.arguments}
        shortcut = partial(answers, [each for each in self.queries if each.sql in held], self.now)
        return try_on(
            tables,
            parsed,
            self.references,
            "spark" if is_on_spark else None,
            self.now,
            shortcut,
            shows_values=shows_values,
        )


def ruleset_of(rules: Iterable[Rule | Composite]) -> Ruleset:
    """Return the rules with the definitions of the lists that they use."""
    listed = tuple(rules)
    uses = {node.name: node for each in listed for node in walk(each) if isinstance(node, ConstantUse)}
    texts = ((name, (each.value for each in use.values if isinstance(each, Text))) for name, use in uses.items())
    return Ruleset(listed, constants=tuple(Constant(name, tuple(values)) for name, values in texts))


def needs_history(rule: Rule | Composite) -> bool:
    is_dynamic = any(isinstance(node, Call) and node.function == "last" for node in walk(rule))
    return is_dynamic or any(leaf.type == "DetectAnomalies" for leaf in rule.leaves())


def _trial_result(result: RuleResult) -> TrialResult:
    if result.outcome is Outcome.ERROR:
        return TrialResult(False, float("nan"))
    return TrialResult(result.passed, to_float(result.metrics[0].value) if result.metrics else None)
