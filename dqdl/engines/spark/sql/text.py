"""Writes SQL anew from the tokens that were vetted, so that Spark cannot read into it what our parser did not."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dqdl.engines.spark.literals import quoted
from dqdl.engines.spark.sql import amending, dates, uses
from dqdl.engines.spark.sql.rewrites import applied
from dqdl.errors import RuleError
from dqdl.sql.parameters import Parameters
from dqdl.sql.parser import Statement, table_name, tokens_of
from dqdl.sql.values.amendments import Amendments

_PLAIN_TOKEN = re.compile(r"[\w\s.+-]+|->|[xX]'[0-9a-fA-F]*'|[!%&()*,/:<=>\[\]^|~]+", re.ASCII)
_WITHOUT_PARENTHESES = ("current_date", "current_timestamp")


def rewritten(
    text: str,
    statement: Statement,
    now: datetime,
    columns: Collection[str],
    times: Collection[str],
    found: Amendments,
    has_text: bool,
    parameters: Parameters,
    date_policy: str,
) -> str:
    """Without comments and hints, and with the run's clock.

    `times` are those `columns` that hold times, in lower case. `has_text` says that the tables have the
    characters that `found` asks for, in columns of their own.
    """
    tokens = list({token.start: token for token in reversed(tokens_of(text))}.values())[::-1]  # 1L is three of them
    replaced = dict.fromkeys((token.start for token in tokens if token.token_type is TokenType.HINT), "")
    replaced |= _clock(tokens, now, {name.lower() for name in columns}) | _dotted_tables(tokens, statement)
    replaced |= {word.meta["start"]: _literal(time) for word, time in uses.times_in_words(statement, times, now)}
    for colon, name in pairwise(tokens):
        if colon.token_type is TokenType.COLON and name.text in statement.placeholders:
            replaced |= {colon.start: "", name.start: _literal(parameters[name.text])}
    for word, following in pairwise(tokens):
        if word.token_type in (TokenType.WHERE, TokenType.HAVING) and following.token_type is TokenType.L_PAREN:
            replaced[word.start] = f"{word.text} true AND "  # Spark takes `t where (flag)` for an alias and its columns
    written, end = {}, -1
    for token in tokens:
        new = replaced[token.start] if token.start in replaced else _token(token, text)
        written[token.start] = " " * (token.start > end + 1) + new
        end = token.end
    changes = [*amending.rewrites(found, tokens, has_text=has_text), *dates.guards(tokens, parameters, date_policy)]
    return applied(changes, written)


def _token(token: Token, text: str) -> str:
    source = text[token.start : token.end + 1]
    if token.token_type in (TokenType.STRING, TokenType.RAW_STRING):
        return f" {_string(token.text)} "
    if token.token_type is TokenType.IDENTIFIER or (token.token_type is TokenType.VAR and not source.isascii()):
        return f" {quoted(token.text)} "
    if not _PLAIN_TOKEN.fullmatch(source):
        raise RuleError(f'the SQL "{source[:60]}" is not supported here')
    return source


def _string(value: str) -> str:
    """Nothing in it can end it, or be taken for a variable."""

    def escaped(character: re.Match[str]) -> str:
        return "\\u" + character[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return "'" + re.sub(r"[^ -~]|['\\${}]", escaped, value) + "'"


def _literal(value: str | int | float | Decimal | bool) -> str:
    if isinstance(value, str):
        return f" {_string(value)} "
    return f"({value:f})" if isinstance(value, Decimal) else f"({value})"


def _clock(tokens: list[Token], now: datetime, columns: Collection[str]) -> dict[int, str]:
    moment, day = f"TIMESTAMP '{now.isoformat(' ')}'", f"DATE '{now.date()}'"
    constants = {
        **dict.fromkeys(("current_timestamp", "now", "localtimestamp"), moment),
        **dict.fromkeys(("current_date", "curdate"), day),
        "unix_timestamp": f"unix_seconds({moment})",
        "current_timezone": "'UTC'",
    }
    replaced: dict[int, str] = {}
    for at, token in enumerate(tokens):
        name, following = token.text.lower(), tokens[at + 1 : at + 3]
        is_text = token.token_type in (TokenType.STRING, TokenType.RAW_STRING)
        if name not in constants or is_text or (at and tokens[at - 1].token_type in (TokenType.DOT, TokenType.ALIAS)):
            continue
        if [each.token_type for each in following] == [TokenType.L_PAREN, TokenType.R_PAREN]:
            replaced |= {token.start: f" {constants[name]} ", **{each.start: "" for each in following}}
        elif name in _WITHOUT_PARENTHESES and name not in columns:
            replaced[token.start] = f" {constants[name]} "
    return replaced


def _dotted_tables(tokens: list[Token], statement: Statement) -> dict[int, str]:
    """A reference can be called `shop.orders`, which Spark would look for in its catalog."""
    replaced: dict[int, str] = {}
    for table in statement.tree.find_all(exp.Table):
        if len(table.parts) > 1:
            alias = "" if table.alias else f" AS {quoted(table.name)}"
            replaced |= _spanning(tokens, table.parts, quoted(table_name(table)) + alias)
    for column in statement.tree.find_all(exp.Column):
        if column.db and f"{column.db}.{column.table}".lower() in statement.tables:
            replaced |= _spanning(tokens, column.parts[:-1], quoted(column.table))
    return replaced


def _spanning(tokens: list[Token], names: list[exp.Expr] | list[exp.Identifier | exp.Star], new: str) -> dict[int, str]:
    start, end = names[0].meta["start"], names[-1].meta["end"]
    return {token.start: new if token.start == start else "" for token in tokens if start <= token.start <= end}
