"""Queries that only count the rows which meet a condition, and so need no scan of their own."""

from __future__ import annotations

import re

from dqdl.errors import RuleError
from dqdl.sql.parser import parse_predicate, tokens_of

_COUNT = re.compile(
    r"""select\s+count\s*\(\s*[*1]\s*\)\s*(?:(?:as\s+)?(?:\w+\s+|`[^`]+`\s*))?
        from\s+(?:primary|`primary`)\s+(?:(?:as\s+)?(?P<alias>(?!where\b)\w+)\s+)?where\b(?P<condition>.*)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def counted_condition(query: str) -> str | None:
    """Return P if the query is `select count(*) from primary where P`, with nothing after it."""
    if not (shape := _COUNT.fullmatch(query.strip().rstrip("; "))):
        return None
    condition = shape["condition"].strip()
    try:
        statement = parse_predicate(condition)
    except RuleError:
        return None
    if not shape["alias"]:
        return condition
    return None if "primary" in statement.tables else _without_alias(condition, shape["alias"].lower())


def _without_alias(condition: str, alias: str) -> str | None:
    """Return the condition with the table under its own name, or None if the alias also names something else."""
    tokens = tokens_of(condition)
    texts = ["", *(condition[token.start : token.end + 1].lower().strip("`") for token in tokens), ""]
    for at in reversed(range(len(tokens))):
        if texts[at + 1] == alias and texts[at] != ".":
            if texts[at + 2] != ".":
                return None
            condition = f"{condition[: tokens[at].start]}primary{condition[tokens[at].end + 1 :]}"
    return condition
