"""Types that a user or a catalog declares, laid over a table as it was read. No value is changed or lost to them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.common.names import find_column, unknown
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.frames.columns import column, time_text
from dqdl.sources.inference.detectors import matches
from dqdl.sources.inference.inferred_columns import InferredColumn
from dqdl.sources.inference.number_formats import NO_WHOLE_NUMBER
from dqdl.sources.table import Caveat, Table
from dqdl.storage.failures import reading
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

_TIME_FORMATS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%d")
_TYPES: dict[str, pl.DataType] = {
    name: dtype
    for names, dtype in (
        ("string text varchar char", pl.String()),
        ("boolean bool", pl.Boolean()),
        ("tinyint byte", pl.Int8()),
        ("smallint short", pl.Int16()),
        ("int integer", pl.Int32()),
        ("bigint long", pl.Int64()),
        ("double", pl.Float64()),
        ("float real", pl.Float32()),
        ("decimal numeric", pl.Decimal(10, 0)),
        ("date", pl.Date()),
        ("timestamp", pl.Datetime("us")),
    )
    for name in names.split()
}
_SIZED = re.compile(r"(decimal|numeric|varchar|char) *\( *([0-9]{1,9}) *(?:, *([0-9]{1,2}) *)?\)")


@frozen
class Declared(InferredColumn):
    """A type over the reading that a column's own values gave. Those that do not fit it are odd."""

    found: InferredColumn = field(default_factory=lambda: InferredColumn(pl.String()))

    @classmethod
    def over(cls, found: InferredColumn, dtype: pl.DataType) -> Declared:
        found = found.found if isinstance(found, Declared) else found
        has_blanks = found.has_blanks and dtype != pl.String
        declared = cls(dtype, found.spelling, has_blanks=has_blanks, format=found.format, found=found)
        return replace(declared, is_converted=found.is_converted)

    @classmethod
    def string(cls, ambiguity: str | None, *, is_converted: bool = False) -> Declared:
        """Return a string. Rules may read numbers or dates in it, unless there is an `ambiguity`."""
        found = InferredColumn(pl.String(), ambiguity=ambiguity)
        return cls(pl.String(), ambiguity=ambiguity, is_converted=is_converted, found=found)

    @property
    def is_declared(self) -> bool:
        return True

    def usual_value(self, text: pl.Expr) -> pl.Expr:
        return _from_reading(self.found, text, self.usual_type)

    def plain(self, text: pl.Expr) -> pl.Expr:
        return self.found.plain(text)


def with_named_types(table: Table, types: Mapping[str, str]) -> Table:
    """As `with_types`, for the names that a user wrote."""
    if not isinstance(types, Mapping) or not all(isinstance(each, str) for pair in types.items() for each in pair):
        raise SourceError('types must map columns to the names of types, as in types={"zip": "string"}')
    wanted = {}
    for name, type_name in types.items():
        if (found := find_column(name, table.columns)) is None:
            raise SourceError(f"{Option('types')}: {table.name} has {unknown('column', name, table.columns)}")
        wanted[found] = named_type(type_name)
    return with_types(table, wanted)


def named_type(name: str) -> pl.DataType:
    """Return the single-valued type of this Hive name."""
    word = name.strip().lower()
    if (sized := _SIZED.fullmatch(word)) and _TYPES[sized[1]] == pl.String:
        return pl.String()
    if sized:
        precision, scale = int(sized[2]), int(sized[3] or 0)
        if not max(1, scale) <= precision <= MAX_DECIMAL_DIGITS:
            raise SourceError(f"{Option('types')}: a decimal has 1 to {MAX_DECIMAL_DIGITS} digits, and no more places")
        return pl.Decimal(precision, scale)
    if word not in _TYPES:
        raise SourceError(f"{Option('types')}: there is {unknown('type', word, _TYPES)}")
    return _TYPES[word]


def type_name(dtype: pl.DataType) -> str:
    """Return the name that `named_type` takes for a type, or else Polars' own."""
    if isinstance(dtype, pl.Decimal):
        return f"decimal({dtype.precision},{dtype.scale})"
    return next((name for name, each in _TYPES.items() if type(each) is type(dtype)), str(dtype).lower())


