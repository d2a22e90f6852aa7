"""ORC, a few rows at a time, since one small stripe can expand to any size."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow
import pyarrow.dataset
import pyarrow.orc

from dqdl.errors import SourceError
from dqdl.frames.arrow_batches import no_rows, spool_arrow
from dqdl.frames.columns import column
from dqdl.frames.nested import change_leaves, leaves
from dqdl.sources.formats import calendars
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

_BATCH_ROWS = 4096


def read(path: Path, name: str, options: ReadOptions) -> Table:
    with pyarrow.OSFile(str(path)) as file:
        footer = pyarrow.orc.ORCFile(file)
        schema = no_rows(footer.schema).schema
        too_far: list[str] = []
        try:
            frame = spool_arrow(_batches(file, footer.schema, ()), footer.schema, footer.nrows)
        except pyarrow.ArrowInvalid:
            too_far = [each for each in footer.schema.names if _has_far_timestamp(file, footer.schema, each)]
            frame = spool_arrow(_batches(file, footer.schema, too_far), footer.schema, footer.nrows)
        is_julian = calendars.VERSION_KEY.encode() in footer.metadata  # Spark writes ORC by no other calendar
    values = {
        each: column(each).map_batches(partial(_refuse, name, each), schema[each], is_elementwise=True)
        for each in too_far
    }
    for each, dtype in schema.items():
        if is_julian and each not in too_far and pl.Date in leaves(dtype):
            changes = [calendars.rebase_dates if leaf == pl.Date else None for leaf in leaves(dtype)]
            values[each] = change_leaves(column(each), dtype, changes)
    return Table(name, frame.with_columns(value.alias(each) for each, value in values.items()), options=options)


def _batches(file: Any, schema: Any, left_null: Collection[str]) -> Iterator[Any]:
    orc = pyarrow.dataset.OrcFileFormat().make_fragment(file)
    if len(set(schema.names)) < len(schema.names):  # a dataset finds its columns by name
        stripes = pyarrow.orc.ORCFile(file)
        yield from map(stripes.read_stripe, range(stripes.nstripes))
        return
    names = [name for name in schema.names if name not in left_null]
    for batch in orc.to_batches(columns=names, batch_size=_BATCH_ROWS, batch_readahead=1, use_threads=False):
        columns = [
            pyarrow.nulls(len(batch), each.type) if each.name in left_null else batch[each.name] for each in schema
        ]
        yield pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def _has_far_timestamp(file: Any, schema: Any, name: str) -> bool:
    """Whether the column has a timestamp that pyarrow cannot read, as its nanoseconds end in 2262."""
    if "timestamp" not in str(schema.field(name).type):
        return False
    try:
        for _ in _batches(file, schema, set(schema.names) - {name}):
            pass
    except pyarrow.ArrowInvalid as error:
        return "out of range" in str(error)
    return False


def _refuse(file_name: str, name: str, values: pl.Series) -> pl.Series:
    """Raise in place of a column that cannot be read, so that it stops only what uses it."""
    raise SourceError(f'cannot read {file_name}: column "{name}" has a timestamp outside the years 1677 to 2262')
