"""Wording that several checks share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from dqdl import regexes
from dqdl.common.names import nearest
from dqdl.diagnostics import Span
from dqdl.errors import RegexError
from dqdl.rules.signature import Mistake
from dqdl.syntax.tree import Node, Rule


def alternatives(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} or {last}" if most else last


def one_of(name: str, known: Collection[str]) -> str:
    guess = nearest(name, known)
    return f"did you mean {guess}?" if guess else f"use {alternatives(known)}"


def first_word(node: Node, word: str) -> Node:
    """Return the place of the word with which a node starts."""
    return Node(span=node.span and Span(node.span.start, node.span.start + len(word)))


def type_name(rule: Rule) -> Node:
    return first_word(rule, rule.type)


def regex_mistakes(node: Node, pattern: str) -> Iterator[Mistake]:
    try:
        regexes.validate(pattern)
    except RegexError as error:
        yield Mistake(node, str(error))
