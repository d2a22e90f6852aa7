"""A SQLite file that says what it is and in which format, and that threads and processes may share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dqdl.common.immutables import frozen
from dqdl.errors import DqdlError
from dqdl.storage.workspace import Workspace

_LOCK_WAIT_SECONDS = 120


@frozen
class StoreFile:
    """One kind of store. Whatever goes wrong with its file is raised as `error`."""

    name: str  # of the file in a workspace
    title: str  # for messages
    application: bytes  # four bytes that tell it from other SQLite files
    version: int
    schema: str
    error: type[DqdlError]
    foreign_keys: bool = False  # whether SQLite enforces them

    @contextmanager
    def reading(self, start: Path) -> Iterator[sqlite3.Connection]:
        """The store in the workspace of the folder `start`. If there is none it is empty, and nothing is created."""
        path = Workspace.find(start).path / self.name
        with self._explained(path):
            if path.exists():
                self.prepare(path)
                with self.transaction(path) as db:
                    yield db
            else:
                with closing(sqlite3.connect(":memory:")) as db:
                    self._create_tables(db)
                    yield db

    @contextmanager
    def writing(self, start: Path) -> Iterator[sqlite3.Connection]:
        """The same store, for changes. The first makes the file."""
        self.prepare(path := Workspace.find(start).create().path / self.name)
        with self.transaction(path, write=True) as db:
            yield db

    def prepare(self, path: Path) -> None:
        """Make a new store at `path`, or check the one that is there."""
        with self._explained(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            with closing(_connect(path)) as db:
                # Reading first also undoes a creation that was killed half way, which leaves the file empty.
                if _pragma(db, "application_id") == 0:
                    db.execute("BEGIN IMMEDIATE")
                    if path.stat().st_size == 0:
                        self._create_tables(db)
                        db.commit()
                self._check_format(db, path)

    @contextmanager
    def connection(self, path: Path) -> Iterator[sqlite3.Connection]:
        """A connection to a prepared file, which holds a lock only while a statement runs."""
        with self._explained(path), closing(_connect(path)) as db:
            self._check_format(db, path)
            db.execute(f"PRAGMA foreign_keys = {self.foreign_keys}")
            yield db

    @contextmanager
    def transaction(self, path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection that sees one state of the file, and whose changes are kept together or not at all."""
        with self.connection(path) as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            if write:
                db.commit()

    def _create_tables(self, db: sqlite3.Connection) -> None:
        for statement in self.schema.split(";"):  # executescript would give up the lock
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {int.from_bytes(self.application)}")
        db.execute(f"PRAGMA user_version = {self.version}")

    def _check_format(self, db: sqlite3.Connection, path: Path) -> None:
        if _pragma(db, "application_id") != int.from_bytes(self.application):
            raise self.error(self._foreign(path))
        if (version := _pragma(db, "user_version")) > self.version:
            raise self.error(
                f"the {self.title} at {path} has format {version}, from a newer dqdl; this one reads up to format "
                f"{self.version}. Upgrade dqdl to read it"
            )

    def _foreign(self, path: Path) -> str:
        return f"{path} is not a dqdl {self.title}, and was left as it is; move it away, or choose another path"

    @contextmanager
    def _explained(self, path: Path) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self.error(self._describe(error, path)) from error
        except OSError as error:
            raise self.error(f"cannot use the {self.title} at {path}: {error.strerror}") from error
        except UnicodeEncodeError as error:
            raise self.error(f"the {self.title} cannot hold {error.object!a}, which is not valid Unicode") from error

    def _describe(self, error: sqlite3.Error, path: Path) -> str:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return self._foreign(path)
            case sqlite3.SQLITE_CORRUPT:
                return f"the {self.title} at {path} is damaged; restore a copy, or move it away to start afresh"
            case sqlite3.SQLITE_BUSY:
                return f"another process has kept the {self.title} at {path} locked for {_LOCK_WAIT_SECONDS} s"
            case _:
                return f"cannot use the {self.title} at {path}: {error}"


def _connect(path: Path) -> sqlite3.Connection:
    # The default rollback journal stays: write-ahead logging corrupts a file that two machines share.
    return sqlite3.connect(
        f"{path.as_uri()}?mode=rw", uri=True, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
