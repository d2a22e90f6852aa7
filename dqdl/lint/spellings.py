"""Harmless ways of typing that Glue's parser refuses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from lark import Token

from dqdl.syntax.diagnostics import Diagnostic, Source
from dqdl.syntax.grammar import nesting, significant, span_of, tokenize
from dqdl.syntax.tree import Span


def refused_spellings(source: Source) -> Iterator[Diagnostic]:
    tokens = tokenize(source.text)
    for place, what in (*_in_file(source.text, tokens), *_in_rules(significant(tokens))):
        yield source.warning(place, f"Glue refuses {what}", "dqdl fmt fixes this")


def _in_file(text: str, tokens: Sequence[Token]) -> Iterator[tuple[Span, str]]:
    if text.startswith("\ufeff"):
        yield Span(0, 1), "a byte-order mark"
    ends = [0, *(end for token in tokens for end in span_of(token)), len(text)]
    gaps = zip(ends[::2], ends[1::2], strict=True)
    if (at := next((found for gap in gaps if (found := text.find("\r", *gap)) >= 0), None)) is not None:
        yield Span(at, at + 1), "Windows line ends (CRLF)"
    if tokens[-1].type == "COMMENT" and tokens[-1].end_pos == len(text):
        yield span_of(tokens[-1]), "a last comment with no line break after it"


def _in_rules(tokens: Sequence[Token]) -> Iterator[tuple[Span, str]]:
    for previous, token in pairwise(tokens):
        if previous.type == "COMMA" and nesting(token) < 0:
            yield span_of(previous), "a trailing comma"
        if previous.type == "NUMBER" and token.type == "TIME_UNIT":
            yield span_of(token), f'the singular "{token}", and wants "{token}s"'
        if previous.type == "NUMBER" and token[0].isalpha() and previous.end_pos == token.start_pos:
            yield span_of(previous, token), "a unit with no space before it"
        if token.type == "NOW" and token != "now()":
            yield span_of(token), "spaces inside now()"
