"""CAST and TRY_CAST. A value that cannot be converted gives null; under CAST, an integer that is too large wraps."""

from __future__ import annotations

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.values import calendar, numbers
from dqdl.sql.values.amendments import amendments, clock_unnoted
from dqdl.sql.values.terms import NOW, ConstantTerm, Kernel, Term, apply, batchwise, constant, on_batches
from dqdl.sql.values.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    MICROS,
    MONTHS,
    NULL,
    STRING,
    TIMESTAMP,
    Type,
    as_decimal,
    slot,
)

_TRUTH = dict.fromkeys(["t", "true", "y", "yes", "1"], True) | dict.fromkeys(["f", "false", "n", "no", "0"], False)
_EXACT_DIGITS = 15  # of a double


def cast(term: Term, target: Type, *, checked: bool = False) -> Term:
    """Cast a term. `checked` is TRY_CAST, which gives null where CAST would wrap, clamp or drop a fraction of text."""
    source = term.type
    if source == target:
        return term
    if source == NULL:
        return constant(None, target)
    if source.misreading and (target.is_numeric or target.is_datetime):
        raise RuleError(source.misreading)
    if source == STRING and target.is_datetime and isinstance(term, ConstantTerm):
        return _constant_time(term.value, target, checked)
    if is_plain(source, target):
        if isinstance(term, ConstantTerm):  # far quicker than a kernel, and IN lists can be long
            return ConstantTerm(target, term.series.cast(target.polars))
        sql = f"CAST({{}} AS {target.duckdb})"
        return apply(target, [term], lambda value: value.cast(target.polars), sql, operation=("cast",))
    return apply(target, [term], _required_kernel(source, target, checked), operation=("cast",))


def _constant_time(text: str | None, target: Type, checked: bool) -> Term:
    """Text that starts with its year means the same at any time. "today" and "12:30" do not."""
    amendments().reads_clock |= not (text is None or text.strip()[:4].isdigit())
    with clock_unnoted():
        kernel = _required_kernel(STRING, target, checked)
    return apply(target, [constant(calendar.spelled_out(text, NOW.get()), STRING)], kernel)


def is_plain(source: Type, target: Type) -> bool:
    """Whether Polars' and DuckDB's own casts are Spark's."""
    if source.is_integral and target.is_integral:
        return target.bits > source.bits
    if target.is_decimal and (source.is_integral or source.is_decimal):
        held = as_decimal(source)
        return target.scale >= held.scale and target.precision - target.scale >= held.precision - held.scale
    if source.is_decimal:
        return target == DOUBLE and source.precision <= _EXACT_DIGITS
    if source.is_integral:
        return target.is_floating or target in (STRING, BOOLEAN)
    if source == BOOLEAN:
        return target.is_integral or target.is_floating or target == STRING
    return (source.is_floating and target == DOUBLE) or (source.is_datetime and target.is_datetime)


def _kernel(source: Type, target: Type, checked: bool) -> Kernel | None:
    if source == STRING:
        return _from_string(target, checked)
    if target == STRING:
        return _to_string(source)
    if source.is_numeric and target.is_numeric:
        return _between_numbers(source, target, checked)
    if source.is_numeric and target == BOOLEAN:
        return lambda number: number != 0
    if source == BOOLEAN and target.is_decimal:
        return lambda truth: truth.cast(pl.Int32).cast(target.polars, strict=False)
    if source.is_nested and not source.held_as and source.name == target.name:
        return _between_nested(source, target, checked)
    return _with_time(source, target, checked)


def converted(value: pl.Expr, source: Type, target: Type, checked: bool = False) -> pl.Expr:
    """Cast an expression inside another kernel."""
    if source in (NULL, target) or is_plain(source, target):
        return value.cast(target.polars)
    return _required_kernel(source, target, checked)(value)


def _required_kernel(source: Type, target: Type, checked: bool) -> Kernel:
    kernel = _kernel(source, target, checked)
    if kernel is None:
        raise RuleError(f"a cast from {source} to {target} is not supported")
    return kernel


