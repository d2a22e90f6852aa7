"""The vocabulary's `Convert` in Spark SQL. Spark reads more spellings than it allows, so a pattern comes first."""

from __future__ import annotations

from dqdl.engines.spark.literals import text, type_name
from dqdl.vocabulary.expressions import ISO_DATE, ISO_TIME, ISO_ZONE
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
