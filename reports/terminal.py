"""A result for the terminal: failures get the space, and the summary comes last."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dqdl.common.display import format_values, paint, printable
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted, format_number
from dqdl.results.privacy import with_names
from dqdl.results.result import Result
from dqdl.verdicts.rule_results import AnalyzerResult, RuleResult
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.explanations.records import Explanation

_MARGIN = 7
_LONGEST_RULE = 400
_STYLES = {"PASS": "green", "FAIL": "red", "ERROR": "magenta", "WARN": "yellow", "NOTICE": "yellow", "METRIC": "cyan"}


@frozen
class Terminal:
    colour: bool = False
    values: bool = True
    verbose: bool = False  # list the rules that passed, too

    def render(self, result: Result) -> str:
        result = with_names(result) if self.values else result
        shown = {at: rule for at, rule in enumerate(result.rules, 1) if self.verbose or not rule.passed or rule.message}
        told = {each.number: list(self._explanation(each)) for each in result.explanations or ()}
        blocks = [
            [line for number, rule in shown.items() for line in (*self._rule(rule), *told.get(number, ()))],
            [line for analyzer in result.analyzers for line in self._analyzer(analyzer)],
            list(self._observations(result)),
            [*self._sources(result), *map(printable, result.notes), *self._offer(result), self._summary(result)],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def _paint(self, text: str, *styles: str) -> str:
        return paint(text, *styles) if self.colour else text

    def _heading(self, status: str, text: str, depth: int = 0) -> str:
        flat = " ".join(line.strip() for line in text.splitlines())
        cut = flat if len(flat) <= _LONGEST_RULE else f"{flat[: _LONGEST_RULE - 104]} ... {flat[-99:]}"
        return " " * _MARGIN * depth + self._paint(status.ljust(_MARGIN), _STYLES[status], "bold") + printable(cut)

    def _detail(self, text: str, depth: int = 0, label: str = "") -> str:
        return " " * _MARGIN * (depth + 1) + (self._paint(f"{label}: ", "dim") if label else "") + printable(text)

    def _rule(self, rule: RuleResult, depth: int = 0) -> Iterator[str]:
        yield self._heading(rule.status, rule.description, depth)
        if rule.message and not rule.is_told_by_operands:
            yield from (self._detail(line, depth) for line in rule.message.splitlines())
        elif rule.passed and rule.observed and depth == 0:
            yield self._detail(f"observed {rule.observed}", depth)
        if self.values and rule.values and not rule.passed:
            sampled = rule.evidence is not None and not rule.evidence.exact
            yield self._detail(format_values(rule.values), depth, "some values" if sampled else "values")
        if rule.is_told_by_operands:
            for operand in rule.operands:
                yield from self._rule(operand, depth + 1)
        yield from (self._detail(hint, depth, "hint") for hint in rule.hints)

    def _explanation(self, explanation: Explanation) -> Iterator[str]:

        for label, text in explanation.lines(values=self.values):
            yield self._detail(text, depth=0 if label else 1, label=label)

    def _offer(self, result: Result) -> Iterator[str]:
        """Name the flag that explains a table too large to be explained unasked."""
        if result.explanations is None and not all(rule.passed for rule in result.rules):
            from dqdl.results.default_explanations import has_failing_rows, is_affordable

            if not is_affordable(result) and has_failing_rows(result.rules):
                yield self._paint("to see where the failing rows gather, run again with --explain", "dim")

    def _analyzer(self, analyzer: AnalyzerResult) -> Iterator[str]:
        yield self._heading("METRIC", analyzer.description)
        if analyzer.message:
            yield self._detail(f"not measured: {analyzer.message}")
        for metric in analyzer.metrics:
            yield self._detail(format_number(metric.value), label=printable(metric.name))
        for each in analyzer.distributions:
            counts = ", ".join(f"{count:,}" for count in each.counts)
            if each.is_binned:
                low, high = (format_number(float(str(edge))) for edge in (each.edges[0], each.edges[-1]))
                counts = f"{counts} in equal bins from {low} to {high}"
            elif self.values:
                counts = format_values(tuple(zip(each.edges, each.counts, strict=True)))
            yield self._detail(counts, label=printable(each.name))

    def _observations(self, result: Result) -> Iterator[str]:
        for observation in result.observations:
            yield self._heading("NOTICE", observation.description)
            yield from (self._detail(rule, label="suggested rule") for rule in observation.suggested_rules)

    def _sources(self, result: Result) -> Iterator[str]:
        for alias, name, notes in result.sources:
            if notes:
                called = name if alias == PRIMARY else f"{alias} ({name})"
                yield self._paint(printable(f"{called}: {'; '.join(notes)}"), "dim")

    def _summary(self, result: Result) -> str:
        painted = self._paint(result.summary, "green" if result.passed else "red", "bold")
        return f"{painted} ({counted(result.row_count, 'row')}, {result.seconds:.1f} s)"
