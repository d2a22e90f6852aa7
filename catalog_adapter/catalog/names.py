"""The names of databases and tables, which ignore case."""

from __future__ import annotations

import re
from typing import NamedTuple

from catalog_adapter.catalog.errors import CatalogError

_PART = r"\w[\w-]{0,254}"


class TableName(NamedTuple):
    database: str
    table: str

    @classmethod
    def parse(cls, name: str | TableName) -> TableName:
        if not is_table_name(str(name)):
            # Anything with a colon may be a URI that holds a password.
            given = "" if ":" in str(name) else f', not "{name}"'
            raise CatalogError(f"a table is named DATABASE.TABLE, in letters, digits, _ and -{given}")
        return cls(*str(name).lower().split("."))

    def __str__(self) -> str:
        return f"{self.database}.{self.table}"


def is_table_name(text: str) -> bool:
    return re.fullmatch(rf"{_PART}\.{_PART}", text) is not None


def plain_name(name: str, what: str) -> str:
    """Return the checked name of a database or a connection."""
    if not re.fullmatch(_PART, name):
        raise CatalogError(f"the name of a {what} takes letters, digits, _ and -")
    return name.lower()
