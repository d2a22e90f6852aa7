"""What `dqdl history` prints. Lists run from oldest to newest, so that the latest is beside the prompt."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from dqdl.common.display import printable
from dqdl.common.numbers import counted, format_number, format_share, is_finite, to_float
from dqdl.history.records import (
    DatasetSummary,
    Expectation,
    Run,
    RunSummary,
    Series,
    SeriesPoint,
    StoredMetric,
    Value,
    Verdict,
)
from dqdl_cli.listings import Record, as_csv, as_json, as_table

FORMATS = ("text", "json", "csv")

_BARS = "▁▂▃▄▅▆▇█"
_DATASET_FIELDS = ("dataset", "runs", "latest_run", "time", "passed", "score")
_MEASUREMENT_FIELDS = (*Series._fields, "value", *Expectation._fields, "detail")
_READING_FIELDS = ("run", "time", *_MEASUREMENT_FIELDS, "outcome", "in_baseline")
_VERDICT_FIELDS = ("rule", "outcome", "message", "on_fail")


def datasets(summaries: Sequence[DatasetSummary], form: str) -> str:
    if form != "text":
        rows = [(name, runs, last.id, last.time, last.passed, last.score) for name, runs, last in summaries]
        return _export(form, _DATASET_FIELDS, [dict(zip(_DATASET_FIELDS, row, strict=True)) for row in rows])
    return as_table(
        ("dataset", "runs", "latest (UTC)", "result", "score"),
        [(name, f"{runs:,}", in_utc(last.time), result_of(last), score_of(last)) for name, runs, last in summaries],
        numeric=("runs", "score"),
    )


def runs(summaries: Sequence[RunSummary], form: str) -> str:
    if form != "text":
        return _export(form, RunSummary._fields, [summary._asdict() for summary in summaries])
    return as_table(
        ("run", "time (UTC)", "result", "score", "rows", "baseline"),
        [
            (str(each.id), in_utc(each.time), result_of(each), score_of(each), _number(each.rows), _standing(each))
            for each in summaries
        ],
        numeric=("run", "score", "rows"),
    )


def run(summary: RunSummary, whole: Run, form: str) -> str:
    """Return one run as text, JSON or CSV. As CSV, it is its verdicts."""
    verdicts = [each._asdict() | {"series": [series._asdict() for series in each.series]} for each in whole.verdicts]
    if form == "csv":
        return as_csv(_VERDICT_FIELDS, verdicts)
    if form == "json":
        metrics = [_measurement(each) for each in whole.measurements]
        parts = {"ruleset": whole.ruleset, "detail": whole.detail, "verdicts": verdicts, "metrics": metrics}
        return as_json(summary._asdict() | parts)
    rows = "" if summary.rows is None else f", {counted(summary.rows, 'row')}"
    heading = (
        f"run {summary.id} of {printable(summary.dataset)} at {in_utc(summary.time)} UTC\n"
        f"{result_of(summary)}, score {score_of(summary)}{rows}; baseline: {_standing(summary)}\n"
    )
    trouble_first = sorted(whole.verdicts, key=lambda verdict: (verdict.outcome == "PASS", _outcome(verdict) == "WARN"))
    rules = as_table(
        ("outcome", "rule", "message"),
        [(_outcome(each), each.rule, "; ".join((each.message or "").splitlines())) for each in trouble_first],
    )
    measured = as_table(
        ("metric", "value", "expected", "range", "qualifier"),
        [(each.series.metric, *_figures(each), each.series.qualifier) for each in whole.measurements],
        numeric=("value", "expected"),
    )
    return "\n".join(part for part in (heading, rules, measured) if part)


def metric_names(measured: Sequence[Series], form: str) -> str:
    if form != "text":
        return _export(form, Series._fields, [series._asdict() for series in measured])
    return as_table(Series._fields, measured)


def metric(readings: Mapping[Series, Sequence[SeriesPoint]], form: str, *, sparklines: bool) -> str:
    if form == "text":
        return "\n".join(_series_text(series, points, sparklines) for series, points in readings.items())
    records = [
        {"run": each.run, "time": each.time}
        | _measurement(StoredMetric(series, each.value, each.expectation, each.detail))
        | {"outcome": each.outcome, "in_baseline": each.in_baseline}
        for series, points in readings.items()
        for each in points
    ]
    return _export(form, _READING_FIELDS, records)


def pruned(old: Sequence[RunSummary], stored: int, *, done: bool) -> str:
    """One line on the runs that go, which are given newest first."""
    return (
        f"{printable(old[0].dataset)}: {'deleted' if done else 'would delete'} {len(old):,} of "
        f"{counted(stored, 'run')}, from {in_utc(old[-1].time)} (run {old[-1].id}) to {in_utc(old[0].time)} "
        f"(run {old[0].id})\n"
    )


def sparkline(values: Sequence[Value | None]) -> str:
    """A bar for each value, from the lowest to the highest, and a gap for one that is no finite number."""
    numbers = [math.nan if value is None else to_float(value) / 2 for value in values]  # halved, so spans stay finite
    finite = [number for number in numbers if math.isfinite(number)]
    low, high = min(finite, default=0), max(finite, default=0)
    heights = [(number - low) / (high - low) if high > low else 0.5 + 0 * number for number in numbers]
    return "".join(_BARS[round(height * (len(_BARS) - 1))] if math.isfinite(height) else " " for height in heights)


def _series_text(series: Series, readings: Sequence[SeriesPoint], sparklines: bool) -> str:
    heading = [printable("  ".join(series).rstrip())]
    if sparklines and (bars := sparkline([each.value for each in readings])).strip():
        heading.append(bars)
    rows = [
        (str(each.run), in_utc(each.time), *_figures(each), each.outcome or "", _remarks(each)) for each in readings
    ]
    headings = ("run", "time (UTC)", "value", "expected", "range", "outcome", "note")
    return "\n".join([*heading, as_table(headings, rows, numeric=("run", "value", "expected"))])


def _remarks(reading: SeriesPoint) -> str:
    value, expectation = reading.value, reading.expectation
    unusual = value is not None and expectation and not expectation.allows(to_float(value))
    return ", ".join(["outside the range"] * bool(unusual) + ["not in the baseline"] * (not reading.in_baseline))


def _export(form: str, fields: Sequence[str], records: Sequence[Record]) -> str:
    return as_json(records) if form == "json" else as_csv(fields, records)


def _measurement(measurement: StoredMetric) -> dict[str, object]:
    series, value, expectation, detail = measurement
    limits = expectation._asdict() if expectation else dict.fromkeys(Expectation._fields)
    return {**series._asdict(), "value": value, **limits, "detail": detail}


def _figures(measured: StoredMetric | SeriesPoint) -> tuple[str, str, str]:
    """The value, the expected value and the range."""
    if measured.value is None:
        return "(see --format json)" if measured.detail else "none", "", ""
    if measured.expectation is None:
        return format_number(measured.value), "", ""
    # With enough digits to show on which side of the range the value lies.
    apart = [measured.value] if is_finite(measured.value) else []
    expected, lower, upper = (format_number(each, apart) for each in measured.expectation)
    return format_number(measured.value, measured.expectation[1:]), expected, f"{lower} to {upper}"


def _outcome(verdict: Verdict) -> str:
    """Return a verdict as `dqdl check` printed it."""
    return "WARN" if (verdict.outcome, verdict.on_fail) == ("FAIL", "warn") else verdict.outcome


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def in_utc(time: datetime | None) -> str:
    return time.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds") if time else ""


def result_of(summary: RunSummary) -> str:
    return "halted" if summary.halted else "passed" if summary.passed else "failed"


def score_of(summary: RunSummary) -> str:
    return format_share(round(summary.score * 1_000_000), 1_000_000)


def _standing(summary: RunSummary) -> str:
    return {
        "included": "included",
        "excluded": "excluded",
        "halted": "left out, as it halted",
        "retry": f"left out, as a retry of run {summary.retry_of}",
    }[summary.standing]
