"""Database tables, named by URI. Each is copied once to scratch files, so that every pass sees the same rows."""

from __future__ import annotations

import re
from importlib import import_module

from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.failures import reading

# Each module has `read(address) -> (frame, notes)`.
_DRIVERS = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
_SCHEME = re.compile(rf"(?:jdbc:)?({'|'.join(_DRIVERS)})(?:\+\w+)?:(?=/)", re.IGNORECASE)


def is_database(location: str) -> bool:
    return _SCHEME.match(location) is not None


def read(uri: str, options: ReadOptions) -> Table:
    from dqdl.sources.databases.address import DatabaseAddress

    _, scheme, rest = _SCHEME.split(uri, maxsplit=1)
    address = DatabaseAddress.parse(scheme.lower(), rest)
    try:
        with reading(str(address)):
            frame, notes = import_module(f"{__name__}.{_DRIVERS[address.scheme]}").read(address)
    except SourceError as error:
        problem = str(error), error.detail
    else:
        return Table(str(address), frame, options=options, notes=notes)
    raise SourceError(*problem)  # outside the handler, since a driver's own error may hold the password
