"""Arrow's tables and streams of batches, as Polars frames."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from types import SimpleNamespace
from typing import Any

import polars as pl

from dqdl.common.names import distinct
from dqdl.frames.spool import require_rows, spool
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS


def from_arrow(data: Any) -> pl.DataFrame:
    """Return an Arrow table or batch as a frame. A type that Polars lacks becomes the nearest that it has, or text."""
    import pyarrow

    return pl.DataFrame(pyarrow.table(list(map(_plain_column, data.columns)), names=distinct(data.schema.names)))


def series_of(array: Any) -> pl.Series:
    """Return a plain Arrow array as it is. If Polars knew it for pyarrow's, it would import that library's kernels."""
    return pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__))


def no_rows(schema: Any) -> pl.DataFrame:
    """Return the frame that `from_arrow` makes of an empty table with this schema."""
    import pyarrow

    return from_arrow(pyarrow.schema(map(_plain_field, schema)).empty_table())


def is_plain(schema: Any) -> bool:
    """Whether `from_arrow` would change nothing, so that Polars can read such data by itself."""
    return distinct(schema.names) == schema.names and all(_plain_type(field.type) == field.type for field in schema)


def spool_arrow(batches: Iterable[Any], schema: Any, rows: int | None = None) -> pl.LazyFrame:
    """Write Arrow batches to scratch files and scan them. `rows` is how many the format says that there are."""
    frame = spool(chain([no_rows(schema)], map(from_arrow, joined(map(_validated, batches)))))
    if rows is not None and schema.names:
        require_rows(frame, rows)
    return frame


def joined(batches: Iterable[Any], least_bytes: int = 2**24) -> Iterable[Any]:
    """Join small batches. A stream may have one for each row, and each part of a spool is a file."""
    import pyarrow

    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= least_bytes:
            yield pyarrow.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pyarrow.Table.from_batches(held)


def _validated(batch: Any) -> Any:
    """Validate a batch, since pyarrow hands on a file's offsets and text unseen, and Polars trusts them."""
    batch.validate(full=True)
    return batch


def _plain_type(kind: Any) -> Any:
    import pyarrow
    from pyarrow import types

    if isinstance(kind, pyarrow.BaseExtensionType):
        return pyarrow.bool_() if kind == pyarrow.bool8() else _plain_type(kind.storage_type)
    if types.is_struct(kind):
        names = [field.name for field in kind]
        names = names if len(set(names)) == len(names) else distinct(names)
        return pyarrow.struct([_plain_field(field).with_name(name) for field, name in zip(kind, names, strict=True)])
    if types.is_map(kind):
        return pyarrow.map_(_plain_field(kind.key_field), _plain_field(kind.item_field), kind.keys_sorted)
    if types.is_list(kind) or types.is_fixed_size_list(kind):
        return pyarrow.list_(_plain_field(kind.value_field), getattr(kind, "list_size", -1))
    if hasattr(kind, "value_field"):  # a large list, or a view of one
        return pyarrow.large_list(_plain_field(kind.value_field))
    if types.is_dictionary(kind) and _plain_type(kind.value_type) == kind.value_type:
        return kind
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return _plain_type(kind.value_type)
    if types.is_decimal(kind) and (types.is_decimal256(kind) or not 0 <= kind.scale <= kind.precision):
        digits = max(kind.precision - kind.scale, 0) + max(kind.scale, 0)
        return pyarrow.decimal128(digits, max(kind.scale, 0)) if digits <= MAX_DECIMAL_DIGITS else pyarrow.string()
    if types.is_timestamp(kind) and kind.tz and not _is_known_zone(kind.tz):
        return pyarrow.timestamp(kind.unit, "UTC")  # the same instants
    if types.is_date64(kind):
        return pyarrow.date32()
    return pyarrow.string() if types.is_union(kind) or types.is_interval(kind) else kind


def _plain_field(field: Any) -> Any:
    return field.with_type(_plain_type(field.type))


def _is_known_zone(name: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime()).dt.replace_time_zone(name)
    except pl.exceptions.PolarsError:
        return False
    return True


def _plain_column(values: Any) -> Any:
    import pyarrow

    plain = _plain_type(values.type)
    if plain == values.type:
        return values
    if isinstance(values, pyarrow.ChunkedArray):
        return pyarrow.chunked_array([_as_type(chunk, plain) for chunk in values.chunks], plain)
    return _as_type(values, plain)


def _as_type(values: Any, plain: Any) -> Any:
    """Convert an array by position. Arrow's own cast pairs fields by name, and lacks many of these types."""
    import pyarrow
    from pyarrow import compute, types

    kind = values.type
    if kind == plain:
        return values
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _as_type(values.storage, plain)
    if types.is_dictionary(kind):
        return _as_type(values.dictionary, plain).take(values.indices)
    if types.is_run_end_encoded(kind):
        return _as_type(compute.run_end_decode(values), plain)
    if types.is_union(kind) or types.is_interval(kind):
        return pyarrow.array([None if value is None else str(value) for value in values.to_pylist()], plain)
    if types.is_struct(kind):
        fields = [_as_type(values.field(place), field.type) for place, field in enumerate(plain)]
        return pyarrow.StructArray.from_arrays(fields, fields=list(plain), mask=values.is_null())
    if types.is_map(kind):
        whole = pyarrow.concat_arrays([values])  # a slice's offsets do not start at 0
        keys, items = _as_type(whole.keys, plain.key_type), _as_type(whole.items, plain.item_type)
        return pyarrow.MapArray.from_arrays(whole.offsets, keys, items, plain, mask=whole.is_null())
    if hasattr(kind, "value_field"):
        lengths = compute.list_value_length(values).fill_null(0).cast(pyarrow.int64())
        ends = pyarrow.concat_arrays([pyarrow.array([0]), compute.cumulative_sum(lengths)])
        items = _as_type(values.flatten(), plain.value_type)
        return pyarrow.LargeListArray.from_arrays(ends, items, mask=values.is_null()).cast(plain)
    return values.cast(plain)
