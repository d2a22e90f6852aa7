"""The catalog's errors."""

from dqdl.errors import DqdlError


class CatalogError(DqdlError):
    """The catalog cannot do what was asked."""


class NotFoundError(CatalogError):
    """There is no database, table, connection or ruleset of that name."""


class ConflictError(CatalogError):
    """The table is no longer the version that was read."""


class TableDefinitionError(CatalogError):
    """A table, as it is defined, cannot be stored."""
