"""The state of a run's files, so that rows which are read again are known to be those that were checked."""

from __future__ import annotations

import stat
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from dqdl.errors import MissingDataError, SourceError
from dqdl.storage.listing import StoredFile, each_file, is_s3, list_files


class Snapshot:
    def __init__(self, files: Iterable[StoredFile]) -> None:
        self._files = list(files)
        self._stamps = [(file.size, file.modified) if is_s3(file.uri) else _stamp(file) for file in self._files]

    def require_unchanged(self) -> None:
        for file, before, now in zip(
            self._files, self._stamps, each_file(_stamp, self._files, self._files), strict=True
        ):
            if now != before:
                raise SourceError(
                    f"{file.uri} has changed since it was checked, so its rows are not those; check it again"
                )

    def guarded(self, rows: object) -> object:
        """Return the frame. A lazy one of Polars looks at the files again when it is run."""
        self.require_unchanged()
        if not (self._files and isinstance(rows, pl.LazyFrame)):
            return rows
        schema = rows.collect_schema()

        def no_rows() -> pl.DataFrame:
            self.require_unchanged()
            return pl.DataFrame(schema=schema)

        return pl.concat([pl.defer(no_rows, schema=schema), rows])


def _stamp(file: StoredFile) -> tuple[object, ...] | None:
    """A pipe has been copied, so what becomes of it does not matter."""
    try:
        if is_s3(file.uri):
            return next(((each.size, each.modified) for each in list_files(file.uri) if each.uri == file.uri), None)
        status = Path(file.uri).stat()
    except (OSError, MissingDataError):
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ino) if stat.S_ISREG(status.st_mode) else None
