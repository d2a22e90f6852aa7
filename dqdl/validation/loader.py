"""Reading a ruleset, and refusing it with all of its mistakes at once."""

from __future__ import annotations

import os
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from dqdl.common.charsets import decode
from dqdl.diagnostics import SourceText, render
from dqdl.errors import RulesetError, UsageError
from dqdl.syntax.limits import MAX_CHARACTERS, MAX_MISTAKES
from dqdl.syntax.parser import read_tree
from dqdl.syntax.tree import Ruleset
from dqdl.validation.document import ruleset_mistakes

_MAX_FILE_BYTES = 4 * MAX_CHARACTERS


def as_ruleset(rules: str | os.PathLike[str] | Ruleset) -> Ruleset:
    """Return the valid ruleset of DQDL text, of the Path of a file of it, or of a tree."""
    if isinstance(rules, os.PathLike):
        return load(Path(rules))
    if not isinstance(rules, str | Ruleset):
        raise UsageError(f"rules must be DQDL text, a Path or a Ruleset, not {type(rules).__name__}")
    if isinstance(rules, str) and rules.endswith(".dqdl") and "=" not in rules:
        raise UsageError(f"a string is read as DQDL text; for a file, pass Path({rules!r})")
    # Only the parser gives a ruleset a span. One built in code has yet to be validated.
    return rules if isinstance(rules, Ruleset) and rules.span else parse(str(rules))


def parse(text: str, source: str | None = None) -> Ruleset:
    """Return the ruleset that DQDL text states.

    Args:
        text: The whole ruleset.
        source: The name under which diagnostics show the text.

    Raises:
        RulesetError: The text has mistakes, all of which are in the error's `diagnostics`.
    """
    if len(text) > MAX_CHARACTERS:
        raise _too_long(source)
    origin = SourceText(text, source)
    ruleset, found = read_tree(origin)
    for node, message, help in islice(ruleset_mistakes(ruleset, [each.span for each in found]), MAX_MISTAKES + 1):
        found.append(origin.error(node.span, message, help))
    if not found:
        return ruleset
    shown = sorted(found, key=lambda diagnostic: diagnostic.span)[:MAX_MISTAKES]
    more = f"\n\nonly the first {MAX_MISTAKES} mistakes are shown" if len(found) > MAX_MISTAKES else ""
    raise RulesetError(render(shown) + more, shown)


def load(path: str | os.PathLike[str]) -> Ruleset:
    """Parse a file, whose line ends make no difference. Raises RulesetError, or OSError if it cannot be read."""
    with Path(path).open("rb") as stream:
        return parse(read_text(stream, os.fspath(path)).replace("\r\n", "\n"), os.fspath(path))


def read_text(stream: BinaryIO, name: str) -> str:
    """Return a ruleset file's text, with its own line ends and with the byte-order mark if it is UTF-8."""
    content = stream.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise _too_long(name)
    try:
        return decode(content)
    except UnicodeError:
        raise RulesetError(f"{name} is not text in one known encoding; save it as UTF-8") from None


def _too_long(name: str | None) -> RulesetError:
    return RulesetError(f"{name or 'the text'} is too long for a ruleset; the limit is {MAX_CHARACTERS:,} characters")
