"""Avro container files. A column has its declared type, or the type of its values if it is a union of several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from dqdl.sources.compression import check_block, check_expansion
from dqdl.sources.extras import needs_extra
from dqdl.sources.failures import UnreadableError
from dqdl.sources.options import ReadOptions
from dqdl.sources.records import BATCH_ROWS, Batch, tabulate
from dqdl.sources.table import Table
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

with needs_extra("formats", "reading Avro"):
    import fastavro

_BATCH_BYTES = 32 * 2**20
_LEAST_RECORD_BYTES = 8  # in memory; a record of nulls takes none in the file
# Snappy and LZ4 cannot expand by much more than the limit.
_UNBOUNDED_CODECS = {"deflate": "deflate", "bzip2": "bzip2", "xz": "xz", "zstandard": "zstd"}
_BLOCK_FIELDS = {"count": "long", "data": "bytes", "sync": {"type": "fixed", "name": "sync", "size": 16}}
_BLOCK: Any = fastavro.parse_schema(
    {
        "type": "record",
        "name": "block",
        "fields": [{"name": name, "type": kind} for name, kind in _BLOCK_FIELDS.items()],
    }
)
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


def read(path: Path, name: str, options: ReadOptions) -> Table:
    def batches(_: object) -> Iterator[Batch]:
        with path.open("rb") as file:
            yield from _batches(fastavro.block_reader(file))

    try:
        with path.open("rb") as file:
            container = fastavro.reader(file)
            schema: Any = container.writer_schema
            if codec := _UNBOUNDED_CODECS.get(container.codec):
                while file.peek(1):
                    block: Any = fastavro.schemaless_reader(file, _BLOCK)
                    check_block(block["data"], codec)
        if not (isinstance(schema, dict) and schema["type"] == "record"):
            raise UnreadableError("its Avro values are not records")
        frame, notes = tabulate(batches, {field["name"]: _dtype(field["type"]) for field in schema["fields"]})
    except (EOFError, IndexError):
        raise UnreadableError("the Avro data is cut short or damaged") from None
    return Table(name, frame, options=options, notes=notes)


def _batches(blocks: Iterable[Any]) -> Iterator[Batch]:
    """A batch of large records ends early, or blocks that are each within the limit would fill the memory together."""
    batch, size = [], 0
    for block in blocks:
        check_expansion(block.size, block.num_records * _LEAST_RECORD_BYTES, "write it in smaller blocks")
        for record in block:
            batch.append(record)
            if len(batch) == BATCH_ROWS:
                yield batch
                batch, size = [], 0
        size += block.bytes_.tell()
        if batch and size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _dtype(schema: Any) -> pl.DataType | None:
    """None where the schema does not settle it."""
    if isinstance(schema, str):
        return _TYPES.get(schema)
    if isinstance(schema, list):
        choices = [choice for choice in schema if choice != "null"]
        return _dtype(choices[0]) if len(choices) == 1 else None
    if schema.get("logicalType") == "decimal":
        fits = schema["precision"] <= MAX_DECIMAL_DIGITS
        return pl.Decimal(schema["precision"], schema.get("scale", 0)) if fits else None
    if schema.get("logicalType") in (*_LOGICAL_TYPES, "uuid"):
        return _LOGICAL_TYPES.get(schema["logicalType"])
    if schema["type"] == "array":
        return (item := _dtype(schema["items"])) and pl.List(item)
    if schema["type"] == "map":
        return (value := _dtype(schema["values"])) and pl.Map(pl.String, value)
    if schema["type"] == "record":
        known = {field["name"]: dtype for field in schema["fields"] if (dtype := _dtype(field["type"]))}
        return pl.Struct(known) if 0 < len(known) == len(schema["fields"]) else None
    return _dtype(schema["type"])
