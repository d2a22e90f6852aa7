"""The LALR parser, and the tokens that it is fed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path

from lark import Lark, ParseTree, Token

from dqdl.diagnostics import Span


@cache
def _lark() -> Lark:
    # The tables are a pickle, so they lie beside this module's bytecode, which whoever runs it trusts already.
    # Where that folder cannot be written, Lark builds them at each start.
    tables = Path(cache_from_source(__file__)).with_suffix(".tables")
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    return Lark(
        Path(__file__).with_name("dqdl.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start="ruleset",
        propagate_positions=True,
        cache=str(tables),
    )


def tokenize(text: str) -> list[Token]:
    return list(scan(text))


def scan(text: str) -> Iterator[Token]:
    """Yield every token but white space. Comments are among them, and a character that fits nowhere is a STRAY."""
    return (token for token in _lark().lex(text, dont_ignore=True) if token.type != "SPACE")


def significant(tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens as the grammar takes them: no comments, and an analyzer's `with a = 1, b = 2` as two `with`."""
    kept = [token for token in tokens if token.type != "COMMENT"]
    in_analyzers = False
    for index, token in enumerate(kept):
        if token.type in ("RULES", "ANALYZERS"):
            in_analyzers = token.type == "ANALYZERS"
        elif in_analyzers and token.type == "COMMA" and index >= 4 and kept[index - 4].type == "WITH":
            following = kept[index + 1 : index + 3]
            if [each.type for each in following] == ["WORD", "EQUAL"] and following[0][0].islower():
                kept[index] = token.update(type="WITH")
    return kept


def derive(tokens: Sequence[Token]) -> ParseTree:
    """Parse the tokens. Raises Lark's UnexpectedToken at the first that does not fit."""
    parser = _lark().parse_interactive("")
    for token in tokens:
        parser.feed_token(token)
    tree: ParseTree = parser.feed_eof(tokens[-1] if tokens else None)  # type: ignore[no-untyped-call]
    return tree


def nesting(token: Token) -> int:
    """Return 1 for a bracket that opens, -1 for one that closes, else 0."""
    return (token.type in ("LPAR", "LSQB", "LBRACE")) - (token.type in ("RPAR", "RSQB", "RBRACE"))


def span_of(first: Token, last: Token | None = None) -> Span:
    return Span(first.start_pos or 0, (last or first).end_pos or 0)
