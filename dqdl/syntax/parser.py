"""From text to a tree, with every mistake of form. What rule types allow is left to validation."""

from __future__ import annotations

from lark import UnexpectedToken

from dqdl.syntax.builder import Builder
from dqdl.syntax.diagnostics import Diagnostic, Source
from dqdl.syntax.grammar import derive, significant, span_of, tokenize
from dqdl.syntax.tree import Ruleset


def read_tree(source: Source) -> tuple[Ruleset, list[Diagnostic]]:
    """As much of the ruleset as could be read, and the mistakes in the rest."""
    try:
        derivation = derive(significant(tokenize(source.text)), "ruleset")
    except UnexpectedToken as error:
        return Ruleset(), [source.error(span_of(error.token), f"unexpected {error.token}")]
    builder = Builder(source)
    return builder.transform(derivation), builder.mistakes
