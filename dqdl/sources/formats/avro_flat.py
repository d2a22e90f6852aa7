"""Avro records of plain values, decoded by Polars, which is many times faster than making Python's objects.

Polars is given only blocks that have been checked and decompressed, and a schema that leaves it nothing to interpret.
"""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from typing import Any

import fastavro
import polars as pl

from dqdl.frames.spool import spool
from dqdl.sources.formats.avro_blocks import Container, as_file

_WORTH_TRYING_BYTES = 2**16
_BATCH_BYTES = 2**24
# Polars does not see that a block holds more than it counts. This record is added last, and must be read back last.
_LAST_RECORD = {"boolean": True, "long": -(2**62) - 1, "float": 0.3125, "double": 0.1, "string": "end", "bytes": b"end"}


def read_flat(container: Container, schema: Any, declared: Mapping[str, pl.DataType | None]) -> pl.LazyFrame | None:
    """Return the rows, or None if they need the general reader, which also says what is wrong with a damaged file."""
    kinds = [_plain(field["type"]) for field in schema["fields"]]
    is_plain = bool(kinds) and None not in kinds and len(kinds) == len(declared)
    if not is_plain or container.size < _WORTH_TRYING_BYTES:
        return None
    fields = [{"name": f"f{place}", "type": kind} for place, kind in enumerate(kinds)]
    try:
        return spool(_frames(container, {"type": "record", "name": "row", "fields": fields}, declared))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _plain(kind: Any) -> str | list[str] | None:
    """Return a primitive type that may be null, by its names alone. An int is a long, so that none is cut short."""
    if isinstance(kind, dict):
        return None if "logicalType" in kind else _plain(kind["type"])
    if not isinstance(kind, list):
        return "long" if kind == "int" else kind if kind in _LAST_RECORD else None
    names = ["null" if each == "null" else _plain(each) for each in kind]
    plain = [name for name in names if isinstance(name, str)]
    return plain if len(plain) == len(names) == 2 and plain.count("null") == 1 else None


def _frames(container: Container, schema: Any, declared: Mapping[str, Any]) -> Iterator[pl.DataFrame]:
    kinds = {field["name"]: field["type"] for field in schema["fields"]}
    last = {
        name: _LAST_RECORD[kind if isinstance(kind, str) else kind[kind[0] == "null"]] for name, kind in kinds.items()
    }
    fastavro.schemaless_writer(ending := io.BytesIO(), schema, last)
    for count, blocks in _runs(container):
        if count > sum(map(len, blocks)):  # every record takes a byte, and Polars would make room for them all first
            raise pl.exceptions.ComputeError
        rows = pl.read_avro(as_file(schema, count + 1, [*blocks, ending.getvalue()]))
        if rows.height != count + 1 or rows.row(-1, named=True) != last:
            raise pl.exceptions.ComputeError
        columns = zip(rows.head(count), declared.items(), strict=True)
        yield pl.DataFrame({name: values.cast(dtype) for values, (name, dtype) in columns})


def _runs(container: Container) -> Iterator[tuple[int, list[bytes]]]:
    """Yield neighbouring blocks with their number of records. The last run may be empty."""
    records, size, blocks = 0, 0, []
    for count, data in container.encoded_blocks():
        records, size = records + count, size + len(data)
        blocks.append(data)
        if size >= _BATCH_BYTES:
            yield records, blocks
            records, size, blocks = 0, 0, []
    yield records, blocks
