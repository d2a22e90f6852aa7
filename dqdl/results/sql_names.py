"""The names that a rule's SQL mentions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from dqdl.errors import RuleError
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Rule


def names_in_sql(rule: Rule) -> Iterator[str]:
    """Yield them in lower case, and none if the SQL does not parse, which the rule's own message tells."""
    queries = parameters_in_role(rule, Role.SQL)
    if rule.where or queries:
        from dqdl.sql.parser import parse_predicate, parse_query

        with suppress(RuleError):
            yield from parse_predicate(rule.where.value).names if rule.where else parse_query(queries[0].value).names
