"""A table's columns as Spark would see them, and the way back."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Protocol

import polars as pl

from dqdl.errors import RuleError
from dqdl.frames.columns import column, instance
from dqdl.sources.inference.detectors import matches
from dqdl.sources.inference.inferred_columns import InferredColumn
from dqdl.sources.python_rows import kept_as_text
from dqdl.sources.table import Table
from dqdl.sql.values import types
from dqdl.sql.values.amendments import Use, amendments
from dqdl.sql.values.casts import cast
from dqdl.sql.values.terms import Term, apply
from dqdl.sql.values.texts import key_pattern
from dqdl.sql.values.types import Type

if TYPE_CHECKING:
    from sqlglot import exp

_PLAIN: dict[type[pl.DataType], Type] = {
    pl.Null: types.NULL,
    pl.Boolean: types.BOOLEAN,
    pl.Int8: types.TINYINT,
    pl.Int16: types.SMALLINT,
    pl.Int32: types.INT,
    pl.Int64: types.BIGINT,
    pl.Int128: types.decimal(38, 0),
    pl.UInt8: types.SMALLINT,
    pl.UInt16: types.INT,
    pl.UInt32: types.BIGINT,
    pl.UInt64: types.decimal(20, 0),
    pl.UInt128: types.decimal(38, 0),
    pl.Float16: types.FLOAT,
    pl.Float32: types.FLOAT,
    pl.Float64: types.DOUBLE,
    pl.String: types.STRING,
    pl.Categorical: types.STRING,
    pl.Enum: types.STRING,
    pl.Binary: types.BINARY,
    pl.Date: types.DATE,
    pl.Datetime: types.TIMESTAMP,
    pl.Duration: types.interval("second"),
    pl.Time: types.TIME,
}
_INFERRED_TEXT = replace(types.STRING, has_numbers=True)


class LeafConversion(Protocol):
    def __call__(self, value: pl.Expr, kind: Type, written: Callable[[], Term] | None = None) -> Term:
        """Make a term of an expression over the table's frame."""


