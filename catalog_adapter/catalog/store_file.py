"""A SQLite file in the workspace that carries its format's version, and is made by the first write."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from catalog_adapter.catalog.errors import CatalogError
from dqdl.history.database import LOCK_WAIT_SECONDS
from dqdl.workspace import create_workspace, find_workspace


@dataclass(frozen=True)
class StoreFile:
    """Each method takes the folder from which the workspace is found. Threads and processes may share the file."""

    name: str
    title: str  # for messages
    application: bytes  # four bytes that tell it from other SQLite files
    version: int
    schema: str

    def path(self, start: Path | None) -> Path:
        return find_workspace(start) / self.name

    @contextmanager
    def reading(self, start: Path) -> Iterator[sqlite3.Connection]:
        """One state of the file. Where there is none yet the tables are empty, and nothing is created."""
        path = self.path(start)
        with self._explained(path):
            if path.exists():
                with closing(_connect(path)) as db:
                    db.execute("BEGIN")
                    if self._is_made(db, path):
                        yield db
                        return
            with closing(sqlite3.connect(":memory:")) as db:
                self._make(db)
                yield db

    @contextmanager
    def writing(self, start: Path) -> Iterator[sqlite3.Connection]:
        """Changes that are kept together or not at all."""
        path = create_workspace(start) / self.name
        with self._explained(path):
            if not path.exists():
                path.touch(mode=0o600)
            with closing(_connect(path)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("BEGIN IMMEDIATE")
                if not self._is_made(db, path):
                    self._make(db)
                yield db
                db.commit()

    def _make(self, db: sqlite3.Connection) -> None:
        for statement in self.schema.split(";"):  # executescript would give up the lock
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {int.from_bytes(self.application)}")
        db.execute(f"PRAGMA user_version = {self.version}")

    def _is_made(self, db: sqlite3.Connection, path: Path) -> bool:
        application, version, objects = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or objects):
            return False
        if application != int.from_bytes(self.application):
            raise CatalogError(f"{path} is not a dqdl {self.title}, and was left as it is")
        if version > self.version:
            raise CatalogError(
                f"the {self.title} at {path} has format {version}, from a newer dqdl; this one reads up to format "
                f"{self.version}. Upgrade with: pip install --upgrade dqdl-engine"
            )
        return True

    @contextmanager
    def _explained(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise CatalogError(f"cannot use the {self.title} at {path}: {reason}") from error
        except UnicodeEncodeError as error:
            raise CatalogError(f"the {self.title} cannot hold {error.object!a}, which is not valid Unicode") from error


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
