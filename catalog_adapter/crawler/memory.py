"""What earlier crawls found in each file, so that a file is read again only when it or its options change."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path

from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.records import given_options
from catalog_adapter.crawler.records import FileSummary
from dqdl.sources.options import ReadOptions
from dqdl.storage.listing import StoredFile
from dqdl.storage.sqlite_files import StoreFile

# Nothing else depends on it: without this file the next crawl reads everything.
_FILE = StoreFile(
    "crawls.db",
    "record of crawls",
    b"DQDW",
    version=1,
    schema="""
    CREATE TABLE findings (id INTEGER PRIMARY KEY, finding TEXT NOT NULL UNIQUE);
    CREATE TABLE files (uri BLOB PRIMARY KEY, stamp TEXT NOT NULL, finding INTEGER NOT NULL) WITHOUT ROWID
    """,
    error=CatalogError,
)

Remembered = tuple[str, FileSummary]
"""A file's stamp, and what it held then."""


def stamp(file: StoredFile, options: ReadOptions) -> str:
    return f"{file.version} {_spelled(options)}"


def recall(start: Path, prefix: str) -> dict[str, Remembered]:
    first = os.fsencode(prefix)
    with _FILE.reading(start) as db:
        rows = db.execute("SELECT * FROM files WHERE uri BETWEEN ? AND ?", (first, first + b"\xff")).fetchall()
        findings = {
            key: _decode(*db.execute("SELECT finding FROM findings WHERE id = ?", (key,)).fetchone())
            for key in {key for _, _, key in rows}
        }
    return {os.fsdecode(uri): (stamped, findings[key]) for uri, stamped, key in rows}


def remember(start: Path, files: Mapping[str, Remembered], forget: Collection[str] = ()) -> None:
    if not (files or forget):
        return
    rows = [(os.fsencode(uri), stamped, json.dumps(finding)) for uri, (stamped, finding) in files.items()]
    with _FILE.writing(start) as db:
        db.executemany("INSERT OR IGNORE INTO findings (finding) VALUES (?)", {row[2:] for row in rows})
        db.executemany("REPLACE INTO files SELECT ?, ?, id FROM findings WHERE finding = ?", rows)
        db.executemany("DELETE FROM files WHERE uri = ?", ((os.fsencode(uri),) for uri in forget))


@cache
def _spelled(options: ReadOptions) -> str:
    return json.dumps(given_options(options))


def _decode(text: str) -> FileSummary:
    format, columns, parameters, is_headerless = json.loads(text)
    return FileSummary(format, _pairs(columns), _pairs(parameters), is_headerless)


def _pairs(lists: Iterable[list[str]]) -> tuple[tuple[str, str], ...]:
    return tuple((first, second) for first, second in lists)