def with_types(
    table: Table, types: Mapping[str, pl.DataType], name_of: Callable[[pl.DataType], str] = type_name
) -> Table:
    """Return the table with these types.

    A column with values that do not fit stays as it was read, with a note. If that is text, they are its odd values.
    """
    # Single precision would move 0.1 off the 0.1 of a rule.
    wanted = {name: pl.Float64() if dtype == pl.Float32 else dtype for name, dtype in types.items()}
    with reading(table.name):
        table = _with_characters_of_strings(table, wanted)
        table.confirm(name for name, dtype in wanted.items() if dtype != pl.String)
        conversions = {name: converted(table, name, dtype) for name, dtype in wanted.items()}
        counts = {
            name: (table.written(name).is_not_null() & value.is_null()).sum().alias(name)
            for name, value in conversions.items()
            if not value.meta.eq(column(name)) and wanted[name] != table.dtype(name)
        }
        runs = table.map_rows(counts, partial(_counted, list(counts.values()))) if counts else []
    misfits = {name: count for name in counts if (count := sum(run[name] for run in runs))}
    notes, settled, casts, mixed = [], dict(table.settled), {}, set(table.mixed_columns)
    for name, dtype in wanted.items():
        if name in misfits:
            reason = f"its declared type, {name_of(dtype)}, cannot hold {counted(misfits[name], 'value')}"
            notes.append(Caveat(f'read "{name}" as {name_of(table.dtype(name))}, since {reason}'))
            if table.dtype(name) == pl.String and _is_read_from_text(dtype) and not table.ambiguity(name):
                settled[name] = replace(Declared.over(table.spelling(name), dtype), has_odd_values=True)
                mixed |= {name} - table.text_columns
        elif name in table.text_columns and dtype == pl.String:
            ambiguity = settled[name].ambiguity if name in settled else None
            settled[name] = Declared.string(ambiguity, is_converted=table.is_converted(name))
        elif name in table.text_columns:
            settled[name] = Declared.over(table.spelling(name), dtype)
        elif name in mixed or not conversions[name].meta.eq(column(name)):
            casts[name] = conversions[name]
            mixed.discard(name)
            settled.pop(name, None)
    if not (notes or casts) and settled == table.settled:
        return table
    typed = table.with_columns(casts) if casts else table
    return replace(typed, settled=settled, mixed_columns=frozenset(mixed), notes=(*table.notes, *notes))


def _with_characters_of_strings(table: Table, wanted: Mapping[str, pl.DataType]) -> Table:
    """Where files differ in spelling, a string has the characters of each, and any other type the standard spelling."""
    before = {name for name in table.convertible if name in table.settled and table.settled[name].is_declared_string}
    strings = {name for name in table.convertible if (wanted[name] == pl.String if name in wanted else name in before)}
    if strings == before:
        return table
    settled = {name: each for name, each in table.settled.items() if name not in before}
    for name in strings:
        settled[name] = Declared.string(
            f'column "{name}" is declared a string, and its files write their numbers or dates in different ways; '
            f"give it another type with {Option('types')}, or read such files apart"
        )
    return replace(table.with_characters_of(strings), settled=settled).with_conversion_note()


def _is_read_from_text(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime)


def _counted(counts: Sequence[pl.Expr], rows: pl.LazyFrame, first_row: int) -> dict[str, int]:
    return rows.select(counts).collect(engine="streaming").row(0, named=True)


def converted(table: Table, name: str, wanted: pl.DataType) -> pl.Expr:
    """Return the column as `wanted`, with null where a value does not fit."""
    if name in table.text_columns:
        if wanted == pl.String:
            return column(name)
        if table.dtype(name) == wanted:
            return table.value(name)
    if table.stored_schema[name] == pl.String and wanted != pl.String:
        found = table.spelling(name)
        return _from_reading(found.found if isinstance(found, Declared) else found, column(name), wanted)
    return _between_types(column(name), table.dtype(name), wanted)


def _from_reading(found: InferredColumn, text: pl.Expr, wanted: pl.DataType) -> pl.Expr:
    if wanted == pl.String:
        return text
    plain = _from_text(found.plain(text).str.strip_chars(), wanted)
    if found.usual_type == pl.String or wanted.is_decimal():
        return plain
    value = _between_types(found.usual_value(text), found.usual_type, wanted)
    if wanted.is_integer() and not found.usual_type.is_integer():
        value = pl.when(~matches(text.str.strip_chars(), NO_WHOLE_NUMBER)).then(value)
    return pl.coalesce(value, plain) if found.has_odd_values else value  # 007 and NaN are odd only to a guess


def _between_types(value: pl.Expr, held: pl.DataType, wanted: pl.DataType) -> pl.Expr:
    if held == wanted:
        return value
    if held == pl.Time and wanted == pl.String:
        return time_text(value)
    if held == pl.Null or (wanted == pl.String and not held.is_nested() and held != pl.Binary):
        return value.cast(wanted)
    if (held.is_numeric() and wanted.is_numeric()) or {type(held), type(wanted)} <= {pl.Date, pl.Datetime}:
        cast = value.cast(wanted, strict=False)
        if isinstance(held, pl.Datetime) and isinstance(wanted, pl.Datetime):
            return cast
        return pl.when(cast.cast(held, strict=False).eq_missing(value)).then(cast)
    return pl.lit(None, wanted)


def _from_text(text: pl.Expr, wanted: pl.DataType) -> pl.Expr:
    if wanted == pl.Boolean:
        return text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    if wanted == pl.Date:
        return text.str.to_date("%Y-%m-%d", strict=False)
    if wanted == pl.Datetime:
        return pl.coalesce(text.str.to_datetime(form, time_unit="us", strict=False) for form in _TIME_FORMATS)
    if isinstance(wanted, pl.Decimal):  # a cast would round
        is_exact = text.str.contains(rf"^[+-]?[0-9]*(?:\.[0-9]{{0,{wanted.scale}}}0*)?$")
        return pl.when(is_exact).then(text.cast(wanted, strict=False))
    return text.cast(wanted, strict=False) if wanted.is_numeric() else pl.lit(None, wanted)
