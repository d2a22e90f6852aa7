"""Hive's type names as Polars types, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from catalog_adapter.catalog.errors import CatalogError
from dqdl.common.names import nearest
from dqdl.frames.columns import instance
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

if TYPE_CHECKING:
    from polars._typing import PolarsDataType

MAX_DEPTH = 100
MAX_LENGTH = 131_072  # Glue's own limit

_SIMPLE: dict[str, pl.DataType] = {
    "boolean": pl.Boolean(),
    "tinyint": pl.Int8(),
    "smallint": pl.Int16(),
    "int": pl.Int32(),
    "bigint": pl.Int64(),
    "float": pl.Float32(),
    "double": pl.Float64(),
    "string": pl.String(),
    "binary": pl.Binary(),
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "void": pl.Null(),
}
_SYNONYMS = {
    "byte": "tinyint",
    "short": "smallint",
    "integer": "int",
    "long": "bigint",
    "real": "float",
    "numeric": "decimal",
    "char": "varchar",
}
_WITH_PARTS = ("decimal", "varchar", "array", "map", "struct")
_NAMES: dict[type, str] = {type(dtype): name for name, dtype in _SIMPLE.items()} | {
    pl.UInt8: "smallint",
    pl.UInt16: "int",
    pl.UInt32: "bigint",
    pl.UInt64: "decimal(20,0)",
    pl.Int128: "decimal(38,0)",
    pl.UInt128: "decimal(38,0)",
    pl.Float16: "float",
}
_NOT_IN_HIVE = (pl.Time, pl.Duration, pl.UInt64, pl.Int128, pl.UInt128, pl.Float16)
_WORD = re.compile(r"(?i:double\s+precision\b)|[A-Za-z_]\w*")
_NUMBER = re.compile(r"[0-9]{1,9}")
_FIELD = re.compile(r"`(?:[^`]|``)*+`|[^:,<>`]+")


def parse_type(text: str) -> pl.DataType:
    """Parse a Hive type. Raises CatalogError, saying where the text stops being one."""
    if len(text) > MAX_LENGTH:
        raise CatalogError(f"a type may have at most {MAX_LENGTH:,} characters")
    if re.search(r"[\0\ud800-\udfff]", text):
        raise CatalogError(f"{text[:80]!a} is not a Hive type: it holds a NUL, or is not valid Unicode")
    return _Parser(text).whole()


def hive_type(dtype: PolarsDataType) -> str:
    """Return the narrowest Hive type that holds the values. What Hive lacks, such as a time of day, is a string."""
    dtype = instance(dtype)
    if isinstance(dtype, pl.Decimal):
        return f"decimal({dtype.precision or MAX_DECIMAL_DIGITS},{dtype.scale})"
    if isinstance(dtype, pl.Map):
        return f"map<{hive_type(dtype.key)},{hive_type(dtype.value)}>"
    if isinstance(dtype, pl.List | pl.Array):
        return f"array<{hive_type(dtype.inner)}>"
    if isinstance(dtype, pl.Struct):
        return f"struct<{','.join(f'{_quoted(field.name)}:{hive_type(field.dtype)}' for field in dtype.fields)}>"
    return _NAMES.get(type(dtype), "string")


def hive_storable(dtype: pl.DataType) -> pl.DataType:
    """Return the type itself if Hive has it, and otherwise the one that `hive_type` says it is."""
    return dtype if is_in_hive(dtype) or dtype.is_nested() else parse_type(hive_type(dtype))


def is_in_hive(dtype: PolarsDataType) -> bool:
    """Whether a Parquet column of this type holds what its `hive_type` says."""
    dtype = instance(dtype)
    if isinstance(dtype, pl.Struct):
        return all(is_in_hive(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.Map):
        return is_in_hive(dtype.key) and is_in_hive(dtype.value)
    if isinstance(dtype, pl.List | pl.Array):
        return is_in_hive(dtype.inner)
    return not isinstance(dtype, _NOT_IN_HIVE)


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else "`" + name.replace("`", "``") + "`"


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def whole(self) -> pl.DataType:
        dtype = self._type(1)
        if self._text[self._at :].strip():
            raise self._mistake("expected the end")
        return dtype

    def _type(self, depth: int) -> pl.DataType:
        if depth > MAX_DEPTH:
            raise self._mistake(f"it is nested more than {MAX_DEPTH} deep")
        word = self._read(_WORD, "a type").lower().split()[0]
        match name := _SYNONYMS.get(word, word):
            case "decimal":
                return self._decimal()
            case "varchar":
                self._sizes(most=1)
                return pl.String()
            case "array":
                return pl.List(*self._inner_types(1, depth))
            case "map":
                key, value = self._inner_types(2, depth)
                if key == pl.Null:
                    raise self._mistake("a map's keys cannot be void")
                return pl.Map(key, value)
            case "struct":
                return self._struct(depth)
        if name not in _SIMPLE:
            guess = nearest(name, [*_SIMPLE, *_WITH_PARTS])
            self._at -= len(word)
            raise self._mistake("unknown type", f'; did you mean "{guess}"?' if guess else "")
        return _SIMPLE[name]

    def _decimal(self) -> pl.DataType:
        precision, scale, *_ = [*(self._sizes(most=2) or [10]), 0]
        if not 1 <= precision <= MAX_DECIMAL_DIGITS or scale > precision:
            raise self._mistake(
                f"a decimal has 1 to {MAX_DECIMAL_DIGITS} digits, and no more than those after the point"
            )
        return pl.Decimal(precision, scale)

    def _sizes(self, most: int) -> list[int]:
        if not self._takes("("):
            return []
        sizes = [int(self._read(_NUMBER, "a number"))]
        while len(sizes) < most and self._takes(","):
            sizes.append(int(self._read(_NUMBER, "a number")))
        self._expect(")")
        return sizes

    def _inner_types(self, count: int, depth: int) -> Iterator[pl.DataType]:
        for position in range(count):
            self._expect("," if position else "<")
            yield self._type(depth + 1)
        self._expect(">")

    def _struct(self, depth: int) -> pl.DataType:
        fields: dict[str, pl.DataType] = {}
        self._expect("<")
        while not self._takes(">"):
            if fields and not self._takes(","):
                raise self._mistake('expected "," or ">"')
            written = self._read(_FIELD, "a field's name").strip()
            name = written[1:-1].replace("``", "`") if written.startswith("`") else written
            if name in fields:
                raise self._mistake("a field is named twice")
            self._expect(":")
            fields[name] = self._type(depth + 1)
        return pl.Struct(fields)

    def _read(self, pattern: re.Pattern[str], what: str) -> str:
        self._skip_spaces()
        if not (found := pattern.match(self._text, self._at)):
            raise self._mistake(f"expected {what}")
        self._at = found.end()
        return found[0]

    def _takes(self, sign: str) -> bool:
        self._skip_spaces()
        is_there = self._text.startswith(sign, self._at)
        self._at += is_there
        return is_there

    def _expect(self, sign: str) -> None:
        if not self._takes(sign):
            raise self._mistake(f'expected "{sign}"')

    def _skip_spaces(self) -> None:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1

    def _mistake(self, problem: str, advice: str = "") -> CatalogError:
        shown = self._text if len(self._text) <= 80 else self._text[:77] + "..."
        return CatalogError(f'"{shown}" is not a Hive type: at character {self._at + 1}, {problem}{advice}')
