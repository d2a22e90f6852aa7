"""Blocks of JSON records that hold nothing new, parsed by Arrow.

Arrow is many times faster than Python, and unlike Polars it refuses whatever departs from the schema that it is
given. So it is safe to try: a block that it refuses, or that was cut in the wrong place, is left to Python.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow
import pyarrow.json

from dqdl.sources.formats.json_cursor import Cursor
from dqdl.sources.inference.value_shapes import MAX_SPARSE_CELLS, ValueShape

# What lies between two items of an array, up to the first key. The same text is likely to part later items too.
_JOINT = re.compile(r'\s*,\s*\{\s*"[^"]*"')
_PIECE = 200_000  # characters; Arrow takes no document of a megabyte
_BYTES_A_THREAD = 2**21
_MOST_GROWTH = 4


def foreseen_blocks(cursor: Cursor, shape: ValueShape, size: int, in_array: bool) -> Iterator[pl.DataFrame]:
    """Yield blocks from just after a record, for as long as the records fit the shape. The cursor moves past each.

    They grow from `size`, so that all cores can share one. After a refusal they stay small, to get near the cause.
    """
    fields = [(name, _arrow_type(field.dtype)) for name, field in shape.fields.items()]
    least, most = size, _MOST_GROWTH * size
    while fields:
        pieces = (_items if in_array else _lines)(cursor.ahead(size))
        if pieces and (frame := _block(pieces, fields, shape, in_array)) is not None:
            cursor.advance(sum(map(len, pieces)))
            yield frame
            size = min(2 * size, most)
        elif size > least:
            size = most = least
        else:
            return


def _block(pieces: list[str], fields: list[tuple[str, Any]], shape: ValueShape, in_array: bool) -> pl.DataFrame | None:
    try:
        data = ("\n".join(map(_wrapped, pieces)) if in_array else pieces[0]).encode()
        if np.count_nonzero(np.frombuffer(data, np.uint8) == ord("{")) * shape.width > MAX_SPARSE_CELLS:
            return None
        records = _parse_items(data, len(pieces), fields) if in_array else _parse(data, fields)
    except (ValueError, pyarrow.ArrowException):
        return None
    frame = pl.DataFrame(records)
    frame.columns = list(shape.fields)  # Polars renames a column that has no name
    return frame if all(shape.fields[series.name].foresaw(series) for series in frame) else None


def _lines(text: str) -> list[str]:
    end = text.rfind("\n") + 1
    return [text[:end]] if end else []


def _items(text: str) -> list[str]:
    """Split text into runs of whole items, each with the comma before it."""
    pieces = []
    start = 0
    while (joint := _JOINT.match(text, start)) and (end := text.rfind(joint[0], start, start + _PIECE)) > start:
        pieces.append(text[start:end])
        start = end
    return pieces


def _wrapped(items: str) -> str:
    return '{"items":[' + items.partition(",")[2] + "]}"


def _parse_items(wrapped: bytes, pieces: int, fields: list[tuple[str, Any]]) -> Any:
    items = _parse(wrapped, [("items", pyarrow.list_(pyarrow.struct(fields)))])["items"]
    if len(items) != pieces:
        raise ValueError("a piece ran past the end of the array")
    return pyarrow.Table.from_struct_array(items.combine_chunks().values)


def _parse(data: bytes, fields: list[tuple[str, Any]]) -> Any:
    parsed = pyarrow.json.read_json(
        pyarrow.BufferReader(data),
        pyarrow.json.ReadOptions(block_size=_BYTES_A_THREAD),
        pyarrow.json.ParseOptions(explicit_schema=pyarrow.schema(fields), unexpected_field_behavior="error"),
    )
    parsed.validate()
    return parsed


def _arrow_type(dtype: Any) -> Any:
    """Return the Arrow type as Polars would, but with small lists: the parser knows no large ones."""
    if isinstance(dtype, pl.Struct):
        return pyarrow.struct([(field.name, _arrow_type(field.dtype)) for field in dtype.fields])
    if isinstance(dtype, pl.List):
        return pyarrow.list_(_arrow_type(dtype.inner))
    return pl.Schema({"value": dtype}).to_arrow(compat_level=pl.CompatLevel.oldest()).types[0]
