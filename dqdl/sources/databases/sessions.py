"""Read-only transactions on database servers, and the scope within which each server is seen at one moment."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from dqdl.sources.databases import SERVERS
from dqdl.storage.failures import UnreadableError

if TYPE_CHECKING:
    import polars as pl

    from dqdl.sources.databases.address import DatabaseAddress

T = TypeVar("T")

APPLICATION_NAME = "dqdl"
TIMEOUT_VARIABLE = "DQDL_QUERY_TIMEOUT"


class QueryError(UnreadableError):
    """The server would not answer this query, or not surely. The session goes on."""


class DatabaseColumn(NamedTuple):
    """A server's column. In each piece of SQL, `{0}` stands for it."""

    name: str
    dtype: pl.DataType
    value: str = "{0}"  # such that the server compares and orders it as Polars would its copy
    is_null: str = "{0} IS NULL"
    is_unfit: str = ""  # true for a value that `dtype` cannot hold
    is_indexable: bool = True  # whether the bare column equals a constant wherever its `value` does


class Session(ABC):
    """One connection, in one read-only snapshot, with every setting fixed that could change an answer."""

    title: str  # the server's name and version
    quote: str
    counts_characters = True  # whether the server knows its text to be Unicode

    @abstractmethod
    def table_names(self) -> list[str]: ...

    @abstractmethod
    def columns(self, table: str) -> list[DatabaseColumn]:
        """Return the columns of a table, whose name is quoted. It cannot then be altered until the session ends."""

    @abstractmethod
    def rows(self, query: str, *, before: Sequence[str] = (), is_strict: bool = True) -> list[tuple[Any, ...]]:
        """Return a small result as Python values. If `is_strict`, a warning is a QueryError.

        What the statements `before` it set lasts for this query alone.
        """

    @abstractmethod
    def copy(self, values: Mapping[str, tuple[str, pl.DataType]], rest: str, keep: Callable[[pl.LazyFrame], T]) -> T:
        """Return what `keep` makes of `SELECT values rest`, given as the text that `cast_columns` reads."""

    @abstractmethod
    def close(self) -> None: ...


class _Scope(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.sessions: dict[object, Session] = {}


_scope: ContextVar[_Scope | None] = ContextVar("database sessions", default=None)


@contextmanager
def one_snapshot() -> Iterator[None]:
    """See each database as it was when first read inside this block, by this thread.

    A check holds its snapshot only while it runs. Within the block its rows and explanations share that snapshot.
    """
    if _scope.get() is not None:
        yield
        return
    with _Scope() as scope:
        token = _scope.set(scope)
        try:
            yield
        finally:
            _scope.reset(token)


def session_for(address: DatabaseAddress) -> Session:
    """Return the session that the tables of this database share, within `one_snapshot`."""
    scope = _scope.get()
    assert scope is not None
    if address.login not in scope.sessions:
        session = import_module(f"{__package__}.{SERVERS[address.scheme]}").connect_session(address)
        scope.callback(session.close)
        scope.sessions[address.login] = session
    return scope.sessions[address.login]


def seconds_allowed(address: DatabaseAddress) -> float | None:
    """Return how long one query may run before the server ends it."""
    try:
        limits = [float(each) for each in (address.settings.get("timeout"), os.environ.get(TIMEOUT_VARIABLE)) if each]
    except ValueError:
        limits = [0]
    if not all(0 < limit < 2**31 / 1000 for limit in limits):
        raise UnreadableError(f"the URI's timeout and {TIMEOUT_VARIABLE} take a number of seconds above 0")
    return min(limits, default=None)
