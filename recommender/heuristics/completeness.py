"""Nulls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from recommender.building import rule
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import share_scatter

BETWEEN = 0.2
FROM_DRIFT = 0.05  # nulls that come in a clump, as cancelled flights do, can come in a far larger one
LEAST = 0.1


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if column.rows and not column.nulls:
            yield Candidate(rule("IsComplete", column), column, f"no nulls in {column.rows:,} rows", Rank.PRESENCE)
        elif column.nulls < column.rows:
            scatter = share_scatter(1 - column.nulls / column.rows, brief.survey.usual_rows, BETWEEN, LEAST)
            scatter = replace(scatter, between=scatter.between + FROM_DRIFT * column.null_drift**0.25)
            yield Candidate(rule("Completeness", column), column, "{} filled", Rank.PRESENCE, scatter, useless=0.01)
