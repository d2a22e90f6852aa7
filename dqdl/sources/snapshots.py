"""The state of a run's files, so that rows which are read again are known to be those that were checked."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from dqdl.errors import SourceError
from dqdl.storage.failures import reading
from dqdl.storage.listing import StoredFile
from dqdl.storage.stamps import changed


class Snapshot:
    def __init__(self, files: Iterable[StoredFile]) -> None:
        # A pipe has no stamp. It has been copied, so what becomes of it does not matter.
        self._stamps = {file.uri: file.stamp for file in files if file.stamp}

    def require_unchanged(self) -> None:
        with reading("the files that were checked"):
            uris = changed(self._stamps)
        if uris:
            raise SourceError(f"{uris[0]} has changed since it was checked, so its rows are not those; check it again")

    def guarded(self, rows: object) -> object:
        """Return the frame. A lazy one of Polars looks at the files again when it is run."""
        self.require_unchanged()
        if not (self._stamps and isinstance(rows, pl.LazyFrame)):
            return rows
        schema = rows.collect_schema()

        def no_rows() -> pl.DataFrame:
            self.require_unchanged()
            return pl.DataFrame(schema=schema)

        return pl.concat([pl.defer(no_rows, schema=schema), rows])