class SqlColumn:
    """A table's column in a query.

    A column travels through a query in a form that loses nothing, so that its values can be joined back.

    That form is Spark's own, with two exceptions, which take their type only when a function reads them: nanoseconds
    travel as a count, and a column with odd values as its `Table.key`.
    """

    def __init__(self, table: Table, name: str) -> None:
        table.confirm([name])
        self.table, self.name = table, name
        self.dtype, self.usual_type, self.is_mixed = table.dtype(name), table.usual_type(name), table.is_mixed(name)
        self._type = _with_traits(_spark_type(self.usual_type, name), table, name)
        self.has_text = name in table.text_columns and not self.is_text
        self._is_inferred = table.spells_values and self._type.is_numeric
        self._in_nanoseconds = getattr(self.dtype, "time_unit", None) == "ns"
        self._carried_type = types.BIGINT if self._in_nanoseconds else _INFERRED_TEXT if self.is_mixed else self._type
        value, held = table.key(name), self._carried_type.polars
        self._carried = value.cast(pl.Int64) if self._in_nanoseconds else _convert(value, self.dtype, held)

    @property
    def is_text(self) -> bool:
        return self._type == types.STRING

    def read(self, leaf: LeafConversion) -> Term:
        """Return the column as it is carried."""

        @cache
        def written() -> Term:
            reading = self.table.reading(self.name)
            amendments().texts.append((self.table, self.name))
            return leaf(reading.written(column(self.name)), _written_type(reading, self.name))

        if self._is_inferred and not self.is_mixed:  # the next file may have a word there, so it can be asked for one
            term: Term = leaf(self._carried, self._type, cache(lambda: cast(term, types.STRING)))
            return term
        return leaf(self._carried, self._carried_type, written if self.has_text else None)

    def as_spark(self, carried: Term, node: exp.Expr | None) -> Term:
        """Return the column as functions see it. `node` is where the statement names it."""
        if self._in_nanoseconds:
            return apply(self._type, [carried], lambda count: count // 1000)
        if self.is_mixed:
            value = cast(apply(types.STRING, [carried], self._without_odd_values), self._type)
            term = replace(value, written=carried.written, key=carried)
        elif carried.written and amendments().traces:
            term = mention(carried)
        else:
            return carried
        amendments().uses[term] = Use(node, self.table, self.name, self._type, self.is_mixed, self.has_text)
        return term

    def _without_odd_values(self, key: pl.Expr) -> pl.Expr:
        return pl.when(matches(key, key_pattern(self._type))).then(key)

    def restore(self, carried: pl.Expr) -> pl.Expr:
        if self._in_nanoseconds:
            return carried.cast(self.dtype)
        return _convert(carried, self._carried_type.polars, self.dtype)


def _with_traits(kind: Type, table: Table, name: str) -> Type:
    """Return the type with what SQL must know of a column whose type was inferred."""
    if name not in table.inferred_columns:
        if table.spells_values and kind.is_nested:
            return _with_inferred_fields(kind, name, kept_as_text(table))
        return replace(kind, has_numbers=table.spells_values and kind.is_numeric)
    reading, kind = table.reading(name), replace(kind, has_numbers=True)
    if kind == types.STRING:
        return replace(kind, misreading=table.misreading(name), date_shapes=reading.date_shapes)
    spelling = reading.spelling
    return replace(kind, standard_date=spelling.standard_date, odd_pattern=spelling.odd_pattern) if spelling else kind


def _with_inferred_fields(kind: Type, path: str, mixed: Collection[str]) -> Type:
    """Return a nested type with its strings marked, since in JSON one word among numbers makes strings of them all."""
    if kind == types.STRING:
        return replace(_INFERRED_TEXT, mixed_field=path if path in mixed else None)
    fields = tuple((name, _with_inferred_fields(each, f"{path}.{name}", mixed)) for name, each in kind.fields)
    return replace(kind, fields=fields, element=kind.element and _with_inferred_fields(kind.element, path, mixed))


def _written_type(reading: InferredColumn, name: str) -> Type:
    if reading.spelling is None or reading.spelling.is_standard:
        return _INFERRED_TEXT
    cause = f'as text, column "{name}" has the spelling of its file, which SQL would misread'
    return replace(_INFERRED_TEXT, misreading=f"{cause}; use the column as it is")


def mention(term: Term) -> Term:
    """Return an equal term, by which one place in a statement is told from the others."""
    return replace(apply(term.type, [term], lambda value: value, "{}"), written=term.written)


def presented(result: pl.Expr, kind: Type) -> pl.Expr:
    """Return a computed result as the Polars type that a caller expects."""
    return _convert(result, kind.polars, _public_dtype(kind))


def _public_dtype(kind: Type) -> pl.DataType:
    if kind.held_as:
        return _public_dtype(kind.held_as)
    if kind.element:
        return pl.List(_public_dtype(kind.element))
    if kind.fields:
        return pl.Struct({name: _public_dtype(part) for name, part in kind.fields})
    if kind.unit in types.MICROS:
        return pl.Duration("us")
    return pl.Time() if kind == types.TIME else kind.polars


def _spark_type(dtype: pl.DataType, name: str) -> Type:
    if isinstance(dtype, pl.Decimal):
        return types.decimal(dtype.precision, dtype.scale)
    if isinstance(dtype, pl.List | pl.Array):
        return types.array_of(_spark_type(instance(dtype.inner), name))
    if isinstance(dtype, pl.Struct) and dtype.fields:
        fields = tuple((part.name, _spark_type(instance(part.dtype), name)) for part in dtype.fields)
        return Type("struct", fields=fields)
    if isinstance(dtype, pl.Map):
        return types.map_of(_spark_type(instance(dtype.key), name), _spark_type(instance(dtype.value), name))
    if type(dtype) not in _PLAIN:
        raise RuleError(f'SQL cannot read the column "{name}", which has type {type(dtype).__name__}')
    return _PLAIN[type(dtype)]


def _entries(dtype: pl.Map) -> pl.DataType:
    return pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))


def _convert(value: pl.Expr, source: pl.DataType, target: pl.DataType) -> pl.Expr:
    if source == target:
        return value
    if target == pl.Null:
        return pl.when(value.is_null()).then(None)
    if isinstance(source, pl.Map):
        return _convert(value.map.entries(), _entries(source), target)
    if isinstance(target, pl.Map):
        return _convert(value, source, _entries(target)).list.to_map()
    if isinstance(source, pl.Array):
        return _convert(value.arr.to_list(), pl.List(source.inner), target)
    if isinstance(source, pl.List) and isinstance(target, pl.List | pl.Array):
        return value.list.eval(_convert(pl.element(), instance(source.inner), instance(target.inner))).cast(target)
    if isinstance(source, pl.Struct) and isinstance(target, pl.Struct):
        parts = [
            _convert(value.struct[index], instance(old.dtype), instance(new.dtype)).alias(new.name)
            for index, (old, new) in enumerate(zip(source.fields, target.fields, strict=True))
        ]
        return pl.when(value.is_not_null()).then(pl.struct(parts))
    if isinstance(source, pl.Duration):
        return value.dt.total_microseconds()
    if isinstance(target, pl.Duration):
        return value.cast(pl.Duration("us")).cast(target)
    return value.cast(target)
