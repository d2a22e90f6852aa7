"""Parses text into a tree, and finds every mistake of form. What rule types allow is left to validation."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from lark import Token, UnexpectedToken

from dqdl.diagnostics import Diagnostic, SourceText, Span
from dqdl.syntax.builder import Builder
from dqdl.syntax.grammar import derive, nesting, scan, significant, span_of
from dqdl.syntax.limits import MAX_MISTAKES, MAX_RULE_TOKENS
from dqdl.syntax.messages import explain
from dqdl.syntax.tree import Ruleset

_LISTS = ("RULES", "ANALYZERS")


def read_tree(source: SourceText) -> tuple[Ruleset, list[Diagnostic]]:
    """Return as much of the ruleset as could be read, and the mistakes in the rest."""
    tokens, excess = _within_limit(source.text)
    if excess is not None:
        message = f"this rule is too long; the limit is {MAX_RULE_TOKENS:,} words and signs"
        return Ruleset(), [source.error(span_of(excess), message, "rules are separated by commas")]
    tokens = significant(tokens)
    if unclosed := _unclosed_string(source, tokens):
        return Ruleset(), [unclosed]
    mistakes: list[Diagnostic] = []
    try:
        derivation = derive(tokens)
    except UnexpectedToken:
        sound, mistakes = _without_broken_rules(source, tokens)
        try:
            derivation = derive(sound)
        except UnexpectedToken:
            return Ruleset(), mistakes
    builder = Builder(source)
    return builder.transform(derivation), mistakes + builder.mistakes


def _within_limit(text: str) -> tuple[list[Token], Token | None]:
    """Return the tokens, and the first that is too many for its rule.

    Reading on through a flood would take many seconds.
    """
    tokens: list[Token] = []
    size = 0
    opened: list[int] = []  # the size at each open bracket, to which a comma returns
    for token in scan(text):
        size += token.type != "COMMENT"
        if size > MAX_RULE_TOKENS:
            return tokens, token
        tokens.append(token)
        if (step := nesting(token)) > 0:
            opened.append(size)
        elif step < 0:
            del opened[-1:]
        elif token.type == "COMMA" and opened:
            size = opened[-1]
        if not opened and token.type in ("RSQB", "RBRACE", "STRING"):  # the end of a section or constant
            size = 0
    return tokens, None


def _unclosed_string(source: SourceText, tokens: Sequence[Token]) -> Diagnostic | None:
    """Report a lost quote, if any. It turns the rest of the text inside out, so nothing else is worth reporting."""
    odd_one = next((token for token in tokens if token == '"'), None)
    if odd_one is None:
        return None
    runs_on = (
        string
        for string, following in pairwise(tokens)
        if string.type == "STRING" and string.end_pos == following.start_pos and following[0].isalnum()
    )
    start = span_of(next(runs_on, odd_one)).start
    help = 'end it with a straight ", and write a quote inside it as \\"'
    return source.error(Span(start, len(source.text)), "this string is never closed", help)


def _without_broken_rules(source: SourceText, tokens: list[Token]) -> tuple[list[Token], list[Diagnostic]]:
    """Return the tokens without the rules that have mistakes, and the mistakes. Parsing resumes at each next rule."""
    sound: list[Token] = []
    mistakes: list[Diagnostic] = []
    heading: list[Token] = []
    while len(mistakes) <= MAX_MISTAKES:
        try:
            derive(tokens)
        except UnexpectedToken as error:
            at = next((index for index, token in enumerate(tokens) if token is error.token), len(tokens))
            section, start, depth = _locate(tokens, at)
            mistakes.append(explain(source, tokens, start, at, error.expected, in_list=section is not None))
            if section is None:
                resume = next((index for index in range(at + 1, len(tokens)) if tokens[index].type in _LISTS), None)
                sound += tokens[len(heading) : resume]  # left broken, as later rules may rest on what it defines
                heading = []
            else:
                resume = _next_rule(tokens, start, at, depth)
                sound += tokens[len(heading) : start]
                heading = tokens[section : section + 3]
            if resume is None:
                break
            tokens = heading + tokens[resume:]
        else:
            sound += tokens[len(heading) :]
            break
    return sound, mistakes


def _locate(tokens: Sequence[Token], at: int) -> tuple[int | None, int, int]:
    """Return the start of the open list of rules, if any, the start of its current rule, and how deep `at` lies."""
    section, start, depth = None, 0, 0
    for index, token in enumerate(tokens[:at]):
        depth += nesting(token)
        if depth == 0 and token.type in ("RSQB", "RBRACE"):
            section, start = None, index + 1
        elif depth == 1 and token.type == "LSQB" and tokens[index - 2].type in _LISTS:
            section, start = index - 2, index + 1
        elif depth == 1 and token.type == "COMMA" and section is not None:
            start = index + 1
    return section, start, depth


def _next_rule(tokens: Sequence[Token], start: int, at: int, depth: int) -> int | None:
    """Find the next rule. Brackets may be what is wrong, so a capitalised word that starts a line counts too."""
    for index in range(at, len(tokens)):
        previous, token, following = tokens[index - 1], tokens[index], tokens[index + 1 : index + 2]
        if token.type == "RSQB" and (not following or following[0].type in _LISTS):
            return index
        if index > start and (token.type in ("LPAR", "NOT") or (token.type == "WORD" and token[0].isupper())):
            after_comma = previous.type == "COMMA" and depth <= 1
            heads_line = token.line != previous.end_line and token.type == "WORD" and not token.isupper()
            if after_comma or (heads_line and previous.type not in ("_AND", "_OR", "LPAR")):
                return index
        depth += nesting(token)
    return None
