"""Every test of one column that a search tries, and what it costs to name each.

A cost is minus the log of a prior: a column is chosen, then a kind of test, then its values. Charging it is what
keeps a column with many values from winning by chance.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dqdl.explanations.contrasts import Contrast, Counts
from dqdl.explanations.features import Feature, RankTest
from dqdl.explanations.samples import Mask

_QUANTILES = np.linspace(0, 1, 25)
_MOST_VALUES = 300  # of a column, that are tried one by one
_MOST_CUTS = 100  # cuts that lie closer select nearly the same rows, and so are no further chances

Integers = NDArray[np.int64]


class _Tests(NamedTuple):
    """A column's ranks in bins, and its tests as the bins from `starts` up to `ends`."""

    edges: Integers
    starts: Integers
    ends: Integers
    costs: NDArray[np.float64]
    is_window: Mask  # it has two cuts, and these are too many to try everywhere


class Candidates:
    """The tests of all features, laid out so that one count of some rows serves them all."""

    def __init__(self, features: Sequence[Feature], contrast: Contrast) -> None:
        self._features, self._shape = features, (2, contrast.levels, -1)
        tests = [_tests(feature, contrast.labels) for feature in features]
        offsets = np.cumsum([0, *(len(each.edges) for each in tests)])
        self._bins = int(offsets[-1]) + 1
        is_window = np.concatenate([each.is_window for each in tests])
        order = np.argsort(is_window, kind="stable")
        self.simple = int((~is_window).sum())  # so many come before the windows
        self.owners = np.repeat(np.arange(len(tests)), [len(each.costs) for each in tests])[order]
        self.costs = np.concatenate([each.costs for each in tests])[order] + log(len(features))
        self._edges = np.concatenate([each.edges for each in tests])
        self._starts = np.concatenate([each.starts for each in tests])[order] + offsets[self.owners]
        self._ends = np.concatenate([each.ends for each in tests])[order] + offsets[self.owners]
        # A row counts at the edge above its bin, so that a running sum gives the rows below each edge.
        above = [_edges_up_to(each.edges)[f.ranks] for each, f in zip(tests, features, strict=True)]
        self._cells = np.column_stack(above) + offsets[:-1] + (contrast.cells * self._bins)[:, None]

    def count(self, rows: Mask, *, windows: bool) -> Counts:
        """Return how many of these rows pass each test."""
        counts = np.bincount(self._cells.compress(rows, axis=0).ravel(), minlength=2 * self._shape[1] * self._bins)
        below = counts.reshape(self._shape).cumsum(axis=2)
        tried = slice(None if windows else self.simple)
        inside: Counts = below.take(self._ends[tried], axis=2) - below.take(self._starts[tried], axis=2)
        return inside

    def __getitem__(self, place: int) -> RankTest:
        low, high = self._edges[[self._starts[place], self._ends[place]]]
        return RankTest(self._features[self.owners[place]], int(low), int(high))


def _edges_up_to(edges: Integers) -> Integers:
    """Return, for each rank, how many edges are at or below it. The last edge lies past all ranks."""
    return np.bincount(edges).cumsum()


def _tests(feature: Feature, labels: Mask) -> _Tests:
    size = len(feature.values)
    counts = np.bincount(feature.ranks, minlength=size + 2)
    present = np.flatnonzero(counts[:size])
    # A value that is common among the rows of either label is worth trying by itself.
    shares = [np.bincount(feature.ranks[each], minlength=size + 2) / max(each.sum(), 1) for each in (labels, ~labels)]
    repeated = present[counts[present] > 1]
    singles = repeated[np.argsort(-np.maximum(*shares)[repeated], kind="stable")[:_MOST_VALUES]]
    cuts = _cuts(feature, labels, present) if feature.is_ordered and len(present) > 2 else present[:0]
    first, second = np.triu_indices(len(cuts), 1)
    choices = max(min(len(present), _MOST_CUTS), 2)
    kinds = log(3 if len(cuts) else 1)
    groups = [
        (singles, singles + 1, kinds + log(max(len(present), 2)), False),
        (cuts, np.full_like(cuts, size), kinds + log(2 * choices), False),
        (np.zeros_like(cuts), cuts, kinds + log(2 * choices), False),
        (cuts[first], cuts[second], kinds + log(choices * choices / 2), True),
    ]
    if counts[feature.null_rank]:
        groups.append((np.array([size + 1, 0]), np.array([size + 2, size + 1]), log(4), False))
    lows, highs = (np.concatenate([group[end] for group in groups]) for end in (0, 1))
    edges = _distinct(lows, highs, [0, size + 2])
    costs, is_window = (np.concatenate([np.full(len(each[0]), each[at]) for each in groups]) for at in (2, 3))
    return _Tests(edges, np.searchsorted(edges, lows), np.searchsorted(edges, highs), costs, is_window)


def _distinct(*ranks: ArrayLike) -> Integers:
    """Return them all in order. A plain `unique` would import masked arrays, which takes longer than a small search."""
    return np.unique(np.concatenate(ranks), return_counts=True)[0]


def _cuts(feature: Feature, labels: Mask, present: Integers) -> Integers:
    """Return ranks to cut at: the quantiles of each label's rows, so that a narrow burst has cuts close around it."""
    if len(present) <= 2 * len(_QUANTILES):
        return present[1:]
    is_named = feature.ranks < len(feature.values)
    groups = [ranks for each in (labels, ~labels) if len(ranks := feature.ranks[is_named & each])]
    found = [np.quantile(ranks, _QUANTILES, method="nearest") for ranks in groups]
    cuts = _distinct(*found, *(each[-2:] + 1 for each in found))
    return np.asarray(cuts[(cuts > present[0]) & (cuts <= present[-1])], dtype=np.int64)
