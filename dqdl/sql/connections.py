"""Connections to a DuckDB that can reach nothing but what it is lent. Importing this costs nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from dqdl.storage.temporary import TemporaryFolder

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}
_LOCKS = ("enable_progress_bar = false", "enable_external_access = false", "lock_configuration = true")

_idle: ContextVar[list[tuple[DuckDBPyConnection, ExitStack]] | None] = ContextVar("idle", default=None)


@contextmanager
def locked_connection() -> Iterator[DuckDBPyConnection]:
    import duckdb

    with (
        TemporaryFolder() as spill,
        duckdb.connect(config={**_CONFIG, "temp_directory": str(spill)}) as connection,
    ):
        for setting in _LOCKS:
            connection.execute(f"SET {setting}")
        yield connection


@contextmanager
def shared_connections() -> Iterator[None]:
    """Let the queries inside hand their connection on, since opening one takes longer than a small query."""
    if _idle.get() is not None:
        yield
        return
    idle: list[tuple[DuckDBPyConnection, ExitStack]] = []
    token = _idle.set(idle)
    try:
        yield
    finally:
        _idle.reset(token)
        for _, closing in idle:
            closing.close()


@contextmanager
def borrowed_connection() -> Iterator[DuckDBPyConnection]:
    """Yield a locked connection, to be left as it was found. After an error it is closed, and never handed on."""
    idle = _idle.get()
    with ExitStack() as closing:
        if idle:
            connection, held = idle.pop()
            closing.enter_context(held)
        else:
            connection = closing.enter_context(locked_connection())
        yield connection
        if idle is not None:
            idle.append((connection, closing.pop_all()))