def _from_string(target: Type, checked: bool) -> Kernel | None:
    if target.is_integral:
        return lambda text: numbers.parse_integer(text, target, drop_fraction=not checked)
    if target.is_floating:
        return lambda text: numbers.parse_float(text, target)
    if target.is_decimal:
        return lambda text: numbers.parse_decimal(text, target)
    today = NOW.get().date()
    amendments().reads_clock |= target == TIMESTAMP  # a time with no date is taken to be today's
    kernels: dict[Type, Kernel] = {
        BOOLEAN: lambda text: (
            text.str.strip_chars(numbers.BLANKS_AND_DELETE)
            .str.to_lowercase()
            .replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        ),
        BINARY: lambda text: text.cast(pl.Binary),
        DATE: calendar.parse_date,
        TIMESTAMP: lambda text: calendar.parse_timestamp(text, today),
    }
    return kernels.get(target)


def _to_string(source: Type) -> Kernel | None:
    if source.is_floating:
        return numbers.format_float
    if source.is_decimal:
        return lambda number: numbers.format_decimal(number, source)
    if (element := source.element) is not None:
        each = converted(pl.element(), element, STRING).fill_null("null")
        return lambda array: "[" + array.list.eval(each).list.join(", ") + "]"
    kernels: dict[Type, Kernel] = {
        DATE: calendar.format_date,
        TIMESTAMP: calendar.format_timestamp,
        BINARY: lambda data: on_batches(_decode, [data], STRING.polars),
    }
    return kernels.get(source)


def _decode(data: pl.Series) -> pl.Series:
    try:
        return data.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise RuleError("a cast to string of bytes that are not UTF-8 is not supported") from None


def _between_numbers(source: Type, target: Type, checked: bool) -> Kernel:
    if target.is_floating:
        # Only by way of text does a long decimal reach the nearest float.
        return lambda number: (number.cast(pl.String) if source.is_decimal else number).cast(target.polars)
    if target.is_decimal:
        if source.is_floating:
            return lambda number: numbers.parse_decimal(number.cast(pl.Float64).cast(pl.String), target)
        return lambda number: numbers.rescale(number.cast(as_decimal(source).polars), target)

    def whole(number: pl.Expr) -> pl.Expr:
        if source.is_decimal:
            return number.truncate(0).cast(pl.Int128)
        if source.is_floating and not checked:
            return numbers.saturate(number, BIGINT if target == BIGINT else INT)
        return number

    return lambda number: whole(number).cast(target.polars, strict=False, wrap_numerical=not checked)


def _between_nested(source: Type, target: Type, checked: bool) -> Kernel | None:
    if source.element and target.element:
        each = converted(pl.element(), source.element, target.element, checked)
        return lambda array: array.list.eval(each)
    if len(source.fields) != len(target.fields):
        return None
    parts = [
        converted(pl.col("0").struct[index], old, new, checked).alias(slot(index))
        for index, ((_, old), (_, new)) in enumerate(zip(source.fields, target.fields, strict=True))
    ]
    return lambda struct: batchwise(
        lambda it: pl.when(it.is_not_null()).then(pl.struct(parts)), [struct], target.polars
    )


def _with_time(source: Type, target: Type, checked: bool) -> Kernel | None:
    second = MICROS["second"]
    if source == TIMESTAMP and target.is_integral:
        return lambda moment: (calendar.micros(moment) // second).cast(target.polars, strict=False)
    if source == TIMESTAMP and target.is_numeric:
        return lambda moment: converted(numbers.quotient(calendar.micros(moment), second), DOUBLE, target)
    if source.is_integral and target == TIMESTAMP:
        return lambda count: calendar.from_micros(count.cast(pl.Int64) * second)
    if source.is_floating and target == TIMESTAMP:
        return lambda count: calendar.from_micros((count.cast(pl.Float64) * second).cast(pl.Int64, strict=False))
    if source.is_decimal and target == TIMESTAMP:
        return lambda count: calendar.from_micros((count * second).truncate(0))
    if source == DATE and (target.is_numeric or target == BOOLEAN) and not checked:
        return lambda day: pl.when(day.is_null()).then(pl.lit(None, target.polars))
    if source.is_interval and target.is_integral:
        size = (MICROS | MONTHS)[source.unit]
        return lambda count: numbers.toward_zero(count, size).cast(target.polars)
    if source.is_interval and target.is_interval and (source.unit in MONTHS) == (target.unit in MONTHS):
        size = 1 if target.unit == "second" else (MICROS | MONTHS)[target.unit]
        return lambda count: numbers.toward_zero(count, size) * size
    if source.is_integral and target.is_interval:
        return lambda count: count.cast(pl.Int64) * (MICROS | MONTHS)[target.unit]
    return None
