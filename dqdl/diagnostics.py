"""A problem and its place in the text, shown as a compiler would show it."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]

_CONTEXT = 60  # characters shown on either side of the place, and of the place itself
_LONGEST_MESSAGE = 400
_STYLES = {"error": "1;31", "warning": "1;33", "margin": "1;34", "help": "1;36", "message": "1"}


class Span(NamedTuple):
    """Character offsets into the source text; `end` is exclusive."""

    start: int
    end: int


@dataclass(frozen=True)
class SourceText:
    """A ruleset's text, and the name of its file if it has one."""

    text: str
    name: str | None = None

    @cached_property
    def _line_starts(self) -> list[int]:
        first = int(self.text.startswith("\ufeff"))
        return [first, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column, both from 1."""
        line = max(bisect_right(self._line_starts, offset), 1)
        return line, max(offset - self._line_starts[line - 1], 0) + 1

    def line(self, number: int) -> str:
        start, end = [*self._line_starts[number - 1 : number + 1], len(self.text)][:2]
        return self.text[start:end].rstrip("\r\n")

    def __getitem__(self, span: Span | None) -> str:
        return self.text[span.start : span.end] if span else ""

    def error(self, span: Span | None, message: str, help: str | None = None) -> Diagnostic:
        return Diagnostic("error", message, span or Span(0, 0), self, help)

    def warning(self, span: Span | None, message: str, help: str | None = None) -> Diagnostic:
        return Diagnostic("warning", message, span or Span(0, 0), self, help)


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    message: str
    span: Span
    source: SourceText = field(repr=False, compare=False)
    help: str | None = None

    @property
    def line(self) -> int:
        return self.source.position(self.span.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.span.start)[1]

    def render(self, colour: bool = False) -> str:
        def paint(text: str, style: str) -> str:
            return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text

        before, marked, after = self._excerpt()
        margin = " " * len(str(self.line))
        underline = " " * _width(before) + paint("^" * max(_width(marked), 1), self.severity)
        lines = [
            f"{paint(self.severity, self.severity)}: {paint(_sentence(self.message), 'message')}",
            f"{margin}{paint('-->', 'margin')} {_visible(self.source.name or '<ruleset>')}:{self.line}:{self.column}",
            paint(f"{margin} |", "margin"),
            f"{paint(f'{self.line} |', 'margin')} {before}{marked}{after}".rstrip(),
            f"{paint(f'{margin} |', 'margin')} {underline}",
        ]
        if self.help:
            lines.append(f"{paint('help', 'help')}: {_sentence(self.help)}")
        return "\n".join(lines)

    def _excerpt(self) -> tuple[str, str, str]:
        """The first line of the place, split round it and cut to fit a screen."""
        line = self.source.line(self.line)
        start = self.column - 1
        end = start + min(self.span.end - self.span.start, 2 * _CONTEXT)
        before, after = line[:start], line[end:]
        if len(before) > _CONTEXT + 20:
            before = "..." + before[-_CONTEXT:]
        if len(after) > _CONTEXT + 20:
            after = after[:_CONTEXT] + "..."
        return _visible(before), _visible(line[start:end]), _visible(after)

    def __str__(self) -> str:
        return self.render()


def render(diagnostics: Iterable[Diagnostic], colour: bool = False) -> str:
    return "\n\n".join(diagnostic.render(colour) for diagnostic in diagnostics)


def _sentence(text: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return _visible(text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]}...{text[-half:]}")


def _visible(text: str) -> str:
    """Control characters would act on the terminal, and a tab has no known width."""
    return "".join(
        character if character.isprintable() else "    " if character == "\t" else ascii(character)[1:-1]
        for character in text
    )


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.category(character) in ("Mn", "Me") else 1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
    )
