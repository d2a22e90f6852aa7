"""Reading a ruleset, and refusing it with all of its mistakes at once."""

from __future__ import annotations

import os
from pathlib import Path

from dqdl.errors import RulesetError
from dqdl.syntax.diagnostics import Source, render
from dqdl.syntax.parser import read_tree
from dqdl.syntax.tree import Ruleset


def parse(text: str, source: str | None = None) -> Ruleset:
    """Raises RulesetError. `source` is the name under which diagnostics show the text."""
    ruleset, mistakes = read_tree(Source(text, source))
    if mistakes:
        raise RulesetError(render(mistakes), mistakes)
    return ruleset


def load(path: str | os.PathLike[str]) -> Ruleset:
    return parse(Path(path).read_text(encoding="utf-8"), os.fspath(path))
