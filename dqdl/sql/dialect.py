"""sqlglot's Spark parser, held to what was written: it keeps calls as calls and follows Spark's precedence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.tokenizer_core import Token, TokenType

from dqdl.errors import RuleError
from dqdl.sql.interpreted import SparkParser

SPAN = "span"  # in the `meta` of an operand: where its first token and its last start

_KEYWORD_CALLS = ("CAST", "TRY_CAST", "EXTRACT", "OVERLAY", "POSITION", "SUBSTR", "SUBSTRING", "TRIM")
_UNITS = ("YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND")
_PLAIN_WORDS = {  # keywords of other statements and dialects, which in a query can only be names
    *("ALTER", "CREATE", "DROP", "FETCH", "GLOB", "GRANT", "LOCK", "NOTNULL", "PARTITIONED_BY", "RETURNING"),
    *("REVOKE", "ROLLBACK", "SERDEPROPERTIES", "UNCACHE", "XOR"),
}
_LEVELS_AT_ONCE = 10
_BEFORE_OPERAND = (TokenType.L_PAREN, TokenType.COMMA, TokenType.ARROW)
_SPARE_STEPS, _STEPS_PER_TOKEN = 50_000, 20
_AMOUNTS = (TokenType.NUMBER, TokenType.STRING)
_SIGNS = (TokenType.DASH, TokenType.PLUS)


class _Parser(SparkParser):
    # sqlglot would rewrite calls for other dialects, changing date patterns, defaults and the order of arguments.
    FUNCTIONS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {name: SparkParser.FUNCTION_PARSERS[name] for name in _KEYWORD_CALLS}
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {"CASE": SparkParser.NO_PAREN_FUNCTION_PARSERS["CASE"]}
    NO_PAREN_FUNCTIONS: ClassVar = {}
    EXTRACT_FUNCTIONS: ClassVar = {}
    TERM: ClassVar = {TokenType.PLUS: exp.Add, TokenType.DASH: exp.Sub, TokenType.DPIPE: exp.DPipe}

    _inner: dict[int, tuple[exp.Expr, int]] | None = None  # by its first token, an expression and the token after it
    _steps = 0

    def _advance(self, times: int = 1) -> None:
        """Advance, within a limit. sqlglot backtracks, which can double the work with each join or level."""
        self._steps += 1
        if self._steps > _SPARE_STEPS + _STEPS_PER_TOKEN * len(self._tokens):
            raise RuleError("the SQL can be read in too many ways, as when a dozen joins have no ON")
        super()._advance(times)

    def _parse_disjunction(self) -> exp.Expr | None:
        if self._inner is None:
            self._parse_inside_out()
        if self._inner and self._index in self._inner:
            parsed, end = self._inner[self._index]
            self._retreat(end)
            return parsed
        return self._spanned(self._curr, super()._parse_disjunction())

    def _parse_inside_out(self) -> None:
        """Parse deep parentheses from the inside.

        A level takes some 25 calls, and would soon exhaust Python's stack.
        """
        self._inner, resume, depth = {}, self._index, 0
        for at, token in reversed(list(enumerate(self._tokens))):
            depth += (token.token_type == TokenType.R_PAREN) - (token.token_type == TokenType.L_PAREN)
            if token.token_type in _BEFORE_OPERAND and depth and depth % _LEVELS_AT_ONCE == 0:
                self._retreat(at + 1)
                if parsed := self._try_parse(self._parse_disjunction):
                    self._inner[at + 1] = (parsed, self._index)
        self._retreat(resume)

    def _parse_unary(self) -> exp.Expr | None:
        return self._spanned(self._curr, super()._parse_unary())

    def _parse_atom(self) -> exp.Expr | None:
        return self._spanned(self._curr, super()._parse_atom())

    def _parse_in(self, this: exp.Expr | None, alias: bool = False) -> exp.In:
        first, parsed = self._curr, super()._parse_in(this, alias)
        self._spanned(first, parsed.args.get("query"))
        return parsed

    def _spanned(self, first: Token, parsed: exp.Expr | None) -> exp.Expr | None:
        if parsed is not None:
            parsed.meta[SPAN] = (first.start, self._prev.start)
        return parsed

    def _parse_bitwise(self) -> exp.Expr | None:
        def ands() -> exp.Expr | None:
            return self._chain(self._parse_term, TokenType.AMP, exp.BitwiseAnd)

        return self._chain(lambda: self._chain(ands, TokenType.CARET, exp.BitwiseXor), TokenType.PIPE, exp.BitwiseOr)

    def _chain(self, operand: Callable[[], exp.Expr | None], token: TokenType, kind: type[exp.Expr]) -> exp.Expr | None:
        this = operand()
        while self._match(token):
            this = self.expression(kind(this=this, expression=operand()))
        return this

    def _parse_bracket(self, this: exp.Expr | None = None) -> exp.Expr | None:
        """Parse only a subscript. sqlglot would take `array(a)[0]` for another dialect's `array[0]`."""
        while self._match(TokenType.L_BRACKET):
            if this is None:
                self.raise_error("Expected something to subscript", self._prev)
            this = exp.Bracket(this=this, expressions=[self._parse_disjunction()])
            if not (this.expressions[0] and self._match(TokenType.R_BRACKET)):
                self.raise_error("Expected a subscript")
        return this

    def _parse_types(self, check_func: bool = False, *args: Any, **options: Any) -> exp.Expr | None:
        """Parse a type, but not among values, where `date(a)` is a call. sqlglot would read its arguments twice."""
        if check_func and self._next.token_type in (TokenType.L_PAREN, TokenType.L_BRACKET):
            return None
        return super()._parse_types(check_func, *args, **options)

    def _parse_interval(self, require_interval: bool = True, parse_function_unit: bool = True) -> exp.Interval | None:
        """Parse an interval as one node: its text, as in `1 day 2 hours`, and any units such as `day to hour`."""
        start = self._index
        if not self._match(TokenType.INTERVAL):
            return None
        words: list[str] = []
        while part := self._interval_part():
            words += part
        if len(words) == 2 and self._match_text_seq("TO") and (last := self._interval_unit()):
            span = exp.IntervalSpan(this=exp.var(words[1]), expression=exp.var(last))
            return exp.Interval(this=exp.Literal.string(words[0]), unit=span)
        if not words and self._match(TokenType.STRING):
            words = [self._prev.text]
        if not words:
            self._retreat(start)
            return None
        return exp.Interval(this=exp.Literal.string(" ".join(words)))

    def _interval_part(self) -> list[str]:
        start = self._index
        negative = self._match_set(_SIGNS) and self._prev.token_type == TokenType.DASH
        if self._match_set(_AMOUNTS):
            amount = self._prev.text.strip()
            if unit := self._interval_unit():
                return [f"-{amount}".removeprefix("--") if negative else amount, unit]
        self._retreat(start)
        return []

    def _interval_unit(self) -> str | None:
        if self._match_texts([*_UNITS, *(f"{unit}S" for unit in _UNITS)]):
            return self._prev.text.lower().removesuffix("s")
        return None


class PlainSpark(Spark):
    Parser = _Parser
    STRICT_JSON_PATH_SYNTAX = False  # or else it logs what it makes of the right side of `->`

    class Tokenizer(Spark.Tokenizer):
        COMMANDS: ClassVar = set()  # sqlglot would take the rest of the text for the argument of a column named `call`
        KEYWORDS: ClassVar = {word: kind for word, kind in Spark.Tokenizer.KEYWORDS.items() if word not in _PLAIN_WORDS}
