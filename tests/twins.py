"""Holds all that two engines say of a ruleset to be the same."""

import math
from datetime import UTC, datetime

import pytest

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


def assert_same_findings(got, wanted):
    for ours, theirs in zip(got.rules, wanted.rules, strict=True):
        assert (ours.description, ours.outcome) == (theirs.description, theirs.outcome), (ours.message, theirs.message)
        assert _metrics(ours) == _close(_metrics(theirs)), ours.description
        assert _evidence(ours) == _evidence(theirs), ours.description
    for ours, theirs in zip(got.analyzers, wanted.analyzers, strict=True):
        assert _metrics(ours) == _close(_metrics(theirs)), ours.description
        assert (ours.message, ours.distributions) == (theirs.message, theirs.distributions)
