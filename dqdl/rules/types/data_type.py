"""Whether values are of a type without loss."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from fractions import Fraction

from dqdl.common.names import nearest
from dqdl.errors import RuleError
from dqdl.rules.base import Analysis, Check, Finding, RuleType, tested
from dqdl.rules.columns import RuleColumn
from dqdl.rules.compliance import compliance, gather, null_hint, row_test
from dqdl.rules.conditions import each_number
from dqdl.rules.context import Context
from dqdl.rules.signature import COLUMN, Mistake, Operands, Signature, TagSpec
from dqdl.rules.wording import share_of, with_article
from dqdl.syntax import tree
from dqdl.syntax.tree import Operator, Rule
from dqdl.vocabulary import types
from dqdl.vocabulary.expressions import (
    FALSE,
    ISO_DATE,
    ISO_ZONE,
    TRUE,
    Choose,
    Compare,
    ConstantValue,
    Convert,
    Expr,
    IsIn,
    IsNull,
    IsTrue,
    Matches,
    OnText,
    Replace,
    survives,
)
from dqdl.vocabulary.types import DATE, DOUBLE, MAX_DECIMAL_DIGITS, STRING, TIMESTAMP, DataType, Kind

_ANY_DECIMAL = DataType(Kind.DECIMAL, "decimal")
_TYPES = {
    "INTEGER": types.INT,
    "INT": types.INT,
    "LONG": types.BIGINT,
    "BIGINT": types.BIGINT,
    "DOUBLE": DOUBLE,
    "FLOAT": types.FLOAT,
    "DECIMAL": _ANY_DECIMAL,
    "NUMERIC": _ANY_DECIMAL,
    "BOOLEAN": types.BOOLEAN,
    "BOOL": types.BOOLEAN,
    "DATE": DATE,
    "TIMESTAMP": TIMESTAMP,
    "STRING": STRING,
    "VARCHAR": STRING,
}
_IN_WORDS = {
    Kind.INTEGER: "a whole number",
    Kind.FLOAT: "a number",
    Kind.DECIMAL: "a decimal number",
    Kind.BOOLEAN: "true or false",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a date and time",
    Kind.TEXT: "text",
}
DATE_FORMATS = [
    layout.replace("-", separator)
    for layout in ("yyyy-MM-dd", "dd-MM-yyyy", "MM-dd-yyyy", "yyyy-MM", "MM-yyyy", "dd-MM", "MM-dd")
    for separator in "-/"
]
_BOOLEANS = ("true", "t", "yes", "y", "1", "false", "f", "no", "n", "0")
_FINITE = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_MIDNIGHT = rf"{ISO_DATE}([ T]00?:00?(:00?(\.0*)?)?({ISO_ZONE})?)?"
_LEAP_YEAR = "2000"


def _named_type(name: str) -> DataType | None:
    if sized := re.fullmatch(r"(?:DECIMAL|NUMERIC) *\( *([0-9]{1,2}) *(?:, *([0-9]{1,2}) *)?\)", name.strip().upper()):
        precision, scale = int(sized[1]), int(sized[2] or 0)
        return types.decimal(precision, scale) if max(1, scale) <= precision <= MAX_DECIMAL_DIGITS else None
    return _TYPES.get(name.strip().upper())


class ColumnDataType(RuleType):
    """Each value is of the type without loss, whatever type the column declares. A null fails; `!=` inverts each row.

    The types are INTEGER (INT), LONG (BIGINT), FLOAT, DOUBLE, DECIMAL (NUMERIC) with or without `(p,s)`,
    BOOLEAN (BOOL), DATE, TIMESTAMP and STRING (VARCHAR). Dates are ISO unless `with format` gives one of yyyy-MM-dd,
    dd-MM-yyyy, MM-dd-yyyy, yyyy-MM, MM-yyyy, dd-MM and MM-dd, each also with `/`.
    """

    name = "ColumnDataType"
    signature = Signature(
        (COLUMN,),
        (Operands.TEXT,),
        (Operator.EQUAL, Operator.NOT_EQUAL),
        where=True,
        threshold=True,
        tags=(TagSpec("format", "text"),),
        row_outcomes=True,
    )
    example = 'ColumnDataType "quantity" = "INTEGER"'

    def sentence(self, rule: Rule) -> str:
        assert rule.condition
        name, layout = _type_name(rule), rule.tag("format")
        wanted = _named_type(name)
        assert wanted
        kind = _IN_WORDS[wanted.kind] + (f" that fits {wanted.name}" if "(" in name else "")
        kind += f" written as {layout}" if layout and wanted.is_time else ""
        verb = "is not" if rule.condition.operator is Operator.NOT_EQUAL else "is"
        value = f"{with_article(rule.arguments[0])} that {verb} {kind}"
        return share_of(rule.threshold, "row", f"has {value}", f"have {value}")

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        if rule.condition is None:
            return
        name = _type_name(rule)
        if _named_type(name) is None:
            guess = None if "(" in name else nearest(name, _TYPES)
            known = "the types are INTEGER, LONG, FLOAT, DOUBLE, DECIMAL(p,s), BOOLEAN, DATE, TIMESTAMP and STRING"
            advice = f"did you mean {guess}?" if guess else known
            yield Mistake(rule.condition.operands[0], f'unknown data type "{name}"', advice)

    def plan(self, rule: Rule, context: Context) -> Check:
        assert rule.condition
        column, name = context.column(rule.arguments[0]), _type_name(rule)
        wanted, layout = _named_type(name), rule.tag("format")
        assert wanted
        fits = IsTrue(_fits(column, wanted, None if layout is None else str(layout))) & ~column.is_null
        inverted = rule.condition.operator is Operator.NOT_EQUAL
        test = row_test(rule, context, ~fits if inverted else fits)
        gathered = gather(context, test, [column.stored])

        def find() -> Finding:
            metric = f"Column.{column.name}.ColumnDataType.Compliance"
            failing = f"{'' if inverted else 'not '}{name.strip().upper()}"
            hints = null_hint(column, gathered())
            if wanted.is_time and layout is not None and layout not in DATE_FORMATS:
                hints.append(f"no value fits an unknown format; the formats are {', '.join(DATE_FORMATS)}")
            elif wanted == DATE and layout is None and any("/" in str(value) for value, _ in gathered().values):
                hints.append('only ISO dates count unless a format is given, as in: with format = "MM/dd/yyyy"')
            return compliance(rule, metric, gathered(), failing, *tested(rule))._replace(hints=hints)

        return Check(find, test)

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        raise RuleError("ColumnDataType measures nothing without a type to test; write it as a rule")


def _type_name(rule: Rule) -> str:
    assert rule.condition
    operand = rule.condition.values[0]
    return operand.value if isinstance(operand, tree.Text) else str(operand)


def _fits(column: RuleColumn, wanted: DataType, layout: str | None) -> Expr:
    if wanted == STRING:
        return TRUE
    if column.holds_text:
        if wanted.is_time:
            column.require_characters()
        return _text_fits(OnText("trim", column.stored), wanted, layout)
    value, held = column.value(), column.type
    if held.is_number:
        return _number_fits(value, held, wanted)
    if held.kind is Kind.OTHER:
        raise column.unfit("single values")
    if held.kind is Kind.TIMESTAMP and wanted == DATE:
        return survives(column.instant(), TIMESTAMP, DATE)
    return TRUE if held.kind is wanted.kind or (held.is_time and wanted.is_time) else FALSE


def _is_finite(value: Expr, held: DataType) -> Expr:
    return Compare(value, ">", ConstantValue(-math.inf, held)) & Compare(value, "<", ConstantValue(math.inf, held))


def _number_fits(value: Expr, held: DataType, wanted: DataType) -> Expr:
    if wanted.kind is Kind.BOOLEAN:
        return each_number(value, held, Operator.IN, [Fraction(0), Fraction(1)])
    if wanted.kind is Kind.INTEGER:
        return survives(value, held, wanted)
    if wanted.kind is Kind.FLOAT and not held.is_exact:
        return _is_finite(Convert(value, held, wanted), wanted) | ~_is_finite(value, held)
    if wanted.kind is Kind.DECIMAL:
        return _text_fits(Convert(value, held, STRING), wanted, None)
    return TRUE if wanted.kind is Kind.FLOAT else FALSE


def _text_fits(text: Expr, wanted: DataType, layout: str | None) -> Expr:
    match wanted.kind:
        case Kind.BOOLEAN:
            return IsIn(OnText("lower", text), _BOOLEANS, STRING)
        case Kind.INTEGER:
            return ~IsNull(Convert(Replace(text, r"\.0*\z", ""), STRING, wanted))
        case Kind.FLOAT:
            number = Convert(text, STRING, wanted)
            return Choose(Matches(text, _FINITE), _is_finite(number, wanted), ~IsNull(number))
        case Kind.DECIMAL if wanted == _ANY_DECIMAL:
            return Matches(text, _FINITE)
        case Kind.DECIMAL:
            digits = rf"[+-]?0*\d{{0,{wanted.precision - wanted.scale}}}(\.\d{{0,{wanted.scale}}}0*)?"
            scientific = Matches(text, ".*[eE].*") & survives(Convert(text, STRING, DOUBLE), DOUBLE, wanted)
            return Matches(text, _FINITE) & (Matches(text, digits) | scientific)
        case Kind.DATE | Kind.TIMESTAMP if layout is not None:
            return _has_layout(text, layout) if layout in DATE_FORMATS else FALSE
        case Kind.DATE:
            return Matches(text, _MIDNIGHT) & _text_fits(text, TIMESTAMP, None)
    return ~IsNull(Convert(text, STRING, TIMESTAMP))


def _has_layout(text: Expr, layout: str) -> Expr:
    groups = {part: f"${number}" for number, part in enumerate(re.findall(r"\w+", layout), start=1)}
    pattern = re.sub(r"\w+", lambda part: r"(\d{4})" if part[0] == "yyyy" else r"(\d\d?)", layout)
    iso = f"{groups.get('yyyy', _LEAP_YEAR)}-{groups['MM']}-{groups.get('dd', '01')}"
    return Matches(text, pattern) & _text_fits(Replace(text, pattern, iso), TIMESTAMP, None)
