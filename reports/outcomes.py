"""Each rule's outcome as pages and CI formats show it. It is read from a run's record, which holds no data values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, cast

from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted, is_finite
from dqdl.history.records import Run, StoredMetric, Verdict
from dqdl.results.stored_run import ChartedMetric, RuleDetail, RunDetail, SegmentsDetail
from dqdl.rules.signature import SHARE, Bounds
from dqdl.verdicts.rule_results import Status
from reports.phrases import as_percentages, measure, percent, short_name, span

_WORDS = {Status.FAIL: "Failed", Status.ERROR: "Could not run", Status.WARN: "Warning", Status.PASS: "Passed"}


def status_word(status: Status) -> str:
    return _WORDS[status]


class Figure(NamedTuple):
    """A metric of this run, with the limits that a rule put on it."""

    measurement: StoredMetric
    bounds: Bounds
    limits: Sequence[float] = ()

    @property
    def is_share(self) -> bool:
        return self.bounds == SHARE

    @property
    def value(self) -> str:
        _, value, forecast, _ = self.measurement
        apart_from = [*self.limits, *(forecast[1:] if forecast else ())]
        return "" if value is None else measure(value, is_share=self.is_share, apart_from=apart_from)


class SegmentOutcome(NamedTuple):
    name: str
    status: Status
    rows: int
    observed: str
    expected: str
    message: str
    change: str  # new or vanished, since the earlier runs


class SegmentOutcomes(NamedTuple):
    columns: Sequence[str]
    total: int
    worst: Sequence[SegmentOutcome]


@frozen
class RuleOutcome:
    key: str  # "3" for the third rule, and "3-1" for its first operand
    text: str
    status: Status
    message: str
    observed: str
    expected: str
    checked: int | None
    failed: int | None
    figures: Sequence[Figure]
    columns: Sequence[str]
    labels: Mapping[str, str]
    hints: Sequence[str]
    operator: str
    operands: Sequence[RuleOutcome]
    segments: SegmentOutcomes | None = None
    is_error: bool = False  # it has no verdict, even if that only warns
    halts: bool = False  # it did not pass, and neither warns nor has rows to quarantine

    @property
    def headline(self) -> str:
        """The message, with only the names of the worst segments, for a page that has their table."""
        if not (self.segments and self.segments.worst) or self.passed or "\n" not in self.message:
            return self.message
        names = [each.name for each in self.segments.worst[:3] if each.status is not Status.PASS]
        return f"{self.message.splitlines()[0]}; the worst: {'; '.join(names)}"

    @property
    def passed(self) -> bool:
        return self.status is Status.PASS

    @property
    def failed_share(self) -> str:
        return percent(self.failed or 0, self.checked or 0)

    def walk(self) -> Iterator[RuleOutcome]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


class Analysis(NamedTuple):
    text: str
    message: str  # why nothing could be measured
    figures: Sequence[Figure]


class StatusCounts:
    """How many rules have each status, and what that comes to."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self.counts = Counter(Status.of(verdict.outcome, verdict.on_fail) for verdict in verdicts)
        self.rules = self.counts.total()

    @property
    def status(self) -> Status:
        if self.counts[Status.FAIL] or self.counts[Status.ERROR]:
            return Status.FAIL
        return Status.WARN if self.counts[Status.WARN] else Status.PASS

    @property
    def verdict(self) -> str:
        return "Passed with warnings" if self.status is Status.WARN else status_word(self.status)

    @property
    def score(self) -> str:
        return percent(self.counts[Status.PASS], self.rules) if self.rules else "100%"

    @property
    def sentence(self) -> str:
        if self.status is Status.PASS:
            return {0: "There are no rules.", 1: "The one rule passed."}.get(
                self.rules, f"All {self.rules:,} rules passed."
            )
        verbs = {Status.FAIL: "failed", Status.ERROR: "could not run", Status.WARN: "gave a warning"}
        (count, verb), *others = [(self.counts[status], verb) for status, verb in verbs.items() if self.counts[status]]
        *firsts, last = [f"{count:,} of {counted(self.rules, 'rule')} {verb}", *(f"{n:,} {v}" for n, v in others)]
        return f"{', '.join(firsts)} and {last}." if firsts else f"{last}."


def title_of(run: Run) -> str:
    return run.dataset or short_name((run.detail or {}).get("source", ""))


def rule_outcomes(run: Run) -> list[RuleOutcome]:
    """Return those that halt first, then the others that did not pass, and otherwise in the ruleset's order."""
    rules = [
        _outcome(run, str(number), each.rule, each.outcome, each.message or "", each.on_fail, each.detail)
        for number, each in enumerate(run.verdicts, start=1)
    ]
    return sorted(rules, key=lambda rule: (not rule.halts, list(Status).index(rule.status)))


