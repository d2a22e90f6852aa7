"""The SQL in a rule."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from dqdl.errors import RuleError
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Parameter, Rule, Text

if TYPE_CHECKING:
    from dqdl.sql.parser import Statement


def sql_in(rule: Rule) -> list[Parameter | Text]:
    """Return its queries, and then its `where`."""
    return [*parameters_in_role(rule, Role.SQL), *([rule.where] if rule.where else [])]


def statements_in(rule: Rule) -> Iterator[Statement]:
    """Yield the SQL that parses. The rule's own message tells of the rest."""
    for sql in sql_in(rule):
        from dqdl.sql.parser import parse_statement

        with suppress(RuleError):
            yield parse_statement(sql.value, is_condition=sql is rule.where)


def names_in_sql(rule: Rule) -> Iterator[str]:
    """Yield the names that it mentions, in lower case."""
    return (name for statement in statements_in(rule) for name in statement.names)
