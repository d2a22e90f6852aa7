"""What a segment must show to count: how its rows' labels differ from those of the other rows."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from dqdl.explanations.samples import Mask

Counts = NDArray[np.int64]  # the first axis is the label, the second the level, and the third the candidate
Scores = NDArray[np.float64]

_LEAST_ODDS_RATIO = 2


class Contrast(ABC):
    """Each row has a label, true or false, and a level. A segment has its own share of true labels at each level.

    Its gain is the log of the likelihood ratio of that model. A sample that takes more of one label than of the
    other leaves odds ratios as they are, so the gain needs no weights.
    """

    def __init__(self, labels: Mask, levels: NDArray[np.int64] | None = None) -> None:
        self.labels = labels
        self.levels = 1 if levels is None else int(levels.max(initial=0)) + 1
        self.cells = labels * self.levels + (0 if levels is None else levels)
        counts = np.arange(len(labels) + 1)
        self._x_log_x = counts * np.log(np.maximum(counts, 1))

    def count(self, rows: Mask) -> Counts:
        return np.bincount(self.cells[rows], minlength=2 * self.levels).reshape(2, self.levels, 1)

    def fit(self, counts: Counts) -> Scores:
        """Return the log likelihood of the labels at their own rates."""
        table = self._x_log_x
        fit: Scores = (table[counts[0]] + table[counts[1]] - table[counts[0] + counts[1]]).sum(axis=0)
        return fit

    @abstractmethod
    def judge(self, inside: Counts, outside: Counts) -> tuple[Scores, Mask]:
        """Return each candidate's gain, and whether it is worth telling. The innocent side of a split gains 0."""


class FailureContrast(Contrast):
    """The label says whether the row fails."""

    def judge(self, inside: Counts, outside: Counts) -> tuple[Scores, Mask]:
        gain = self.fit(inside) + self.fit(outside) - self.fit(inside[..., :1] + outside[..., :1])
        ours, theirs = inside[1, 0] * outside[0, 0], outside[1, 0] * inside[0, 0]
        return gain * (ours > theirs), ours > _LEAST_ODDS_RATIO * theirs


class PeriodContrast(Contrast):
    """The label says whether the row is from the earlier data, and the level how large its measure is.

    Had nothing changed, `expected` of the rows would be earlier ones in every segment and at every level.
    """

    def __init__(self, labels: Mask, levels: NDArray[np.int64] | None, expected: float) -> None:
        super().__init__(labels, levels)
        self._logs = np.log([1 - expected, expected])

    def judge(self, inside: Counts, outside: Counts) -> tuple[Scores, Mask]:
        ours, theirs = self.fit(inside), self.fit(outside)
        gain = ours + theirs - self.fit(inside[..., :1] + outside[..., :1])
        has_moved = self._departure(inside, ours) > self._departure(outside, theirs)
        return gain * has_moved, has_moved

    def _departure(self, counts: Counts, fit: Scores) -> Scores:
        """Return how far each row is from no change, less what chance would give."""
        by_label = counts.sum(axis=1)
        excess: Scores = (fit - self._logs @ by_label - self.levels / 2) / np.maximum(by_label.sum(axis=0), 1)
        return excess
