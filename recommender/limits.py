"""Keeps the ruleset of a very wide table within what Glue accepts."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from dqdl.lint.glue import MOST_CHARACTERS, MOST_RULES
from recommender.records import Profile, Proposal
from recommender.writing import Draft, write


def fit(profile: Profile, ranked: Sequence[Proposal], basis: str) -> Draft:
    """With as many of the proposals as there is room for, the first ones for preference, put in the table's order."""
    places = {column.name: place for place, column in enumerate(profile.columns)}

    def with_first(count: int) -> Draft:
        kept = sorted(ranked[:count], key=lambda each: -1 if each.column is None else places[each.column])
        cut = "" if count == len(ranked) else " The least needed rules were left out, to stay within Glue's limits."
        return Draft(profile, tuple(kept), basis + cut)

    def is_too_long(count: int) -> bool:
        return len(write(with_first(count))) > MOST_CHARACTERS

    most = min(len(ranked), MOST_RULES)
    return with_first(max(1, bisect_left(range(most), True, key=is_too_long) - 1) if is_too_long(most) else most)
