"""Which rules give way when there are more than a person would read, or than Glue accepts."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dqdl.lint.glue_differences import MOST_CHARACTERS, MOST_RULES
from recommender.candidates import Rank
from recommender.records import Profile, Proposal
from recommender.ruleset_file import Draft, write

_MOST_FOR_A_COLUMN, _FEWEST_COLUMNS = 6, 3  # a narrower table still needs the rules on the whole of it


def within_reason(ranks: Mapping[Proposal, Rank], columns: int) -> list[Proposal]:
    """Keep to six rules a column, over the whole table. Loose warnings that have a stopping twin go first."""
    warnings, places = {each.warned_by for each in ranks}, {each: at for at, each in enumerate(ranks)}

    def need(proposal: Proposal) -> tuple[int, int]:
        rank = ranks[proposal]
        if proposal not in warnings:
            return {Rank.SPARE: 1, Rank.SHAPE: 2}.get(rank, 4), -places[proposal]
        is_loose = proposal.rule.threshold
        return 0 if is_loose else 3, -places[proposal]

    excess = max(0, len(ranks) - _MOST_FOR_A_COLUMN * max(columns, _FEWEST_COLUMNS))
    dropped = set(sorted(ranks, key=need)[:excess])
    return _standing_alone([each for each in ranks if each not in dropped])


def _standing_alone(kept: Sequence[Proposal]) -> list[Proposal]:
    """A stopping rule whose warning is gone takes over its evidence."""
    present = set(kept)
    return [
        replace(each, evidence=each.warned_by.evidence, warned_by=None)
        if each.warned_by and each.warned_by not in present
        else each
        for each in kept
    ]


def fit(profile: Profile, ranked: Sequence[Proposal], basis: str) -> Draft:
    """Return a draft with as many of the first proposals as there is room for, put in the table's order."""
    places = {column.name: place for place, column in enumerate(profile.columns)}
    warnings = {each.warned_by for each in ranked}
    by_need = sorted(range(len(ranked)), key=lambda at: ranked[at] in warnings)

    def with_first(count: int) -> Draft:
        chosen = _standing_alone([ranked[at] for at in sorted(by_need[:count])])
        kept = sorted(chosen, key=lambda each: -1 if each.column is None else places[each.column])
        cut = "" if count == len(ranked) else " The least needed rules were left out, to stay within Glue's limits."
        return Draft(profile, tuple(kept), basis + cut)

    def is_too_long(count: int) -> bool:
        return len(write(with_first(count))) > MOST_CHARACTERS

    most = min(len(ranked), MOST_RULES)
    return with_first(max(1, bisect_left(range(most), True, key=is_too_long) - 1) if is_too_long(most) else most)
