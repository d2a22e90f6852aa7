"""Rules on how rows are shared among a column's values: no usual one goes missing, and none takes over."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from dqdl.syntax.tree import Operator
from dqdl.vocabulary.types import BOOLEAN
from recommender.candidates import Brief, Candidate, Rank
from recommender.data.batch import Floats
from recommender.heuristics.distribution import is_quantity
from recommender.heuristics.value_sets import SHORT_LIST, is_closed
from recommender.intervals import LINEAR, Prior, Scatter
from recommender.nodes import can_be_listed, condition, rule, sql_list, sql_name, unless_null, values_rule
from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.tiers import TELLING_BATCHES, Stops

_TOP_PRIOR = Prior(between=0.07, from_order=0.4)
_ENTROPY_PRIOR = Prior(between=0.02, from_order=0.15, least=0.35)
_ENTROPY_FROM_NOVELTY = 0.06  # where most values are new, entropy follows the batch's size
_HARMLESS_FILL = 0.22  # the share of the other rows that the commonest value may take over
_COLLAPSE = 0.6  # of the entropy
_LEAST_AMONG_EPISODES = 0.9  # a batch with under half as many is no fault
_FEWEST_VALUES = 30
_TELLING_RUNS = 12
_FEW_IDS = 3
_SMALLEST_SEGMENT, _LARGE_SEGMENT = 0.015, 0.05  # of the rows
_SEASONAL_DRIFT = 0.1  # a flag that is set for a stretch of rows, as for a holiday, may not be in the next batch
_CLEAR_MAJORITY, _LOST_MAJORITY = 0.8, 0.4
_COSTLY_DISTINCT = 20_000  # Entropy holds every distinct value in memory


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if len(column.counts) < 2 or column.usual_size < _FEWEST_VALUES:
            continue
        is_label = column.is_text and column.kind not in (ColumnRole.MEASURE, ColumnRole.OTHER)
        is_flag = column.type == BOOLEAN and column.drift < _SEASONAL_DRIFT
        has_usual_values = column.kind is ColumnRole.CATEGORY and (is_label or is_flag) and not column.is_episodic
        presence = list(_presence(column)) if has_usual_values else []
        yield from presence or _variety(column)
        if is_label and column.kind is not ColumnRole.KEY:
            yield from _dominance(column)
        elif column.kind is ColumnRole.CATEGORY and len(column.counts) == 2:
            yield from _majority(column)


def _majority(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield a rule that a flag's commoner value stays the commoner."""
    top, rows = column.counts.most_common(1)[0]
    share = rows / column.size
    if share >= _CLEAR_MAJORITY and column.drift < _SEASONAL_DRIFT and not column.identifying and can_be_listed(top):
        scatter = _TOP_PRIOR.of_share(share, column.usual_size, column.clumping).allowing(share, _LOST_MAJORITY)
        evidence = "the commoner value fills {}; far less suggests that the two were swapped"
        yield Candidate(
            values_rule(column, Operator.EQUAL, top),
            column,
            evidence,
            Rank.SHAPE,
            scatter,
            useless=0.1,
            stops=Stops.WITH_HISTORY,
        )


