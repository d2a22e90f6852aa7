"""The values that a category may take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import fmean

from dqdl.syntax.tree import Operator
from recommender.building import can_be_listed, condition, rule, unless_null, values_rule
from recommender.candidates import Brief, Candidate
from recommender.intervals import ARCSINE, Scatter
from recommender.records import Kind
from recommender.survey.column import Column

BETWEEN = 0.003
FROM_NOVELTY = 0.1
FROM_DRIFT = 0.08
RAREST = 5
_SHORT_LIST = 12


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if is_listed(column):
            yield _listed(column)
        elif column.identifying and column.kind is Kind.CATEGORY and _looks_complete(column):
            most = condition(Operator.AT_MOST, len(column.counts) + len(column.counts) // 8)
            evidence = "{} values, not listed as they may identify someone"
            yield Candidate(
                rule("DistinctValuesCount", column, condition=most, where=unless_null(column)), column, evidence
            )


def is_listed(column: Column) -> bool:
    """One value in one batch may be that batch's own, such as its region. Small counts have no natural end."""
    if column.kind is not Kind.CATEGORY or column.identifying or not any(map(can_be_listed, column.counts)):
        return False
    if len(column.counts) == 1 and (len(column.parts) < 3 or not column.is_text):
        return False
    return column.is_text or (column.is_numeric and (_is_flag(column) or _looks_complete(column)))


def is_closed(column: Column) -> bool:
    return is_listed(column) and (_is_flag(column) or _looks_complete(column))


def _is_flag(column: Column) -> bool:
    return set(column.counts) == {0, 1}


def _looks_complete(column: Column) -> bool:
    """If even the rarest value is common, a still rarer one is unlikely. A long list takes more to believe."""
    distinct, rarest = len(column.counts), min(column.counts.values())
    if any(column.novelty):
        return False
    if distinct <= _SHORT_LIST:
        return rarest >= RAREST * max(1, distinct / 3)
    return rarest >= 10 * RAREST and column.drift < 0.02


def _listed(column: Column) -> Candidate:
    values = sorted(filter(can_be_listed, column.counts))
    test = values_rule(column, Operator.IN, *values)
    strict = test if is_closed(column) else None
    length = min(1, len(values) / _SHORT_LIST)
    between = BETWEEN + FROM_NOVELTY * math.sqrt(fmean(column.novelty)) + FROM_DRIFT * length * math.sqrt(column.drift)
    expected = [1 - share for share in column.novelty]
    scatter = Scatter(ARCSINE, between, 1 / math.sqrt(4 * column.usual_size), expected=expected)
    rarest = min(column.counts.values())
    evidence = f"covers {{}}; the rarest was seen {'once' if rarest == 1 else f'{rarest:,} times'}"
    return Candidate(test, column, evidence, scatter=scatter, strict=strict, useless=0.2)
