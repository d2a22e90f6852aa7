"""The Parquet files that a Delta or Iceberg log lists, as the rows of its table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import polars as pl

from dqdl.frames.columns import column, instance
from dqdl.frames.nested import change_children, children, field_at
from dqdl.sources.formats import parquet
from dqdl.sources.parts import Part
from dqdl.sources.table import Table
from dqdl.sources.union import stack
from dqdl.storage.failures import UnreadableError, reading
from dqdl.storage.listing import Pick, StoredFile, each_file

_KEPT = "\0kept"

Naming = Callable[[parquet.ParquetFile], pl.Struct]
"""Returns a file's columns, as the fields of a struct, with the table's names for them and for the fields inside."""


class DataFile(NamedTuple):
    file: StoredFile
    rows: int | None  # as the log counts them, deleted ones too
    deleted: pl.Series | None  # the positions of those, from 0
    partition: Mapping[str, object]  # the columns that have one value in all its rows, which it need not hold
    defaults: Mapping[str, object]  # for other columns that it lacks

    @property
    def values(self) -> dict[str, object]:
        return {**self.defaults, **self.partition}


def picked(listed: Sequence[DataFile], schema: pl.Schema, pick: Pick | None) -> Sequence[DataFile]:
    """Return the files of the partitions that are wanted."""
    keys = [key for key in schema if pick and listed and all(key in each.partition for each in listed)]
    values = pl.DataFrame([pl.Series(key, [each.partition[key] for each in listed]).cast(schema[key]) for key in keys])
    if not (pick and keys) or (condition := pick(values)) is None:
        return listed
    return list(compress(listed, values.with_columns(**{_KEPT: condition})[_KEPT]))


def read(name: str, listed: Sequence[DataFile], schema: pl.Schema, naming: Naming) -> Table:
    """Return the rows that are not deleted, in the table's columns and types."""
    if not listed:
        return Table(name, pl.LazyFrame(schema=schema))
    files = each_file(_open, listed, [each.file for each in listed])
    layouts = [(file.footer.layout, file.copy is None) for file in files]
    named = {layout: naming(file) for layout, file in dict(zip(layouts, files, strict=True)).items()}
    kinds = [
        (tuple(file.columns), named[layout], tuple(each.values))
        for each, file, layout in zip(listed, files, layouts, strict=True)
    ]
    runs = parquet.runs(files, kinds)
    frame = stack([_scan_run(listed[run], files[run], named[layouts[run.start]], schema) for run in runs])
    table = Table(name, frame, files=tuple(each.file for each in listed))
    return table.made_of(lambda: map(partial(_part, schema), listed, files, map(named.__getitem__, layouts)))


def _part(schema: pl.Schema, listed: DataFile, file: parquet.ParquetFile, named: pl.Struct) -> Part:
    """The log can change a file's rows and leave the file alone: it deletes rows, renames columns, gives defaults."""
    deleted = None if listed.deleted is None else listed.deleted.unique().sort().cast(pl.Int64).to_numpy().tobytes()
    recipe = (schema, named, listed.partition, listed.defaults, deleted)
    return Part(listed.file, recipe, partial(_scan_run, [listed], [file], named, schema))


def _open(listed: DataFile) -> parquet.ParquetFile:
    with reading(listed.file.uri):
        file = parquet.open_file(listed.file, listed.file.uri)
        if listed.rows not in (None, file.footer.rows):
            raise UnreadableError(f"it has {file.footer.rows:,} rows, and the table's log says {listed.rows:,}")
        if listed.deleted is not None and not listed.deleted.is_between(0, file.footer.rows - 1).all():
            raise UnreadableError("the table's log deletes rows that it does not have")
    return file


def _scan_run(
    listed: Sequence[DataFile], files: Sequence[parquet.ParquetFile], named: pl.Struct, schema: pl.Schema
) -> pl.LazyFrame:
    stored = {
        field.name: (name, instance(field.dtype)) for name, field in zip(files[0].columns, named.fields, strict=True)
    }
    absent = {name: f"\0value {place}" for place, name in enumerate(listed[0].values) if name not in stored}
    constants = [
        pl.Series(alias, [each.values[name] for each in listed]).cast(schema[name]) for name, alias in absent.items()
    ]
    frame = parquet.scan(files, constants)
    if any(each.deleted is not None for each in listed):
        kept = pl.concat(_kept(each.deleted, file.footer.rows) for each, file in zip(listed, files, strict=True))
        frame = pl.concat([frame, pl.LazyFrame({_KEPT: kept})], how="horizontal").filter(_KEPT)
    values = {}
    for name, dtype in schema.items():
        if name in stored:
            values[name] = _conformed(column(stored[name][0]), stored[name][1], dtype, name)
        else:
            values[name] = column(absent[name]) if name in absent else pl.lit(None, dtype)
    # A plain select of constants alone would give a single row.
    return frame.with_columns(value.alias(name) for name, value in values.items()).select(map(column, schema))


def _kept(deleted: pl.Series | None, rows: int) -> pl.Series:
    kept = pl.repeat(True, rows, eager=True)
    return kept if deleted is None else kept.scatter(deleted.unique().sort(), False)


def _conformed(values: pl.Expr, stored: pl.DataType, wanted: pl.DataType, name: str) -> pl.Expr:
    """Return a column in the table's type, which may have grown wider or gained fields since the file was written."""
    if isinstance(stored, pl.Struct) and isinstance(wanted, pl.Struct):
        places = {field.name: place for place, field in enumerate(stored.fields)}
        if not places.keys() & {field.name for field in wanted.fields}:
            return pl.when(values.is_not_null()).then(pl.lit(dict.fromkeys(wanted.to_schema()), wanted))
        fields = (
            pl.lit(None, dtype).alias(field.name)
            if (place := places.get(field.name)) is None
            else _conformed(field_at(values, stored, place), children(stored)[place], dtype, name).alias(field.name)
            for field, dtype in zip(wanted.fields, children(wanted), strict=True)
        )
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if stored.is_nested() and stored.base_type() in (wanted.base_type(), pl.Array if wanted == pl.List else None):
        pairs = list(zip(children(stored), children(wanted), strict=True))
        changed = change_children(values, stored, lambda place, child: _conformed(child, *pairs[place], name))
        return changed.cast(wanted)
    if stored != wanted and not _is_widening(stored, wanted):
        raise UnreadableError(f'column "{name}" holds {stored} in one of its files, and the table says {wanted}')
    return values if stored == wanted else values.cast(wanted)


def _is_widening(stored: pl.DataType, wanted: pl.DataType) -> bool:
    """Whether the formats allow a file this type. The cast is strict, so a value that does not fit is an error."""
    if isinstance(stored, pl.Decimal):
        return isinstance(wanted, pl.Decimal) and stored.scale <= wanted.scale
    if stored.is_integer():
        return (
            wanted.is_integer() or wanted.is_decimal() or (wanted == pl.Float64 and stored not in (pl.Int64, pl.UInt64))
        )
    if stored.is_float():
        return wanted == pl.Float64
    if stored in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        return wanted in (pl.String, pl.Binary)
    return stored == pl.Null or (stored in (pl.Date, pl.Datetime) and wanted == pl.Datetime)
