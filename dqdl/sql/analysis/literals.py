"""Literals and type names."""

from __future__ import annotations

import re
from decimal import Decimal

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis.constructs import spelling
from dqdl.sql.values import types
from dqdl.sql.values.terms import ConstantTerm, constant
from dqdl.sql.values.types import MICROS, MONTHS, Type

_TYPES = {
    "BOOLEAN": types.BOOLEAN,
    "TINYINT": types.TINYINT,
    "SMALLINT": types.SMALLINT,
    "INT": types.INT,
    "BIGINT": types.BIGINT,
    "FLOAT": types.FLOAT,
    "DOUBLE": types.DOUBLE,
    "TEXT": types.STRING,
    "VARCHAR": types.STRING,
    "CHAR": types.STRING,
    "BINARY": types.BINARY,
    "DATE": types.DATE,
    "TIMESTAMPTZ": types.TIMESTAMP,
    "TIMESTAMPLTZ": types.TIMESTAMP,
    "TIMESTAMPNTZ": types.TIMESTAMP,
}
_UNITS = {  # how many of which unit each stands for
    **{unit: (size, unit) for unit, size in (MONTHS | MICROS).items()},
    "week": (7 * MICROS["day"], "day"),
    "millisecond": (1000, "second"),
    "microsecond": (1, "second"),
}
_SPAN_UNITS = ["year", "month", "day", "hour", "minute", "second"]
_AMOUNT = re.compile(r"\s*([+-]?)\s*([0-9]+(?:\.[0-9]+)?)\s+([a-z]+?)s?\b")


def number(text: str) -> ConstantTerm:
    if "e" in text.lower():
        return constant(float(text), types.DOUBLE)
    value = Decimal(text)
    if "." not in text:
        for kind in (types.INT, types.BIGINT):
            if -(2 ** (kind.bits - 1)) <= value < 2 ** (kind.bits - 1):
                return constant(int(value), kind)
    scale = len(text.partition(".")[2])
    precision = max(len(value.as_tuple().digits), scale)
    if precision > types.MAX_PRECISION:
        raise RuleError(f"a number in SQL can have at most {types.MAX_PRECISION} digits")
    return constant(value, types.decimal(precision, scale))


def interval(node: exp.Interval) -> ConstantTerm:
    text, span = node.name.lower().strip(), node.args.get("unit")
    amounts = _span(text, span.this.name, span.expression.name) if span else _amounts(text.removeprefix("interval"))
    if not amounts:
        raise RuleError(f'"{node.name}" is not a valid interval')
    units = {_UNITS[unit][1] for _, unit in amounts}
    if units & MONTHS.keys() and units & MICROS.keys():
        raise RuleError("an interval cannot mix years or months with days or time; add two intervals instead")
    total = int(sum(amount * _UNITS[unit][0] for amount, unit in amounts))
    if abs(total) >= 2**63:
        raise RuleError(f'the interval "{node.name}" is too long')
    return constant(total, types.interval(max(units, key=_SPAN_UNITS.index)))


def _amounts(text: str) -> list[tuple[Decimal, str]]:
    amounts = [(Decimal(sign + digits), unit) for sign, digits, unit in _AMOUNT.findall(text)]
    is_valid = all(unit in _UNITS and (unit == "second" or amount == int(amount)) for amount, unit in amounts)
    return amounts if is_valid and not _AMOUNT.sub("", text).strip() else []


def _span(text: str, first: str, last: str) -> list[tuple[Decimal, str]]:
    """Parse an interval with a range of units, as in `'1 02:30' day to minute`."""
    if not {first, last} <= set(_SPAN_UNITS):
        return []
    units = _SPAN_UNITS[_SPAN_UNITS.index(first) : _SPAN_UNITS.index(last) + 1]
    parts = re.split("[- :]", text.lstrip("+-"))
    sign = "-" if text.startswith("-") else ""
    if len(parts) != len(units):
        return []
    return _amounts(" ".join(f"{sign}{part} {unit}" for part, unit in zip(parts, units, strict=True)))


def data_type(node: exp.Expr) -> Type:
    name = getattr(node.this, "name", "")
    if name in _TYPES:
        return _TYPES[name]
    if name == "ARRAY" and len(node.expressions) == 1:
        return types.array_of(data_type(node.expressions[0]))
    if name == "MAP" and len(node.expressions) == 2:
        return types.map_of(*map(data_type, node.expressions))
    if name == "STRUCT" and node.expressions and all(isinstance(part, exp.ColumnDef) for part in node.expressions):
        return Type("struct", fields=tuple((part.name, data_type(part.args["kind"])) for part in node.expressions))
    if name == "DECIMAL" and len(node.expressions) <= 2 and all(part.name.isdecimal() for part in node.expressions):
        precision, scale, *_ = [*([int(part.name) for part in node.expressions] or [10]), 0]
        if 0 < precision <= types.MAX_PRECISION and scale <= precision:
            return types.decimal(precision, scale)
    raise RuleError(f"the type {spelling(node)} is not supported")
