"""The tables of a catalog that a ruleset names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from catalog_adapter.catalog.names import TableName, is_table_name
from dqdl.errors import RuleError
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Rule, Ruleset

if TYPE_CHECKING:
    from catalog_adapter.catalog.base import Catalog
    from catalog_adapter.catalog.records import TableRecord

_BEFORE_A_COLUMN = re.compile(r"(?<![\w.-])[\w-]+\.[\w-]+(?=\.)")  # as in shop.customers.id


def named_records(ruleset: Ruleset, given: Mapping[str, object], catalog: Callable[[], Catalog]) -> list[TableRecord]:
    """Return the tables that rules name in their SQL or as references, unless `given` has that alias.

    One that the catalog lacks is left out, so that only its own rules end in ERROR. Most rulesets name none, and then
    `catalog` is never called.
    """
    taken = {alias.lower() for alias in given}
    names = {name.lower() for leaf in ruleset.leaves() for name in names_in(leaf) if is_table_name(name)} - taken
    records = (catalog().find_table(TableName.parse(name)) for name in sorted(names))
    return list(filter(None, records))


def names_in(rule: Rule) -> Iterator[str]:
    """Yield each name in the rule that may be a table's."""
    yield from (alias.value for alias in parameters_in_role(rule, Role.ALIAS))
    yield from (name for text in parameters_in_role(rule, Role.TEXT) for name in _BEFORE_A_COLUMN.findall(text.value))
    queries = parameters_in_role(rule, Role.SQL)
    if queries or rule.where:
        from dqdl.sql.parser import parse_predicate, parse_query

        with suppress(RuleError):  # the rule's own message tells of it
            yield from (name for query in queries for name in parse_query(query.value).tables)
            yield from parse_predicate(rule.where.value).tables if rule.where else ()
