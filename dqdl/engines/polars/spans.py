"""Batches of large Parquet files. What depends on one dictionary-coded column is worked out once for each value.

A file is taken a few row groups at a time.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import islice

import polars as pl

from dqdl.engines.polars.batch import ScanBatch, decoded
from dqdl.engines.polars.plan import Given, PolarsPlan
from dqdl.frames.scans import POLL_SECONDS
from dqdl.sources.formats.row_groups import Coded, RowGroups, RowGroupSpan
from dqdl.vocabulary.expressions import Expr, Field, with_expressions

_SPANS_HELD = 2
_CELLS_HELD = 50_000_000


class SpanReader:
    def __init__(self, plan: PolarsPlan, wanted: Sequence[Expr], groups: RowGroups) -> None:
        self._plan, self._groups = plan, groups
        self._is_coded = cache(groups.is_coded)
        self._by_column: dict[str, dict[Expr, pl.Expr]] = {}  # what each dictionary is asked
        self._given: dict[Expr, Given] = {}  # those of them that are part of something larger
        self._coded = [expression for expression in wanted if self._ask_dictionary(expression)]
        coded = set(self._coded)
        self._plain = {each: self._with_parts_given(each) for each in wanted if each not in coded}
        self._selection = plan.named(list(self._plain.values()))
        self._columns = {part.column for each in wanted for part in each.walk() if isinstance(part, Field)}

    def batches(self) -> Iterator[ScanBatch]:
        """While the caller works on one span the next is read, which fills the cores. Polars would hold many more."""
        held = _SPANS_HELD if _SPANS_HELD * self._groups.longest * len(self._columns) <= _CELLS_HELD else 1
        threads, is_interrupted = ThreadPoolExecutor(held), False
        try:
            started = (threads.submit(self._read, span) for span in self._groups.spans)
            pending = deque(islice(started, held))
            while pending:
                if wait([pending[0]], POLL_SECONDS).done:
                    yield pending.popleft().result()
                    pending.extend(islice(started, 1))
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            threads.shutdown(wait=not is_interrupted)  # a read may be waiting for a silent server

    def _read(self, span: RowGroupSpan) -> ScanBatch:
        coded: dict[Expr, Coded] = {}
        columns = self._groups.read_coded(span, list(self._by_column)) if self._by_column else []
        for asked, (values, codes) in zip(self._by_column.values(), columns, strict=True):
            answers = values.to_frame().select(each.alias(str(place)) for place, each in enumerate(asked.values()))
            coded |= {expression: Coded(answer, codes) for expression, answer in zip(asked, answers, strict=True)}
        found: dict[Expr, pl.Series | Coded] = {expression: coded[expression] for expression in self._coded}
        heights = {len(each.codes) for each in coded.values()}
        if self._plain:
            frame = self._groups.rows(span)
            if given := {part.name: decoded(coded[expression]) for expression, part in self._given.items()}:
                frame = pl.concat([frame, pl.LazyFrame(given)], how="horizontal")
            rows = frame.with_columns(**self._selection).select(list(self._selection)).collect()
            found |= zip(self._plain, rows, strict=True)
            heights.add(rows.height)
        (height,) = heights  # two libraries have read the span
        return ScanBatch(height, found)

    def _ask_dictionary(self, expression: Expr) -> bool:
        parts = list(expression.walk())
        columns = {part.column for part in parts if isinstance(part, Field)}
        is_of_one_column = len(columns) == 1 and all(part.is_of_its_row for part in parts)
        if not is_of_one_column or not self._is_coded(name := columns.pop()):
            return False
        self._by_column.setdefault(name, {})[expression] = self._plan.translate(expression)
        return True

    def _with_parts_given(self, part: Expr) -> Expr:
        if isinstance(part, Field) or not part.is_of_its_row:
            return part
        if part not in self._given and self._ask_dictionary(part):
            self._given[part] = self._plan.new_given()
        if part in self._given:
            return self._given[part]
        return with_expressions(part, self._with_parts_given)
