"""Casts between types, for the values on which rules, Spark's SQL and the servers all agree."""

from __future__ import annotations

import polars as pl

from dqdl.engines.database.dialect import Unpushable
from dqdl.engines.database.values import BOOLEAN, DATE, DOUBLE, TEXT, TIMESTAMP, Operations, Sql
from dqdl.frames.dtypes import from_polars
from dqdl.regexes.automata import Question
from dqdl.vocabulary.types import DataType, Kind

_LEAP_YEAR = r"(?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
_IN_ANY_YEAR = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_DAY = rf"(?!0000)(?:\d{{4}}-(?:{_IN_ANY_YEAR})|{_LEAP_YEAR}-02-29)"
_NO_SUCH_DAY = r"(?!0000)\d{4}-\d\d-\d\d"  # if it is not plain
_CLOCK = r"(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)?"
_PLAIN = {
    Kind.INTEGER: r"[+-]?\d+",
    Kind.FLOAT: r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?",
    Kind.DATE: _DAY + _CLOCK,
    Kind.TIMESTAMP: _DAY + _CLOCK,
}
# Other text that may be read as a value. Rules take fewer spellings than SQL does.
_OTHER_FOR_RULES = {Kind.FLOAT: r"\d[eE][+-]?\d{3}|\A[+-]?(?i:nan|inf)", Kind.INTEGER: ""}
_OTHER = r"\d|(?i:nan|inf)"


def cast(ops: Operations, value: Sql, dtype: pl.DataType, *, for_rule: bool) -> Sql:
    """A number that does not fit is null to a rule. SQL may wrap it round, which is left to Polars."""
    source, target = from_polars(value.dtype), from_polars(dtype)
    if source.is_time and target.is_time:
        is_day = value.is_day or (source.kind, target.kind) == (Kind.TIMESTAMP, Kind.DATE)
        column = "" if value.is_day and target.kind is Kind.TIMESTAMP else value.column
        return ops.typed(value.text, dtype)._replace(column=column, is_day=is_day)
    if source == target:
        return value
    if source.is_number and target.is_number:
        return _between_numbers(ops, value, source, target, dtype, for_rule)
    if source.kind is Kind.TEXT and target.kind in _PLAIN:
        return _parsed(ops, value, target, dtype, for_rule)
    if source.kind is Kind.BOOLEAN and (target.is_number or dtype == TEXT):
        yes, no = (ops.constant(each, dtype) for each in (("true", "false") if dtype == TEXT else (1, 0)))
        return ops.case(value, yes, ops.negated(value), no, ops.constant(None, dtype))
    if source.kind is Kind.INTEGER and dtype == BOOLEAN:
        return Sql(f"({value.text} <> 0)", BOOLEAN)
    if dtype == TEXT and source.kind in (Kind.INTEGER, Kind.DATE):
        return ops.typed(value.text, TEXT)
    if dtype == TEXT and source.kind is Kind.DECIMAL and for_rule:
        return ops.typed(f"round({value.text}, {source.scale})", TEXT)
    raise Unpushable(f"a cast from {source.name} to {target.name}")


def _between_numbers(
    ops: Operations, value: Sql, source: DataType, target: DataType, dtype: pl.DataType, for_rule: bool
) -> Sql:
    if dtype == DOUBLE:
        return ops.typed(value.text, DOUBLE)
    if dtype == pl.Float32 and (source.kind is Kind.FLOAT or source.highest < 2**53):
        return Sql(ops.dialect("single", ops.typed(value.text, DOUBLE).text), dtype)
    if target.kind is Kind.INTEGER or (target.is_exact and source.is_exact and source.scale <= target.scale):
        lowest, highest = target.value_of(target.lowest), target.value_of(target.highest)
        if source.is_exact and source.scale <= target.scale:
            if lowest <= source.value_of(source.lowest) and source.value_of(source.highest) <= highest:
                return value._replace(dtype=dtype)
            whole = value.text
        else:
            whole = ops.dialect("truncate", value.text)
        below = f"<= {ops.literal(highest)}" if source.is_exact else f"< {ops.literal(float(highest + 1))}"
        fits, fitted = f"({whole} >= {ops.literal(lowest)} AND {whole} {below})", ops.typed(whole, dtype)
        return ops.only_if(fits, fitted) if for_rule else ops.guard(f"NOT {fits}", fitted)
    raise Unpushable(f"a cast from {source.name} to {target.name}")


def _parsed(ops: Operations, text: Sql, target: DataType, dtype: pl.DataType, for_rule: bool) -> Sql:
    if target.kind is Kind.INTEGER:
        whole = ops.typed(text.text, pl.Decimal(38, 0))
        value = _between_numbers(ops, whole, DataType(Kind.DECIMAL, "", -(10**65), 10**65), target, dtype, for_rule)
    elif target.is_time:
        value = ops.typed(ops.typed(text.text, TIMESTAMP).text, DATE if dtype == DATE else TIMESTAMP)
    elif dtype == DOUBLE:
        value = ops.typed(text.text, DOUBLE)
    else:
        raise Unpushable(f"a cast from string to {target.name}")
    other = _OTHER_FOR_RULES.get(target.kind, r"\A\d{4}-") if for_rule else _OTHER
    nothing = ops.constant(None, dtype)
    otherwise = ops.guard(ops.matches(text, other, Question.FOUND).text, nothing) if other else nothing
    if target.is_time:
        otherwise = ops.case(ops.matches(text, _NO_SUCH_DAY), nothing, otherwise)
    return ops.case(ops.matches(text, _PLAIN[target.kind]), value, otherwise)
