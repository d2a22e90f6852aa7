"""Plain words for text that the grammar refuses."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

from lark import Token

from dqdl.common.names import nearest
from dqdl.diagnostics import Diagnostic, SourceText, Span
from dqdl.syntax.grammar import nesting, span_of

SECTIONS = ("Metadata", "DataSources", "DefaultLabels", "Rules", "Analyzers")
LOWER_CASE_WORDS = ("between", "not", "in", "matches", "where", "with", "labels", "and", "or", "of")
_UNITS = ("minutes", "hours", "days", "B", "KB", "MB", "GB", "TB")
AND_AFTER_PARAMETER = (
    '"and" straight after a parameter is read as part of the list of parameters',
    "put each rule in parentheses: (rule) and (rule)",
)

# Habits from other languages: a pattern that covers the unexpected token, the message, and a template for the help.
_HABITS = (
    (r"'([^'\n]*)'|[‘’]([^‘’\n]*)[‘’]|`([^`\n]*)`", "text takes double quotes", r'write "\1\2\3"'),
    (r"[“”„]([^“”\n]*)[“”]?", "these are curly quotes, as a word processor writes them", r'write "\1"'),
    (r"//|/\*|--(?= )", "this does not start a comment", "comments start with #"),
    (r"===?", "there is no such operator", "write ="),
    (r"<>|≠", "there is no such operator", "write !="),
    (r"=>|≥", "there is no such operator", "write >="),
    (r"=<|≤", "there is no such operator", "write <="),
    (r"&&?", "there is no such operator", "write (rule) and (rule)"),
    (r"\|\|?", "there is no such operator", "write (rule) or (rule)"),
    (r"\d+(,\d{3})+(?!\d)", "a number takes no thousands separator", "leave out the commas"),
    (r"(\d+),(\d+)", "a decimal takes a point", r"write \1.\2"),
    (r"\+([\d.]+)", "a number takes no plus sign", r"write \1"),
    (r"\b[A-Za-z_]\w*(-[A-Za-z_]\w*)+", "a name with a hyphen takes double quotes", r'write "\g<0>"'),
    (r"[−–—]", "this is a dash, not a minus sign", "write -"),
    (r";", "unexpected semicolon", "rules are separated by commas, and sections by nothing"),
    (r"\bin\s*\(", "a list takes square brackets", "write in [...]"),
    (r"\[\s*\]|\{\s*\}", "a list cannot be empty", "add an item, or remove the list"),
    (r"\bis\s+not\s+(?i:null)", "there is no such condition", "write != NULL, or use IsComplete"),
    (r"\bis\s+(?i:null)", "there is no such condition", "write = NULL"),
)

# The first of these that the parser could have taken says what is missing.
_EXPECTED = (
    ({"NUMBER", "STRING"}, "a value"),
    ({"NUMBER"}, "a number"),
    ({"STRING", "COMPARISON"}, 'a parameter, a condition or ","'),
    ({"THRESHOLD", "RULES"}, "a section, such as Rules = [...]"),
    ({"THRESHOLD"}, '"threshold" or the name of a tag'),
    ({"WORD", "LPAR"}, "a rule"),
    ({"COMPARISON"}, "a condition, such as > 0.9"),
    ({"BETWEEN"}, '"between", "in" or "matches"'),
    ({"STRING", "LSQB"}, "text in double quotes, or a list"),
    ({"STRING"}, "text in double quotes"),
    ({"EQUAL"}, '"="'),
    ({"COLON"}, '":"'),
    ({"LSQB"}, '"["'),
    ({"LBRACE"}, '"{"'),
)


def about_word(word: str) -> tuple[str, str]:
    """Return the message and help for a bare word where a value belongs."""
    if re.fullmatch(r"\d+(_\d+)+|(\d+\.?\d*|\.\d+)([eE]\d{1,2})?", word):
        return "DQDL does not take this way of writing a number", f"write {Decimal(word):f}"
    if re.fullmatch(r"[\d.]+[eE]", word):
        return "DQDL does not take this way of writing a number", "write it out in full, as in 0.001"
    if re.fullmatch(r"[\d.]+[A-Za-z]+", word):
        return f'unknown unit in "{word}"', f"the units are {', '.join(_UNITS)}"
    if word.upper() in ("NULL", "EMPTY", "WHITESPACES_ONLY"):
        return f'unknown keyword "{word}"', f"write {word.upper()}"
    if word in ("last", "now"):
        return f"{word} needs parentheses", f"write {word}()"
    return "text needs double quotes", f'write "{word}"'


def explain(
    source: SourceText, tokens: Sequence[Token], start: int, at: int, expected: Collection[str], *, in_list: bool
) -> Diagnostic:
    """Explain an unexpected `tokens[at]`, or an unexpected end, in the rule or section that begins at `start`."""
    before = tokens[start:at]
    if at == len(tokens):
        return _ends_early(source, tokens, expected)
    token = tokens[at]
    return (
        _habit(source, token)
        or (_in_rule(source, before, token, expected) if in_list else _outside_lists(source, before, token, at > 0))
        or source.error(span_of(token), f"expected {_wanted(before, expected)}, found {_shown(token)}")
    )


def _ends_early(source: SourceText, tokens: Sequence[Token], expected: Collection[str]) -> Diagnostic:
    if opener := _open_bracket(tokens):
        return source.error(span_of(opener), f'this "{opener}" is never closed', f'add "{_closer(opener)}"')
    last = tokens[-1]
    if last.type == "WORD":
        return _not_a_section(source, last)
    return source.error(span_of(last), f"expected {_wanted((), expected)} after this, but the text ends")


def _habit(source: SourceText, token: Token) -> Diagnostic | None:
    place = span_of(token)
    earliest = place.start if token.type == "STRAY" and token != "%" else max(place.start - 30, 0)
    if token == "%" and (percent := re.search(r"(\d+(\.\d+)?) ?%\Z", source.text[earliest : place.end])):
        help = f"shares run from 0 to 1: write {Decimal(percent[1]).scaleb(-2):f}"
        return source.error(Span(place.end - len(percent[0]), place.end), "a number takes no percent sign", help)
    for pattern, message, help in _HABITS:
        for match in re.compile(pattern).finditer(source.text, earliest, place.start + 200):
            if match.start() > place.start:
                break
            if match.end() > place.start:
                return source.error(Span(*match.span()), message, match.expand(help))
    return None


def _outside_lists(source: SourceText, before: Sequence[Token], token: Token, has_start: bool) -> Diagnostic | None:
    if token.type == "STRAY":
        return _stray(source, token)
    if len(before) > 1 and before[-1].type in ("EQUAL", "LSQB", "COMMA") and (name := _constant_name(before)):
        if guess := nearest(name, SECTIONS):
            return source.error(span_of(name), f'unknown section "{name}"', f"did you mean {guess}?")
        return source.error(span_of(token), "a constant holds only text in double quotes, or a list of it")
    if before and before[-1].type == "WORD":
        return _not_a_section(source, before[-1])
    if not before and has_start:
        return source.error(span_of(token), f"unexpected {_shown(token)} after the end of the section")
    if not before:
        return _not_a_section(source, token)
    return None


def _constant_name(before: Sequence[Token]) -> Token | None:
    equals = max((index for index, token in enumerate(before) if token.type == "EQUAL"), default=0)
    return before[equals - 1] if equals and before[equals - 1].type == "WORD" else None


def _not_a_section(source: SourceText, token: Token) -> Diagnostic:
    if token.type == "WORD" and (guess := nearest(token, SECTIONS)):
        return source.error(span_of(token), f'unknown section "{token}"', f"did you mean {guess}?")
    return source.error(span_of(token), f"{_shown(token)} is outside any section", "rules go inside Rules = [ ... ]")


def _in_rule(source: SourceText, before: Sequence[Token], token: Token, expected: Collection[str]) -> Diagnostic | None:
    place, kinds = span_of(token), [each.type for each in before[-2:]]
    for word in (*before[1:][-3:], token):
        if word.type == "WORD" and word.lower() in LOWER_CASE_WORDS:
            return source.error(span_of(word), f'"{word}" must be in lower case', f"write {word.lower()}")
    if token.type == "STRAY":
        return _stray(source, token)
    if kinds == ["WITH", "WORD"]:
        if nearest(before[-1], ["threshold"]):
            return source.error(span_of(before[-1]), f'unknown tag "{before[-1]}"', "did you mean threshold?")
        return source.error(place, f'expected "=" after {before[-1]}', "only a threshold takes a condition")
    if token.type == "THRESHOLD":
        return source.error(place, 'a threshold starts with "with"', "write with threshold > 0.9")
    if kinds[-1:] in (["WHERE"], ["MATCHES"]):
        help = "a constant cannot stand here" if token.type == "CONSTANT" else None
        return source.error(place, f'expected text in double quotes after "{before[-1]}"', help)
    if token.type == "NOT" and not before:
        return source.error(place, "a rule cannot be negated", "negate its condition, as in not in [...]")
    if token.type == "LPAR" and kinds[-1:] == ["_AND"]:
        return source.error(span_of(before[-1]), *AND_AFTER_PARAMETER)
    if token.type == "LPAR" and kinds == ["WORD"]:
        return source.error(place, "parameters take no parentheses", f'write {before[0]} "column"')
    if token.type in ("COMPARISON", "EQUAL") and "WHERE" in expected:
        return source.error(place, "a rule takes one condition", "for a range, write between x and y")
    if token.type in ("TIME_UNITS", "TIME_UNIT", "SIZE_UNIT") and kinds == ["MINUS", "NUMBER"]:
        return source.error(span_of(before[-2], token), "a duration or a size cannot be negative")
    if token.type == "WORD" and kinds[-1:] == ["NUMBER"] and token.line == before[-1].line and not _is_name(token):
        return source.error(place, f'unknown unit "{token}"', f"the units are {', '.join(_UNITS)}")
    return _separator(source, before, token, expected)


def _separator(
    source: SourceText, before: Sequence[Token], token: Token, expected: Collection[str]
) -> Diagnostic | None:
    opener = _open_bracket(before)
    if before and opener is None and "COMMA" in expected and (token.type == "LPAR" or _is_name(token)):
        return source.error(span_of(before[-1]), "a comma is missing after this", "rules are separated by commas")
    if opener is not None and (nesting(token) < 0 or (opener == "(" and token.type == "COMMA")):
        if token != _closer(opener) and "RPAR" in expected and "WORD" not in expected:
            return source.error(span_of(opener), f'this "{opener}" is never closed', f'add "{_closer(opener)}"')
    elif token.type == "RPAR":
        return source.error(span_of(token), 'this ")" closes nothing')
    if token.type == "STRING" and not before:
        return source.error(span_of(token), "expected a rule", "a rule's parameters are separated by spaces alone")
    if token.type in ("RULES", "ANALYZERS"):
        return source.error(span_of(token), f'expected "]" before {token}')
    return None


def _stray(source: SourceText, token: Token) -> Diagnostic:
    if token.isalpha():
        return source.error(span_of(token), f'unexpected "{token}"', "a name with such letters takes double quotes")
    help = None if token.isprintable() else "it is invisible: delete it, and type a plain space if one is needed"
    return source.error(span_of(token), f'unexpected character "{token}"', help)


def _wanted(before: Sequence[Token], expected: Collection[str]) -> str:
    if phrase := next((phrase for kinds, phrase in _EXPECTED if kinds.issubset(expected)), None):
        return phrase
    kinds = [token.type for token in before]
    if "BETWEEN" in kinds and "_AND" not in kinds[kinds.index("BETWEEN") :]:
        return '"and"'
    opener = _open_bracket(before)
    return '")"' if opener == "(" else f'"," or "{_closer(opener)}"'


def _is_name(token: Token) -> bool:
    """Whether the word is spelled as rule types are."""
    return token.type == "WORD" and re.match(r"[A-Z][a-z]{2}|Is", token) is not None and token.lower() not in _UNITS


def _open_bracket(tokens: Sequence[Token]) -> Token | None:
    opened: list[Token] = []
    for token in tokens:
        if nesting(token) > 0:
            opened.append(token)
        elif nesting(token) < 0:
            del opened[-1:]
    return opened[-1] if opened else None


def _closer(opener: Token | None) -> str:
    return {"(": ")", "{": "}"}.get(opener or "", "]")


def _shown(token: Token) -> str:
    text = token if len(token) <= 40 else f"{token[:36]}..."
    return text if token.type == "STRING" else f'"{text}"'
