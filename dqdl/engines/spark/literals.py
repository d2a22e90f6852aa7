"""Values and types in Spark SQL, written so that no setting of the session changes their meaning."""

from __future__ import annotations

import re
from datetime import date, datetime
from decimal import Decimal

from dqdl.errors import RuleError
from dqdl.vocabulary.expressions import Scalar
from dqdl.vocabulary.types import DOUBLE, MAX_DECIMAL_DIGITS, DataType, Kind

_INTEGERS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}
_NAMES = {Kind.BOOLEAN: "BOOLEAN", Kind.TEXT: "STRING", Kind.DATE: "DATE", Kind.TIMESTAMP: "TIMESTAMP_NTZ"}
_HARMLESS = re.compile(r"[\w .,:@+-]*", re.ASCII)


def type_name(held: DataType) -> str:
    """Every timestamp is worked on as the clock in UTC, without a zone."""
    if held.kind in _NAMES:
        return _NAMES[held.kind]
    if held.kind is Kind.FLOAT:
        return "DOUBLE" if held == DOUBLE else "FLOAT"
    if held.kind is Kind.OTHER:
        raise RuleError(f"{held.name} values cannot be converted")
    fitting = (name for name, bits in _INTEGERS.items() if held.kind is Kind.INTEGER and held.highest < 2 ** (bits - 1))
    return next(fitting, f"DECIMAL({min(held.precision, MAX_DECIMAL_DIGITS)},{held.scale})")


def text(value: str) -> str:
    """Settings decide what a backslash or `${` means between quotes, so such text goes as bytes."""
    return f"'{value}'" if _HARMLESS.fullmatch(value) else f"CAST(X'{value.encode().hex()}' AS STRING)"


def constant(value: Scalar | None, held: DataType) -> str:
    if value is None:
        return f"CAST(NULL AS {type_name(held)})"
    if held.kind is Kind.TEXT:
        return text(str(value))
    if held.kind is Kind.FLOAT:
        return f"CAST(CAST('{value}' AS DOUBLE) AS {type_name(held)})"
    if isinstance(value, date):
        written = value.isoformat(" ") if isinstance(value, datetime) else value.isoformat()
    else:
        written = f"{value:f}" if isinstance(value, Decimal) else str(value)
    return f"CAST('{written}' AS {type_name(held)})"


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
