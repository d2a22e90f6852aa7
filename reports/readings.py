"""A run's rules as a data owner reads them. They come from its stored ruleset, so runs of any age have them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from dqdl.errors import RulesetError
from dqdl.history.records import Run
from dqdl.rules.base import Dimension
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.sentences import dimension, sentence
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Composite, Rule
from dqdl.validation import parse
from dqdl.verdicts.rule_results import Status
from reports.outcomes import RuleOutcome, rule_outcomes
from reports.phrases import percent


class Reading(NamedTuple):
    sentence: str
    dimension: Dimension | None = None
    columns: tuple[str, ...] = ()  # that it names, whether the table has them or not


class DimensionScore(NamedTuple):
    dimension: Dimension
    counts: Counter[Status]

    @property
    def status(self) -> Status:
        return next(status for status in Status if self.counts[status])

    @property
    def score(self) -> str:
        return percent(self.counts[Status.PASS], self.counts.total())


def readings(run: Run) -> dict[str, Reading]:
    """Return them by the keys of the rules and their operands. A rule that no longer parses reads as its text."""
    known = _by_text(run.ruleset)
    outcomes = (each for rule in rule_outcomes(run) for each in rule.walk())
    return {each.key: known.get(each.text) or Reading(each.text) for each in outcomes}


@lru_cache(maxsize=256)
def _by_text(text: str) -> Mapping[str, Reading]:
    with suppress(RulesetError):
        ruleset = parse(text)
        parts = {str(part): _reading(part, None) for rule in ruleset.rules for part in _operands(rule)}
        return parts | {str(rule): _reading(rule, ruleset.labels_of(rule)) for rule in ruleset.rules}
    return {}


def _operands(rule: Rule | Composite) -> Iterator[Rule | Composite]:
    for operand in rule.operands if isinstance(rule, Composite) else ():
        yield operand
        yield from _operands(operand)


def _reading(rule: Rule | Composite, labels: Mapping[str, str] | None) -> Reading:
    named = tuple(each.value for leaf in rule.leaves() for each in parameters_in_role(leaf, Role.COLUMN))
    return Reading(sentence(rule, labels), dimension(rule, labels), named)


def dimension_scores(rules: Iterable[tuple[RuleOutcome, Reading]]) -> list[DimensionScore]:
    """Return the dimensions that some rule tests."""
    scores = {each: DimensionScore(each, Counter()) for each in Dimension}
    for rule, reading in rules:
        if reading.dimension:
            scores[reading.dimension].counts[rule.status] += 1
    return [each for each in scores.values() if each.counts]
