"""Arrow's tables and streams of batches, as Polars frames."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any

import polars as pl

from dqdl.sources.naming import distinct
from dqdl.sources.spool import spool
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS


def from_arrow(data: Any) -> pl.DataFrame:
    """An Arrow table or batch. Decimals that are too long for Polars become text."""
    import pyarrow

    columns = [
        values.cast(pyarrow.string()) if getattr(values.type, "precision", 0) > MAX_DECIMAL_DIGITS else values
        for values in data.columns
    ]
    return pl.DataFrame(pyarrow.table(columns, names=distinct(data.schema.names)))


def spool_arrow(batches: Iterable[Any], schema: Any) -> pl.LazyFrame:
    return spool(map(from_arrow, chain([schema.empty_table()], joined(batches))))


def joined(batches: Iterable[Any], least_bytes: int = 2**24) -> Iterable[Any]:
    """A stream may have a batch for each row, and each part of a spool is a file."""
    import pyarrow

    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= least_bytes:
            yield pyarrow.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pyarrow.Table.from_batches(held)
