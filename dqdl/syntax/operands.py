"""Builds nodes from the grammar's conditions: literals are read and constants resolved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from lark import Token, v_args
from lark.tree import Meta
from lark.visitors import Transformer_NonRecursive

from dqdl.common.names import nearest
from dqdl.diagnostics import Diagnostic, SourceText, Span
from dqdl.syntax import strings, tree
from dqdl.syntax.grammar import span_of
from dqdl.syntax.limits import MAX_BYTES, MAX_DIGITS, MAX_DURATION
from dqdl.syntax.messages import about_word
from dqdl.syntax.tree import Operand, Operator

Written = Operand | Token  # a string, a constant or a word cannot be read before its condition is known


def span(meta: Meta) -> Span:
    return Span(meta.start_pos, meta.end_pos)


def inside(string: Token) -> str:
    return string[1:-1]


@v_args(meta=True, inline=True)
class ConditionBuilder(Transformer_NonRecursive[Token, Any]):
    """Builds the nodes of a condition.

    Each method is named after a rule of the grammar. After a mistake it returns a stand-in, and carries on.
    """

    def __init__(self, source: SourceText) -> None:
        super().__init__(visit_tokens=False)
        self.source = source
        self.mistakes: list[Diagnostic] = []
        self.constants: dict[str, tree.Constant] = {}

    def _refuse(self, place: Span | None, message: str, help: str | None = None) -> None:
        self.mistakes.append(self.source.error(place, message, help))

    def comparison(self, meta: Meta, operator: Token, operand: Written) -> tree.Condition:
        return tree.Condition(Operator(operator), self._operands([operand]), span=span(meta))

    def between(self, meta: Meta, negated: Token | None, *bounds: Written) -> tree.Condition:
        operator = Operator.NOT_BETWEEN if negated else Operator.BETWEEN
        return tree.Condition(operator, self._operands(bounds), span=span(meta))

    def membership(self, meta: Meta, negated: Token | None, *members: Written) -> tree.Condition:
        operator = Operator.NOT_IN if negated else Operator.IN
        return tree.Condition(operator, self._operands(members, in_list=True), span=span(meta))

    def matches(self, meta: Meta, negated: Token | None, pattern: Token) -> tree.Condition:
        operator = Operator.NOT_MATCHES if negated else Operator.MATCHES
        return tree.Condition(operator, (tree.Text(inside(pattern), span=span_of(pattern)),), span=span(meta))

    def sum(self, meta: Meta, left: Operand, *rest: Any) -> Operand:
        for operator, right in zip(rest[::2], rest[1::2], strict=True):
            left = tree.Arithmetic(operator.value, left, right, span=Span(meta.start_pos, right.span.end))
        return left

    product = sum

    def parenthesized(self, meta: Meta, inner: Operand) -> Operand:
        match inner:
            case tree.Arithmetic("+" | "-" as sign, tree.Now(None), tree.Duration() as offset):
                return tree.Now(offset, sign, span=span(meta))
            case tree.Now() | tree.Duration() | tree.Size():
                self._refuse(span(meta), "these parentheses cannot be here", f"write {inner}")
        return replace(inner, span=span(meta))

    def call(self, meta: Meta, function: Token, *arguments: Operand) -> tree.Call:
        return tree.Call(function.value, arguments, span=span(meta))

    def now(self, meta: Meta, _: Token) -> tree.Now:
        return tree.Now(span=span(meta))

    def keyword(self, meta: Meta, name: Token) -> tree.Keyword:
        return tree.Keyword(name.value.upper(), span=span(meta))

    def number(self, meta: Meta, *parts: Token) -> tree.Number:
        return tree.Number(self._decimal("".join(parts), span(meta)), span=span(meta))

    def duration(self, meta: Meta, amount: Token, unit: Token) -> tree.Duration:
        one = tree.Duration(1, unit.value.removesuffix("s") + "s", span=span(meta))
        return replace(one, amount=self._amount(amount, one.unit, MAX_DURATION // one.value))

    def size(self, meta: Meta, amount: Token, unit: Token) -> tree.Size:
        one = tree.Size(1, unit.value, span=span(meta))
        return replace(one, amount=self._amount(amount, one.unit, MAX_BYTES // one.bytes))

    def _decimal(self, written: str, place: Span) -> Decimal:
        if sum(map(str.isdigit, written)) > MAX_DIGITS:
            self._refuse(place, f"this number is too long; the limit is {MAX_DIGITS} digits")
            return Decimal(0)
        return Decimal(written)

    def _amount(self, written: Token, unit: str, most: int) -> int:
        amount = self._decimal(written, span_of(written))
        if "." in written:
            self._refuse(span_of(written), f"the number of {unit} must be whole", "use a smaller unit")
        elif amount > most:
            self._refuse(span_of(written), f"this is too much; the limit is {most:,} {unit}")
        return min(int(amount), most)

    def _operands(self, operands: Sequence[Written], in_list: bool = False) -> tuple[Operand, ...]:
        # Glue has no timestamp literal, so there a list of timestamps and other text is a valid list of text.
        among_text = in_list and any(
            isinstance(each, Token) and (each.type != "STRING" or not strings.is_moment(inside(each)))
            for each in operands
        )
        return tuple(self._read(each, in_list, among_text) if isinstance(each, Token) else each for each in operands)

    def _read(self, token: Token, in_list: bool, among_text: bool) -> Operand:
        place = span_of(token)
        if token.type == "CONSTANT":
            return self._use(token, in_list)
        if token.type == "WORD":
            self._refuse(place, *about_word(token))
            return tree.Text(token.value, span=place)
        written = inside(token)
        if strings.is_moment(written) and not (among_text and strings.TIMESTAMP.fullmatch(written)):
            try:
                return tree.read_moment(written, place)
            except ValueError as error:
                kind = "date" if strings.DATE.fullmatch(written) else "time"
                as_text = strings.quote_value(written)
                self._refuse(place, f"there is no such {kind} as {token}: {error}", f"to mean text, write {as_text}")
        return tree.Text(strings.read_value(written), span=place)

    def _use(self, token: Token, in_list: bool) -> tree.ConstantUse:
        place = span_of(token)
        value = self._constant(token, list_allowed=in_list)
        values = (
            tree.Text(strings.read_value(item), span=place) if isinstance(item, str) else replace(item, span=place)
            for item in ((value,) if isinstance(value, str) else value)
        )
        return tree.ConstantUse(token[1:], tuple(values), span=place)

    def _constant(self, token: Token, list_allowed: bool = False) -> str | tuple[str | tree.Keyword, ...]:
        constant = self.constants.get(token[1:])
        if constant is None:
            guess = nearest(token[1:], self.constants)
            help = f"did you mean ${guess}?" if guess else f'define it above the rules: {token[1:]} = "..."'
            self._refuse(span_of(token), f"unknown constant {token}", help)
            return ""
        if not isinstance(constant.value, str) and not list_allowed:
            self._refuse(span_of(token), f"{token} is a list", "a list can only follow in or not in")
            return ""
        return constant.value
