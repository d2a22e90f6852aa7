"""What an editor of rulesets needs, for the console and the language server alike. The text may be half typed."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dqdl.diagnostics import Diagnostic, SourceText, Span
from dqdl.errors import DqdlError, RulesetError
from dqdl.lint import lint
from dqdl.rules.registry import rule_types
from dqdl.rules.sentences import sentence
from dqdl.syntax.formatter import format_text
from dqdl.syntax.tree import Ruleset
from dqdl.validation import parse

_PIECE = re.compile(r'#[^\n]*|"(?:[^"\\\n]|\\.)*"?|\w+|\S')
_BEFORE_A_RULE = ("[", ",", "(", "and", "or")
_AFTER_A_COLUMN = ("between", "in", "not", "matches", "where", "with threshold", 'labels=["on_fail"="warn"]')
_MOST_ROUNDS = 4


class Suggestion(NamedTuple):
    """It replaces the text from `start` to the cursor."""

    text: str
    kind: Literal["rule", "column", "word"]
    detail: str
    start: int


def diagnostics(text: str) -> list[Diagnostic]:
    try:
        return lint(text)
    except DqdlError as error:  # such as a text that is too long
        return [SourceText(text).error(Span(0, 0), str(error))]


def suggestions(text: str, cursor: int, columns: Sequence[str]) -> list[Suggestion]:
    pieces = list(_PIECE.finditer(text, 0, cursor))
    last = pieces[-1][0] if pieces and pieces[-1].end() == cursor else ""
    if last.startswith("#"):
        return []
    if last.startswith('"'):
        if last[1:].endswith('"'):
            return []
        typed = re.split(r"[^\w.]", last)[-1] if pieces[-2:-1] and pieces[-2][0] == "where" else last[1:]
        return _starting(typed, [(name, "column", "") for name in columns], cursor)
    word = last if last[:1].isalpha() else ""
    before = [each[0] for each in pieces[: -1 if word else None] if not each[0].startswith("#")]
    if not before:
        return _starting(word, [("Rules = [", "word", "")], cursor)
    if before[-1] in _BEFORE_A_RULE:
        return _starting(word, [(name, "rule", each.example) for name, each in sorted(rule_types().items())], cursor)
    if before[-1] in rule_types() and rule_types()[before[-1]].signature.parameters and not word:
        return _starting("", [(f'"{name}"', "column", "") for name in columns], cursor)
    return _starting(word, [(each, "word", "") for each in _AFTER_A_COLUMN], cursor) if word else []


def _starting(
    typed: str, choices: Sequence[tuple[str, Literal["rule", "column", "word"], str]], cursor: int
) -> list[Suggestion]:
    return [Suggestion(*each, cursor - len(typed)) for each in choices if each[0].lower().startswith(typed.lower())]


def hover(text: str, cursor: int) -> str | None:
    """Return what the rule at the cursor asks, and the reference of a rule type that it is on."""
    word = next(
        (each[0] for each in _PIECE.finditer(text) if each.start() <= cursor <= each.end() and each[0].isalpha()), ""
    )
    ruleset = sound_part(text)
    told = [
        sentence(rule)
        for rule in (ruleset.rules if ruleset else ())
        if rule.span and rule.span.start <= cursor <= rule.span.end
    ]
    if kind := rule_types().get(word):
        told += [inspect.getdoc(type(kind)) or "", kind.example]
    return "\n\n".join(told) or None


def formatted(text: str) -> str | None:
    """Return the text laid out in the standard way, or None while it has mistakes."""
    text = text.replace("\r\n", "\n")
    try:
        return format_text(text, parse(text))
    except RulesetError:
        return None


def sound_part(text: str) -> Ruleset | None:
    """Return the rules that are left once the lines with mistakes are blanked. They keep their places in the text."""
    for _ in range(_MOST_ROUNDS):
        try:
            return parse(text)
        except RulesetError as error:
            for each in error.diagnostics:
                at = len(
                    text[: each.span.start + 1].rstrip("] \t\r\n")
                )  # an unfinished rule is noticed at what follows
                start, end = text.rfind("\n", 0, at) + 1, (text + "\n").find("\n", at)
                text = text[:start] + " " * (end - start) + text[end:]
            text = re.sub(r",((?:\s|#[^\n]*\n)*\])", r" \1", text)
    return None
