"""The page of one check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, cast

from dqdl.common.display import portable
from dqdl.common.numbers import counted
from dqdl.history.records import Run, Series
from dqdl.results.default_explanations import explained, is_affordable
from dqdl.results.stored_run import RunDetail, to_run
from dqdl.sources.databases.sessions import one_snapshot
from reports import pages
from reports.charts import LineChart, line_chart
from reports.evidence import DataValues, gather
from reports.explanations import ExplanationPanel, panel
from reports.outcomes import Analysis, Figure, RuleOutcome, StatusCounts, analyzer_outcomes, rule_outcomes, title_of
from reports.past import Moment, Timeline
from reports.phrases import moment, size
from reports.readings import Reading, dimension_scores, readings

if TYPE_CHECKING:
    from dqdl.history.store import History
    from dqdl.results.result import Result

_MOST_CHOICES = 500


class Link(NamedTuple):
    text: str
    address: str


@one_snapshot()
def check_page(
    result: Result,
    *,
    history: History | None = None,
    values: bool = True,
    command: str = "",
    trail: Sequence[Link] = (),
) -> str:
    """The result as one HTML file.

    With `values` it shows offending values, sample rows and where failures gather, for which it reads the data again.
    With the `history` that the run was given, it shows each metric over time and what changed.
    `command` is how to run the check again, and `trail` leads back to the pages above it.
    """
    if values and result.explanations is None and is_affordable(result, at_any_length=True):
        result = explained(result)
    run = to_run(result, None)
    timeline = Timeline(history, result.dataset, result.now) if history and result.dataset else None
    data = gather(result, rule_outcomes(run)) if values else None
    panels = {str(each.number): panel(each, values=values) for each in result.explanations or ()}
    return run_page(
        run, result.run_id, timeline, data=data, explanations=panels, command=portable(command), trail=trail
    )


def run_page(
    run: Run,
    run_id: int | None,
    timeline: Timeline | None,
    *,
    data: DataValues | None = None,
    explanations: Mapping[str, ExplanationPanel | None] | None = None,
    command: str = "",
    trail: Sequence[Link] = (),
) -> str:
    """A run's record holds no data values, so the page has none but those in `data` and `explanations`."""
    detail, rules = cast("RunDetail", run.detail or {}), rule_outcomes(run)
    analyses, said = analyzer_outcomes(run), readings(run)
    trends = timeline.trends(run, run_id, _watched(rules, analyses)) if timeline else {}

    def chart(figure: Figure, rule: RuleOutcome | None = None) -> LineChart | None:
        """It marks the runs in which the rule did not pass or, with no rule, the value left its range."""

        def failed(then: Moment) -> bool:
            if rule is None or timeline is None:
                return bool(then.expectation and not then.expectation.allows(then.value))
            return not rule.passed if then.run == (run_id or 0) else rule.text in timeline.troubled(then.run)

        errors = timeline.errors(run, run_id, rule.text) if timeline and rule else ()
        return line_chart(figure, trends.get(figure.measurement.series, ()), failed, errors)

    return pages.render(
        "check.html",
        title=title_of(run),
        trail=trail,
        run=run,
        run_id=run_id,
        detail=detail,
        files=_describe_files(*detail["files"]) if "files" in detail else "",
        command=command,
        totals=StatusCounts(run.verdicts),
        rules=rules,
        columns=_choices((rule, name) for rule in rules for name in _columns(rule, said[rule.key])),
        said=said,
        dimensions=dimension_scores((rule, said[rule.key]) for rule in rules),
        labels=_choices((rule, f"{key} = {value}") for rule in rules for key, value in rule.labels.items()),
        analyses=analyses,
        distributions=_distributions(run),
        data=data or DataValues(),
        explanations=explanations or {},
        has_values=data is not None,
        steps=timeline.steps(run, run_id) if timeline else [],
        changes=timeline.changes(run, run_id, rules) if timeline else None,
        has_trends=any(len(trend) > 1 for trend in trends.values()),
        chart=chart,
    )


def _watched(rules: Sequence[RuleOutcome], analyses: Sequence[Analysis]) -> Iterator[tuple[Figure, bool]]:
    yield from ((figure, not each.passed) for rule in rules for each in rule.walk() for figure in each.figures)
    yield from ((figure, False) for analysis in analyses for figure in analysis.figures)


def _columns(rule: RuleOutcome, reading: Reading) -> list[str]:
    """Those that it read, and those that it names and the table lacks."""
    read = set(map(str.lower, rule.columns))
    lacking = (name for name in reading.columns if name.lower().strip("`") not in read)
    return [*rule.columns, *(dict.fromkeys(lacking) if any(each.is_error for each in rule.walk()) else ())]


def _choices(pairs: Iterable[tuple[RuleOutcome, str]]) -> list[tuple[str, list[str]]]:
    """What a filter offers, each with the keys of its rules. Past the limit, those with the fewest rules give way."""
    keys = defaultdict(list)
    for rule, choice in pairs:
        keys[choice].append(rule.key)
    kept = sorted(keys.items(), key=lambda each: -len(each[1]))[:_MOST_CHOICES]
    return sorted(kept, key=lambda each: each[0].casefold())


def _distributions(run: Run) -> dict[Series, Mapping[str, object]]:
    return {each.series: each.detail for each in run.measurements if each.detail and "counts" in each.detail}


def _describe_files(count: int, total: int, changed: str) -> str:
    return f"{counted(count, 'file')}, {size(total)}, last changed {moment(datetime.fromisoformat(changed))}"
