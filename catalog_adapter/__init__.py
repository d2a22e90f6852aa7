"""Tables by name: the catalog, the crawler that fills it, and checks and queries on what it holds."""

from typing import TYPE_CHECKING

from dqdl.exports import on_first_use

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
    "check_table": "catalog.checking",
    "crawl": "crawler.crawling",
    "open_catalog": "catalog.choosing",
    "open_table": "catalog.opening",
    "query": "catalog.querying",
    "save_ruleset": "catalog.rulesets",
}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
