"""One layout for a ruleset's text, with its comments and blank lines kept."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from lark import Token

from dqdl.syntax.grammar import nesting, significant, span_of, tokenize
from dqdl.syntax.tree import INDENT, Ruleset, preamble, to_text

WIDTH = 120

_Word = tuple[Token, int]  # a token or a comment, and the number of line breaks before it


@dataclass
class _Page:
    lines: list[str] = field(default_factory=list)
    closed: bool = True  # the last line can take nothing more

    def write(self, text: str, breaks: int, level: int, space: bool = True) -> None:
        """Add to the last line, or start one if there are `breaks`. Two or more leave a blank line."""
        if not breaks and not self.closed:
            self.lines[-1] += " " * space + text
            return
        if breaks > 1 and self.lines and not self.lines[-1].endswith("= ["):
            self.lines.append("")
        self.lines.append(INDENT * level + text)
        self.closed = False

    def comment(self, comment: Token, breaks: int, level: int) -> None:
        trails = not breaks and not self.closed
        self.write(" " * trails + comment.rstrip(), breaks, level)
        self.closed = True


def format_text(text: str, ruleset: Ruleset) -> str:
    """Lay out the text, of which `ruleset` is the tree.

    Each rule, constant or other entry becomes the printer's line. One that holds a comment, or that was spread over
    lines and is too long for one, keeps its author's line breaks instead.
    """
    words = _words(text)
    printed = iter([*preamble(ruleset), *map(to_text, ruleset.rules), *map(to_text, ruleset.analyzers)])
    page, level = _Page(), 0
    for kind, run in _runs(words):
        token, breaks = run[0]
        if kind == "comment":
            page.comment(token, breaks, level)
        elif kind == "comma":
            page.write(",", 0, level, space=False)
        elif kind == "open":
            page.write(f"{token} = [", max(breaks, 1), 0)
            level = 1
        elif kind == "close":
            is_empty = page.lines[-1].endswith("= [") and not page.closed
            page.write("]", int(not is_empty), level := 0, space=False)
        else:
            _write_entry(page, run, next(printed), level)
    return "".join(f"{line}\n" for line in page.lines)


def _words(text: str) -> list[_Word]:
    """Return the tokens with each comma straight after what it follows, and with no trailing comma."""
    tokens = tokenize(text)
    retyped = {token.start_pos: token for token in significant(tokens)}
    trailing = {a.start_pos for a, b in pairwise(retyped.values()) if a.type == "COMMA" and nesting(b) < 0}
    words: list[_Word] = []
    end = last_token = breaks = 0
    for token in tokens:
        gap = text[end : token.start_pos]
        breaks, end = max(breaks, gap.count("\n") or gap.count("\r")), span_of(token).end
        if token != ",":
            words.append((retyped.get(token.start_pos, token), breaks))
            last_token, breaks = last_token if token.type == "COMMENT" else len(words), 0
        elif token.start_pos not in trailing:
            words.insert(last_token, (retyped[token.start_pos], 0))
    return words


def _runs(words: Sequence[_Word]) -> Iterator[tuple[str, Sequence[_Word]]]:
    """Split into entries, the brackets and commas of the two lists of rules, and the comments between all those."""
    at, in_list = 0, False
    while at < len(words):
        token, end = words[at][0], at + 1
        if token.type in ("RULES", "ANALYZERS"):
            end = next(index + 1 for index in range(at, len(words)) if words[index][0].type == "LSQB")
            yield "open", words[at:end]
            yield from (("comment", [word]) for word in words[at:end] if word[0].type == "COMMENT")
            in_list = True
        elif token.type in ("COMMENT", "COMMA", "RSQB"):
            yield {"COMMENT": "comment", "COMMA": "comma", "RSQB": "close"}[token.type], words[at:end]
            in_list &= token.type != "RSQB"
        else:
            end = _end_of_entry(words, at, in_list)
            yield "entry", words[at:end]
        at = end


def _end_of_entry(words: Sequence[_Word], start: int, in_list: bool) -> int:
    depth, end = 0, start
    for index in range(start, len(words)):
        token = words[index][0]
        if in_list and depth == 0 and token.type in ("COMMA", "RSQB"):
            break
        depth += nesting(token)
        end = end if token.type == "COMMENT" else index + 1
        if not in_list and depth == 0 and token.type in ("STRING", "RSQB", "RBRACE"):
            break
    return end


def _write_entry(page: _Page, words: Sequence[_Word], printed: str, level: int) -> None:
    first, breaks = words[0]
    has_comment = any(token.type == "COMMENT" for token, _ in words)
    is_spread = any(breaks for _, breaks in words[1:])
    fits = max(map(len, printed.split("\n"))) + len(INDENT * level + ",") <= WIDTH
    if not has_comment and (fits or not is_spread):
        page.write(printed, max(breaks, 1), level)
        return
    page.write(first, max(breaks, 1), level)
    written, depth = [first], nesting(first)
    for token, breaks in words[1:]:
        depth += min(nesting(token), 0)
        indent = level + (depth if nesting(token) < 0 else max(depth, 1))
        if token.type == "COMMENT":
            page.comment(token, breaks, indent)
            continue
        written.append(token)
        page.write(_spelling(written[-2], token), breaks, indent, _is_spaced(written[-4:]))
        depth += max(nesting(token), 0)


def _spelling(previous: Token, token: Token) -> str:
    if previous.type == "NUMBER" and token.type == "TIME_UNIT":
        return f"{token}s"
    return "now()" if token.type == "NOW" else token


def _is_spaced(tokens: Sequence[Token]) -> bool:
    """Whether a space goes before the last of the tokens."""
    match [token.type if token != "," else "COMMA" for token in tokens]:
        case [*_, "LPAR" | "LSQB", _] | [*_, "RPAR" | "RSQB" | "COMMA" | "COLON"] | [*_, "WORD", "LPAR"]:
            return False
        case [*_, before, "MINUS", _]:
            return before in ("NUMBER", "RPAR", "NOW")
        case [*_, "LABELS", "EQUAL"] | [*_, "LABELS", "EQUAL", _]:
            return False
        case [*_, "LSQB" | "COMMA", "STRING", "EQUAL"] | [*_, "LSQB" | "COMMA", "STRING", "EQUAL", _]:
            return False
    return True
