"""Columns whose value follows from one or two others, as a name does from its code.

Rows of one batch that share the left side are paired at random. The measure, mu, is 1 less the ratio of the pairs that
differ on the right side to those that would by chance. A near-unique left side gives few pairs, and a skewed right side
few that would differ, so neither can reach the evidence that is asked for.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import combinations, starmap
from typing import NamedTuple

import numpy as np

from dqdl.common.immutables import frozen
from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.survey.tallies import Codes
from recommender.tiers import MANY_ROWS

_MOST_COLUMNS, _MOST_IN_PAIRS = 40, 8
_FEWEST_BY_CHANCE = 40  # pairs that would differ; a lone batch needs three times as many
_LEAST_PAIRED, _LEAST_PAIRED_BY_TWO = 0.15, 0.5  # of the rows
_LEAST_VARIETY = 0.1  # the chance that two rows differ on the right side
_LEAST_MU, _LEAST_MU_OF_TWO = 0.92, 0.98
_PROBED_PAIRS, _PROBED_ROWS = 200, 15_000


class Dependency(NamedTuple):
    left: tuple[SurveyedColumn, ...]
    right: SurveyedColumn
    groups: int  # values of the left side, in a usual batch
    odd_rows: Codes  # sampled rows that differ from a row with the same left side


class _Pairs(NamedTuple):
    one: Codes
    other: Codes
    groups: int


@frozen(eq=False)
class _Left:
    """A left side. Few fix anything, so all its rows are paired only once a few pairs look promising."""

    columns: tuple[SurveyedColumn, ...]
    codes: Sequence[Codes]
    batch: Codes  # of each row
    order: Codes  # the rows, shuffled

    @cached_property
    def pairs(self) -> _Pairs:
        return self._paired(self.order)

    @cached_property
    def probe(self) -> tuple[Codes, Codes]:
        some = self._paired(self.order[:_PROBED_ROWS]) if len(self.order) > _PROBED_ROWS else self.pairs
        one, other, _ = some if len(some.one) >= _PROBED_PAIRS else self.pairs
        step = len(one) // _PROBED_PAIRS + 1
        return one[::step], other[::step]

    def _paired(self, rows: Codes) -> _Pairs:
        key, is_known = self.batch[rows], np.ones(len(rows), bool)
        for column, codes in zip(self.columns, self.codes, strict=True):
            key, is_known = key * (len(column.counts) + 1) + (own := codes[rows]), is_known & (own < len(column.counts))
        # Numbers sort several times as fast as places do, so the place rides in the key's low bits.
        bits = len(rows).bit_length()
        packed = np.sort((key << bits | np.arange(len(rows)))[is_known])
        key, rows = packed >> bits, rows[packed & (2**bits - 1)]
        pairs = np.flatnonzero(key[1:] == key[:-1])
        return _Pairs(rows[pairs], rows[pairs + 1], (len(rows) - len(pairs)) // len(self.columns[0].codes))


def dependencies(columns: Sequence[SurveyedColumn], explained: Collection[SurveyedColumn]) -> list[Dependency]:
    """Return, for each column that is not `explained`, the coarsest left side that fixes it, or else nearly does."""
    varied = [each for each in columns if each.kind is not ColumnRole.OTHER and len(each.counts) > 1][:_MOST_COLUMNS]
    if len(varied) < 2:
        return []
    codes = {each: each.pooled_codes for each in varied}
    batch = np.repeat(np.arange(len(varied[0].codes)), list(map(len, varied[0].codes)))
    labels = sorted(filter(_can_fix, varied), key=lambda each: (len(each.counts), not names.suggests_label(each.name)))
    order = np.random.default_rng(0).permutation(len(batch))

    def left(*sides: SurveyedColumn) -> _Left:
        return _Left(sides, [codes[each] for each in sides], batch, order)

    singles = list(map(left, labels))
    coarse = [each for each in labels if each.kind is not ColumnRole.TIME or len(each.batch_counts[-1]) > 1]
    doubles = list(starmap(left, combinations(_spread(coarse), 2)))
    found: dict[SurveyedColumn, Dependency] = {}
    # Last first, so that of two columns that fix each other the earlier, or the id, is the left side.
    for right in sorted(varied, key=lambda each: (names.suggests_label(each.name), -varied.index(each))):
        if right in explained or (variety := _variety(right)) < _LEAST_VARIETY:
            continue
        for lefts in (singles, doubles):
            tried = (each for each in lefts if not _leads_to(each.columns, right, found))
            if held := [dependency for each in tried if (dependency := _tested(each, right, codes[right], variety))]:
                found[right] = min(held, key=lambda each: len(each.odd_rows))
                break
    return [found[each] for each in varied if each in found]


def _spread(labels: Sequence[SurveyedColumn]) -> Sequence[SurveyedColumn]:
    """Return those to try in twos. Text comes first, since two numbers often fix a third by arithmetic."""
    return sorted(labels, key=lambda each: not each.is_text)[:_MOST_IN_PAIRS]


def _can_fix(column: SurveyedColumn) -> bool:
    """Whether it names something. An amount fixes other columns only until two things have the same."""
    return column.kind not in (ColumnRole.MEASURE, ColumnRole.KEY) and not column.placeholders


def _leads_to(left: Sequence[SurveyedColumn], right: SurveyedColumn, found: dict[SurveyedColumn, Dependency]) -> bool:
    """Whether the left side is, or already follows from, the right."""
    return any(each is right or (each in found and _leads_to(found[each].left, right, found)) for each in left)


def _variety(column: SurveyedColumn) -> float:
    """Return the chance that two rows of one batch differ."""
    agreeing = [float(((np.bincount(codes) / len(codes)) ** 2).sum()) for codes in column.codes if len(codes)]
    return 1 - float(np.mean(agreeing))


def _tested(left: _Left, right: SurveyedColumn, codes: Codes, variety: float) -> Dependency | None:
    one, other = left.probe
    if np.count_nonzero(codes[one] != codes[other]) > 4 * MANY_ROWS * len(one):
        return None
    pairs, is_single = left.pairs, len(left.columns) == 1
    if pairs.groups < 2 or len(pairs.one) < (_LEAST_PAIRED if is_single else _LEAST_PAIRED_BY_TWO) * len(codes):
        return None
    one, other = codes[pairs.one], codes[pairs.other]
    # The rows that have a left side may be more alike than the rest.
    by_chance = len(one) * min(variety, 1 - float(((np.bincount(one) / len(one)) ** 2).sum()))
    differing = np.flatnonzero(one != other)
    if len(differing) and any(each.is_temporal for each in left.columns):  # rows of one moment are only often alike
        return None
    least_mu = _LEAST_MU if is_single else _LEAST_MU_OF_TWO
    fewest = _FEWEST_BY_CHANCE * (3 if len(right.parts) == 1 else 1)
    if by_chance < max(fewest, _LEAST_VARIETY * len(one)) or 1 - len(differing) / by_chance < least_mu:
        return None
    return Dependency(left.columns, right, pairs.groups, pairs.one[differing])
