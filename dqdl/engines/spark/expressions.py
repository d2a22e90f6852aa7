"""Row expressions as Spark SQL. Text costs one call to the JVM, where a tree of Columns costs one for each node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import cast

from dqdl.engines.spark.faults import raising
from dqdl.engines.spark.literals import constant, text, type_name
from dqdl.errors import RegexError
from dqdl.regexes.cost import longest_safe_text
from dqdl.regexes.parser import parse
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import ISO_DATE, ISO_TIME, ISO_ZONE, WHITE_SPACE, Expr, Scalar
from dqdl.vocabulary.segments import InSegments, Segment
from dqdl.vocabulary.types import DataType, Kind

_DIGITS = r"(?:\d++\.?+\d*+|\.\d++)"
_SPELLINGS = {
    Kind.INTEGER: r"[+-]?\d++",
    Kind.DECIMAL: rf"[+-]?{_DIGITS}(?:[eE][+-]?0*\d{{1,4}})?",  # Java would write out all the zeros of a longer one
    Kind.FLOAT: rf"[+-]?(?:{_DIGITS}(?:[eE][+-]?\d++)?|(?i:inf|infinity))",
}
_NAN = r"[+-]?(?i:nan)"
_TIMESTAMP = rf"\A(?=\d+-\d+-\d+(?:\z|[ T]\d))({ISO_DATE}(?:{ISO_TIME})?)(?:{ISO_ZONE})?\z"
_CLOCK, _SIGN, _ZONE_HOURS, _ZONE_MINUTES = 1, 9, 10, 11  # its groups; a zone needs a time
_LARGEST_OFFSET_HOURS = 18
_EPOCH = "CAST('1970-01-01' AS TIMESTAMP_NTZ)"
_TIMESTAMP_LENGTH = len("1970-01-01 00:00:00.000000")


def convert(value: str, source: DataType, target: DataType) -> str:
    if source.kind is Kind.TEXT and target.is_time:
        value = _parsed_timestamp(value)
    elif source.kind is Kind.TEXT and target.is_number:
        otherwise = f"IF({_is(value, _NAN)}, 'NaN', NULL)" if target.kind is Kind.FLOAT else "NULL"
        value = f"IF({_is(value, _SPELLINGS[target.kind])}, {value}, {otherwise})"
    elif source.kind is Kind.FLOAT and target.kind is Kind.INTEGER:
        value = f"IF({value} < {target.highest + 1}D, {value}, NULL)"  # Spark would take 2**63 for the highest bigint
    elif source.kind is Kind.FLOAT and target.kind is Kind.DECIMAL:
        value = f"CAST({value} AS STRING)"  # a float's own digits, not those of the nearest double
    elif source.kind is Kind.TIMESTAMP and target.kind is Kind.TEXT:
        written = f"CAST({value} AS STRING)"
        return f"rpad(concat({written}, IF(contains({written}, '.'), '', '.')), {_TIMESTAMP_LENGTH}, '0')"
    return f"try_cast({value} AS {type_name(target)})"


def clock_in_utc(instant: str) -> str:
    """A cast would go by the session's zone, in which an hour can occur twice."""
    return f"({_EPOCH} + make_dt_interval(0, 0, 0, 0.000001BD) * unix_micros({instant}))"


def _is(value: str, spelling: str) -> str:
    whole = rf"\A{spelling}\z"
    return f"{value} RLIKE {text(whole)}"


def _parsed_timestamp(value: str) -> str:
    def group(number: int) -> str:
        return f"regexp_extract({value}, {text(_TIMESTAMP)}, {number})"

    hours, minutes = (f"CAST(concat('0', {group(number)}) AS INT)" for number in (_ZONE_HOURS, _ZONE_MINUTES))
    ahead = f"({hours} * 60 + {minutes}) * IF({group(_SIGN)} = '-', -1, 1)"
    offset = f"IF({hours} <= {_LARGEST_OFFSET_HOURS} AND {minutes} < 60, {ahead}, NULL)"
    has_offset = f"{value} RLIKE {text(':.*[+-]')}"
    return f"(try_cast({group(_CLOCK)} AS TIMESTAMP_NTZ) - make_dt_interval(0, 0, IF({has_offset}, {offset}, 0)))"


_ON_TEXT = {"length": "length({})", "lower": "lower({})", "trim": f"btrim({{}}, {text(WHITE_SPACE)})"}
_CLASS = re.compile(r"\[[^\]]*\]")
_RANGE = re.compile("[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]")
_ESCAPES = re.compile(r"\\Q.*?(?:\\E|(?P<unclosed>\Z))|\\.", re.DOTALL)


