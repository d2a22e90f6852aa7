"""Everything that works on named tables: the catalog and its crawler, jobs, workflows and their alerts."""

from typing import TYPE_CHECKING

from dqdl.common.imports import lazy_exports

if TYPE_CHECKING:
    from catalog_adapter.catalog.database_check import check_database as check_database
    from catalog_adapter.catalog.query import query as query
    from catalog_adapter.catalog.rulesets import save_ruleset as save_ruleset
    from catalog_adapter.catalog.selection import open_catalog as open_catalog
    from catalog_adapter.catalog.table_check import check_table as check_table
    from catalog_adapter.catalog.table_reader import open_table as open_table
    from catalog_adapter.crawler.crawl import crawl as crawl
else:
    # Loaded on first use, so that asking whether a name is a table does not pay for Polars.
    __getattr__, __dir__ = lazy_exports(__name__)
