"""Frames that differ in their columns and types, stacked into one with every value kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import polars as pl

from dqdl.frames.columns import column, instance, json_text, time_text
from dqdl.frames.spool import spool
from dqdl.sources.parts import Part
from dqdl.sources.shards import Shards
from dqdl.sources.table import Table
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

_MAX_OPEN_SCANS = 64  # Polars gives each scan of a union a thread, and runs out of them
_UNTYPED = (pl.String, pl.Categorical, pl.Enum, pl.Null)
_TIME_UNITS: tuple[Literal["ms", "us", "ns"], ...] = ("ms", "us", "ns")


class _Place(NamedTuple):
    """A column of one frame, or a field or the items inside one."""

    frame: pl.LazyFrame
    values: pl.Expr
    dtype: pl.DataType


def stack(frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    """Return the rows in order. Columns are paired by name, and are null in the frames that lack them."""
    if len(frames) == 1:
        return frames[0]
    schemas = [frame.collect_schema() for frame in frames]
    common = _common_schema(frames, schemas)
    # A part has only the columns of its own frames, so that many files with a few columns each stay cheap.
    while len(frames) > _MAX_OPEN_SCANS:
        runs = [slice(at, at + _MAX_OPEN_SCANS) for at in range(0, len(frames), _MAX_OPEN_SCANS)]
        parts = [_concat(frames[run], schemas[run], _among(common, schemas[run])) for run in runs]
        schemas = [part.collect_schema() for part in parts]
        if all(list(schema) == list(common) for schema in schemas):
            return spool(parts)
        frames = [spool([part]) if schema else part for part, schema in zip(parts, schemas, strict=True)]
    return _concat(frames, schemas, common)


def _among(common: dict[str, pl.DataType], schemas: Sequence[pl.Schema]) -> dict[str, pl.DataType]:
    names = set[str]().union(*schemas)
    return {name: dtype for name, dtype in common.items() if name in names}


def _concat(
    frames: Sequence[pl.LazyFrame], schemas: Sequence[pl.Schema], common: dict[str, pl.DataType]
) -> pl.LazyFrame:
    if all(list(schema.items()) == list(common.items()) for schema in schemas):
        return pl.concat(frames)
    widened = (_conform(frame, schema, common) for frame, schema in zip(frames, schemas, strict=True) if schema)
    return pl.concat([pl.LazyFrame(schema=common), *widened], how="diagonal")


def stack_tables(tables: Sequence[Table]) -> Table:
    """Return the first table, with the rows of all, and its text columns in one spelling."""
    from dqdl.sources.file_formats import in_one_spelling  # which a typed file never needs

    respelling = in_one_spelling(tables)
    stacked = _with_parts(respelling.applied())
    mixed = mixed_columns(tables, stacked.stored_schema) - stacked.text_columns
    settled = {name: each for table in tables for name, each in table.settled.items() if each.ambiguity}
    settled |= respelling.ambiguous
    stacked = replace(stacked, mixed_columns=mixed, formats=respelling.formats, settled={**stacked.settled, **settled})
    return replace(stacked, conversion=None).rebuilt_by(
        respelling.reversible, lambda kept: _with_parts(respelling.applied(kept))
    )


def _with_parts(tables: Sequence[Table]) -> Table:
    stacked = _stacked_tables(tables)
    return stacked.made_of(lambda: stacked_parts(tables, stacked.stored_schema))


def stacked_parts(tables: Iterable[Table], common: pl.Schema) -> list[Part] | None:
    """Return the parts of all the tables, in the columns and types that they have once they are stacked."""
    found: list[Part] = []
    order = list(map(column, common))
    for table in (table for table in tables if table.columns):
        if (parts := table.parts) is None:
            return None
        if list(table.stored_schema.items()) != list(common.items()):
            changes = _changes(table.stored_schema, dict(common))
            parts = tuple(part.with_columns(changes).select(order) for part in parts)
        found += parts
    return found


def mixed_columns(parts: Sequence[Table], stacked: pl.Schema) -> frozenset[str]:
    """Return the columns that are text in the stacked table, although a part has other values in them."""
    typed = {name for part in parts for name, dtype in part.stored_schema.items() if dtype not in _UNTYPED}
    named = typed.union(*(part.mixed_columns for part in parts))
    return frozenset(name for name in named if stacked.get(name) == pl.String)


def _stacked_tables(tables: Sequence[Table]) -> Table:
    sharded = [(table.shards, table.stored_schema) for table in tables if table.shards]
    if not sharded:
        return replace(tables[0], frame=stack([table.frame for table in tables]))
    schemas = list({tuple(schema.items()): schema for _, schema in sharded}.values())
    common = _common_schema([pl.LazyFrame(schema=schema) for schema in schemas], schemas)

    def joined(changes: Callable[[pl.Schema], dict[str, pl.Expr]]) -> Shards:
        first, *others = (shards.with_columns(changes(schema)) for shards, schema in sharded)
        return first.followed_by(others)

    # Whether a wider type holds every value is for each shard to say.
    if names := [
        name for name in common if any(each.get(name) not in (None, pl.Null, common[name]) for each in schemas)
    ]:
        filled = joined(lambda schema: {name: pl.lit(None) for name in names if name not in schema})
        found = filled.map(names, partial(_schema_beside, schemas)) or [pl.Schema(common)]
        common = _common_schema([pl.LazyFrame(schema=schema) for schema in found], found)
    return replace(tables[0], frame=pl.LazyFrame(schema=common), shards=joined(lambda schema: _changes(schema, common)))


def _schema_beside(others: Sequence[pl.Schema], rows: pl.LazyFrame, first_row: int) -> pl.Schema:
    frames = [*(pl.LazyFrame(schema=schema) for schema in others), rows]
    return pl.Schema(_common_schema(frames, [*others, rows.collect_schema()]))


def _common_schema(frames: Sequence[pl.LazyFrame], schemas: Sequence[pl.Schema]) -> dict[str, pl.DataType]:
    return _common_types(
        (name, _Place(frame, column(name), dtype))
        for frame, schema in zip(frames, schemas, strict=True)
        for name, dtype in schema.items()
    )


def _changes(schema: pl.Schema, common: dict[str, pl.DataType]) -> dict[str, pl.Expr]:
    return {
        name: _convert(column(name), schema[name], dtype) if name in schema else pl.lit(None, dtype)
        for name, dtype in common.items()
        if schema.get(name) != dtype
    }


def _conform(frame: pl.LazyFrame, schema: pl.Schema, common: dict[str, pl.DataType]) -> pl.LazyFrame:
    changes = _changes(schema, {name: common[name] for name in schema})
    return frame.with_columns(value.alias(name) for name, value in changes.items()) if changes else frame


def _common_types(places: Iterable[tuple[str, _Place]]) -> dict[str, pl.DataType]:
    by_name = defaultdict(list)
    for name, place in places:
        by_name[name].append(place)
    return {name: _common_type(named) for name, named in by_name.items()}


def _common_type(places: Sequence[_Place]) -> pl.DataType:
    places = [place for place in places if place.dtype != pl.Null]
    dtypes = {place.dtype for place in places}
    if len(dtypes) <= 1:
        return next(iter(dtypes), pl.Null())
    if all(dtype == pl.Struct for dtype in dtypes):
        fields = (
            (name, _Place(frame, _field(values, dtype, name), inner))
            for frame, values, dtype in places
            for name, inner in _fields(dtype).items()
        )
        return pl.Struct(_common_types(fields))
    if all(isinstance(dtype, pl.List | pl.Array) for dtype in dtypes):
        return pl.List(_common_type([_Place(frame, values.explode(), _item(dtype)) for frame, values, dtype in places]))
    wider = _wider_type(dtypes)
    return wider if wider is not None and all(_fits(place, wider) for place in places) else pl.String()


def _wider_type(dtypes: set[pl.DataType]) -> pl.DataType | None:
    """Return the type that is likely to hold the values of all these."""
    if all(dtype.is_numeric() for dtype in dtypes):
        scales = [dtype.scale for dtype in dtypes if isinstance(dtype, pl.Decimal)]
        if any(dtype.is_float() for dtype in dtypes):
            return pl.Float64()
        if scales or dtypes & {pl.UInt64(), pl.Int128(), pl.UInt128()}:
            return pl.Decimal(MAX_DECIMAL_DIGITS, max(scales, default=0))
        return pl.Int64()
    timed = [dtype for dtype in dtypes if isinstance(dtype, pl.Datetime | pl.Duration)]
    unit = _TIME_UNITS[max((_TIME_UNITS.index(dtype.time_unit) for dtype in timed), default=0)]
    if all(dtype == pl.Duration for dtype in dtypes):
        return pl.Duration(unit)
    if all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes):
        is_zoned = any(isinstance(dtype, pl.Datetime) and dtype.time_zone for dtype in dtypes)
        return pl.Datetime(unit, "UTC" if is_zoned else None)
    return None


def _fits(place: _Place, wider: pl.DataType) -> bool:
    """Return whether every value comes back from the wider type unchanged. The types alone often show it."""
    frame, values, dtype = place
    if wider in (dtype, pl.Int64) or (wider == pl.Float64 and dtype in (pl.Float32, pl.Int8, pl.Int16, pl.Int32)):
        return True
    returned = values.cast(wider, strict=False).cast(dtype, strict=False)
    return bool(frame.select(returned.eq_missing(values).all()).collect().item())


def _convert(values: pl.Expr, dtype: pl.DataType, wider: pl.DataType) -> pl.Expr:
    if dtype == wider:
        return values
    if dtype == pl.Null:
        return values.cast(wider)
    if wider == pl.String:
        return _as_text(values, dtype)
    if isinstance(wider, pl.Struct):
        own = _fields(dtype)
        fields = (
            (_convert(_field(values, dtype, name), own[name], inner) if name in own else pl.lit(None, inner)).alias(
                name
            )
            for name, inner in _fields(wider).items()
        )
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if isinstance(wider, pl.List):
        return values.cast(pl.List(_item(dtype))).list.eval(_convert(pl.element(), _item(dtype), _item(wider)))
    return values.cast(wider)


def _as_text(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        return pl.when(values.is_not_null()).then(json_text(values))
    if dtype == pl.Time:
        return time_text(values)
    return values.dt.to_string() if dtype == pl.Duration else values.cast(pl.String)


def _fields(struct: pl.DataType) -> dict[str, pl.DataType]:
    assert isinstance(struct, pl.Struct)
    return dict(pl.Schema(struct.to_schema()))


def _field(values: pl.Expr, struct: pl.DataType, name: str) -> pl.Expr:
    """Return a field by its position, since a name could be taken for a pattern."""
    positions = {each: str(position) for position, each in enumerate(_fields(struct))}
    return values.struct.rename_fields(list(positions.values())).struct.field(positions[name])


def _item(sequence: pl.DataType) -> pl.DataType:
    assert isinstance(sequence, pl.List | pl.Array)
    return instance(sequence.inner)
