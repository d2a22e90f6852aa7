"""A catalog table that can stay in its database."""

from __future__ import annotations

from typing import TYPE_CHECKING

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.declared import changes_types, with_names
from catalog_adapter.catalog.records import TableRecord, given_options
from catalog_adapter.catalog.table_reader import drift_notes, whole_location
from dqdl.sources import databases

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable


def server_table(catalog: Catalog, record: TableRecord) -> DatabaseTable | None:
    """Return it under the catalog's names; None if it is elsewhere, or if the catalog changes how values are read."""
    if record.refusal or not (record.connection or databases.is_on_a_server(record.location)):
        return None
    location = whole_location(catalog, record)
    if not databases.is_on_a_server(location) or given_options(record.options).keys() - {"format"}:
        return None
    table = databases.opened(location)
    outline = with_names(table.outline(), record.columns, record.partition_keys)
    if changes_types(outline, record.all_columns):
        return None
    table = table.renamed(outline.columns)
    table.name, table.notes = str(record.name), drift_notes(record, outline)
    return table
