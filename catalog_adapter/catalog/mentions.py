"""The tables of a catalog that a ruleset names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from catalog_adapter.catalog.names import TableName, is_table_name
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Rule, Ruleset
from dqdl.validation.statements import statements_in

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
    yield from (name for statement in statements_in(rule) for name in statement.tables)
