"""A table cut into tables of their own, for work that a scan by segments cannot do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NoReturn

import polars as pl

from dqdl.engines.polars.expressions import Translator
from dqdl.engines.registry import ENGINES, open_engine
from dqdl.frames.columns import column
from dqdl.frames.dtypes import to_polars
from dqdl.frames.scans import scan_batches
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import StoredFile
from dqdl.storage.scratch import scratch_file
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY, Expr
from dqdl.vocabulary.segments import InSegments
from dqdl.vocabulary.types import DataType

_RUN_BYTES = 2**27  # that are held before they are written, so that shuffled rows do not make a great many files


def engine_on(part: object, like: Engine, now: datetime) -> Engine:
    """Return an engine of the same kind and with the same references, whose primary table is the part."""
    name = next(name for name, entry in ENGINES.items() if entry.module == type(like).__module__)
    return open_engine(name, {**like.tables, PRIMARY: part}, now, None)[0]


def split_by_file(engine: Engine) -> Callable[[Sequence[StoredFile]], Table] | None:
    """Return what gives the primary rows that come from some of its files, or None if they cannot be told apart."""
    if (table := _readers_table(engine)) is None or not table.files or (rows_of := _by_file(table)) is None:
        return None

    def with_own_columns(files: Sequence[StoredFile]) -> Table:
        part = rows_of(files)
        if not (lacking := frozenset.intersection(*(table.lacking.get(file.uri, frozenset()) for file in files))):
            return part
        frame = part.frame.select(column(name) for name in part.columns if name not in lacking)
        texts, mixed = part.text_columns - lacking, part.mixed_columns - lacking
        return replace(part, frame=frame, text_columns=texts, mixed_columns=mixed)

    return with_own_columns


def _by_file(table: Table) -> Callable[[Sequence[StoredFile]], Table] | None:
    if len(table.files) == 1:
        return lambda files: table
    if table.shards:
        from dqdl.engines.spark.tables.parts import by_file

        return by_file(table)
    parts = defaultdict(list)
    for part in table.parts or ():
        parts[part.file.uri].append(part)
    if table.parts is None or not parts.keys() <= {file.uri for file in table.files}:
        return None
    return lambda files: replace(table.of_parts([each for file in files for each in parts[file.uri]]), files=(*files,))


def _readers_table(engine: Engine) -> Table | None:
    """Return the primary table as our readers gave it, unless it is the caller's own Spark DataFrame."""
    table = engine.tables[PRIMARY]
    found = getattr(table, "table", table)
    return found if isinstance(found, Table) else None


def split_by_key(
    engine: Engine, key: Expr, held: DataType, values: Sequence[object], columns: Collection[str] | None = None
) -> Sequence[object]:
    """Return the primary rows with each value of the key, in a form that the same engine opens.

    The values are all that the key has. If `columns` are given, the others may be left out.
    """
    if (table := _readers_table(engine)) is None:
        return [engine.rows(InSegments((key,), (held,), ((value,),)), None) for value in values]
    known, places = pl.Series(values, dtype=to_polars(held)), pl.Series(range(len(values)), dtype=pl.Int32)
    place = Translator(table, _beyond_the_row)(key).cast(known.dtype).replace_strict(known, places, default=None)
    return split_rows(table, place, len(values), columns)


def split_rows(table: Table, place: pl.Expr, count: int, columns: Collection[str] | None = None) -> list[Table]:
    """Return, from one pass, the rows whose `place` is 0, 1 and so on. Each part is read as the whole table is."""
    if table.shards:
        from dqdl.engines.spark.tables.parts import split

        return split(table, place, count)
    kept = [name for name in table.columns if columns is None or name in columns] or table.columns[:1]
    name = "_" * (1 + max(map(len, kept)))
    files: list[list[Path]] = [[] for _ in range(count)]
    with reading(table.name):
        placed = table.frame.with_columns(place.alias(name)).select(*map(column, kept), name).drop_nulls(name)
        for run in _runs(placed):
            for (number,), rows in run.partition_by(name, as_dict=True, include_key=False).items():
                files[number].append(scratch_file())
                rows.write_ipc(files[number][-1], compression="lz4")
    empty = pl.LazyFrame(schema={each: table.stored_schema[each] for each in kept})
    parts = (table.part(pl.scan_ipc(paths, glob=False) if paths else empty) for paths in files)
    return [replace(part, text_columns=table.text_columns.intersection(kept)) for part in parts]


def _runs(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    size = 0
    for chunk in scan_batches(rows):
        held.append(chunk)
        if (size := size + int(chunk.estimated_size())) >= _RUN_BYTES:
            yield pl.concat(held)
            held, size = [], 0
    if held:
        yield pl.concat(held)


def _beyond_the_row(expression: Expr) -> NoReturn:
    raise TypeError(f"a key depends on its own row alone, and {type(expression).__name__} does not")
