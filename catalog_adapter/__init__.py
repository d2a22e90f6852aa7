"""Tables by name: the catalog, the crawler that fills it, and checks and queries on what it holds."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from catalog_adapter.catalog.checking import check_table
    from catalog_adapter.catalog.choosing import open_catalog
    from catalog_adapter.catalog.opening import open_table
    from catalog_adapter.catalog.querying import query
    from catalog_adapter.catalog.rulesets import save_ruleset
    from catalog_adapter.crawler.crawling import crawl

__all__ = ["check_table", "crawl", "open_catalog", "open_table", "query", "save_ruleset"]

# Loaded on first use, so that asking whether a name is a table does not pay for Polars.
_HOMES = {
    "check_table": "catalog_adapter.catalog.checking",
    "crawl": "catalog_adapter.crawler.crawling",
    "open_catalog": "catalog_adapter.catalog.choosing",
    "open_table": "catalog_adapter.catalog.opening",
    "query": "catalog_adapter.catalog.querying",
    "save_ruleset": "catalog_adapter.catalog.rulesets",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'catalog_adapter' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
