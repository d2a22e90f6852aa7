"""Failures that gather by their place in the table: in a file, or in a stretch of rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from dqdl.errors import DqdlError
from dqdl.explanations.contrasts import Contrast
from dqdl.explanations.features import Feature, position_feature
from dqdl.explanations.records import Stretch
from dqdl.explanations.samples import Mask, Subject
from dqdl.explanations.search import Fit, search
from dqdl.sources.reader import read
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY, Compare, ConstantValue, Convert, Expr, RowNumber
from dqdl.vocabulary.types import BIGINT, INT, STRING

_MOST_FILES = 1_000


def rows_in(stretch: Stretch) -> Expr:
    number = Convert(RowNumber(), INT, BIGINT)
    first, last = ConstantValue(stretch.first, BIGINT), ConstantValue(stretch.last, BIGINT)
    return Compare(number, ">=", first) & Compare(number, "<=", last)


class StretchFinder:
    def __init__(self, engine: Engine, numbers: Sequence[int], row_count: int) -> None:
        self._files, self._numbers, self._row_count = engine.files(PRIMARY), numbers, row_count
        self._position = position_feature(numbers) if engine.has_order else None

    def better_than(self, rival: Fit, contrast: Contrast, rows: Mask) -> list[Stretch]:
        """Return stretches only if they beat the columns' segments by their whole cost, as those can be pasted."""
        if self._position is None:
            return []
        fit = search([self._position.among(rows)], contrast, pairs=False)
        if not fit.segments or fit.score <= rival.gain:
            return []
        if self._starts:
            ranks = np.searchsorted(self._starts, self._numbers, side="right") - 1
            file = Feature(Subject(("file",), STRING), [each.uri for each in self._files], ranks)
            by_file = search([file.among(rows)], contrast, pairs=False)
            if by_file.score >= fit.score:
                return [
                    Stretch(first=self._starts[test.low], last=self._starts[test.high] - 1, file=file.values[test.low])
                    for (test,) in by_file.segments
                ]
        numbers = [1, *self._position.values[1:-1], self._row_count]
        return [Stretch(first=numbers[test.low], last=numbers[test.high - 1]) for (test,) in fit.segments]

    @cached_property
    def _starts(self) -> list[int]:
        """The number of each file's first row, and one more for the end. None unless the files add up to the table."""
        if not 1 < len(self._files) <= _MOST_FILES:
            return []
        try:
            sizes = [read(file.uri).count() if file.size else 0 for file in self._files]
        except DqdlError:
            return []
        return list(accumulate(sizes, initial=1)) if sum(sizes) == self._row_count else []
