"""How the rows are shared among a column's values: none that is usual goes missing, and none takes over."""

from __future__ import annotations

import math
from collections.abc import Iterator

from dqdl.syntax.tree import Operator
from recommender.building import can_be_listed, condition, rule, sql_list, sql_name, values_rule
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import LINEAR, Scatter, share_scatter
from recommender.records import Kind
from recommender.survey.column import Column

STEADY_SHARE = 0.04
STEADY_ROWS = 8
STEADY_DRIFT = 0.3
BETWEEN = 0.07
FROM_DRIFT = 0.2
LEAST = 0.06
ENTROPY_BETWEEN = 0.02
ENTROPY_FROM_DRIFT = 0.02
ENTROPY_LEAST = 0.1
_FEWEST_VALUES = 30
_COSTLY_DISTINCT = 20_000  # Entropy holds every distinct value in memory


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if len(column.counts) < 2 or column.usual_size < _FEWEST_VALUES:
            continue
        is_label = column.is_text and column.kind is not Kind.MEASURE
        if column.kind is Kind.CATEGORY and is_label:
            yield from _presence(column)
        if is_label and column.kind is not Kind.KEY:
            yield from _dominance(column)
        elif column.kind is Kind.CATEGORY and len(column.counts) == 2:
            yield from _presence(column)


def _presence(column: Column) -> Iterator[Candidate]:
    fewest = STEADY_ROWS * (1 + 2 / len(column.parts))
    steady = [
        value
        for value, rows in column.counts.items()
        if rows >= STEADY_SHARE * column.size and all(counts[value] >= fewest for counts in column.batch_counts)
    ]
    if len(column.parts) < 3 and len(column.counts) > 6 and column.drift > STEADY_DRIFT:
        return
    if len(steady) < 2 or not all(map(can_be_listed, steady)):
        return
    where: str | None = f"{sql_name(column)} in ({sql_list(sorted(steady))})"
    if column.identifying or (len(steady) == len(column.counts) and not column.nulls):
        where = None
    present = rule("DistinctValuesCount", column, condition=condition(Operator.AT_LEAST, len(steady)), where=where)
    evidence = f"{len(steady)} values are common, so none should go missing"
    yield Candidate(present, column, evidence, Rank.SHAPE)


def _dominance(column: Column) -> Iterator[Candidate]:
    (top, rows), (_, runner_up) = column.counts.most_common(2)
    share = rows / column.size
    leads = share > 0.15 and (rows > 1.1 * runner_up or len(column.counts) < 5)
    if leads and column.kind is not Kind.TIME and not column.identifying and can_be_listed(top):
        scatter = share_scatter(share, column.usual_size, BETWEEN + FROM_DRIFT * math.sqrt(column.drift), LEAST)
        evidence = "the commonest value fills {}; far more suggests a default"
        yield Candidate(values_rule(column, Operator.EQUAL, top), column, evidence, Rank.SHAPE, scatter, "ceiling")
    elif len(column.counts) < _COSTLY_DISTINCT or column.rows - column.nulls == column.size:
        yield _entropy(column)


def _entropy(column: Column) -> Candidate:
    counts = max(column.batch_counts, key=len)
    shares = [(rows / counts.total()) for rows in counts.values()]
    entropy = -sum(share * math.log(share) for share in shares)
    variance = max(0.0, sum(share * math.log(share) ** 2 for share in shares) - entropy**2)
    between = (ENTROPY_BETWEEN + ENTROPY_FROM_DRIFT * math.sqrt(column.drift)) * math.sqrt(entropy)
    scatter = Scatter(LINEAR, between, math.sqrt(variance / column.usual_size), ENTROPY_LEAST * entropy)
    evidence = "saw {}; it falls when one value takes over"
    return Candidate(rule("Entropy", column), column, evidence, Rank.SHAPE, scatter, useless=0)
