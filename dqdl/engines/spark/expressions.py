"""Row expressions as Spark SQL. Text costs one call to the JVM, where a tree of Columns costs several for each node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from dqdl.engines.spark.conversions import convert
from dqdl.engines.spark.faults import raising
from dqdl.engines.spark.literals import constant, text
from dqdl.errors import RegexError
from dqdl.regexes.effort import longest_safe_text
from dqdl.regexes.parser import parse
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.types import Kind

_WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_ON_TEXT = {"length": "length({})", "lower": "lower({})", "trim": f"btrim({{}}, {text(_WHITE_SPACE)})"}
_CLASS = re.compile(r"\[[^\]]*\]")
_RANGE = re.compile("[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]")
_ESCAPES = re.compile(r"\\Q.*?(?:\\E|(?P<unclosed>\Z))|\\.", re.DOTALL)


def translate(expression: Expr, look_up: Callable[[Expr], str]) -> str:
    """`look_up` gives fields, and whatever depends on more than a row's own values."""

    def sql(part: Expr) -> str:
        return translate(part, look_up)

    match expression:
        case ex.Constant(value, held):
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
    return look_up(expression)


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


def own_parts(expressions: Iterable[Expr]) -> Iterator[Expr]:
    """These and all inside them that are about the same table, each after its own parts."""
    for expression in expressions:
        yield from own_parts(expression.ours if isinstance(expression, ex.InTable) else ex.expressions_in(expression))
        yield expression
