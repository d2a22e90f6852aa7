"""How much a column changes along one batch. That is all that a lone batch tells of how the next will differ.

Each figure is the share of the column's variance that lies between stretches of rows, less what chance would put there.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from recommender.data.batch import Floats

_STRETCHES = 8
_CHANCE = 2 * (_STRETCHES - 1)  # twice the mean of chi-squared, so that chance seldom gets past it
_FEWEST_ROWS = 5 * _STRETCHES


def of_numbers(numbers: Floats) -> float:
    known = numbers[~np.isnan(numbers)]
    if len(known) < _FEWEST_ROWS:
        return 0.0
    ranks, places = _ranks(known)
    means = [stretch.mean() for stretch in np.array_split(ranks, _STRETCHES)]
    # A number that belongs to a day or a shop repeats from row to row, and the next batch has other days.
    between = _beyond_chance(float(np.var(means)), float(ranks.var()), len(known))
    return max(between, clumping(places) ** 4)


def persistence(numbers: Floats) -> float:
    """Return from 0, if a value says nothing of the next, to 1, if it wanders in small steps (von Neumann's ratio)."""
    ranks = _ranks(numbers[~np.isnan(numbers)])[0]
    variance = float(ranks.var()) if len(ranks) >= _FEWEST_ROWS else 0.0
    return max(0.0, 1 - float(np.mean(np.diff(ranks) ** 2)) / (2 * variance)) if variance else 0.0


def _ranks(known: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return each value's rank among the rows, and its place among the distinct values."""
    _, places, counts = np.unique(known, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places], places


def clumping(codes: NDArray[np.int64]) -> float:
    """Return from 0, if a row has its neighbour's value only by chance, to 1, if it nearly always has."""
    if len(codes) < _FEWEST_ROWS:
        return 0.0
    changes_by_chance = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
    return float(max(0, 1 - np.mean(codes[1:] != codes[:-1]) / changes_by_chance)) if changes_by_chance else 0.0


def of_labels(codes: NDArray[np.int64]) -> float:
    if len(codes) < _FEWEST_ROWS:
        return 0.0
    width = codes.max() + 1
    shares = np.array([np.bincount(each, minlength=width) / len(each) for each in np.array_split(codes, _STRETCHES)])
    overall = shares.mean(axis=0)
    return _beyond_chance(float(shares.var(axis=0).sum()), float((overall * (1 - overall)).sum()), len(codes))


def _beyond_chance(between: float, total: float, rows: int) -> float:
    return max(0.0, between / total - _CHANCE / rows) if total else 0.0
