"""How the rows are shared among a column's values: none that is usual goes missing, and none takes over."""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import fmean

from dqdl.syntax.tree import Operator
from recommender.building import can_be_listed, condition, rule, sql_list, sql_name, values_rule
from recommender.candidates import Brief, Candidate, Rank
from recommender.heuristics.value_sets import SHORT_LIST
from recommender.intervals import LINEAR, Scatter, share_scatter
from recommender.records import Kind
from recommender.survey.column import Column

STEADY_SHARE = 0.04
STEADY_SHARE_AMONG_MANY = 0.07
STEADY_SHARE_ALONE = 0.1
STEADY_FROM_CLUMPING = 400.0
STEADY_ROWS = 5.0
STEADY_ROWS_ALONE = 15.0
STEADY_RATIO = 4.0
LEADING_SHARE = 0.2
MOST_SHARE = 0.9
BETWEEN = 0.07
FROM_CLUMPING = 0.4
LEAST = 0.06
ENTROPY_BETWEEN = 0.02
ENTROPY_FROM_CLUMPING = 0.15
ENTROPY_FROM_NOVELTY = 0.03
ENTROPY_LEAST = 0.1
_FEWEST_VALUES = 30
_COSTLY_DISTINCT = 20_000  # Entropy holds every distinct value in memory


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if len(column.counts) < 2 or column.usual_size < _FEWEST_VALUES:
            continue
        is_label = column.is_text and column.kind not in (Kind.MEASURE, Kind.OTHER)
        if column.kind is Kind.CATEGORY and is_label:
            yield from _presence(column)
        if is_label and column.kind is not Kind.KEY:
            yield from _dominance(column)


def _presence(column: Column) -> Iterator[Candidate]:
    steady = [value for value in column.counts if _is_steady(column, value)]
    if len(steady) < 2:
        return
    where = None
    if not column.identifying and (len(steady) < len(column.counts) or column.may_be_null):
        if not all(map(can_be_listed, steady)):
            return
        where = f"{sql_name(column)} in ({sql_list(sorted(steady))})"
    present = rule("DistinctValuesCount", column, condition=condition(Operator.AT_LEAST, len(steady)), where=where)
    yield Candidate(present, column, f"{len(steady)} values are common, so none should go missing", Rank.SHAPE)


def _is_steady(column: Column, value: object) -> bool:
    """Members of a long list, such as shops or species, come and go, unless they are large."""
    rows = [counts[value] for counts in column.batch_counts]
    if value in column.placeholders or min(rows) < STEADY_ROWS + (
        STEADY_ROWS_ALONE + STEADY_FROM_CLUMPING * column.clumping**2
    ) / len(rows):
        return False
    shares = [count / counts.total() for count, counts in zip(rows, column.batch_counts, strict=True)]
    least = (
        STEADY_SHARE if len(column.counts) <= SHORT_LIST else STEADY_SHARE_AMONG_MANY + STEADY_SHARE_ALONE / len(rows)
    )
    return fmean(shares) >= least and max(shares) <= STEADY_RATIO * min(shares)


def _dominance(column: Column) -> Iterator[Candidate]:
    (top, rows), (_, runner_up) = column.counts.most_common(2)
    share = rows / column.size
    if share > MOST_SHARE:
        return
    leads = share > LEADING_SHARE and (rows > 1.1 * runner_up or len(column.counts) < 5)
    if leads and column.kind is not Kind.TIME and not column.identifying and can_be_listed(top):
        scatter = share_scatter(share, column.usual_size, BETWEEN + FROM_CLUMPING * column.clumping, LEAST)
        evidence = "the commonest value fills {}; far more suggests a default"
        yield Candidate(values_rule(column, Operator.EQUAL, top), column, evidence, Rank.SHAPE, scatter, "ceiling")
    elif len(column.counts) < _COSTLY_DISTINCT or column.rows - column.nulls == column.size:
        yield _entropy(column)


def _entropy(column: Column) -> Candidate:
    counts = max(column.batch_counts, key=len)
    shares = [(rows / counts.total()) for rows in counts.values()]
    entropy = -sum(share * math.log(share) for share in shares)
    variance = max(0.0, sum(share * math.log(share) ** 2 for share in shares) - entropy**2)
    between = (
        ENTROPY_BETWEEN + ENTROPY_FROM_CLUMPING * column.clumping + ENTROPY_FROM_NOVELTY * fmean(column.novelty)
    ) * math.sqrt(entropy)
    scatter = Scatter(LINEAR, between, math.sqrt(variance / column.usual_size), ENTROPY_LEAST * entropy)
    evidence = "saw {}; it falls when one value takes over"
    return Candidate(rule("Entropy", column), column, evidence, Rank.SHAPE, scatter, useless=0)
