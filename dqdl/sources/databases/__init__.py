"""Database tables, named by URI. Reading one copies it to scratch files, so that every pass sees the same rows."""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from dqdl.errors import SourceError
from dqdl.sources.table import Table
from dqdl.storage.failures import reading

if TYPE_CHECKING:
    from dqdl.sources.databases.address import DatabaseAddress
    from dqdl.sources.databases.table import DatabaseTable

T = TypeVar("T")

# A server's module has `connect_session(address)`, and a file's has `read(address) -> (frame, notes)`.
SERVERS = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql"}
FILES = {"sqlite": "sqlite", "duckdb": "duckdb_files"}
_SCHEME = re.compile(rf"(?:jdbc:)?({'|'.join([*SERVERS, *FILES])})(?:\+\w+)?:(?=/)", re.IGNORECASE)


def is_database(location: str) -> bool:
    return _SCHEME.match(location) is not None


def is_on_a_server(source: object) -> bool:
    """Return whether it is a table that a server can check by itself, or the URI of one."""
    if isinstance(source, str):
        return (found := _SCHEME.match(source)) is not None and found[1].lower() in SERVERS
    return type(source).__module__ == f"{__name__}.table"  # which few runs have to import


def opened(source: object) -> DatabaseTable:
    """Return what `is_on_a_server` as a table with its columns. No row is copied."""
    from dqdl.sources.databases.table import DatabaseTable

    return source if isinstance(source, DatabaseTable) else _safely(str(source), DatabaseTable.open)


def read(uri: str) -> Table:
    def copy(address: DatabaseAddress) -> Table:
        from dqdl.sources.databases.sessions import one_snapshot
        from dqdl.sources.databases.table import DatabaseTable

        if address.scheme in SERVERS:
            with one_snapshot():
                return DatabaseTable.open(address).copy()
        frame, notes = import_module(f"{__name__}.{FILES[address.scheme]}").read(address)
        # SQLite, like JSON, has no types but those of its values.
        return Table(str(address), frame, notes=notes, spells_values=address.scheme == "sqlite")

    return _safely(uri, copy)


def _safely(uri: str, act: Callable[[DatabaseAddress], T]) -> T:
    from dqdl.sources.databases.address import DatabaseAddress

    _, scheme, rest = _SCHEME.split(uri, maxsplit=1)
    address = DatabaseAddress.parse(scheme.lower(), rest)
    try:
        with reading(str(address)):
            return act(address)
    except SourceError as error:
        problem = str(error), error.detail
    raise SourceError(*problem)  # outside the handler, since a driver's own error may hold the password
