"""Queries that only count or return the rows which meet a condition, and so need no scan of their own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dqdl.errors import RuleError
from dqdl.sql.parser import has_only, parse_predicate, parse_query, table_name, tokens_of
from dqdl.vocabulary.expressions import PRIMARY

_COUNT = re.compile(
    r"""select\s+count\s*\(\s*[*1]\s*\)\s*(?:(?:as\s+)?(?:\w+\s+|`[^`]+`\s*))?
        from\s+(?:primary|`primary`)\s+(?:(?:as\s+)?(?P<alias>(?!where\b)\w+)\s+)?where\b(?P<condition>.*)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class PlainFilter(NamedTuple):
    columns: list[str]
    condition: str


def counted_condition(query: str) -> str | None:
    """Return P if the query is `select count(*) from primary where P`, with nothing after it."""
    if not (shape := _COUNT.fullmatch(query.strip().rstrip("; "))):
        return None
    return _on_primary(shape["condition"].strip(), shape["alias"])


def plain_filter(query: str, columns: Sequence[str]) -> PlainFilter | None:
    """Return the parts of `select a, b from primary where P`, if it selects only columns, and all that P reads.

    Rows with the same selected values then agree on P, so P alone says which rows match a returned one.
    """
    try:
        tree = (statement := parse_query(query)).tree
    except RuleError:
        return None
    clauses = ("expressions", "from_", "where")
    if not (isinstance(tree, exp.Select) and has_only(tree, *clauses) and all(map(tree.args.get, clauses))):
        return None
    table = tree.args["from_"].this
    if not (isinstance(table, exp.Table) and has_only(table, "this", "alias")) or table.alias_column_names:
        return None
    selected = [_columns_named(item, table.alias_or_name, columns) for item in tree.expressions]
    if table_name(table).lower() != PRIMARY or not all(selected):
        return None
    where = next(token for token in tokens_of(query) if token.token_type is TokenType.WHERE)
    condition = _on_primary(query[where.end + 1 :].strip(), table.alias)
    names = dict.fromkeys(name for names in selected for name in names)
    reads_no_other = names.keys() >= set(statement.columns_among(columns))
    return PlainFilter(list(names), condition) if condition and reads_no_other else None


def _columns_named(item: exp.Expr, table: str, columns: Sequence[str]) -> Sequence[str]:
    """Return the columns that an item of SELECT hands on under their own names, or none if it does anything else."""
    if isinstance(item, exp.Alias) and item.alias.lower() == item.this.name.lower():
        item = item.this
    if isinstance(item, exp.Column) and not item.db and item.table.lower() in ("", table.lower()):
        item = item.this
    if isinstance(item, exp.Star):
        return columns if has_only(item) else ()
    found = [name for name in columns if isinstance(item, exp.Identifier) and name.lower() == item.name.lower()]
    return found if len(found) == 1 else ()


def _on_primary(condition: str, alias: str | None) -> str | None:
    """Return what follows a query's WHERE as a rule's own `where`, if it is no more than a condition."""
    try:
        statement = parse_predicate(condition)
    except RuleError:
        return None
    if not alias:
        return condition
    return None if "primary" in statement.tables else _without_alias(condition, alias.lower())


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
