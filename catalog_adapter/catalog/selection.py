"""Which catalog is in use."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter.catalog.errors import CatalogError
from dqdl.storage.workspace import Workspace

if TYPE_CHECKING:
    from catalog_adapter.catalog.base import Catalog

_EMBEDDED = "embedded"


def open_catalog(kind: str | None = None, start: Path | None = None) -> Catalog:
    """Open a catalog. Nothing is created until something is stored.

    Args:
        kind: `embedded`, `glue` or `glue:CATALOG_ID`. By default `$DQDL_CATALOG`, or else `embedded`.
        start: The folder from which the workspace is looked for.
    """
    kind = _chosen(kind)
    if kind == _EMBEDDED:
        from catalog_adapter.catalog.embedded import EmbeddedCatalog

        return EmbeddedCatalog(start)
    if glue := re.fullmatch(r"glue(?::(.+))?", kind):
        from catalog_adapter.catalog.glue.client import GlueCatalog

        return GlueCatalog(start, catalog_id=glue[1])
    raise CatalogError(f'the catalog is "embedded", "glue" or "glue:CATALOG_ID", not "{kind}"')


def is_in_use(kind: str | None = None, start: Path | None = None) -> bool:
    """Whether the catalog can hold a table. It is quick, so that work on plain files pays nothing for the catalog."""
    return _chosen(kind) != _EMBEDDED or Workspace.find(start).catalog_path.exists()


def _chosen(kind: str | None) -> str:
    return kind or os.environ.get("DQDL_CATALOG") or _EMBEDDED
