"""A sample's columns as ranks, so that every test of one column is an interval of ranks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqdl.common.immutables import frozen
from dqdl.explanations.conditions import bound, literal, reference
from dqdl.explanations.samples import LONGEST_TEXT, UNNAMED, Mask, Subject
from dqdl.vocabulary.types import BIGINT, Kind

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


@frozen(eq=False)
class Feature:
    """`ranks` has each row's place in `values`. The next rank is for unnamed values, and the last for null."""

    subject: Subject
    values: Sequence[Any]
    ranks: NDArray[np.int64]

    @classmethod
    def of(cls, subject: Subject, cells: Sequence[Any]) -> Feature:
        distinct = set(cells) - {None, UNNAMED}
        nans = [each for each in distinct if each != each] if subject.type.kind is Kind.FLOAT else []
        if subject.type.kind is Kind.TEXT:
            distinct = {each for each in distinct if len(each) <= LONGEST_TEXT}
        elif subject.type.is_time:  # one that Python cannot hold comes as text
            distinct = {each for each in distinct if not isinstance(each, str)}
        values = [*sorted(distinct.difference(nans)), *nans[:1]]
        places: dict[Any, int] = dict(zip(values, range(len(values)), strict=True))
        places |= dict.fromkeys(nans, len(values) - 1) | {None: len(values) + 1}
        return cls(subject, values, np.fromiter(map(places.get, cells, repeat(len(values))), np.int64, len(cells)))

    @property
    def name(self) -> str:
        return ".".join(self.subject.path)

    @property
    def null_rank(self) -> int:
        return len(self.values) + 1

    @cached_property
    def is_ordered(self) -> bool:
        """Whether a range of its values means something. Of text, only ISO dates sort as people expect."""
        if self.subject.type.kind is Kind.TEXT:
            return not self.subject.is_odd and all(map(_ISO_DAY.match, self.values))
        return self.subject.type.kind is not Kind.BOOLEAN

    def among(self, rows: Mask) -> Feature:
        return replace(self, ranks=self.ranks[rows])


class RankTest(NamedTuple):
    """True for the rows whose rank is at least `low` and less than `high`."""

    feature: Feature
    low: int
    high: int

    @property
    def rows(self) -> Mask:
        return (self.feature.ranks >= self.low) & (self.feature.ranks < self.high)

    @property
    def sql(self) -> str:
        values, held, name = self.feature.values, self.feature.subject.type, reference(self.feature.subject.path)
        if self.low == self.feature.null_rank:
            return f"{name} is null"
        if self.high == self.feature.null_rank:
            return f"{name} is not null"
        if self.high - self.low == 1:
            return f"{name} = {literal(values[self.low], held)}"
        cuts = [(at, is_lower) for at, is_lower in ((self.low, True), (self.high, False)) if 0 < at < len(values)]
        bounds = [bound(name, held, values[at - 1], values[at], is_lower=is_lower) for at, is_lower in cuts]
        return " and ".join(bounds) or f"{name} >= {literal(values[0], held)}"


Conjunction = tuple[RankTest, ...]


def features_of(columns: Mapping[Subject, Sequence[Any]]) -> list[Feature]:
    return [Feature.of(subject, cells) for subject, cells in columns.items()]


def position_feature(numbers: Sequence[int]) -> Feature:
    return Feature.of(Subject(("row",), BIGINT), numbers)


def without(features: Iterable[Feature], names: Iterable[str]) -> Iterator[Feature]:
    """Yield the features that are none of these columns, and no field of one."""
    barred = {name.casefold() for name in names}
    for feature in features:
        path = [name.casefold() for name in feature.subject.path]
        if barred.isdisjoint([path[-1], *(".".join(path[:end]) for end in range(1, len(path) + 1))]):
            yield feature


def rows_of(tests: Conjunction) -> Mask:
    rows: Mask = np.logical_and.reduce([test.rows for test in tests])
    return rows
