"""Runs a ruleset on both engines, and holds all that they say to be the same."""

import math
from datetime import UTC, datetime

import pytest

import dqdl
from dqdl.engines.spark import cells
from dqdl.vocabulary.engine import FAIL_COLUMN, PASS_COLUMN, RESULT_COLUMN, SKIP_COLUMN

NOW = datetime(2024, 6, 1, 12, 30, tzinfo=UTC)
OUTCOMES = (PASS_COLUMN, FAIL_COLUMN, SKIP_COLUMN, RESULT_COLUMN)


def ruleset(rules, analyzers=()):
    return f"Rules = [{', '.join(rules)}]" + (f" Analyzers = [{', '.join(analyzers)}]" if analyzers else "")


def plain(value):
    """So that == holds for NaN, and times are compared as clocks in UTC."""
    if isinstance(value, list | tuple | dict):
        return [plain(item) for item in (value.values() if isinstance(value, dict) else value)]
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def _metrics(measurer):
    return {each.name: each.value for each in measurer.metrics}


def _evidence(rule):
    """Which of several structs with one count are shown is left open."""
    if rule.evidence is None:
        return None
    values = [count if isinstance(value, dict) else (value, count) for value, count in rule.evidence.values]
    return plain(rule.evidence._replace(values=values))


def _close(metrics):
    return {
        name: pytest.approx(value, rel=1e-9, abs=1e-12, nan_ok=True) if isinstance(value, float) else value
        for name, value in metrics.items()
    }


def assert_alike(local, rules, analyzers=(), *, on_spark=None, rows=True, **options):
    """`on_spark` is the same data as a Spark frame. Returns Spark's result."""
    text = ruleset(rules, analyzers)
    wanted = dqdl.evaluate(local, text, now=NOW, **options)
    got = dqdl.evaluate(local if on_spark is None else on_spark, text, now=NOW, engine="spark", **options)
    assert got.engine.name.startswith("Spark")
    for ours, theirs in zip(got.rules, wanted.rules, strict=True):
        assert (ours.description, ours.outcome) == (theirs.description, theirs.outcome), (ours.message, theirs.message)
        assert _metrics(ours) == _close(_metrics(theirs)), ours.description
        assert _evidence(ours) == _evidence(theirs), ours.description
    for ours, theirs in zip(got.analyzers, wanted.analyzers, strict=True):
        assert _metrics(ours) == _close(_metrics(theirs)), ours.description
        assert (ours.message, ours.distributions) == (theirs.message, theirs.distributions)
    if rows:
        assert cells.collect(got.rows().select(*OUTCOMES)) == wanted.rows().select(OUTCOMES).collect().rows()
    return got
