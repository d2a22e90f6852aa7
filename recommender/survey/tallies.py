"""How often each value occurs. A sample may have a great many, so they become Python's objects only when asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Codes = NDArray[np.int64]
TEXT = pl.col("text")


class Tally(Mapping[Any, int]):
    """Maps values to their rows, as a Counter does: one that does not occur has 0.

    The commonest come first, and equal ones in the order of their first row.
    """

    def __init__(self, column: pl.Series | list[Any], places: Codes, rows: Codes) -> None:
        self._column, self._places = column, places  # the places are of each value's first row
        self.rows = rows

    def within(self, codes: Codes) -> Tally:
        """Return the tally of some of the rows, given their codes. The values keep the order that they have here."""
        rows = np.bincount(codes, minlength=len(self))[: len(self)]
        present = np.flatnonzero(rows)
        return Tally(self._column, self._places[present], rows[present])

    def where(self, test: pl.Expr) -> Tally:
        """Return the tally of the texts that pass a test of `TEXT`."""
        passes = self._texts.select(test).to_series().to_numpy()
        return Tally(self._column, self._places[passes], self.rows[passes])

    @cached_property
    def _texts(self) -> pl.DataFrame:
        values = self._column.gather(self._places) if isinstance(self._column, pl.Series) else self._values
        return pl.DataFrame({"text": pl.Series(values, dtype=pl.String)})

    def total(self) -> int:
        return int(self.rows.sum())

    def most_common(self, most: int) -> list[tuple[Any, int]]:
        return list(zip(self._listed(self._places[:most]), self.rows[:most].tolist(), strict=True))

    def _listed(self, places: Codes) -> list[Any]:
        column = self._column
        return listed(column.gather(places)) if isinstance(column, pl.Series) else [column[at] for at in places]

    @cached_property
    def _values(self) -> list[Any]:
        return self._listed(self._places)

    @cached_property
    def _by_value(self) -> dict[Any, int]:
        return dict(self.pairs())

    def pairs(self) -> Iterator[tuple[Any, int]]:
        """Return the `items`, at less cost."""
        return zip(self._values, self.rows.tolist(), strict=True)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __getitem__(self, value: object) -> int:
        return self._by_value.get(value, 0)

    def __contains__(self, value: object) -> bool:
        return value in self._by_value


def listed(values: pl.Series) -> list[Any]:
    """Return the values with every NaN as one object, so that they count as one."""
    items = values.to_list()
    has_nan = values.dtype.is_float() and values.is_nan().any()
    return [np.nan if item != item else item for item in items] if has_nan else items


def _first_rows(column: pl.Series) -> Codes:
    """Return, for each row, the first that has its value. Small whole numbers need no hashing."""
    lowest: Any = column.min() if column.dtype.is_signed_integer() else None
    highest: Any = column.max() if lowest is not None else None
    if lowest is None or not -len(column) < lowest <= highest < len(column):
        rows = column.to_frame("value").with_row_index("row")
        return rows.select(pl.col("row").first().over("value")).to_series().to_numpy().astype(np.int64)
    slots: Codes = column.cast(pl.Int64).fill_null(highest + 1).to_numpy() - lowest
    firsts: Codes = np.full(highest - lowest + 2, len(column))
    np.minimum.at(firsts, slots, np.arange(len(column)))
    return firsts[slots]


def tally(batches: Sequence[pl.Series]) -> tuple[Tally, Codes]:
    """Return the values' tally and every row's rank in it, batch after batch. A null comes after them all."""
    column: pl.Series | list[Any]
    if all(each.dtype == batches[0].dtype for each in batches):
        column = pl.concat(batches, rechunk=True)
        firsts = _first_rows(column)
    else:  # Python knows that 1 is 1.0
        column, seen = [value for each in batches for value in listed(each)], dict[Any, int]()
        firsts = np.fromiter(map(seen.setdefault, column, count()), np.int64, len(column))
    sizes = np.bincount(firsts, minlength=len(column))
    if any(each.has_nulls() for each in batches):
        sizes[np.concatenate([each.is_null().to_numpy() for each in batches])] = 0
    places = np.flatnonzero(sizes)
    places = places[np.argsort(-sizes[places], kind="stable")]
    ranks = np.full(len(column), len(places))
    ranks[places] = np.arange(len(places))
    return Tally(column, places, sizes[places]), ranks[firsts]
