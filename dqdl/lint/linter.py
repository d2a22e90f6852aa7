"""Runs every check. An error is a rule that cannot pass; a warning is a likely mistake, or a difference in Glue."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dqdl.diagnostics import Diagnostic, SourceText
from dqdl.errors import RulesetError
from dqdl.lint.constant_verdicts import hopeless_conditions, idle_conditions
from dqdl.lint.glue_differences import glue_differences, refused_spellings
from dqdl.lint.likely_mistakes import likely_mistakes
from dqdl.lint.quarantine import impossible_quarantines, inverted_quarantines
from dqdl.lint.sql import idle_comparisons, invalid_sql
from dqdl.rules.lookalikes import column_as_text
from dqdl.validation import parse

if TYPE_CHECKING:
    from dqdl.sources.table import Table


def lint(
    text: str, source: str | None = None, data: Table | None = None, references: Mapping[str, Table] | None = None
) -> list[Diagnostic]:
    """Return the errors and warnings in a ruleset, in the order of its text.

    Args:
        text: The ruleset.
        source: The name under which diagnostics show the text.
        data: A table from `dqdl.read`. With it, each rule is also bound to its columns.
        references: The other tables that the rules name, by alias.
    """
    try:
        ruleset = parse(text, source)
    except RulesetError as error:
        if not error.diagnostics:
            raise
        return list(error.diagnostics)
    origin = SourceText(text, source)
    errors = [*hopeless_conditions(ruleset), *invalid_sql(ruleset), *impossible_quarantines(ruleset)]
    errors += inverted_quarantines(ruleset)
    if data is not None:
        from dqdl.lint.against_data import misfits

        said = {mistake.message for mistake in errors}
        errors += [mistake for mistake in misfits(ruleset, data, references or {}) if mistake.message not in said]
    warnings = [*idle_conditions(ruleset), *idle_comparisons(ruleset), *likely_mistakes(ruleset, origin)]
    warnings += glue_differences(ruleset, origin)
    if data is not None:
        from dqdl.lint.against_data import coercions

        warnings += coercions(ruleset, data, references or {})
        warnings += filter(None, (column_as_text(rule, data.columns) for rule in ruleset.leaves()))
    found = [
        *(origin.error(node.span, message, help) for node, message, help in errors),
        *(origin.warning(node.span, message, help) for node, message, help in warnings),
        *refused_spellings(origin),
    ]
    return sorted(dict.fromkeys(found), key=lambda diagnostic: diagnostic.span)
