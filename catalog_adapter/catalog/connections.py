"""Named ways into databases. They say where a password is to be found, and never hold one."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from catalog_adapter.catalog.errors import CatalogError, NotFoundError
from catalog_adapter.catalog.names import plain_name
from catalog_adapter.catalog.storage import FILE
from dqdl.common.names import unknown

SECRET_WORDS = "password|pwd|secret|token|credential"
_PASSWORD = re.compile(rf"^[\w+.:-]+:/{{1,2}}[^:/]*:.*@|[?&;\s]\w*(?:{SECRET_WORDS})\w*=", re.IGNORECASE | re.DOTALL)


class Connection(NamedTuple):
    name: str
    uri: str  # such as postgresql://user@host/database
    password_variable: str | None = None  # the environment variable that holds the password

    def secret_uri(self, table: str) -> str:
        """Return the URI of one table with its password, for a reader. It must not be shown or stored."""
        if self.password_variable is None:
            return table_uri(self.uri, table)
        if (password := os.environ.get(self.password_variable)) is None:
            raise CatalogError(f'the connection "{self.name}" needs its password in ${self.password_variable}')
        return f"{table_uri(self.uri, table)}&password={quote(password, safe='')}"


class Connections:
    """The stored connections to databases.

    Always in the workspace: whoever could edit a shared one could have a secret sent to a host of their own.
    """

    def __init__(self, start: Path) -> None:
        self._start = start

    def all(self) -> list[Connection]:
        with FILE.reading(self._start) as db:
            return [Connection(*row) for row in db.execute("SELECT * FROM connections ORDER BY name")]

    def get(self, name: str) -> Connection:
        name, known = plain_name(name, "connection"), {connection.name: connection for connection in self.all()}
        if name not in known:
            raise NotFoundError(f"the workspace has {unknown('connection', name, known)}")
        return known[name]

    def put(self, connection: Connection) -> None:
        from dqdl.sources.databases import is_database

        name, uri, variable = connection
        refuse_secrets(uri)
        if not is_database(uri) or re.search(r"[?&]table=", uri):
            raise CatalogError("a connection takes the URI of a database, such as postgresql://user@host/database")
        # The strict form also catches most passwords that are given here by mistake.
        if variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
            raise CatalogError(
                "give the name of the variable that holds the password, in capitals, such as DB_PASSWORD"
            )
        with FILE.writing(self._start) as db:
            db.execute("REPLACE INTO connections VALUES (?, ?, ?)", (plain_name(name, "connection"), uri, variable))

    def drop(self, name: str) -> None:
        name = self.get(name).name
        with FILE.writing(self._start) as db:
            db.execute("DELETE FROM connections WHERE name = ?", (name,))


def table_uri(database_uri: str, table: str) -> str:
    return f"{database_uri}{'&' if '?' in database_uri else '?'}table={quote(table, safe='')}"


def holds_secret(location: str) -> bool:
    return not location.startswith("/") and _PASSWORD.search(unquote(location)) is not None


def refuse_secrets(location: str) -> None:
    if holds_secret(location):
        raise CatalogError(
            "the catalog stores no password; leave it out of the URI, and name the variable that holds it: "
            "dqdl catalog connect NAME URI --password-env VARIABLE"
        )