def translate(expression: Expr, look_up: Callable[[Expr], str]) -> str:
    """`look_up` gives fields, and whatever depends on more than a row's own values."""

    def sql(part: Expr) -> str:
        return translate(part, look_up)

    match expression:
        case ex.ConstantValue(value, held):
            return constant(value, held)
        case ex.Compare(left, comparison, right):
            return f"({sql(left)} {comparison} {sql(right)})"
        case ex.IsIn(operand, (), _):
            return f"IF({sql(operand)} IS NULL, NULL, false)"
        case ex.IsIn(operand, values, held):
            zero = f" + {constant(0, held)}" if held.kind is Kind.FLOAT else ""  # which makes -0.0 into 0.0
            return f"({sql(operand)}{zero} IN ({', '.join(constant(value, held) for value in values)}))"
        case ex.IsNull(operand):
            return f"({sql(operand)} IS NULL)"
        case ex.IsTrue(operand):
            return f"coalesce({sql(operand)}, false)"
        case ex.Not(operand):
            return f"(NOT {sql(operand)})"
        case ex.All(operands):
            return f"({' AND '.join(map(sql, operands))})" if operands else "true"
        case ex.Any(operands):
            return f"({' OR '.join(map(sql, operands))})" if operands else "false"
        case ex.Choose(ex.IsNull(tested), then, ex.OnText(_, operand) as otherwise) if tested == operand:
            return f"coalesce({sql(otherwise)}, {sql(then)})"  # Spark shares no work that lies in a branch of IF
        case ex.Choose(condition, then, otherwise):
            return f"IF({sql(condition)}, {sql(then)}, {sql(otherwise)})"
        case ex.OnText(function, operand):
            return _ON_TEXT[function].format(sql(operand))
        case ex.Matches(operand, pattern):
            return f"({_within_stack(sql(operand), pattern)} RLIKE {text(whole(_spelled_out(pattern)))})"
        case ex.Replace(operand, pattern, replacement):
            return f"regexp_replace({sql(operand)}, {text(pattern)}, {text(replacement)})"
        case ex.Convert(operand, source, target):
            return convert(sql(operand), source, target)
        case ex.PeriodStart(operand, period):
            return f"trunc({sql(operand)}, '{period}')"
        case InSegments(by, types, segments):
            return _in_segments(list(map(sql, by)), types, segments)
    return look_up(expression)


def _in_segments(keys: Sequence[str], types: Sequence[DataType], segments: Sequence[Segment]) -> str:
    """Inside a struct, null equals null."""

    def struct(values: Iterable[str]) -> str:
        fields = (f"'k{at}', {value}" for at, value in enumerate(values))
        return f"named_struct({', '.join(fields)})"

    chosen = ", ".join(struct(map(constant, cast("Sequence[Scalar]", segment), types)) for segment in segments)
    return f"({struct(keys)} IN ({chosen}))" if segments else "false"


def too_long_for(longest: int) -> str:
    return (
        f"a value has more than {longest:,} characters, on which Java could run out of stack with this regex; "
        "make its repeated group possessive, as in (a|b)*+, or a class, as in [ab]*"
    )


def _within_stack(value: str, pattern: str) -> str:
    """A task that overflows its stack ends the executor, and in local mode the driver with it."""
    if (longest := longest_safe_text(pattern)) is None:
        return value
    return f"IF(length({value}) > {longest}, {raising(too_long_for(longest))}, {value})"


def _spelled_out(pattern: str) -> str:
    """Java looks a class's single characters up in a table, but calls a chain of functions for its ranges."""

    def characters(span: re.Match[str]) -> str:
        return "".join(map(chr, range(ord(span[0][0]), ord(span[0][-1]) + 1)))

    spelled = _CLASS.sub(lambda charset: _RANGE.sub(characters, charset[0]), pattern)
    with suppress(RegexError):
        if parse(spelled) == parse(pattern):  # what looked like a range may have been something else
            return spelled
    return pattern


def whole(pattern: str) -> str:
    """RLIKE searches. A quotation or comment that the pattern leaves open must not swallow the closing anchor."""
    is_quoting = any(escape["unclosed"] is not None for escape in _ESCAPES.finditer(pattern))
    closed = pattern + (r"\E" if is_quoting else "") + ("(?x)\n" if "#" in pattern else "")
    return rf"\A(?:{closed})\z"
