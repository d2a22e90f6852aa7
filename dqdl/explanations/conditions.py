"""Names, values and ranges as Spark SQL that can be pasted between the double quotes of `where`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import ROUND_CEILING, Context, Decimal
from functools import cache
from typing import Any

from dqdl.vocabulary.types import DOUBLE, DataType, Kind

_BARE_CALLS = ("user", "current_user", "session_user", "current_date", "current_time", "current_timestamp")
_TEMPLATE_START = re.compile(r"(?<=[${])(?=\{)|(?<=%)(?=\()")
_CLOCK_PARTS = ("hour", "minute", "second", "microsecond")
_EXACT = Context(prec=1_000)


def reference(path: Sequence[str]) -> str:
    """Return a column, or a field inside one."""
    return ".".join(name if _is_bare(name) else f"`{name.replace('`', '``')}`" for name in path)


def _is_bare(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name.lower() not in _keywords()


@cache
def _keywords() -> frozenset[str]:
    """Return the words that may mean something else than a column. The name of a type is mostly safe."""
    from sqlglot.dialects.spark import Spark

    types = Spark.parser_class.TYPE_TOKENS
    words = (text for text, token in Spark.tokenizer_class.KEYWORDS.items() if token not in types)
    return frozenset([*" ".join(words).lower().split(), *_BARE_CALLS, "null", "interval"])


def literal(value: Any, held: DataType) -> str:
    """Return SQL that equals this value of a column of that type."""
    if isinstance(value, str):
        # SQL refuses a literal that looks like an unfilled template, and a job would fill it in.
        parts = [f"'{''.join(map(_escaped, part))}'" for part in _TEMPLATE_START.split(value)]
        return parts[0] if len(parts) == 1 else f"concat({', '.join(parts)})"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return f"timestamp '{value.isoformat(' ')}'"
    if isinstance(value, date):
        return f"date '{value.isoformat()}'"
    if isinstance(value, float):
        return _float(value, held)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _escaped(character: str) -> str:
    if character in "\\'":
        return f"\\{character}"
    if character.isprintable() and character != '"':
        return character
    return f"\\u{ord(character):04X}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08X}"


def _float(value: float, held: DataType) -> str:
    if not math.isfinite(value):
        return f"double('{'NaN' if math.isnan(value) else 'Infinity' if value > 0 else '-Infinity'}')"
    if held.kind is Kind.FLOAT and held != DOUBLE and not value.is_integer():
        import numpy as np

        return f"float({np.float32(value)!s})"  # the double 0.1 is not the float 0.1
    return str(int(value)) if value.is_integer() and abs(value) < 2**24 else repr(value)


def bound(name: str, held: DataType, below: Any, above: Any, *, is_lower: bool) -> str:
    """Return a comparison that parts two neighbouring values, at the roundest value that does."""
    inside = above if is_lower else below
    cut = next((each for each in _round_values(below, above, inside) if below <= each <= above), inside)
    if is_lower:
        return f"{name} {'>' if cut == below else '>='} {literal(cut, held)}"
    return f"{name} {'<=' if cut == below else '<'} {literal(cut, held)}"


def _round_values(below: Any, above: Any, inside: Any) -> Iterator[Any]:
    """Yield candidates for a cut, roundest first."""
    if isinstance(above, datetime):
        yield from (above.replace(**dict.fromkeys(_CLOCK_PARTS[at:], 0)) for at in range(len(_CLOCK_PARTS)))  # type: ignore[arg-type]
    elif isinstance(above, int | float | Decimal):
        if not (math.isfinite(below) and math.isfinite(above)):
            yield from filter(math.isfinite, (below, above))
            return
        low, high = Decimal(str(below)), Decimal(str(above))
        for power in range(max(abs(low), abs(high)).adjusted() + 1, _EXACT.subtract(high, low).adjusted() - 1, -1):
            step = Decimal(1).scaleb(power)
            if _EXACT.remainder(Decimal(str(inside)), step) == 0:
                yield inside
            yield type(above)(_EXACT.add(low.quantize(step, ROUND_CEILING, _EXACT), 0))


def within(row_filter: str, condition: str) -> str:
    """Return the condition, narrowed to a rule's own filter if it has one."""
    return f"({row_filter}) and {condition}" if row_filter else condition
