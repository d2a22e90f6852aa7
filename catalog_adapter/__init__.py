"""Tables by name: the catalog, the crawler that fills it, and checks and queries on what it holds."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from catalog_adapter.catalog.choosing import open_catalog
    from catalog_adapter.catalog.opening import open_table

__all__ = ["open_catalog", "open_table"]

# Loaded on first use, so that asking whether a name is a table does not pay for Polars.
_HOMES = {
    "open_catalog": "catalog_adapter.catalog.choosing",
    "open_table": "catalog_adapter.catalog.opening",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'catalog_adapter' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
