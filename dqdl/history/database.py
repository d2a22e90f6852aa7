"""The history's file: its format, how it is opened, and how values are written in it."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from dqdl.errors import HistoryError
from dqdl.history.records import Expectation, Json, Value

APPLICATION_ID = int.from_bytes(b"DQDH")
FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 120

# A released format opens for ever: a change here needs a new FORMAT_VERSION and a migration from the old one.
_SCHEMA = """
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset TEXT NOT NULL,
    time INTEGER NOT NULL,
    ruleset INTEGER NOT NULL REFERENCES texts,
    passed INTEGER NOT NULL,
    score REAL NOT NULL,
    row_count INTEGER,
    halted INTEGER NOT NULL,
    fingerprint TEXT,
    key TEXT,
    detail TEXT,
    retry_of INTEGER REFERENCES runs,
    choice TEXT,
    standing TEXT NOT NULL DEFAULT 'included'
);
CREATE INDEX runs_by_time ON runs (dataset, time);
CREATE INDEX runs_by_fingerprint ON runs (dataset, fingerprint, time) WHERE fingerprint IS NOT NULL;
CREATE INDEX runs_by_first_attempt ON runs (retry_of) WHERE retry_of IS NOT NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (dataset, key) WHERE key IS NOT NULL;

CREATE TABLE series (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset TEXT NOT NULL,
    metric TEXT NOT NULL,
    qualifier TEXT NOT NULL,
    UNIQUE (dataset, metric, qualifier)
);

CREATE TABLE measurements (
    series INTEGER NOT NULL REFERENCES series,
    in_baseline INTEGER NOT NULL,
    time INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    type TEXT,
    value TEXT,
    expected REAL,
    lower REAL,
    upper REAL,
    detail TEXT,
    PRIMARY KEY (series, in_baseline, time, run)
) WITHOUT ROWID;
CREATE UNIQUE INDEX measurements_by_run ON measurements (run, series);

CREATE TABLE verdicts (
    run INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    rule INTEGER NOT NULL REFERENCES texts,
    outcome TEXT NOT NULL,
    message TEXT,
    on_fail TEXT NOT NULL,
    detail TEXT,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE verdict_series (
    run INTEGER NOT NULL REFERENCES runs,
    series INTEGER NOT NULL REFERENCES series,
    verdict INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (run, series, verdict, position)
) WITHOUT ROWID
"""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_VALUE_TYPES: dict[str, Callable[[str], Value]] = {"integer": int, "decimal": Decimal, "float": float}


def prepare(path: Path) -> None:
    """Make a new history at `path`, or check the one that is there."""
    with _explained(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        with closing(_connect(path)) as db:
            # Reading first also undoes a creation that was killed half way, which leaves the file empty.
            if _pragma(db, "application_id") == 0:
                db.execute("BEGIN IMMEDIATE")
                if path.stat().st_size == 0:
                    _create_tables(db)
                    db.commit()
            _check_format(db, path)


@contextmanager
def connection(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection that holds a lock only while a statement runs."""
    with _explained(path), closing(_connect(path)) as db:
        _check_format(db, path)
        yield db


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection that sees one state of the file, and whose changes are kept together or not at all."""
    with connection(path) as db:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield db
        db.commit()


def _connect(path: Path) -> sqlite3.Connection:
    # The default rollback journal stays: write-ahead logging corrupts a file that two machines share.
    return sqlite3.connect(
        f"{path.as_uri()}?mode=rw", uri=True, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )


def _create_tables(db: sqlite3.Connection) -> None:
    for statement in _SCHEMA.split(";"):  # executescript would give up the lock
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    if _pragma(db, "application_id") != APPLICATION_ID:
        raise _foreign(path)
    if (version := _pragma(db, "user_version")) > FORMAT_VERSION:
        raise HistoryError(
            f"the history at {path} has format {version}, from a newer dqdl; this one reads up to format "
            f"{FORMAT_VERSION}. Upgrade with: pip install --upgrade dqdl-engine"
        )


def _foreign(path: Path) -> HistoryError:
    return HistoryError(f"{path} is not a dqdl history, and was left as it is; choose another path")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise _translate(error, path) from error
    except OSError as error:
        raise HistoryError(f"cannot use the history at {path}: {error.strerror}") from error
    except UnicodeEncodeError as error:
        raise HistoryError(f"the history cannot hold {error.object!a}, which is not valid Unicode") from error


def _translate(error: sqlite3.Error, path: Path) -> HistoryError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_CORRUPT:
            return HistoryError(f"the history at {path} is damaged; restore a copy, or move it away to start afresh")
        case sqlite3.SQLITE_BUSY:
            return HistoryError(f"another process has kept the history at {path} locked for {LOCK_WAIT_SECONDS} s")
        case _:
            return HistoryError(f"cannot use the history at {path}: {error}")


def encode_time(time: datetime) -> int:
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // MICROSECOND


def decode_time(microseconds: int) -> datetime:
    return _EPOCH + microseconds * MICROSECOND


def encode_value(value: Value | None) -> tuple[str | None, str | None]:
    """The type's name and the value as text, since SQLite's own numbers lose NaN, decimals and long integers."""
    if value is None:
        return None, None
    if isinstance(value, Decimal):
        return "decimal", str(value)
    if isinstance(value, int):
        return "integer", str(int(value))
    return "float", repr(float(value))


def decode_value(type_name: str | None, text: str) -> Value | None:
    return None if type_name is None else _VALUE_TYPES[type_name](text)


def decode_expectation(expected: float | None, lower: float, upper: float) -> Expectation | None:
    return None if expected is None else Expectation(expected, lower, upper)


def encode_json(detail: Json | None) -> str | None:
    return None if detail is None else json.dumps(dict(detail), separators=(",", ":"))


def decode_json(text: str | None) -> Json | None:
    return None if text is None else dict(json.loads(text))
