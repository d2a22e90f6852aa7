"""Python values as Polars columns. The type comes from every value, and none is lost or turned into null."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate, chain
from types import NoneType
from typing import Any

import polars as pl

from dqdl.storage.failures import UnreadableError
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

MAX_DEPTH = 100
MAX_COLUMNS = 10_000
MAX_STRUCT_FIELDS = 1_000  # an object with more keys than this is a map, and is kept as JSON text
MAX_SPARSE_CELLS = 30_000_000  # in one batch; a cell takes memory even where its record lacks the key
TOO_DEEP = f"values are nested deeper than the limit of {MAX_DEPTH} levels"

_EXACT_IN_FLOAT = 2**53
_CELLS_PER_VALUE = 50  # past this, records are sparse
_PLAIN_TYPES: dict[type, pl.DataType] = {
    bool: pl.Boolean(),
    bytes: pl.Binary(),
    date: pl.Date(),
    float: pl.Float64(),
    timedelta: pl.Duration("us"),
}


class ValueShape:
    """What has been seen in one column, or at one place inside it. Values that share no type are kept as text."""

    def __init__(self, declared: pl.DataType | None = None, depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        self.fields: dict[str, ValueShape] = {}
        self._declared = declared
        self._depth = depth
        self._item: ValueShape | None = None
        self._kinds: set[type] = set()
        self._zoned: set[bool] = set()
        self._largest = 0  # the greatest magnitude of an integer, or of a decimal's whole part
        self._scale = 0

    def see(self, values: Sequence[Any]) -> None:
        if self._declared is not None:
            return
        kinds = set(map(type, values))
        present = [value for value in values if value is not None] if NoneType in kinds else values
        self._kinds |= kinds - {NoneType}
        if not present:
            return
        if self._kinds == {dict}:
            self._see_fields(present)
        elif self._kinds == {list}:
            self._item = self._item or ValueShape(depth=self._depth + 1)
            self._item.see(list(chain.from_iterable(present)))
        elif self._kinds in ({datetime}, {time}):
            self._zoned |= {value.tzinfo is not None for value in present}
        elif self._kinds <= {int, float, Decimal} and kinds & {int, Decimal}:
            self._see_exact(present if float not in kinds else [each for each in present if type(each) is not float])

    def _see_fields(self, records: Sequence[dict[str, Any]]) -> None:
        keys = dict.fromkeys(chain(self.fields, chain.from_iterable(records)))
        if self._depth == 0 and len(keys) > MAX_COLUMNS:
            raise UnreadableError(f"the records have more fields than the limit of {MAX_COLUMNS:,}")
        if self._depth == 0:
            require_room(records, len(keys))
        elif len(keys) > MAX_STRUCT_FIELDS or _is_too_sparse(records, len(keys)):
            self._kinds.add(str)
            return
        for key in keys:
            if key not in self.fields:
                self.fields[key] = ValueShape(depth=self._depth + 1)
            self.fields[key].see([record.get(key) for record in records])

    def _see_exact(self, numbers: Sequence[Any]) -> None:
        if Decimal in self._kinds:
            decimals = [number for number in numbers if type(number) is Decimal]
            if not all(number.is_finite() for number in decimals):
                self._kinds.add(str)
                return
            self._scale = max([self._scale, *(-int(number.as_tuple().exponent) for number in decimals)])
        self._largest = max(self._largest, int(max(numbers)), -int(min(numbers)))

    @property
    def width(self) -> int:
        """The cells in one row: a struct has one for each field, whether or not it is null."""
        return sum(shape.width for shape in self.fields.values()) if self._kinds == {dict} else 1

    @property
    def dtype(self) -> pl.DataType:
        if self._declared is not None:
            return self._declared
        kinds = self._kinds
        if not kinds:
            return pl.Null()
        if kinds == {dict} and self.fields:
            return pl.Struct({key: shape.dtype for key, shape in self.fields.items()})
        if kinds == {list} and self._item:
            return pl.List(self._item.dtype)
        if kinds == {int} and self._largest < 2**63:
            return pl.Int64()
        if kinds <= {int, Decimal} and (self._largest + 1) * 10**self._scale <= 10**MAX_DECIMAL_DIGITS:
            return pl.Decimal(MAX_DECIMAL_DIGITS, self._scale)
        if kinds == {int, float} and self._largest <= _EXACT_IN_FLOAT:
            return pl.Float64()
        if kinds == {datetime} and len(self._zoned) == 1:
            return pl.Datetime("us", "UTC" if True in self._zoned else None)
        if kinds == {time} and True not in self._zoned:
            return pl.Time()
        return _PLAIN_TYPES.get(next(iter(kinds)), pl.String()) if len(kinds) == 1 else pl.String()

    def series(self, values: Sequence[Any]) -> pl.Series:
        """Return values that have been seen as a column of this shape's type."""
        dtype = self.dtype
        if self._declared is not None:
            return pl.Series(values, dtype=dtype)
        if dtype == pl.String:
            return _text_series(values if self._kinds == {str} else list(map(_as_text, values)))
        if dtype == pl.Struct:
            return _null_where_missing(self.frame([value or {} for value in values]).to_struct(), values)
        if dtype == pl.List and self._item:
            lengths = [len(value or ()) for value in values]
            items = self._item.series(list(chain.from_iterable(filter(None, values))))
            spans = pl.DataFrame({"start": list(accumulate(lengths, initial=0))[:-1], "length": lengths})
            lists = spans.cast(pl.Int64).select(pl.lit(items.implode()).list.slice("start", "length")).to_series()
            return _null_where_missing(lists.head(len(values)), values)
        if int in self._kinds and dtype != pl.Int64:
            number = Decimal if dtype == pl.Decimal else float
            values = [None if value is None else number(value) for value in values]
        return pl.Series(values, dtype=dtype)

    def frame(self, records: Sequence[dict[str, Any]]) -> pl.DataFrame:
        columns = {key: shape.series([record.get(key) for record in records]) for key, shape in self.fields.items()}
        return pl.DataFrame(columns)

    def foresaw(self, series: pl.Series) -> bool:
        """Whether a column that was parsed elsewhere, as this shape's type, is sure to leave the shape as it is."""
        if series.dtype == pl.Struct:
            return all(self.fields[field.name].foresaw(field) for field in series.struct.unnest())
        if series.dtype == pl.List and self._item:
            return self._item.foresaw(series.explode())
        if series.dtype == pl.Float64 or (series.dtype == pl.Int64 and self._largest <= _EXACT_IN_FLOAT):
            ends: tuple[Any, ...] = (series.min(), series.nan_max() if series.dtype.is_float() else series.max())
            return all(end is None or abs(end) < _EXACT_IN_FLOAT for end in ends)
        return series.dtype != pl.Decimal

    def kept_as_text(self, path: str = "") -> Iterator[str]:
        """Yield the dotted names of the places whose values have no common type."""
        if self._kinds == {dict} or not self._kinds:
            for key, shape in self.fields.items():
                yield from shape.kept_as_text(f"{path}.{key}" if path else key)
        elif self._kinds == {list} and self._item:
            yield from self._item.kept_as_text(path)
        elif self._kinds != {str} and self.dtype == pl.String:
            yield path


def require_room(records: Sequence[dict[str, Any]], width: int) -> None:
    if _is_too_sparse(records, width):
        raise UnreadableError(
            f"its records have {width:,} fields between them and few each, which is past the limit of "
            f"{MAX_SPARSE_CELLS:,} cells in a batch; keys that are data belong in values"
        )


def _is_too_sparse(records: Sequence[dict[str, Any]], width: int) -> bool:
    cells = len(records) * width
    return cells > MAX_SPARSE_CELLS and cells > _CELLS_PER_VALUE * sum(map(len, records))


def _null_where_missing(series: pl.Series, values: Sequence[Any]) -> pl.Series:
    is_present = pl.Series([value is not None for value in values], dtype=pl.Boolean)
    return series if is_present.all() else pl.select(pl.when(is_present).then(series)).to_series()


def _text_series(texts: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # half of a surrogate pair, which JSON can spell and UTF-8 cannot
        return pl.Series([text and text.encode(errors="backslashreplace").decode() for text in texts], dtype=pl.String)


def _as_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_text)
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return str(value)
