"""A result as the history keeps it: verdicts and metrics, and no data values."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from dqdl.history.records import Measurement, Run, Series, Verdict
from dqdl.numbers import to_float
from dqdl.result import Result
from dqdl.rules.base import Metric
from dqdl.verdicts.records import metrics_of

if TYPE_CHECKING:
    from dqdl.sources.files import StoredFile


def fingerprint(files: Sequence[StoredFile]) -> str | None:
    """Equal for the same unchanged files. Data that came from no file cannot be told from new data."""
    described = "\n".join(f"{file.uri!a} {file.size} {file.modified.isoformat()}" for file in files)
    return hashlib.sha256(described.encode()).hexdigest() if files else None


def to_run(result: Result, files: str | None) -> Run:
    assert result.dataset is not None
    metrics = metrics_of([*result.rules, *result.analyzers])
    # Of the copies of a shared metric, one with a forecast comes last and is kept.
    measurements = {each.series: _measurement(each) for each in sorted(metrics, key=lambda m: bool(m.expectation))}
    for distribution in (each for analyzer in result.analyzers for each in analyzer.distributions):
        series = Series(distribution.name)
        measurements[series] = Measurement(series, None, detail=distribution.state or {"counts": distribution.counts})
    verdicts = [
        Verdict(
            rule.description,
            rule.outcome.value,
            rule.message or None,
            rule.on_fail,
            tuple(dict.fromkeys(metric.series for metric in rule.metrics)),
        )
        for rule in result.rules
    ]
    return Run(
        result.dataset,
        result.now,
        str(result.ruleset),
        result.passed,
        result.score,
        result.row_count,
        verdicts,
        list(measurements.values()),
        files,
        detail={"source": result.sources[0].name, "seconds": result.seconds},
    )


def _measurement(metric: Metric) -> Measurement:
    value = to_float(metric.value) if isinstance(metric.value, Fraction) else metric.value
    return Measurement(metric.series, value, metric.expectation)
