"""A database URI, taken apart. Nothing that is shown of it holds the password."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import field
from pathlib import Path
from urllib.parse import unquote

from dqdl.common.immutables import frozen
from dqdl.common.names import listed
from dqdl.errors import SourceError
from dqdl.sources.databases import FILES, SERVERS
from dqdl.storage.failures import UnreadableError

CONNECT_TIMEOUT_SECONDS = 10

# People paste passwords as they are, so the user's part runs to the last @, whatever it holds.
_SERVER = re.compile(
    r"/{1,2}(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[\w:.%]+\]|[\w.%-]*)(?::(?P<port>\d{1,5}))?(?:/(?P<database>[^/@?]*))?",
    re.DOTALL,
)
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|([^.]+)')


@frozen
class DatabaseAddress:
    scheme: str
    database: str  # for SQLite and DuckDB, the path of its file
    table: str | None
    host: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    settings: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, scheme: str, rest: str) -> DatabaseAddress:
        """Parse a database's URI. `rest` follows the scheme and its colon."""
        place, settings = _split_query(rest)
        table = settings.pop("table", None) or None
        if scheme in FILES:
            return cls(scheme, unquote(place.removeprefix("//")), table, settings=settings)
        server = _SERVER.fullmatch(place)
        if not server:
            raise SourceError(f"the URI is not of the form {scheme}://user:password@host:port/database?table=name")
        parts = {name: unquote(part) for name, part in server.groupdict().items() if part}
        parts |= {name: settings.pop(name) for name in ("host", "user", "password") if name in settings}
        port = int(parts["port"]) if "port" in parts else None
        host = parts.get("host", "").strip("[]") or None
        return cls(
            scheme, parts.get("database", ""), table, host, port, parts.get("user"), parts.get("password"), settings
        )

    def __str__(self) -> str:
        query = f"?table={self.table}" if self.table else ""
        if self.scheme in FILES:
            return f"{self.scheme}://{self.database}{query}"
        host = f"[{self.host}]" if ":" in (self.host or "") else self.host or ""
        server = (f"{self.user}@" if self.user else "") + host + (f":{self.port}" if self.port else "")
        return f"{self.scheme}://{server}/{self.database}{query}"

    @property
    def login(self) -> object:
        """What is equal for the tables that one connection to a server can read."""
        settings = tuple(sorted(self.settings.items()))
        return SERVERS[self.scheme], self.host, self.port, self.database, self.user, self.password, settings

    @property
    def file(self) -> Path:
        """A database's file. `sqlite:///a/b.db` is relative, as in SQLAlchemy, or /a/b.db if there is no such file."""
        for path in (Path(self.database.removeprefix("/")), Path(self.database)):
            if path.is_file():
                return path.resolve()
        raise UnreadableError("there is no such file")

    @property
    def table_parts(self) -> list[str]:
        """A dot parts schema from table, unless it is inside double quotes."""
        return [quoted.replace('""', '"') or plain for quoted, plain in _NAME_PART.findall(self.table or "")]

    def quoted_table(self, quote: str) -> str:
        return ".".join(quoted(part, quote) for part in self.table_parts)

    def check_settings(self, known: Collection[str]) -> None:
        # A stray key is not named: it may be the tail of a password that holds an &.
        if not self.settings.keys() <= set(known):
            raise UnreadableError(f"the URI has an unknown setting; it takes {listed(['table', *known], most=12)}")


def quoted(name: str, quote: str) -> str:
    return quote + name.replace(quote, quote * 2) + quote


def no_table_named(tables: Sequence[str]) -> UnreadableError:
    return UnreadableError("name a table with ?table=NAME" + (f"; there are {listed(tables)}" if tables else ""))


def _split_query(rest: str) -> tuple[str, dict[str, str]]:
    """Split off the URI's query: the part that names the table, or else the last, as a password may hold `?` too."""
    splits = [
        (rest[: mark.start()], dict(pair.partition("=")[::2] for pair in rest[mark.end() :].split("&") if pair))
        for mark in re.finditer(r"\?(?=\w+=)", rest)
    ]
    named = [(place, pairs) for place, pairs in splits if "table" in pairs]
    place, pairs = (named or splits or [(rest, {})])[-1]
    return place, {key: unquote(value) for key, value in pairs.items()}
