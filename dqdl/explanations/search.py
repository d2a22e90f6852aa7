"""Finds the few segments that best account for a contrast, by minimum description length.

A model is a list of segments, each of one or two tests. Its score is its gain in log likelihood, less the cost of
naming its tests. No segment scores 0, so chance alone seldom gives one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dqdl.explanations.candidates import Candidates
from dqdl.explanations.contrasts import Contrast, Counts
from dqdl.explanations.features import Conjunction, Feature, RankTest, rows_of
from dqdl.explanations.samples import Mask

MOST_SEGMENTS_TOLD = 5
_SEGMENT_COST = 3.0  # for a rate of its own; e to the minus this bounds the chance of a segment in noise
_LEVEL_COST = 1.5  # for each further rate, where rows have levels
_BEAM = 12
_STARTS = 3

_Choice = tuple[int, ...]  # a segment, as places among the candidates
_Model = tuple[_Choice, ...]


class Fit(NamedTuple):
    segments: Sequence[Conjunction] = ()
    gain: float = 0.0
    score: float = 0.0


def search(features: Sequence[Feature], contrast: Contrast, *, pairs: bool = True) -> Fit:
    """Return the best model that is found, which has no segment if none earns its cost."""
    varied = [each for each in features if len(each.ranks) and each.ranks.min() < each.ranks.max()]
    if not varied or contrast.labels.all() or not contrast.labels.any():
        return Fit()
    return _Search(varied, contrast, pairs=pairs).run()


class _Search:
    def __init__(self, features: Sequence[Feature], contrast: Contrast, *, pairs: bool) -> None:
        self._contrast, self._pairs = contrast, pairs
        self._candidates = Candidates(features, contrast)
        self._everything = np.ones(len(contrast.labels), dtype=bool)
        self._rates_cost = _SEGMENT_COST + _LEVEL_COST * (contrast.levels - 1)
        self._ranked, self._score = cache(self._rank), cache(self._net_gain)
        self._plain_fit = contrast.fit(contrast.count(self._everything)).item()

    def run(self) -> Fit:
        """The best first segment may straddle two true ones, so several are followed to the end."""
        ranked = self._ranked(frozenset())
        starts = dict.fromkeys([*ranked[:1], *[each for each in ranked if len(each) == 1][:_STARTS]])
        best = max([(), *(self._improved(self._completed((start,))) for start in starts)], key=self._score)
        segments = [self._tests(choice) for choice in best]
        for at in range(len(segments)):
            rows = self._outside([*segments[:at], *segments[at + 1 :]])
            segments[at] = self._sharpened(self._widened(segments[at], rows), rows)
        gain = self._gain(segments)
        return Fit(segments, gain, gain - sum(map(self._cost, best)))

    def _completed(self, model: _Model) -> _Model:
        while len(model) < MOST_SEGMENTS_TOLD and (ranked := self._ranked(frozenset(model))):
            model = (*model, ranked[0])
        return model

    def _improved(self, model: _Model) -> _Model:
        """Drop a segment, or choose it again in the light of the others, for as long as that helps."""
        while len(model) > 1:
            fewer = [model[:at] + model[at + 1 :] for at in range(len(model))]
            best = max([*fewer, *map(self._completed, fewer)], key=self._score)
            if self._score(best) <= self._score(model) + 1e-6:
                break
            model = best
        return model

    def _net_gain(self, model: _Model) -> float:
        return self._gain([self._tests(choice) for choice in model]) - sum(map(self._cost, model))

    def _cost(self, choice: _Choice) -> float:
        return float(self._candidates.costs[list(choice)].sum()) + self._rates_cost

    def _gain(self, segments: Sequence[Conjunction]) -> float:
        """A row belongs to the first segment that has it."""
        parts, rest = [], self._everything
        for rows in map(rows_of, segments):
            parts.append(rows & rest)
            rest = rest & ~rows
        fits = [self._contrast.fit(self._contrast.count(rows)).item() for rows in (*parts, rest)]
        return float(sum(fits) - self._plain_fit)

    def _tests(self, choice: _Choice) -> Conjunction:
        return tuple(self._candidates[place] for place in choice)

    def _outside(self, segments: Sequence[Conjunction]) -> Mask:
        rows: Mask = np.logical_and.reduce([self._everything, *(~rows_of(tests) for tests in segments)])
        return rows

    def _rank(self, taken: frozenset[_Choice]) -> list[_Choice]:
        """Return the segments that earn their cost among the rows that are not taken, best first."""
        rows = self._outside([self._tests(choice) for choice in taken])
        total, candidates = self._contrast.count(rows), self._candidates
        inside = candidates.count(rows, windows=True)
        gains, is_worthy = self._contrast.judge(inside, total - inside)
        beam = self._beam(np.where(gains > 0, gains - candidates.costs, -np.inf))
        worthy = self._beam(np.where(is_worthy, gains - candidates.costs, -np.inf))
        found: dict[_Choice, float] = {(place,): gains[place] for place in worthy}

        def ranked() -> list[_Choice]:
            return sorted(found, key=lambda choice: self._cost(choice) - found[choice])

        if self._pairs:
            found.update(pair for place in beam for pair in self._extended(place, rows, total, windows=False))
            # The first test of a pair was chosen without the second.
            for _, second in [choice for choice in ranked() if len(choice) == 2][:2]:
                found.update(self._extended(second, rows, total, windows=True))
        return [choice for choice in ranked() if found[choice] > self._cost(choice)]

    def _beam(self, scores: np.ndarray) -> list[int]:
        """Return the best simple tests, and the best test of each of the best columns."""
        simple = np.argsort(-scores[: self._candidates.simple], kind="stable")[:_BEAM]
        owners = self._candidates.owners
        tops = np.full(owners.max(initial=0) + 1, -np.inf)
        np.maximum.at(tops, owners, scores)
        leaders = np.flatnonzero(scores == tops[owners])
        leaders = leaders[np.unique(owners[leaders], return_index=True)[1]]
        leaders = leaders[np.argsort(-scores[leaders], kind="stable")[:_BEAM]]
        return [int(place) for place in dict.fromkeys([*simple, *leaders]) if scores[place] > -np.inf]

    def _extended(self, first: int, rows: Mask, total: Counts, *, windows: bool) -> Iterator[tuple[_Choice, float]]:
        candidates = self._candidates
        inside = candidates.count(rows & candidates[first].rows, windows=windows)
        gains, is_worthy = self._contrast.judge(inside, total - inside)
        is_worthy &= candidates.owners[: len(gains)] != candidates.owners[first]
        if is_worthy.any():
            second = int(np.where(is_worthy, gains - candidates.costs[: len(gains)], -np.inf).argmax())
            yield (first, second), float(gains[second])

    def _widened(self, tests: Conjunction, rows: Mask) -> Conjunction:
        """Drop a test if the rows that it keeps out have moved too.

        With levels, a test can gain merely by making the measure more uniform, so that its shift shows better.
        """
        if len(tests) < 2 or self._contrast.levels == 1:
            return tests

        def gain_of_the_others(kept: RankTest) -> float:
            others, outside = rows & kept.rows & ~rows_of(tests), rows & ~kept.rows
            return float(self._contrast.judge(self._contrast.count(others), self._contrast.count(outside))[0].item())

        best = max(tests, key=gain_of_the_others)
        return (best,) if gain_of_the_others(best) > self._rates_cost else tests

    def _sharpened(self, tests: Conjunction, rows: Mask) -> Conjunction:
        """Move each cut from its quantile to the best of all values."""
        total = self._contrast.count(rows)
        for at, test in enumerate(tests):
            if test.high - test.low > 1 and test.high <= len(test.feature.values):
                others = rows & rows_of((*tests[:at], *tests[at + 1 :]))
                tests = (*tests[:at], self._best_cuts(test, others, total), *tests[at + 1 :])
        return tests

    def _best_cuts(self, test: RankTest, rows: Mask, total: Counts) -> RankTest:
        (feature, low, high), contrast = test, self._contrast
        size, width = len(feature.values), feature.null_rank + 2
        cells = contrast.cells[rows] * width + feature.ranks[rows] + 1
        below = np.bincount(cells, minlength=2 * contrast.levels * width).reshape(2, contrast.levels, -1).cumsum(axis=2)
        if low > 0:
            inside = below[..., high : high + 1] - below[..., :high]
            low = int(contrast.judge(inside, total - inside)[0].argmax())
        if high < size:
            inside = below[..., low + 1 : size + 1] - below[..., low : low + 1]
            high = low + 1 + int(contrast.judge(inside, total - inside)[0].argmax())
        return RankTest(feature, low, high)
