"""Batches far smaller than the rest, such as a day that is not over or a load that came empty.

The rules have to pass them too, but bounds drawn round them would let anything pass. So the rules are drawn from the
others, and each one that a short batch fails excuses exactly that number of rows. An empty batch is never excused.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dqdl.common.numbers import counted
from dqdl.syntax.tree import Composite, Operator, Rule
from recommender.data.trials import TrialResult
from recommender.nodes import condition, rule
from recommender.records import DataFinding, Proposal

_TIMES_SMALLER = 3
_MOST_NAMED = 5


def find(sizes: Sequence[int]) -> dict[int, int]:
    """Map the places of short batches to their rows.

    Two between the ends may be a rhythm, such as weekends, and the latest two a new level, so those stay.
    """
    filled = [size for size in sizes if size]
    usual = max(sorted(filled[1:-1])[:2], default=1)
    usual = min(usual, max(filled[-2:], default=1))
    return {place: size for place, size in enumerate(sizes) if filled and size * _TIMES_SMALLER < usual}


def findings(short: Mapping[int, int], batches: int) -> Iterator[DataFinding]:
    for size in dict.fromkeys(short.values()):
        places = [f"{place + 1:,}" for place in short if short[place] == size]
        which = f"{', '.join(places[:_MOST_NAMED])}{' and more' * (len(places) > _MOST_NAMED)} of {batches:,}"
        if not size:
            yield DataFinding((), f"batch {which} is empty and set no bound. An empty load fails the rules")
            continue
        yield DataFinding(
            (),
            f"batch {which} has only {counted(size, 'row')} and set no bound. Rules that it fails excuse any batch of "
            "just that size; if it is incomplete, take those excuses out or recommend again without it",
        )


def excusing(
    proposal: Proposal, short: Mapping[int, int], results: Mapping[Rule | Composite, Sequence[TrialResult]]
) -> Proposal:
    """Return the proposal with the sizes of the short batches that fail it excused. `results` are theirs."""
    tried = zip(short.values(), results.get(proposal.rule, ()), strict=False)
    if not (sizes := sorted({size for size, result in tried if size and not result.passed})):
        return proposal
    is_short = condition(Operator.IN if len(sizes) > 1 else Operator.EQUAL, *sizes)
    return replace(proposal, excuse=rule("RowCount", condition=is_short))
