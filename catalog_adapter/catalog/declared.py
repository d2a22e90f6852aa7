"""The catalog's names and types, laid over a table as it was read. No value is changed or lost to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.records import POSITIONAL_FORMATS, Column
from dqdl.common.names import find_column, listed
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources import declared_types
from dqdl.sources.table import Caveat, Table


def with_names(table: Table, columns: Sequence[Column], keys: Sequence[Column] = ()) -> Table:
    """Return the table under the catalog's names. Unknown columns keep their own, and absent ones are not made up."""
    stored = table.columns
    found = {each.name: find_column(each.source or each.name, stored) for each in (*columns, *keys)}
    notes = []
    if table.options.format in POSITIONAL_FORMATS:
        own = [name for name in stored if name not in [found[key.name] for key in keys]]
        placed = _by_position(table, own, columns, found)
        found |= placed
        if placed and table.options.header is not False:
            notes.append(Caveat(f"found by position, since the header has other names: {listed(list(placed))}"))
    renames = {source: name for name, source in found.items() if source not in (None, name)}
    names = [renames.get(name, name) for name in stored]
    if twice := [name for name in renames.values() if names.count(name) > 1]:
        raise SourceError(f"{table.name} renames a column to {listed(twice)}, and its data has that name too")
    if not renames:
        return table
    return replace(table.renamed(renames), notes=(*table.notes, *notes))


def _by_position(
    table: Table, stored: Sequence[str], columns: Sequence[Column], found: Mapping[str, str | None]
) -> dict[str, str]:
    """Pair columns by position, or return no pairs if a header shows that the order is not the catalog's."""
    has_header = table.options.header is not False
    pairs = list(zip(columns, stored, strict=False))
    if any(found[each.name] not in (None, name) for each, name in pairs) or (has_header and len(stored) < len(columns)):
        return {}
    has_only_order = not has_header and all(each.declared for each in columns)
    return {each.name: name for each, name in pairs if (has_only_order or not each.source) and not found[each.name]}


def require_known_header(table: Table, columns: Sequence[Column]) -> None:
    """Raise if a guessed header has none of the declared names, since it may be a row."""
    if table.options.format not in POSITIONAL_FORMATS or table.options.header is False or not columns:
        return
    if any(each.source or find_column(each.name, table.columns) for each in columns):
        return
    if all(table.usual_type(name) == pl.String for name in table.columns[: len(columns)]):
        raise SourceError(
            f"cannot tell whether the first row of {table.name} is a header: it has none of the declared names; "
            f"say which with {Option('header', True)} or {Option('header', False)}"
        )


def with_types(table: Table, columns: Iterable[Column]) -> Table:
    """Give each column its declared type if every value fits. Otherwise it stays as it was read, with a note."""
    wanted, notes = _wanted_types(table, columns)
    noted = replace(table, notes=(*table.notes, *notes)) if notes else table
    # Partitions that were read one by one may differ from each other, which none of their notes says.
    return declared_types.with_types(noted.with_conversion_note(), wanted, hive_type)


def changes_types(table: Table, columns: Iterable[Column]) -> bool:
    return bool(_wanted_types(table, columns)[0])


def _wanted_types(table: Table, columns: Iterable[Column]) -> tuple[dict[str, pl.DataType], list[str]]:
    wanted, notes = {}, []
    for each in columns:
        if not each.declared or each.name not in table.stored_schema:
            continue
        stored, is_text = table.stored_schema[each.name], each.name in table.text_columns
        try:
            dtype = parse_type(each.type)
        except CatalogError as error:
            notes.append(f'read "{each.name}" as it is stored: {error}')
            continue
        if stored.is_nested() and dtype.is_nested():
            continue  # the files' own fields stand
        if is_text or hive_type(stored) != hive_type(dtype):
            wanted[each.name] = dtype
    return wanted, notes
