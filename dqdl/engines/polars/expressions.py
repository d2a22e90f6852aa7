"""Row expressions as Polars expressions."""

from __future__ import annotations

import operator
from collections.abc import Callable

import polars as pl

from dqdl.frames.columns import instance
from dqdl.frames.dtypes import is_text_in_disguise, to_polars
from dqdl.regexes import columns as regexes
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import ISO_DATE, ISO_TIME, ISO_ZONE, Expr, View
from dqdl.vocabulary.segments import InSegments
from dqdl.vocabulary.types import DataType, Kind

_TIMESTAMP = f"^{ISO_DATE}(?:{ISO_TIME}(?:{ISO_ZONE})?)?$".replace(r"\d", "[0-9]")
_PLAIN_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_LARGEST_OFFSET_HOURS = 18
_FARTHEST_MILLISECONDS = 8 * 10**15


def convert(value: pl.Expr, source: DataType, target: DataType) -> pl.Expr:
    if source.kind is Kind.TEXT and target.is_time:
        value = value.map_batches(_parse_timestamps, pl.Datetime("us"), is_elementwise=True)
    elif source.is_time and target.kind is Kind.TIMESTAMP:
        value = value.map_batches(_to_microseconds, pl.Datetime("us"), is_elementwise=True)
    elif source.kind is Kind.FLOAT and target.kind is Kind.DECIMAL:
        value = value.cast(pl.String)  # straight from a float, one digit too many raises instead of giving null
    return value.cast(to_polars(target), strict=False)


def _to_microseconds(times: pl.Series) -> pl.Series:
    """Convert to UTC. A time too far off to count in microseconds would wrap round, so it stops short of that."""
    milliseconds = times.dt.epoch("ms")
    if (near := milliseconds.abs() < _FARTHEST_MILLISECONDS).all():
        return times.cast(pl.Datetime("us"))
    farthest = (milliseconds.sign() * _FARTHEST_MILLISECONDS * 1000).cast(pl.Datetime("us"))
    return times.zip_with(near, times.clear(len(times))).cast(pl.Datetime("us")).zip_with(near, farthest)


def _nanoseconds(times: pl.Series) -> pl.Series:
    if getattr(times.dtype, "time_unit", None) != "ns":
        return pl.zeros(len(times), pl.Int32, eager=True)
    return (times.to_physical() % 1000).fill_null(0).cast(pl.Int32)


def _parse_timestamps(texts: pl.Series) -> pl.Series:
    """Capturing groups is slow, so a batch of plain dates goes without."""
    if texts.str.contains(_PLAIN_DATE).all():
        return texts.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    parts = texts.str.extract_groups(_TIMESTAMP).struct.unnest()
    year, month, day, hour, minute, second, fraction, sign, zone_hour, zone_minute = map(pl.col, parts.columns)
    hour, minute, second, zone_hour, zone_minute = (
        part.cast(pl.Int64).fill_null(0) for part in (hour, minute, second, zone_hour, zone_minute)
    )
    midnight = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    offset = (zone_hour * 60 + zone_minute) * pl.when(sign == "-").then(-1).otherwise(1)
    microseconds = fraction.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = pl.duration(minutes=hour * 60 + minute - offset, seconds=second, microseconds=microseconds)
    valid = (hour < 24) & (minute < 60) & (second < 60) & (zone_hour <= _LARGEST_OFFSET_HOURS) & (zone_minute < 60)
    return parts.select(pl.when(valid).then(midnight.cast(pl.Datetime("us")) + clock)).to_series()


_COMPARISONS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_ON_TEXT: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "length": lambda text: text.str.len_chars().cast(pl.Int32),
    "lower": lambda text: text.str.to_lowercase(),
    "trim": lambda text: text.str.strip_chars(),
}
_INTERVALS = {"week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


def viewed(table: Table, name: str, view: View) -> pl.Expr:
    views = {View.WRITTEN: table.written, View.PLAIN: table.plain, View.USUAL: table.usual_value, View.KEY: table.key}
    return views.get(view, table.value)(name)


class Translator:
    """Translates for one table. `look_up` gives what depends on more than a row's own values."""

    def __init__(self, table: Table, look_up: Callable[[Expr], pl.Expr]) -> None:
        self._table = table
        self._look_up = look_up
        self.known: dict[Expr, pl.Expr] = {}

    def __call__(self, expression: Expr) -> pl.Expr:
        if expression not in self.known:
            self.known[expression] = self._translate(expression)
        return self.known[expression]

    def _translate(self, expression: Expr) -> pl.Expr:
        match expression:
            case ex.Field():
                return self._field(expression)
            case ex.ConstantValue(value, held):
                return pl.lit(value, to_polars(held))
            case ex.Compare(left, comparison, right):
                return _COMPARISONS[comparison](self(left), self(right))
            case ex.IsIn(operand, values, held):
                return self(operand).is_in(pl.Series(values, dtype=to_polars(held)).implode())
            case ex.IsNull(operand):
                return self(operand).is_null()
            case ex.IsTrue(operand):
                return self(operand).fill_null(value=False)
            case ex.Not(operand):
                return ~self(operand)
            case ex.All(operands):
                return pl.all_horizontal(map(self, operands)) if operands else pl.lit(value=True)
            case ex.Any(operands):
                return pl.any_horizontal(map(self, operands)) if operands else pl.lit(value=False)
            case ex.Choose(condition, then, otherwise):
                return pl.when(self(condition)).then(self(then)).otherwise(self(otherwise))
            case ex.OnText(function, operand):
                return _ON_TEXT[function](self(operand))
            case ex.Matches(operand, pattern):
                return regexes.matches(self(operand), pattern, whole=True)
            case ex.Replace(operand, pattern, replacement):
                return regexes.replace_all(self(operand), pattern, replacement)
            case ex.Convert(operand, source, target):
                return convert(self(operand), source, target)
            case ex.PeriodStart(operand, period):
                return self(operand).dt.truncate(_INTERVALS[period])
            case ex.Nanoseconds(operand):
                return self(operand).map_batches(_nanoseconds, pl.Int32, is_elementwise=True)
            case InSegments():
                return self._in_segments(expression)
        return self._look_up(expression)

    def _in_segments(self, test: InSegments) -> pl.Expr:
        """Inside a struct, null equals null."""
        schema = {str(place): to_polars(held) for place, held in enumerate(test.types)}
        keys = (convert(self(key), held, held) for key, held in zip(test.by, test.types, strict=True))
        chosen = pl.DataFrame(list(test.segments), schema, orient="row").to_struct()
        return pl.struct(map(pl.Expr.alias, keys, schema)).is_in(chosen.implode(), nulls_equal=True)

    def _field(self, field: ex.Field) -> pl.Expr:
        if field.view is not View.VALUE:
            return viewed(self._table, field.column, field.view)
        value, dtype = self._table.value(field.column), self._table.dtype(field.column)
        for name in field.path:
            assert isinstance(dtype, pl.Struct)
            inner = dtype.to_schema()
            value, dtype = value.struct[list(inner).index(name)], instance(inner[name])
        return value.cast(pl.String) if is_text_in_disguise(dtype) else value