def _variety(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield a rule against one value filling a column that changes often, if no other rule is sure to see that."""
    if column.is_temporal:
        is_unguarded = len(column.ordered) > 0 and column.ends[0] <= 0  # or else its floor bars 1970
    elif column.is_text:
        is_unguarded = column.kind is ColumnRole.CATEGORY and len(column.counts) <= SHORT_LIST
    else:
        is_label = column.kind in (ColumnRole.CODE, ColumnRole.CATEGORY) and not is_quantity(column)
        is_unguarded = column.is_numeric and (is_label or is_closed(column))
    if is_unguarded and len(column.counts) < _COSTLY_DISTINCT and column.changes_often:
        several = condition(Operator.AT_LEAST, 2)
        varied = rule("DistinctValuesCount", column, condition=several, where=unless_null(column))
        evidence = "one value in every row suggests a default"
        yield Candidate(varied, column, evidence, Rank.SHAPE, stops=Stops.ALWAYS, is_monotone=True)


def _presence(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield rules that steady values stay. A small one may close, as a shop does, so its loss only warns.

    So may whatever an id names, and only history shows that those return, unless they are very few.
    """
    steady = [value for value in column.counts if _is_steady(column, value)]
    large = [value for value in steady if column.counts[value] >= _LARGE_SEGMENT * column.size]
    if 2 * column.nulls > column.rows:
        return
    if names.suggests_label(column.name):
        is_known = len(column.parts) >= TELLING_BATCHES or len(column.counts) <= _FEW_IDS
        yield from _present(column, steady, Stops.NEVER) if is_known else ()
        return
    if column.identifying or len(column.parts) < TELLING_BATCHES or len(large) < 2:
        yield from _present(column, steady, Stops.WITH_HISTORY if large == steady else Stops.NEVER)
        return
    yield from _present(column, steady, Stops.NEVER) if large != steady else ()
    yield from _present(column, large, Stops.WITH_HISTORY)


def _present(column: SurveyedColumn, values: Sequence[Any], stops: Stops) -> Iterator[Candidate]:
    is_listed = not column.identifying and (len(values) < len(column.counts) or column.may_be_null)
    if len(values) < 2 or (is_listed and not all(map(can_be_listed, values))):
        return
    where = f"{sql_name(column)} in ({sql_list(sorted(values))})" if is_listed else None
    may_go = len(values) > SHORT_LIST and _has_turnover(column)
    fewest = condition(Operator.AT_LEAST, len(values) - may_go)
    present = rule("DistinctValuesCount", column, condition=fewest, where=where)
    evidence = f"{len(values)} values are steady, so {'few' if may_go else 'none'} should go missing"
    yield Candidate(present, column, evidence, stops=stops, is_monotone=True)


def _has_turnover(column: SurveyedColumn) -> bool:
    """Whether a value with a fair share of one batch has been absent from another, as when a shop opens or closes."""
    batches = [counts for counts in column.batch_counts if counts]
    shares = ([counts[value] / counts.total() for counts in batches] for value in column.counts)
    return any(min(each) == 0 and max(each) >= 2 * _SMALLEST_SEGMENT for each in shares)


def _is_steady(column: SurveyedColumn, value: object) -> bool:
    """Whether a value's share is steady. Fewer batches need more rows, and a long list's small members come and go."""
    rows = [counts[value] for counts in column.batch_counts]
    is_long = len(column.counts) > SHORT_LIST
    has_rows = min(rows) >= 5 + (15 + 400 * column.clumping**2) / len(rows)
    recurs = len(rows) == 1 and _recurs(column, value)
    if value in column.placeholders or not (has_rows or recurs):
        return False
    shares = [count / counts.total() for count, counts in zip(rows, column.batch_counts, strict=True)]
    least_share = _SMALLEST_SEGMENT + (0.12 / len(rows) ** 2 if is_long else 0)
    if recurs:
        least_share = min(least_share, _LARGE_SEGMENT)
    return fmean(shares) >= least_share and max(shares) <= 4 * min(shares)


def _recurs(column: SurveyedColumn, value: object) -> bool:
    """Whether a value comes in so many separate runs that no clumping of its rows would explain its absence."""
    return bool(column.runs[list(column.counts).index(value)] >= _TELLING_RUNS)


def _dominance(column: SurveyedColumn) -> Iterator[Candidate]:
    """Yield a ceiling on a clear leader's share, which is easier to read, or else a rule on entropy."""
    (top, rows), (_, runner_up) = column.counts.most_common(2)
    share = rows / column.size
    if share > 0.9 or (column.kind is ColumnRole.TIME and not column.changes_often):  # the next may lie in one month
        return
    leads = share > (0.2 if rows > 1.1 * runner_up else 0.25)
    if leads and column.kind is not ColumnRole.TIME and not column.identifying and can_be_listed(top):
        scatter = _TOP_PRIOR.of_share(share, column.usual_size, column.clumping)
        scatter = scatter.allowing(share, share + _HARMLESS_FILL * (1 - share))
        evidence = "the commonest value fills {}; far more suggests a default"
        yield Candidate(
            values_rule(column, Operator.EQUAL, top),
            column,
            evidence,
            Rank.SHAPE,
            scatter,
            "ceiling",
            stops=Stops.WITH_HISTORY,
        )
    elif len(column.counts) < _COSTLY_DISTINCT or sum(column.filled) == column.size:
        yield _entropy(column)


def _entropy_of(shares: Floats) -> float:
    return float(-(shares * np.log(shares)).sum())


def _entropy(column: SurveyedColumn) -> Candidate:
    counts = max(column.batch_counts, key=len)
    shares = np.sort(counts.rows)[::-1] / counts.total()
    entropy = _entropy_of(shares)
    variance = np.average((np.log(shares) + entropy) ** 2, weights=shares)
    between = _ENTROPY_PRIOR.spread(column.clumping) + _ENTROPY_FROM_NOVELTY * fmean(column.novelty)
    least = _LEAST_AMONG_EPISODES if column.is_episodic else _ENTROPY_PRIOR.least
    noise = math.sqrt(variance / column.usual_size)
    scatter = Scatter(LINEAR, between * math.sqrt(entropy), noise, least, most=_COLLAPSE * entropy)
    filled = shares * (1 - _HARMLESS_FILL)
    filled[0] += _HARMLESS_FILL
    scatter = scatter.allowing(entropy, _entropy_of(filled))
    evidence = "saw {}; it falls when one value takes over"
    test = rule("Entropy", column, where=unless_null(column) if column.is_optional else None)  # nulls lower it too
    return Candidate(test, column, evidence, Rank.SHAPE, scatter, useless=0, stops=Stops.WITH_HISTORY)
