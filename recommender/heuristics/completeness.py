"""Rules on the share of nulls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from dqdl.common.numbers import counted
from recommender.candidates import Brief, Candidate, Rank, with_room
from recommender.intervals import ARCSINE, Prior
from recommender.nodes import rule
from recommender.records import DataFinding
from recommender.round_numbers import percent
from recommender.tiers import MANY_IF_IRREGULAR

_PRIOR = Prior(between=0.15, least=0.24)
_LEAST_FROM_DRIFT = 0.6  # nulls that come in a clump, as from an outage, can come in a far larger one


def candidates(brief: Brief) -> Iterator[Candidate | DataFinding]:
    for column in brief.columns:
        if column.rows and not column.nulls:
            strict = rule("IsComplete", column)
            test = with_room(strict, column.usual_size) if brief.leaves_room_for_nulls(column) else strict
            room = "" if test is strict else "; leaves room for strays"
            evidence = f"no nulls in {counted(column.rows, 'row')}{room}"
            yield Candidate(test, column, evidence, Rank.PRESENCE, is_irregular=column.is_optional)
        elif column.nulls < column.rows:
            prior = _PRIOR._replace(least=_PRIOR.least + _LEAST_FROM_DRIFT * min(0.25, column.null_drift) ** 0.25)
            share = 1 - column.nulls / column.rows
            shares = [filled / rows for filled, rows in zip(column.filled, column.batch_rows, strict=True) if rows]
            if 0 < min(shares) < median(shares) - MANY_IF_IRREGULAR:  # a blank batch has its own finding
                emptiest, usual = percent(min(shares)), percent(median(shares))
                yield DataFinding((column.name,), f"one batch is only {emptiest} filled, where {usual} is usual")
            scatter = replace(prior.of_share(share, brief.survey.usual_rows), deepest=_deepest_fall(shares))
            yield Candidate(rule("Completeness", column), column, "{} filled", Rank.PRESENCE, scatter, useless=0.1)


def _deepest_fall(shares: Sequence[float]) -> float:
    """Return how far below the emptiest batch the floor may lie. One outage does not excuse every larger one."""
    floor = min(median(shares) - MANY_IF_IRREGULAR, min(shares) - MANY_IF_IRREGULAR / 2)
    return ARCSINE.forward(min(shares)) - ARCSINE.forward(max(0, floor))
