"""Parses a predicate or a query, and refuses all that is more than a question about the given tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokenizer_core import TokenType as Kind

from dqdl.common.immutables import frozen
from dqdl.errors import RuleError
from dqdl.sql.dialect import PlainSpark

_COMPARISONS = {Kind.EQ, Kind.NEQ, Kind.NULLSAFE_EQ, Kind.LT, Kind.LTE, Kind.GT, Kind.GTE}
_INFIX = {*_COMPARISONS, Kind.COMMA, Kind.SLASH, Kind.MOD, Kind.DPIPE, Kind.AND, Kind.OR, Kind.BETWEEN, Kind.THEN, None}
_SIGNS = {Kind.PLUS, Kind.DASH, Kind.STAR, Kind.NOT}
_BEFORE_VALUE = {
    *(*_INFIX, *_SIGNS, Kind.L_PAREN, Kind.SELECT, Kind.DISTINCT, Kind.WHERE, Kind.HAVING, Kind.ON),
    *(Kind.ALIAS, Kind.WHEN, Kind.ELSE, Kind.GROUP_BY, Kind.ORDER_BY, Kind.PARTITION_BY),
}
_AFTER_VALUE = {*_INFIX, Kind.R_PAREN, Kind.IS, Kind.ALIAS}
_MAY_START_VALUE = {*_SIGNS, Kind.IN, Kind.LIKE, Kind.ILIKE, Kind.RLIKE, Kind.FROM, Kind.END, Kind.ASC, Kind.DESC}

_TAKE_A_VALUE = {"ALL", "CASE", "DISTINCT", "ELSE", "HAVING", "LIKE", "SELECT", "THEN", "WHEN", "WHERE"}
_OTHER_KEYWORDS = {
    *("ANY", "CROSS", "EXCEPT", "FOR", "FROM", "IN", "INNER", "INSERT", "INTO", "JOIN", "LATERAL", "LIMIT"),
    *("OFFSET", "OUTER", "QUALIFY", "TABLE", "UNION", "USING", "VALUES", "WITH"),
}


def mark_names(tokens: Sequence[Token]) -> None:
    """Make a name of each keyword that stands where only a value can."""
    for at, token in enumerate(tokens):
        word = token.token_type.name
        if word not in _TAKE_A_VALUE and word not in _OTHER_KEYWORDS:
            continue
        before = tokens[at - 1].token_type if at else None
        after = tokens[at + 1].token_type if at + 1 < len(tokens) else None
        if word == "ALL" and before in (Kind.GROUP_BY, Kind.ORDER_BY):
            continue
        ends_value = after in _AFTER_VALUE or (word in _OTHER_KEYWORDS and after in _MAY_START_VALUE)
        if before == Kind.DOT or (before in _BEFORE_VALUE and ends_value):
            token.token_type = Kind.IDENTIFIER


DOUBLE_QUOTED = "double_quoted"  # in the `meta` of a literal

_QUERY_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.VALUES, TokenType.FROM)
_REACH_OUTSIDE = ("reflect", "try_reflect", "java_method", "identifier")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CURLY_QUOTES = tuple("\u2018\u2019\u201a\u201c\u201d\u201e")
_LONGEST_NUMBER = 1_000  # Python refuses to read a few thousand digits
_TOO_DEEP = "the SQL is nested too deeply"
_ONLY_GIVEN_TABLES = "SQL can read only primary and the named references"


@frozen
class Statement:
    """A parsed query or condition.

    Names are in lower case, as Spark ignores their case. The tree is shared: copy it before changing it.
    """

    tree: exp.Expr

    @cached_property
    def tables(self) -> frozenset[str]:
        """The tables named after FROM or JOIN, less those that WITH defines. A predicate also reads primary."""
        named = (node for node in self.tree.find_all(exp.Table) if not is_range(node))
        return frozenset(table_name(node).lower() for node in named if not _is_cte(node))

    @cached_property
    def names(self) -> frozenset[str]:
        """Return every name that may be a column. Aliases and struct fields are among them."""
        return frozenset(node.name.lower() for node in self.tree.find_all(exp.Identifier))

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        """The name in each `:name`."""
        return tuple(node.name for node in self.tree.find_all(exp.Placeholder))

    @cached_property
    def functions(self) -> frozenset[str]:
        """The functions that are called, with the database of any that has one. A hint calls nothing."""
        calls = (node for node in self.tree.find_all(exp.Anonymous) if not node.find_ancestor(exp.Hint))
        return frozenset(
            "." * (isinstance(node.parent, exp.Dot) and node.arg_key != "this") + node.name.lower() for node in calls
        )

    @cached_property
    def reads_every_column(self) -> bool:
        stars = (star for star in self.tree.find_all(exp.Star) if not _is_row_count(star.parent))
        return any(stars) or any(join.method for join in self.tree.find_all(exp.Join))

    @cached_property
    def tolerates_extra_columns(self) -> bool:
        """Whether a column that is added to its tables, or to what it selects, changes nothing else."""
        if any(alias.columns for alias in self.tree.find_all(exp.TableAlias)):
            return False
        if not self.reads_every_column:
            return True
        by_place = any(isinstance(key.this, exp.Literal | exp.Var) for key in self.tree.find_all(exp.Ordered))
        by_name = any(join.method for join in self.tree.find_all(exp.Join))
        stars = (star for star in self.tree.find_all(exp.Star) if not _is_row_count(star.parent))
        return not (by_place or by_name) and all(map(_only_hands_on, stars))

    @cached_property
    def has_subquery(self) -> bool:
        return self.tree.find(exp.Query, exp.Values) is not None

    def columns_among(self, columns: Iterable[str]) -> list[str]:
        """Return the columns of a table that the statement may read."""
        return [name for name in columns if self.reads_every_column or name.lower() in self.names]


@lru_cache(maxsize=1024)
def parse_predicate(text: str) -> Statement:
    tokens = tokens_of(text)
    if tokens[0].token_type == TokenType.SELECT:
        raise RuleError("where takes a condition, not a query")
    return _parse(text, tokens, exp.Condition)


@lru_cache(maxsize=1024)
def parse_query(text: str) -> Statement:
    tokens = tokens_of(text)
    if tokens[0].token_type in _QUERY_STARTS:
        statement = _parse(text, tokens, None)
        if isinstance(statement.tree, exp.Query | exp.Values):
            return statement
    raise RuleError("the SQL must be a query, starting with SELECT or WITH")


def parse_statement(text: str, *, is_condition: bool) -> Statement:
    return parse_predicate(text) if is_condition else parse_query(text)


def parse_schema(text: str) -> exp.Expr:
    """Parse a type, or the fields of a struct as in `a int, b string`."""
    is_type = re.match(r"\s*\w+\s*<", text)
    written = text if is_type else f"struct<{text}>"
    return _parse(written, tokens_of(written), exp.DataType).tree


def table_name(node: exp.Table) -> str:
    return ".".join(part.name for part in node.parts)


def has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, part in node.args.items() if part)


def is_range(node: exp.Table) -> bool:
    return isinstance(node.this, exp.Anonymous) and node.this.name.lower() == "range" and not node.db


@contextmanager
def bounded_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise RuleError(_TOO_DEEP) from None


def tokens_of(text: str) -> list[Token]:
    if _SURROGATE.search(text):
        raise RuleError("the SQL is not valid Unicode")
    try:
        tokens = PlainSpark().tokenize(text)
    except TokenError:
        raise RuleError("SQL syntax error: a quote or comment is not closed, or a literal is malformed") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise RuleError("the SQL is empty")
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise RuleError("the SQL must be a single statement")
    for token in tokens:
        if advice := _advice(token):
            raise RuleError(f"{_syntax_error(token.line, token.col, text[token.start : token.end + 1])}; {advice}")
    if any(token.token_type == TokenType.NUMBER and len(token.text) > _LONGEST_NUMBER for token in tokens):
        raise RuleError(f"a number in SQL is longer than {_LONGEST_NUMBER:,} characters")
    mark_names(tokens)
    return tokens


def _advice(token: Token) -> str | None:
    """Return advice on a token that comes from a template, another dialect or a word processor."""
    if token.token_type == TokenType.VAR and token.text.startswith(_CURLY_QUOTES):
        return "text needs straight quotes (')"
    if token.token_type == TokenType.PARAMETER and token.text == "@":
        return "Spark SQL has no @variables"
    if token.token_type in (TokenType.L_BRACE, TokenType.PARAMETER):
        return "is it a template that was not filled in?"
    return "text in Spark SQL takes no N before it" if token.token_type == TokenType.NATIONAL_STRING else None


def _parse(text: str, tokens: list[Token], kind: type[exp.Expr] | None) -> Statement:
    parser = PlainSpark().parser()
    try:
        with bounded_depth():
            (tree,) = parser.parse_into(kind, tokens, text) if kind else parser.parse(tokens, text)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise RuleError(_TOO_DEEP) from None
        place = error.errors[0]
        raise _syntax_error(place["line"], place["col"], place["highlight"]) from None
    if tree is None:
        raise _syntax_error(tokens[0].line, tokens[0].col, tokens[0].text)
    for node in tree.walk():
        _guard(node)
        if isinstance(node, exp.Literal) and "start" in node.meta:
            node.meta[DOUBLE_QUOTED] = text[node.meta["start"]] == '"'
    return Statement(tree)


def _syntax_error(line: int, last_column: int, word: str) -> RuleError:
    return RuleError(f'SQL syntax error at line {line}, column {max(1, last_column - len(word) + 1)}, near "{word}"')


def _guard(node: exp.Expr) -> None:
    if isinstance(node, exp.Table) and not (isinstance(node.this, exp.Identifier) or is_range(node)):
        raise RuleError(f'{_ONLY_GIVEN_TABLES}, not the table function "{node.this.name}"')
    if isinstance(node, exp.Anonymous) and node.name.lower() in _REACH_OUTSIDE:
        raise RuleError(f"{_ONLY_GIVEN_TABLES}, so {node.name.lower()}() is not allowed")
    if isinstance(node, exp.Into | exp.DML | exp.DDL | exp.Command):
        raise RuleError("the SQL must be a query, and cannot write")


def _is_cte(table: exp.Table) -> bool:
    """Whether a WITH that is in sight defines this name. A definition sees only those before it."""
    name = table_name(table).lower()
    child: exp.Expr = table
    while (parent := child.parent) is not None:
        clause = parent.args.get("with_")
        if isinstance(parent, exp.With):
            in_sight = parent.expressions[: child.index]
        else:
            in_sight = clause.expressions if clause and clause is not child else []
        if any(cte.alias.lower() == name for cte in in_sight):
            return True
        child = parent
    return False


def _only_hands_on(star: exp.Expr) -> bool:
    select = star.parent.parent if isinstance(star.parent, exp.Column) else star.parent
    is_plain = isinstance(select, exp.Select) and not (select.args.get("distinct") or select.args.get("group"))
    return is_plain and not star.find_ancestor(exp.SetOperation, exp.In)


def _is_row_count(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == "count"
