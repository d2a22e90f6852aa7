"""The rules that are saved on a table."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.errors import CatalogError, NotFoundError
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import SavedRuleset
from dqdl.common.names import listed, unknown
from dqdl.common.options import Argument
from dqdl.syntax.tree import Ruleset
from dqdl.validation import parse


def saved_ruleset(catalog: Catalog, table: str | TableName, name: str | None = None) -> SavedRuleset:
    table = TableName.parse(table)
    return chosen_ruleset(table, catalog.rulesets(table), name)


def chosen_ruleset(table: TableName, rulesets: Sequence[SavedRuleset], name: str | None) -> SavedRuleset:
    """Return the table's ruleset of that name, or else its only one."""
    saved = {ruleset.name: ruleset for ruleset in rulesets}
    if name is not None:
        if name not in saved:
            raise NotFoundError(f"{table} has {unknown('ruleset', name, saved)}")
        return saved[name]
    if not saved:
        raise NotFoundError(
            f"{table} has no saved ruleset; save one with dqdl recommend-rules {table} --save, "
            f"or give {Argument('rules', 'FILE')}"
        )
    if len(saved) > 1:
        advice = f"choose one with {Argument('ruleset_name', 'NAME')}"
        raise CatalogError(f"{table} has several rulesets, {listed(list(saved))}; {advice}")
    return next(iter(saved.values()))


def load_saved(catalog: Catalog, table: str | TableName, name: str | None = None) -> Ruleset:
    return parsed(saved_ruleset(catalog, table, name))


def parsed(saved: SavedRuleset) -> Ruleset:
    return dataclasses.replace(parse(saved.text, f"the saved ruleset {saved.name}"), name=saved.name)


def save_ruleset(
    catalog: Catalog, table: str | TableName, rules: str | Ruleset, name: str | None = None, *, replace: bool = False
) -> SavedRuleset:
    """Validate a ruleset, and save it for a table.

    Args:
        catalog: What `open_catalog` returns.
        table: The table's name, as in `database.table`.
        rules: DQDL text, which is kept as it is written, or a Ruleset.
        name: The ruleset's name. By default that of the table's only ruleset, or else one made from the table's.
        replace: Allow saved rules that differ to be replaced.
    """
    table, text = catalog.table(table).name, str(rules)
    parse(text)
    saved = {ruleset.name: ruleset.text for ruleset in catalog.rulesets(table)}
    name = name or (next(iter(saved)) if len(saved) == 1 else str(table))
    if not replace and saved.get(name, text) != text:
        raise CatalogError(f"{table} has other rules saved already; give {Argument('replace', True)} to replace them")
    ruleset = SavedRuleset(name, table, text)
    catalog.put_ruleset(ruleset)
    return ruleset
