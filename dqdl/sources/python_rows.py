"""Records of Python values as a table, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from dqdl.common.names import listed
from dqdl.frames.spool import spool
from dqdl.sources.inference.value_shapes import ValueShape, require_room
from dqdl.sources.table import Table
from dqdl.storage.failures import UnreadableError

BATCH_ROWS = 20_000

Batch = Sequence[dict[str, Any]] | pl.DataFrame
_Row = TypeVar("_Row")


def batched(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch


def tabulate(
    batches: Callable[[ValueShape], Iterable[Batch]], declared: Mapping[str, pl.DataType | None] | None = None
) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    """Return the rows, and notes on their types.

    `batches` gives the data from its start. It is called again if a late record changes a type or adds a field.
    It may give a batch as a frame, where it has a quicker way to the types of the shape so far.
    `declared` has the columns that are known beforehand, each with its type if that is known too.
    """
    shape = ValueShape()
    shape.fields = {name: ValueShape(dtype, depth=1) for name, dtype in (declared or {}).items()}
    while True:
        schemas: set[tuple[object, ...]] = set()
        frame = spool(_frames(batches(shape), shape, schemas))
        if len(schemas) == 1:
            return frame, text_notes(list(shape.kept_as_text()))


class KeptAsText(str):
    """The note on columns whose values differ in type. `with_mixed_columns` finds their names in it."""

    names: Sequence[str] = ()


def text_notes(names: Sequence[str]) -> tuple[str, ...]:
    note = KeptAsText(f"kept as text, since no other type holds every value: {listed(names)}")
    note.names = names
    return (note,) if names else ()


def kept_as_text(table: Table) -> set[str]:
    """Return the dotted names of the columns and fields that are text only because their values differ in type."""
    return {name for note in table.notes if isinstance(note, KeptAsText) for name in note.names}


def mixed_field_notes(parts: Sequence[Table], stacked: pl.Schema) -> tuple[str, ...]:
    """Return a note on the nested fields that are text in a stacked table, although a part has other values there."""
    if not (texts := [path for path, dtype in _nested_fields(stacked) if dtype == pl.String]):
        return ()
    fields = (field for part in parts for field in _nested_fields(part.stored_schema))
    mixed = {path for path, dtype in fields if dtype not in (pl.String, pl.Null)}.union(*map(kept_as_text, parts))
    return text_notes([path for path in texts if path in mixed])


def _nested_fields(schema: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, pl.DataType]]:
    """Yield the dotted name and type of each value inside a struct or a list. A list's items have the list's name."""
    for name, dtype in schema.items():
        inner = dtype
        while isinstance(inner, pl.List):
            inner = inner.inner
        if isinstance(inner, pl.Struct):
            yield from _nested_fields(inner.to_schema(), f"{prefix}{name}.")
        elif prefix or inner is not dtype:
            yield prefix + name, inner


def with_mixed_columns(table: Table) -> Table:
    """Return the table with the columns that its reader kept as text marked, so that each gets a usual type."""
    mixed = {
        name for name in kept_as_text(table) - table.inferred_columns if table.stored_schema.get(name) == pl.String
    }
    return replace(table, mixed_columns=table.mixed_columns | mixed) if mixed else table


def _frames(batches: Iterable[Batch], shape: ValueShape, schemas: set[tuple[object, ...]]) -> Iterator[pl.DataFrame]:
    """Yield each batch as a frame, until two differ in their types. From there on, batches only add to the shape."""
    has_records = False
    for batch in batches:
        has_records = True
        if not isinstance(batch, pl.DataFrame):
            shape.see(batch)
            require_room(batch, shape.width)
        schemas.add(tuple((name, field.dtype) for name, field in shape.fields.items()))
        if len(schemas) == 1:
            yield batch if isinstance(batch, pl.DataFrame) else shape.frame(batch)
    if not has_records:
        schemas.add(())
        yield shape.frame([])
    elif not shape.fields:
        raise UnreadableError("its records have no fields")
