"""What the terminal and the page both show of a back-test: its rows of marks, and the words beside them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from dqdl.backtests.records import Backtest, CheckedBatch, RuleTrack, counted_batches
from dqdl.results.privacy import with_names, without_values
from dqdl.verdicts.rule_results import RuleResult, Status


class BatchSpan(NamedTuple):
    """Batches in a row that have the same status."""

    status: Status
    first: int
    length: int


def as_shown(backtest: Backtest, *, values: bool) -> Backtest:
    """Return the back-test with or without the data values that its messages and metrics may hold."""
    change = with_names if values else without_values
    batches = [batch._replace(result=change(batch.result)) for batch in backtest.batches]
    compared = None if backtest.compared is None else as_shown(backtest.compared, values=values)
    return replace(backtest, batches=batches, compared=compared)


def stretches(statuses: Sequence[Status]) -> Iterator[BatchSpan]:
    first = 0
    for status, alike in groupby(statuses):
        yield BatchSpan(status, first, length := len(list(alike)))
        first += length


def worst_first(tracks: Sequence[RuleTrack]) -> list[RuleTrack]:
    return sorted(tracks, key=lambda track: (list(Status).index(track.status), -track.failures))


def failures(backtest: Backtest, track: RuleTrack) -> list[tuple[CheckedBatch, RuleResult]]:
    return [pair for pair in zip(backtest.batches, track.verdicts, strict=True) if not pair[1].passed]


def causes(batch: CheckedBatch) -> list[str]:
    """Return the rules that failed the batch."""
    return [rule.description for rule in batch.result.blocking]


def extent(backtest: Backtest) -> str:
    """Say what the batches are, as in: 31 batches by day of "placed", 2024-01-01 to 2024-01-31."""
    names = [batch.name for batch in backtest.batches if batch.label.value is not None]
    span = " to ".join(dict.fromkeys(names[:1] + names[-1:]))
    return f"{counted_batches(len(backtest.batches))} by {backtest.by}" + (f", {span}" if span else "")


def comparison(backtest: Backtest, ours: str, theirs: str) -> str:
    """Say how many batches only one of the two rulesets fails."""
    if not backtest.differences:
        return f"{ours} and {theirs} give every batch the same verdict"
    only = Counter(theirs if batch.result.passed else ours for batch, _ in backtest.differences)
    return "; ".join(f"{counted_batches(n)} fail{'s' * (n == 1)} only under {name}" for name, n in only.items())


def notices(backtest: Backtest, most: int | None) -> list[str]:
    """Return how the tables were read, up to `most` of the analyzers' observations, and the back-test's own notes."""
    read = [f"{name}: {'; '.join(notes)}" for _, name, notes in backtest.batches[0].result.sources if notes]
    seen = [
        f"{batch.name}: {each.description}"
        for batch in backtest.batches
        for each in batch.result.observations
        if not any(each.description in rule.message for rule in batch.result.rules)  # which has told it already
    ]
    more = [f"and {len(seen) - most:,} more observations"] if most is not None and len(seen) > most else []
    return [*read, *seen[:most], *more, *backtest.notes]
