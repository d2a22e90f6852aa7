"""Rules on the values that a category may take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, median

from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate
from recommender.intervals import ARCSINE, LOG, Prior, Scatter, unsteadiness
from recommender.nodes import can_be_listed, condition, rule, unless_null, values_rule
from recommender.records import ColumnRole
from recommender.round_numbers import percent
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.tiers import MANY_ROWS, Stops

SHORT_LIST = 12
_PRIOR, _FROM_NOVELTY = 0.0045, 0.1
_OPEN_SET = 0.7  # a list that can promise no more than this is of values that come and go
_ROOM = 0.08  # of the rows, for newcomers to a long list
_COUNT_PRIOR = Prior(between=0.15, least=0.7)
_NEWCOMERS = 6.5  # to a roster
_UNSEEN_ROWS, _UNSEEN_ROWS_IF_VERY_SHORT = 80, 5
_VERY_SHORT_LIST = 5
_OPTIONAL = 0.2  # a field that is left empty more often is filled in by people, who find other answers
_UNCLUMPED = 0.1
_WELL_MIXED, _IN_STRETCHES = 0.05, 0.8
_FEWEST_AMONG_NULLS = 50
_FEW_RUNS = 20
_MOST_FROM_CLUMPING = 0.05


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if column.interval or (column.standard and not (column.standard.constant and is_closed(column))):
            continue
        if is_listed(column):
            # A code that the standard has is no fault, nor a newcomer to a list that has had others, or to a long one
            # that no batches have shown to stay. Nor is a new id.
            is_open = column.standard or _has_grown(column) or (_room(column) > 0 and not brief.has_history)
            is_open = is_open or (column.is_numeric and names.suggests_label(column.name) and not _is_flag(column))
            yield replace(_listed(column), stops=Stops.NEVER) if is_open else _listed(column)
        elif column.identifying and column.kind is ColumnRole.CATEGORY:
            yield _counted(column)


def _has_grown(column: SurveyedColumn) -> bool:
    """Whether values that the first batches lacked have since filled many rows of one."""
    batches = [counts for counts in column.batch_counts if counts]
    known = {value for counts in batches[: (len(batches) + 2) // 3] for value in counts}
    return any(1 - sum(counts[value] for value in known) / counts.total() > MANY_ROWS for counts in batches)


def _counted(column: SurveyedColumn) -> Candidate:
    """Return a ceiling on the number of values, which shows misspellings and strays without naming a value."""
    count = rule("DistinctValuesCount", column, where=unless_null(column))
    evidence = "saw {}; no value is listed, as they may identify someone"
    if _has_fixed_size(column):
        return Candidate(
            replace(count, condition=condition(Operator.AT_MOST, len(column.counts))),
            column,
            evidence,
            stops=Stops.NEVER,
        )
    scatter = Scatter(LOG, _COUNT_PRIOR.between, 0.3 / math.sqrt(len(column.counts)), _COUNT_PRIOR.least)
    scatter = replace(scatter, absurd=_COUNT_PRIOR.least)  # a ceiling of several times those seen says nothing
    return Candidate(count, column, evidence, scatter=scatter, sides="ceiling", stops=Stops.NEVER)


def is_listed(column: SurveyedColumn) -> bool:
    """Whether to list the values. A lone value may be one batch's own, and small counts have no natural end.

    Numbers that each fill a stretch of a lone batch may be its months or prices, and the next has other ones.
    """
    if column.kind is not ColumnRole.CATEGORY or column.identifying or not any(map(can_be_listed, column.counts)):
        return False
    if column.holds_events or (2 * column.nulls > column.rows and column.size < _FEWEST_AMONG_NULLS):
        return False
    if len(column.counts) == 1 and (len(column.parts) < 3 or not column.is_text):
        return False
    if column.is_numeric and len(column.parts) == 1 and column.drift > _IN_STRETCHES and not _is_flag(column):
        return False
    return column.is_text or (column.is_numeric and _looks_complete(column))


def _is_flag(column: SurveyedColumn) -> bool:
    return column.counts.keys() <= {0, 1}


def is_closed(column: SurveyedColumn) -> bool:
    return is_listed(column) and _looks_complete(column)


def _looks_complete(column: SurveyedColumn) -> bool:
    """Whether all the values seem to have been seen. A long list, or one that comes in clumps, takes more evidence."""
    caution = max(1, len(column.counts) / 6) * (1 + 10 * column.clumping)
    is_very_short = column.is_text and len(column.counts) <= _VERY_SHORT_LIST and column.clumping < _UNCLUMPED
    is_very_short &= column.nulls <= _OPTIONAL * column.rows
    unseen_rows = _UNSEEN_ROWS_IF_VERY_SHORT if is_very_short else _UNSEEN_ROWS
    return len(column.counts) > 1 and _next_rarest(column) >= unseen_rows * caution


def _has_fixed_size(column: SurveyedColumn) -> bool:
    """Whether the number of values is fixed. If each has its own stretch of a lone batch, the next may have others."""
    if len(column.counts) == 1 and len(column.parts) < 3:
        return False
    return _next_rarest(column) >= _UNSEEN_ROWS / 10 and (len(column.parts) > 1 or column.drift < _WELL_MIXED)


def _next_rarest(column: SurveyedColumn) -> float:
    """Return the rows that one more value would have had, if counts go on falling as they do.

    If many, there is none.
    """
    rarest, second, *_ = sorted([*column.counts.values(), column.size])
    return 0.0 if any(column.novelty) else rarest * rarest / second


def _room(column: SurveyedColumn) -> float:
    """Return the share to allow for new values. In a roster, such as of shops, each is as large as the others."""
    if len(column.counts) <= SHORT_LIST or is_closed(column):
        return 0.0
    typical = median(column.counts.values())
    newcomers = _NEWCOMERS * typical / column.size if max(column.counts.values()) < 3 * typical else 0
    return max(_ROOM, newcomers) * unsteadiness(column.usual_size) ** 2


def _from_clumping(column: SurveyedColumn) -> float:
    """Return the allowance for new values that come in clumps. It is small if even the rarest value keeps returning."""
    fewest = int(column.runs.min())
    spread = (column.clumping * _FEW_RUNS / max(_FEW_RUNS, fewest)) ** 2 / len(column.parts)
    all_return = len(column.counts) <= SHORT_LIST and fewest > 1 and column.changes_often
    return min(spread, _MOST_FROM_CLUMPING) if all_return else spread


def _listed(column: SurveyedColumn) -> Candidate:
    values = sorted(filter(can_be_listed, column.counts))
    test = values_rule(column, Operator.IN, *values)
    between = _PRIOR + _FROM_NOVELTY * math.sqrt(fmean(column.arrivals)) + _from_clumping(column)
    noise, held_out = 1 / math.sqrt(4 * column.usual_size), [1 - share for share in column.arrivals]
    scatter = Scatter(ARCSINE, between, noise, ARCSINE.forward(_room(column)), expected=held_out)
    rarest = percent(min(column.counts.values()) / column.size)
    evidence = f"covers {{}} of the values, and the rarest has {rarest}"
    strict = test if is_closed(column) else None
    return Candidate(test, column, evidence, scatter=scatter, strict=strict, room="new ones", useless=_OPEN_SET)
