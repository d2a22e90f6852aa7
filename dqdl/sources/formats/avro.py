"""Avro container files. A column has its declared type, or the type of its values if it is a union of several."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.frames.columns import column
from dqdl.frames.nested import change_leaves, leaves, with_leaves
from dqdl.sources.formats import calendars
from dqdl.sources.options import ReadOptions
from dqdl.sources.python_rows import BATCH_ROWS, Batch, tabulate
from dqdl.sources.table import Table
from dqdl.storage.failures import UnreadableError
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

with needs_extra("formats", "reading Avro"):
    import fastavro  # noqa: F401

    from dqdl.sources.formats.avro_blocks import Block, Container
    from dqdl.sources.formats.avro_flat import read_flat

_BATCH_BYTES = 32 * 2**20
_MOST_DIGITS = 10**6
_INNER_KEYS = ("type", "items", "values", "fields")
_TYPES: dict[str, pl.DataType] = {
    "null": pl.Null(),
    "boolean": pl.Boolean(),
    "int": pl.Int32(),
    "long": pl.Int64(),
    "float": pl.Float32(),
    "double": pl.Float64(),
    "string": pl.String(),
    "enum": pl.String(),
    "bytes": pl.Binary(),
    "fixed": pl.Binary(),
}
_LOGICAL_TYPES: dict[str, pl.DataType] = {
    "date": pl.Date(),
    "time-millis": pl.Time(),
    "time-micros": pl.Time(),
    "timestamp-millis": pl.Datetime("us", "UTC"),
    "timestamp-micros": pl.Datetime("us", "UTC"),
    "timestamp-nanos": pl.Datetime("ns", "UTC"),
    "local-timestamp-millis": pl.Datetime("us"),
    "local-timestamp-micros": pl.Datetime("us"),
    "local-timestamp-nanos": pl.Datetime("ns"),
}
_MICROSECONDS = {"timestamp-millis": 1000, "local-timestamp-millis": 1000}  # in each unit, where that is not 1


def read(path: Path, name: str, options: ReadOptions) -> Table:
    try:
        with path.open("rb") as file:
            container = Container(file)
            schema = _with_valid_marks(container.schema)
            if not (isinstance(schema, dict) and schema["type"] == "record"):
                raise UnreadableError("its Avro values are not records")
            # Python's dates end at the year 9999 and bad data does not, so these are read as the numbers that they are.
            moments = {field["name"]: mark for field in schema["fields"] if (mark := _take_moment_mark(field["type"]))}
            declared = {field["name"]: _dtype(field["type"]) for field in schema["fields"]}
            flat = read_flat(container, schema, declared)
            frame, notes = _tabulated(container, _unrounded(schema), declared) if flat is None else (flat, ())
    except (EOFError, IndexError):
        raise UnreadableError("the Avro data is cut short or damaged") from None
    frame = frame.with_columns(_moments(column(each), mark).alias(each) for each, mark in moments.items())
    return Table(name, _rebased(frame, container.metadata), options=options, notes=notes)


def _tabulated(
    container: Container, schema: Any, declared: Mapping[str, pl.DataType | None]
) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    def batches(_: object) -> Iterator[Batch]:
        return _batches(container.blocks(schema))

    try:
        return tabulate(batches, declared)
    except pl.exceptions.InvalidOperationError:  # a decimal has more digits than its type says
        return tabulate(batches, {name: dtype and _widest(dtype) for name, dtype in declared.items()})


def _widest(dtype: pl.DataType) -> pl.DataType:
    wide = (
        pl.Decimal(MAX_DECIMAL_DIGITS, leaf.scale) if isinstance(leaf, pl.Decimal) else leaf for leaf in leaves(dtype)
    )
    return with_leaves(dtype, wide)


def _unrounded(schema: Any) -> Any:
    """Return a schema under which fastavro does not round a decimal to the precision of its type."""
    if isinstance(schema, list):
        return list(map(_unrounded, schema))
    if not isinstance(schema, dict):
        return schema
    if schema.get("logicalType") == "decimal":
        return schema | {"precision": _most_digits(schema)}
    return schema | {key: _unrounded(schema[key]) for key in _INNER_KEYS if key in schema}


def _most_digits(schema: dict[str, Any]) -> int:
    return int((8 * schema["size"] - 1) * math.log10(2)) if schema["type"] == "fixed" else _MOST_DIGITS


def _with_valid_marks(schema: Any) -> Any:
    """Return the schema without the logical types that the standard has a reader ignore, and without `uuid`.

    A UUID stays the text that was written, or no rule could find a bad one.
    """
    if isinstance(schema, list):
        return list(map(_with_valid_marks, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: _with_valid_marks(schema[key]) for key in _INNER_KEYS if key in schema}
    # A default is for a reader with another schema. Many writers give ones that fastavro would refuse.
    dropped = ("default",) if _has_valid_mark(schema) else ("default", "logicalType")
    return {key: value for key, value in (schema | inner).items() if key not in dropped}


def _has_valid_mark(schema: dict[str, Any]) -> bool:
    mark, kind = schema.get("logicalType"), schema.get("type")
    if mark != "decimal":
        return mark in _LOGICAL_TYPES and kind == ("int" if mark in ("date", "time-millis") else "long")
    precision, scale = schema.get("precision"), schema.get("scale", 0)
    if not (isinstance(precision, int) and isinstance(scale, int) and 0 <= scale <= precision > 0):
        return False
    return kind in ("bytes", "fixed") and precision <= _most_digits(schema)


def _take_moment_mark(schema: Any) -> str | None:
    """Remove and return the logical type of a column of dates or timestamps."""
    choices = [choice for choice in schema if choice != "null"] if isinstance(schema, list) else [schema]
    if len(choices) != 1 or not isinstance(choices[0], dict):
        return None
    is_moment = _LOGICAL_TYPES.get(choices[0].get("logicalType", "")) in (pl.Date, pl.Datetime)
    return choices[0].pop("logicalType") if is_moment else None


def _moments(numbers: pl.Expr, mark: str) -> pl.Expr:
    if scale := _MICROSECONDS.get(mark):
        numbers = numbers.clip(-(2**63 // scale), 2**63 // scale) * scale  # the far future must not wrap into the past
    return numbers.cast(_LOGICAL_TYPES[mark])


def _rebased(frame: pl.LazyFrame, metadata: Mapping[str, str]) -> pl.LazyFrame:
    values = []
    for name, dtype in frame.collect_schema().items():
        if any(changes := [calendars.rebase(metadata, leaf) for leaf in leaves(dtype)]):
            values.append(change_leaves(column(name), dtype, changes).alias(name))
    return frame.with_columns(values)


def _batches(blocks: Iterable[Block]) -> Iterator[Batch]:
    """Yield batches of records. One of large records ends early, or several blocks together would fill the memory."""
    batch, size = [], 0
    for block in blocks:
        for record in block.records:
            batch.append(record)
            if len(batch) == BATCH_ROWS:
                yield batch
                batch, size = [], 0
        size += block.size
        if batch and size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _dtype(schema: Any) -> pl.DataType | None:
    """Return the type of an Avro schema, or None if the schema does not settle it."""
    if isinstance(schema, str):
        return _TYPES.get(schema)
    if isinstance(schema, list):
        choices = [choice for choice in schema if choice != "null"]
        return _dtype(choices[0]) if len(choices) == 1 else None
    if schema.get("logicalType") == "decimal":
        fits = schema["precision"] <= MAX_DECIMAL_DIGITS
        return pl.Decimal(schema["precision"], schema.get("scale", 0)) if fits else None
    if schema.get("logicalType") in _LOGICAL_TYPES:
        return _LOGICAL_TYPES[schema["logicalType"]]
    if schema["type"] == "array":
        return (item := _dtype(schema["items"])) and pl.List(item)
    if schema["type"] == "map":
        return (value := _dtype(schema["values"])) and pl.Map(pl.String, value)
    if schema["type"] == "record":
        known = {field["name"]: dtype for field in schema["fields"] if (dtype := _dtype(field["type"]))}
        return pl.Struct(known) if 0 < len(known) == len(schema["fields"]) else None
    return _dtype(schema["type"])
