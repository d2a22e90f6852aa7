"""Nulls."""

from __future__ import annotations

from collections.abc import Iterator

from recommender.building import rule
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import share_scatter

BETWEEN = 0.2
LEAST = 0.17
LEAST_FROM_DRIFT = 0.5  # nulls that come in a clump, as cancelled flights do, can come in a far larger one


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if column.rows and not column.may_be_null:
            yield Candidate(rule("IsComplete", column), column, f"no nulls in {column.rows:,} rows", Rank.PRESENCE)
        elif column.nulls < column.rows:
            least = LEAST + LEAST_FROM_DRIFT * min(0.25, column.null_drift) ** 0.25
            scatter = share_scatter(1 - column.nulls / column.rows, brief.survey.usual_rows, BETWEEN, least)
            evidence = "{} filled" if column.nulls else "no nulls, but other columns have a stray few"
            yield Candidate(rule("Completeness", column), column, evidence, Rank.PRESENCE, scatter, useless=0.01)
