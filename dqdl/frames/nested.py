"""The leaves of a column's type: the plain values inside its structs, lists and maps, in the order of the schema."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from dqdl.frames.columns import instance

Change = Callable[[pl.Expr], pl.Expr]


def children(dtype: pl.DataType) -> list[pl.DataType]:
    """Return the types directly inside this one."""
    if isinstance(dtype, pl.Struct):
        return [instance(field.dtype) for field in dtype.fields]
    if isinstance(dtype, pl.Map):
        return [instance(dtype.key), instance(dtype.value)]
    return [instance(dtype.inner)] if isinstance(dtype, pl.List | pl.Array) else []


def with_children(dtype: pl.DataType, inner: Sequence[pl.DataType]) -> pl.DataType:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: each for field, each in zip(dtype.fields, inner, strict=True)})
    if isinstance(dtype, pl.Map):
        return pl.Map(*inner)
    return pl.Array(inner[0], dtype.size) if isinstance(dtype, pl.Array) else pl.List(inner[0])


def leaves(dtype: pl.DataType) -> list[pl.DataType]:
    return [leaf for child in children(dtype) for leaf in leaves(child)] if dtype.is_nested() else [dtype]


def with_leaves(dtype: pl.DataType, new: Iterator[pl.DataType]) -> pl.DataType:
    """Return the type with each leaf replaced by the next of `new`."""
    if not dtype.is_nested():
        return next(new)
    return with_children(dtype, [with_leaves(child, new) for child in children(dtype)])


def change_leaves(values: pl.Expr, dtype: pl.DataType, changes: Sequence[Change | None]) -> pl.Expr:
    """Return the values with a change, or none, made to each leaf."""
    if not any(changes):
        return values
    if not dtype.is_nested():
        (change,) = filter(None, changes)
        return change(values)
    inner, remaining = children(dtype), iter(changes)
    shares = [[next(remaining) for _ in leaves(child)] for child in inner]
    return change_children(values, dtype, lambda place, child: change_leaves(child, inner[place], shares[place]))


def change_children(values: pl.Expr, dtype: pl.DataType, change: Callable[[int, pl.Expr], pl.Expr]) -> pl.Expr:
    """Return nested values with each child, which `change` is given by its place, replaced."""
    if isinstance(dtype, pl.Struct):
        fields = (
            change(place, field_at(values, dtype, place)).alias(each.name) for place, each in enumerate(dtype.fields)
        )
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.Map):
        key, value = (pl.element().struct.field(name) for name in ("key", "value"))
        return values.map.entries().list.eval(pl.struct(key=change(0, key), value=change(1, value))).list.to_map()
    if isinstance(dtype, pl.Array):
        return values.arr.to_list().list.eval(change(0, pl.element())).list.to_array(dtype.size)
    return values.list.eval(change(0, pl.element()))


def field_at(values: pl.Expr, dtype: pl.Struct, place: int) -> pl.Expr:
    """Return a field by its place, since a name could be taken for a pattern."""
    return values.struct.rename_fields([str(each) for each in range(len(dtype.fields))]).struct.field(str(place))
