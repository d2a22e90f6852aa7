"""Spark reserves almost no word, so a column can be called `from` or `limit`. sqlglot must be told where one is."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as Kind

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
