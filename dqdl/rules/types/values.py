"""A condition on every value of a column."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import NamedTuple

from dqdl.rules.base import Analysis, Check, Finding, RuleType, flag, tested
from dqdl.rules.columns import RuleColumn
from dqdl.rules.compliance import bound_hint, compliance, gather, null_hint, row_test
from dqdl.rules.conditions import EXCLUSION, MEMBERSHIP, each_number, each_row
from dqdl.rules.context import Context
from dqdl.rules.lookalikes import column_as_text
from dqdl.rules.measures import ends
from dqdl.rules.operands import Computed, number_of, time_of
from dqdl.rules.signature import COLUMN, Operands, Signature, TagSpec
from dqdl.rules.types.length import length_ends
from dqdl.rules.wording import as_written, bound, share_of, with_article
from dqdl.syntax import tree
from dqdl.syntax.tree import Operand, Operator, Rule
from dqdl.vocabulary.expressions import (
    FALSE,
    TRUE,
    Choose,
    Compare,
    Comparison,
    ConstantValue,
    Convert,
    Expr,
    IsIn,
    IsNull,
    IsTrue,
    Matches,
    OnText,
    any_of,
)
from dqdl.vocabulary.requests import Count
from dqdl.vocabulary.types import DATE, MAX_DECIMAL_DIGITS, STRING, TIMESTAMP, Kind, decimal

_TOO_LONG_FOR_A_FLOAT = 10**13  # from here up, a float confuses numbers that differ in their first decimal places


class _Test(NamedTuple):
    meets: Expr
    readable: Expr = TRUE  # false where the value is not a number or date at all


class ColumnValues(RuleType):
    """Each value meets the condition, on numbers, text or dates.

    A null passes only `!=` and `not in`. If you list `NULL`, it fails those, and passes `=` and `in`.
    Text is read as a number or a date where the condition asks for one, and fails its row if it is not.
    `ignoreCase = "true"` makes text and regexes caseless.
    Text in the condition is never a column: CustomSql compares two columns.
    A regex must cover the whole value. Dates compare by calendar day in UTC, unless both sides have a time of day.
    """

    name = "ColumnValues"
    signature = Signature(
        (COLUMN,),
        (Operands.NUMBER, Operands.TEXT, Operands.DATE, Operands.KEYWORD),
        where=True,
        threshold=True,
        tags=(TagSpec("ignoreCase", "flag"),),
        row_outcomes=True,
    )
    example = 'ColumnValues "status" in ["new", "packed", "shipped"] with threshold >= 0.99'
    measure_name = "range"

    def sentence(self, rule: Rule) -> str:
        value = f"{with_article(rule.arguments[0])} that is {bound(rule.condition, as_written)}"
        value += ", in any letter case" if flag(rule, "ignoreCase") else ""
        return share_of(rule.threshold, "row", f"has {value}", f"have {value}")

    def plan(self, rule: Rule, context: Context) -> Check:
        assert rule.condition
        column = context.column(rule.arguments[0])
        operator, operands = rule.condition.operator, rule.condition.values
        tests = _Tests(column, context.now, caseless=flag(rule, "ignoreCase"))
        test = row_test(rule, context, tests.passes(operator, operands))
        gathered = gather(context, test, [column.stored])
        on_bound = extremes = None
        if operator is Operator.BETWEEN:
            on_bound = context.ask(Count(where=test.scope & tests.passes(Operator.IN, operands)))
        if column.type.is_number or any(map(_is_number, operands)):
            extremes = ends(rule, context, column, column.number()[0], lengths=False)

        name, deciders = f"Column.{column.name}.ColumnValues.Compliance", list(map(str, tested(rule)))
        lookalike = column_as_text(rule, context.engine.column_names(column.table))

        def find() -> Finding:
            finding = compliance(rule, name, gathered(), "failed", *deciders)
            hints = bound_hint(on_bound() if on_bound else 0)
            if column.is_written and column.type.is_time and any(map(_is_number, operands)):
                hints.append('the column holds dates; write a date in quotes, as "2011-01-01"')
            if operator not in EXCLUSION:
                hints += null_hint(column, gathered())
            others = [metric._replace(is_incidental=True) for metric in extremes()] if extremes else ()
            if lookalike and (operator in EXCLUSION or gathered().failed):
                finding = finding._replace(
                    note="; ".join(filter(None, [finding.note, lookalike.message, lookalike.help]))
                )
            return finding._replace(others=others, hints=hints)

        return Check(find, test)

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        column = context.column(rule.arguments[0]).usual()
        if column.type.is_number:
            return ends(rule, context, column, column.value(), lengths=False)
        text = column.stored if column.holds_text else Convert(column.stored, column.type, STRING)
        if column.type.kind is Kind.OTHER:
            raise column.unfit("numbers or text")
        return length_ends(rule, context, column, text)


def _is_number(operand: Operand) -> bool:
    return isinstance(operand, tree.Number | tree.Arithmetic | tree.Call)


class _Tests:
    """Builds the test of a row, by the kind of the operands and the type of the column."""

    def __init__(self, column: RuleColumn, now: datetime, *, caseless: bool) -> None:
        self.column, self.now, self.caseless = column, now, caseless

    def passes(self, operator: Operator, operands: Sequence[Operand]) -> Expr:
        if operator in (Operator.MATCHES, Operator.NOT_MATCHES):
            assert isinstance(operands[0], tree.Text)
            matches = Matches(self.column.text(), ("(?iu)" if self.caseless else "") + operands[0].value)
            return matches if operator is Operator.MATCHES else ~matches
        if operator not in MEMBERSHIP:
            return self._by_kind(operator, operands).meets
        keywords = [name for operand in operands if (name := _keyword(operand))]
        listed = self._by_kind(Operator.IN, [operand for operand in operands if not _keyword(operand)])
        found = any_of([listed.meets, *map(self._is_keyword, keywords)])
        return ~IsTrue(found) & listed.readable if operator in EXCLUSION else found

    def _by_kind(self, operator: Operator, operands: Sequence[Operand]) -> _Test:
        if not operands:
            return _Test(FALSE)
        if all(map(_is_number, operands)):
            return self._numbers(operator, [number_of(operand) for operand in operands])
        if all(isinstance(operand, tree.Text) for operand in operands):
            return _Test(self._texts([operand.value for operand in operands if isinstance(operand, tree.Text)]))
        clocks = [operand.text for operand in operands if isinstance(operand, tree.TimeOfDay)]
        if operator is Operator.IN and len(clocks) == len(operands) and self.column.type.kind is Kind.TEXT:
            return _Test(self._texts(clocks))
        return self._times(operator, [time_of(operand, self.now) for operand in operands])

    def _is_keyword(self, keyword: str) -> Expr:
        column = self.column
        if keyword == "NULL" or (keyword == "EMPTY" and column.is_written):
            return column.is_null
        if not column.holds_text:
            return FALSE
        empty = IsIn(column.stored, ("",), STRING)
        return empty if keyword == "EMPTY" else IsIn(OnText("trim", column.stored), ("",), STRING) & ~empty

    def _readable(self, value: Expr) -> Expr:
        return self.column.is_null | ~IsNull(value)

    def _numbers(self, operator: Operator, bounds: Sequence[Computed]) -> _Test:
        value, held = self.column.number()
        meets, largest = each_number(value, held, operator, bounds), max(abs(int(bound)) for bound in bounds)
        if not held.is_exact and self.column.holds_text and largest >= _TOO_LONG_FOR_A_FLOAT:
            whole_digits = len(str(largest)) + 1
            wide = decimal(MAX_DECIMAL_DIGITS, max(0, MAX_DECIMAL_DIGITS - whole_digits))
            exact = Convert(self.column.plain("numbers"), STRING, wide)
            meets = Choose(IsNull(exact), meets, each_number(exact, wide, operator, bounds))
        if (usual := self.column.usual()) is not self.column and usual.type.is_exact:
            meets = Choose(IsNull(usual.value()), meets, each_number(usual.value(), usual.type, operator, bounds))
        return _Test(meets, self._readable(value))

    def _texts(self, texts: Sequence[str]) -> Expr:
        column = self.column.usual()
        if column.type.is_number and column.hides_odd_values and not column.is_written:
            as_numbers = each_number(column.value(), column.type, Operator.IN, _numbers_among(texts))
            return Choose(IsNull(column.value()), self._as_texts(column, texts), as_numbers)
        return self._as_texts(column, texts)

    def _as_texts(self, column: RuleColumn, texts: Sequence[str]) -> Expr:
        if any(map(str.isdigit, "".join(texts))):  # no other text can be a number or a date
            column.require_characters()
        if column.holds_text and not self.caseless and column.type.kind is not Kind.BOOLEAN:
            return IsIn(column.stored, tuple(texts), STRING)
        if column.holds_text or column.type.kind is Kind.BOOLEAN:
            text = column.stored if column.holds_text else Convert(column.stored, column.type, STRING)
            return IsIn(OnText("lower", text), tuple(text.lower() for text in texts), STRING)
        if not column.type.is_number:
            raise column.unfit("text")
        return each_number(column.value(), column.type, Operator.IN, _numbers_among(texts))

    def _times(self, operator: Operator, bounds: Sequence[date]) -> _Test:
        column = self.column.usual()
        instant = column.instant()
        day = column.value() if column.type.kind is Kind.DATE else Convert(instant, TIMESTAMP, DATE)

        def compare(comparison: Comparison, bound: date) -> Expr:
            if not isinstance(bound, datetime):
                return Compare(day, comparison, ConstantValue(bound, DATE))
            by_instant = Compare(instant, comparison, ConstantValue(bound, TIMESTAMP))
            if column.type.is_time:
                return by_instant if column.type.kind is Kind.TIMESTAMP else compare(comparison, bound.date())
            return Choose(Matches(column.plain("dates"), ".*:.*"), by_instant, compare(comparison, bound.date()))

        if operator is Operator.IN and not any(isinstance(bound, datetime) for bound in bounds):
            return _Test(IsIn(day, tuple(bounds), DATE), self._readable(instant))
        return _Test(each_row(operator, bounds, compare), self._readable(instant))


def _keyword(operand: Operand) -> str | None:
    if isinstance(operand, tree.Keyword):
        return operand.name
    return "EMPTY" if operand == tree.Text("") else None


def _numbers_among(texts: Sequence[str]) -> list[Fraction]:
    return [number for text in texts if (number := _as_number(text)) is not None]


def _as_number(text: str) -> Fraction | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return Fraction(number) if number.is_finite() and abs(number.adjusted()) < 400 and "_" not in text else None
