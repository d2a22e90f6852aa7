"""Rules that long text is neither cut to a field's width nor replaced by some short value."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dqdl.syntax.tree import Operator
from recommender import round_numbers
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import real_values, values_rule
from recommender.records import ColumnRole
from recommender.survey.values import share_of_rows
from recommender.tiers import Stops

_PRIOR = Prior(between=0.2, from_order=0.2)
_FEWEST_VALUES = 100
_SHORTEST, _LONGEST = 30, 500  # characters; a regex that counts further is slow


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if (
            column.kind is not ColumnRole.TEXT
            or min(column.usual_size, len(texts := column.real_texts)) < _FEWEST_VALUES
        ):
            continue
        middle = min(_LONGEST, float(np.median(np.repeat(list(map(len, texts)), list(texts.values())))))
        if (mark := int(round_numbers.down(middle, middle / 10))) >= _SHORTEST:
            share = share_of_rows(texts, lambda text: len(text) >= mark)
            scatter = _PRIOR.of_share(share, column.usual_size, column.clumping).allowing(share, share / 5)
            test = values_rule(column, Operator.MATCHES, f"(?s).{{{mark},}}", where=real_values(column))
            evidence = f"{{}} have {mark} characters or more; far fewer suggests that they were cut"
            yield Candidate(test, column, evidence, Rank.SHAPE, scatter, useless=0.01, stops=Stops.WITH_HISTORY)
