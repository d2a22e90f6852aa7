"""Rules on the share of nulls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dqdl.common.numbers import counted
from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import ARCSINE, Prior
from recommender.nodes import condition, rule
from recommender.tiers import MANY_IF_IRREGULAR, STRAY_SHARE

_NEARLY_ALL = condition(Operator.AT_LEAST, 1 - STRAY_SHARE)
_PRIOR = Prior(between=0.15, least=0.24)
_LEAST_FROM_DRIFT = 0.6  # nulls that come in a clump, as from an outage, can come in a far larger one


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        no_nulls = f"no nulls in {counted(column.rows, 'row')}"
        if column.rows and not column.may_be_null:
            yield Candidate(rule("IsComplete", column), column, no_nulls, Rank.PRESENCE)
        elif column.rows and not column.nulls:
            evidence = f"{no_nulls}; leaves room for strays, which columns like it have"
            nearly = rule("Completeness", column, condition=_NEARLY_ALL)
            yield Candidate(nearly, column, evidence, Rank.PRESENCE, is_irregular=column.is_optional)
        elif column.nulls < column.rows:
            prior = _PRIOR._replace(least=_PRIOR.least + _LEAST_FROM_DRIFT * min(0.25, column.null_drift) ** 0.25)
            share = 1 - column.nulls / column.rows
            deepest = ARCSINE.forward(share) - ARCSINE.forward(max(0, share - MANY_IF_IRREGULAR))
            scatter = replace(prior.of_share(share, brief.survey.usual_rows), deepest=deepest)
            yield Candidate(rule("Completeness", column), column, "{} filled", Rank.PRESENCE, scatter, useless=0.1)
