"""One streaming pass over a table, shared by all the requests on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from dqdl.engines.polars.plan import Plan
from dqdl.vocabulary.expressions import TRUE, Expr

_BATCH_ROWS = 500_000
_BATCH_CELLS = 25_000_000


class Batch:
    """Some rows, with the value of each expression that the scan was asked for."""

    def __init__(self, rows: int, values: dict[Expr, pl.Series]) -> None:
        self.rows = rows
        self._values = values
        self._counts = {TRUE: rows}

    def count(self, where: Expr) -> int:
        if where not in self._counts:
            self._counts[where] = int(self._values[where].sum())
        return self._counts[where]

    def values(self, expressions: Sequence[Expr], where: Expr) -> list[pl.Series]:
        whole = [self._values[expression] for expression in expressions]
        return whole if self.count(where) == self.rows else [each.filter(self._values[where]) for each in whole]


def batches(plan: Plan, expressions: Iterable[Expr], on_rows: Callable[[int], None]) -> Iterator[Batch]:
    """Polars reads and computes ahead on every core while the caller works on the batch in hand."""
    wanted = [expression for expression in dict.fromkeys(expressions) if expression != TRUE]
    if not wanted:
        yield Batch(plan.frame.select(pl.len()).collect().item(), {})
        return
    frame = plan.select(wanted)
    done = 0
    for rows in frame.collect_batches(chunk_size=min(_BATCH_ROWS, max(1_000, _BATCH_CELLS // len(wanted)))):
        yield Batch(rows.height, dict(zip(wanted, rows.get_columns(), strict=True)))
        done += rows.height
        on_rows(done)
