"""A run beside the ones before it: its metrics over time, and the rules that changed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import dropwhile
from typing import NamedTuple

from dqdl.history.forecast import WINDOW, forecast
from dqdl.history.records import Expectation, Point, Run, RunSummary, Series, SeriesPoint
from dqdl.history.store import History
from dqdl.rules.signature import SHARE, Bounds
from dqdl.verdicts.rule_results import Status
from reports.outcomes import Figure, RuleOutcome, StatusCounts, rule_outcomes

RUNS_SHOWN = 40
_FORECASTS_A_PAGE = 400  # each takes about two milliseconds


class Moment(NamedTuple):
    """A metric in one run."""

    run: int
    time: datetime
    value: float
    expectation: Expectation | None


class RunBar(NamedTuple):
    """A whole run, as one bar of a strip."""

    id: int | None
    time: datetime
    totals: StatusCounts


class Changes(NamedTuple):
    since: datetime
    broke: Sequence[RuleOutcome]
    warned: Sequence[RuleOutcome]
    recovered: Sequence[RuleOutcome]
    still: Sequence[RuleOutcome]

    @property
    def keys(self) -> set[str]:
        """Of the rules that changed."""
        return {rule.key for rule in (*self.broke, *self.warned, *self.recovered)}


class Timeline:
    """A dataset's runs up to a time. It remembers what it reads and forecasts, as a site draws each run many times."""

    def __init__(self, history: History, dataset: str, until: datetime | None = None, runs: int = 1) -> None:
        """`runs` is how many of the latest runs will have a page."""
        depth = runs + RUNS_SHOWN + WINDOW
        self.runs = history.runs(dataset, depth, until=until)
        self.run = cache(history.run)
        self._readings = cache(lambda series: history.readings(dataset, series, depth, until=until))
        self._outcomes = cache(lambda run_id: rule_outcomes(self.run(run_id)))
        self._rows = {run.id: run.rows for run in self.runs}
        self._troubled: dict[int, frozenset[str]] = {}
        self._forecasts: dict[tuple[Series, int | None], Expectation | None] = {}

    def troubled(self, run_id: int) -> frozenset[str]:
        """The text of each rule and operand that did not pass in a run."""
        if run_id not in self._troubled:
            rules = (each for rule in self._outcomes(run_id) for each in rule.walk())
            self._troubled[run_id] = frozenset(rule.text for rule in rules if not rule.passed)
        return self._troubled[run_id]

    def errors(self, run: Run, run_id: int | None, rule: str) -> list[datetime]:
        """When the rule, or operand, could not run before this run."""
        earlier = (each for each in self._before(run, run_id)[:RUNS_SHOWN] if rule in self.troubled(each.id))
        return [each.time for each in earlier if rule in self._unjudged(each.id)]

    def _unjudged(self, run_id: int) -> set[str]:
        return {each.text for rule in self._outcomes(run_id) for each in rule.walk() if each.is_error}

    def step(self, summary: RunSummary) -> RunBar:
        return RunBar(summary.id, summary.time, StatusCounts(self.run(summary.id).verdicts))

    def steps(self, run: Run, run_id: int | None) -> list[RunBar]:
        """Oldest first, and ending with this run."""
        earlier = [self.step(summary) for summary in self._before(run, run_id)[: RUNS_SHOWN - 1]]
        return [*reversed(earlier), RunBar(run_id, run.time, StatusCounts(run.verdicts))]

    def changes(self, run: Run, run_id: int | None, rules: Sequence[RuleOutcome]) -> Changes | None:
        """A rule is known by its text, so one that was edited counts as new."""
        first = next((each.retry_of for each in self.runs if each.id == run_id), None)
        # A retry is compared with the run before its first attempt.
        earlier = [each for each in self._before(run, run_id) if first is None or first not in (each.id, each.retry_of)]
        if not earlier:
            return None
        earlier = list(dropwhile(lambda each: self._is_repeated(each, run), earlier)) or earlier
        troubled = self.troubled(earlier[0].id)
        new = [rule for rule in rules if not rule.passed and rule.text not in troubled]
        return Changes(
            earlier[0].time,
            broke=[rule for rule in new if rule.status is not Status.WARN],
            warned=[rule for rule in new if rule.status is Status.WARN],
            recovered=[rule for rule in rules if rule.passed and rule.text in troubled],
            still=[rule for rule in rules if not rule.passed and rule.text in troubled],
        )

    def _is_repeated(self, earlier: RunSummary, run: Run) -> bool:
        """Whether a run only repeats one of the same day. History knows that of files alone, and for an hour."""

        def found(each: Run) -> object:
            return each.fingerprint, each.ruleset, {metric.series: metric.value for metric in each.measurements}

        return earlier.time.date() == run.time.date() and found(self.run(earlier.id)) == found(run)

    def trends(
        self, run: Run, run_id: int | None, figures: Iterable[tuple[Figure, bool]]
    ) -> dict[Series, list[Moment]]:
        """Each figure over time, oldest first. With each figure comes whether its rule is in trouble."""
        bounds: dict[Series, Bounds] = {}
        lines: dict[Series, list[SeriesPoint]] = {}
        troubled = set()
        for figure, in_trouble in figures:
            series, value, expectation, _ = figure.measurement
            earlier = [each for each in self._readings(series) if _precedes(each.time, each.run, run, run_id)]
            lines[series] = [SeriesPoint(run_id or 0, run.time, value, expectation, None, False, None), *earlier]
            bounds[series] = figure.bounds
            troubled |= {series} if in_trouble else set()
        self._rows[run_id or 0] = run.rows
        self._forecast(lines, bounds, troubled)
        return {
            series: [
                Moment(
                    each.run,
                    each.time,
                    float(each.value),
                    each.expectation or self._forecasts.get((series, each.run)),
                )
                for each in reversed(line[:RUNS_SHOWN])
                if each.value is not None
            ]
            for series, line in lines.items()
        }

    def _before(self, run: Run, run_id: int | None) -> list[RunSummary]:
        return [each for each in self.runs if _precedes(each.time, each.id, run, run_id)]

    def _forecast(
        self, lines: Mapping[Series, Sequence[SeriesPoint]], bounds: Mapping[Series, Bounds], troubled: set[Series]
    ) -> None:
        """Fill in the ranges that no run stored: the latest of every metric, then trouble's, then the newest."""
        wanted = [
            (series, age)
            for series, line in lines.items()
            for age, reading in enumerate(line[:RUNS_SHOWN])
            if reading.expectation is None and (series, reading.run) not in self._forecasts
        ]
        allowance = _FORECASTS_A_PAGE
        for series, age in sorted(wanted, key=lambda each: (each[1] > 0, each[0] not in troubled, each[1])):
            reading, earlier = lines[series][age], lines[series][age + 1 :]
            is_steady = all(each.value == earlier[0].value for each in earlier)  # which needs no model
            if allowance or is_steady:
                allowance -= not is_steady
                lowest, highest, whole = bounds[series]
                self._forecasts[series, reading.run] = forecast(
                    [
                        Point(each.time, each.value)
                        for each in earlier[: RUNS_SHOWN if is_steady else None]
                        if each.in_baseline
                    ],
                    reading.time,
                    lowest=lowest,
                    highest=highest,
                    whole=whole,
                    rows=self._rows.get(reading.run) if bounds[series] == SHARE else None,
                )


def _precedes(time: datetime, stored_id: int, run: Run, run_id: int | None) -> bool:
    return (time, stored_id) < (run.time, run_id or 0)