def analyzer_outcomes(run: Run) -> list[Analysis]:
    """A metric that several analyzers measure goes with the first."""
    analyses, seen = [], set[int]()
    for text, message, gauges in cast("RunDetail", run.detail or {}).get("analyzers", ()):
        analyses.append(Analysis(text, message, _figures(run, [each for each in gauges if each[0] not in seen])))
        seen.update(place for place, _ in gauges)
    return analyses


def remarks(run: Run) -> list[str]:
    """Return notes on how the data was read and how the run stands to its history. Either can explain a verdict."""
    detail = cast("RunDetail", run.detail or {})
    read = [f"{name}: {'; '.join(notes)}" for _, name, notes in detail.get("sources", ()) if notes]
    return [*read, *detail.get("notes", ())]


def _figures(run: Run, gauges: Iterable[ChartedMetric], limits: Sequence[float] = ()) -> list[Figure]:
    return [Figure(run.measurements[place], Bounds(*bounds), limits) for place, bounds in gauges]


def _outcome(run: Run, key: str, text: str, outcome: str, message: str, on_fail: str, stored: object) -> RuleOutcome:
    detail = cast("RuleDetail", stored or {})
    observed, expected = detail.get("observed", ""), detail.get("expected", "")
    measured = _figures(run, detail.get("gauges", ()), detail.get("limits", ()))
    operands = [
        _outcome(run, f"{key}-{number}", part, part_outcome, said, "halt", part_detail)
        for number, (part, part_outcome, said, part_detail) in enumerate(detail.get("operands", ()), start=1)
    ]
    # The comparison has columns of its own, and an operand has a row of its own.
    message = _without_comparison(message, observed, expected)
    parts = [each for operand in operands for each in operand.walk()]
    if any(message.startswith(f"{each.text}: ") for each in parts):
        errors = sum(each.status is Status.ERROR and not each.operands for each in parts)
        message = f"{counted(errors, 'part')} could not run" if errors else ""
    elif outcome == "ERROR" and on_fail == "warn":
        message = f"could not run: {message}"
    if operands:
        observed = f"{sum(operand.passed for operand in operands)} of {len(operands)} hold"
        expected = "all" if detail["operator"] == "and" else "any"
    elif len(measured) == 1:
        observed, expected = _comparison(measured[0], observed, expected)
    checked, failed = detail.get("rows", (None, None))
    return RuleOutcome(
        key,
        text,
        Status.of(outcome, on_fail),
        message,
        observed,
        expected,
        checked,
        failed,
        measured,
        detail.get("columns", ()),
        detail.get("labels", {}),
        detail.get("hints", ()),
        detail.get("operator", ""),
        operands,
        _segments(detail["segments"], on_fail, measured) if "segments" in detail else None,
        outcome == "ERROR",
        outcome != "PASS" and (on_fail == "halt" or (on_fail == "quarantine" and (outcome == "ERROR" or not failed))),
    )


def _segments(detail: SegmentsDetail, on_fail: str, measured: Sequence[Figure]) -> SegmentOutcomes:
    is_share = bool(measured) and all(figure.is_share for figure in measured)
    worst = []
    for name, outcome, rows, observed, expected, message in detail["worst"]:
        said = _without_comparison(message, observed, expected)
        if is_share:
            observed, expected = as_percentages(observed), as_percentages(expected)
        change = "new" if name in detail["new"] else "" if rows else "vanished"
        worst.append(
            SegmentOutcome(name, Status.of(outcome, on_fail), rows, observed, expected.removeprefix("= "), said, change)
        )
    return SegmentOutcomes(detail["columns"], detail["count"], worst)


def _without_comparison(message: str, observed: str, expected: str) -> str:
    return message.removeprefix(f"observed {observed}, expected {expected}").removeprefix("; ")


def _comparison(figure: Figure, observed: str, expected: str) -> tuple[str, str]:
    """Shares read as percentages. A rule with no condition of its own is held to its forecast."""
    _, value, forecast, _ = figure.measurement
    if not observed:
        return figure.value, span(forecast, value, is_share=figure.is_share) if forecast and value is not None else ""
    if figure.is_share and figure.limits and value is not None and is_finite(value):
        limits = [Decimal(str(limit)) for limit in figure.limits]
        observed = measure(Decimal(observed.replace(",", "")), is_share=True, apart_from=limits)
    elif figure.is_share:
        observed = as_percentages(observed)
    return observed, (as_percentages(expected) if figure.is_share else expected).removeprefix("= ")
