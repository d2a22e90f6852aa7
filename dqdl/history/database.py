"""The history's file: its format, and how values are written in it.

runs            One row for each run. `time` is in microseconds since 1970 UTC, `retry_of` is the first attempt, and
                `choice` is a user's include or exclude.
series          A dataset, a metric and a qualifier.
measurements    A series' value in a run, with its forecast. The value is stored exactly, as text beside its `type`.
verdicts        A rule's outcome in a run. `verdict_series` has the series that it judged.
texts           A rule or a ruleset, stored once.

Each `detail` column holds JSON.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from dqdl.errors import HistoryError
from dqdl.history.records import Expectation, Json, Value
from dqdl.storage.sqlite_files import StoreFile
from dqdl.storage.workspace import HISTORY_FILE

FORMAT_VERSION = 1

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
FILE = StoreFile(HISTORY_FILE, "history", b"DQDH", FORMAT_VERSION, _SCHEMA, HistoryError)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_VALUE_TYPES: dict[str, Callable[[str], Value]] = {"integer": int, "decimal": Decimal, "float": float}


def encode_time(time: datetime) -> int:
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // MICROSECOND


def decode_time(microseconds: int) -> datetime:
    return _EPOCH + microseconds * MICROSECOND


def encode_value(value: Value | None) -> tuple[str | None, str | None]:
    """Return the type's name and the value as text, since SQLite's own numbers lose NaN, decimals and long integers."""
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
