"""The state of a run's files, so that rows which are read again are known to be those that were checked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import polars as pl

from dqdl.errors import FileChangedError, SourceError
from dqdl.storage.failures import reading
from dqdl.storage.listing import StoredFile, is_s3
from dqdl.storage.stamps import Stamps, changed, stamps


class Snapshot:
    def __init__(self, files: Iterable[StoredFile]) -> None:
        # A pipe has no stamp. It has been copied, so what becomes of it does not matter.
        self._stamps = {file.uri: file.stamp for file in files if file.stamp}

    def changed_files(self) -> list[str]:
        return _changed(self._stamps)

    def require_unchanged(self) -> None:
        if uris := self.changed_files():
            raise SourceError(f"{uris[0]} has changed since it was checked, so its rows are not those; check it again")

    @contextmanager
    def held(self, *, afresh: bool) -> Iterator[None]:
        """Raise if a file changes inside, since parts of two versions could pass where neither does.

        Files that may have been listed long ago are looked at `afresh` first.
        """
        with reading("the files to check"):
            before = stamps(self._stamps) if afresh else self._stamps

        try:
            yield
        except SourceError:
            # A change on disk explains a file that seems damaged. S3 may be out of reach, and is not asked again.
            _require_same({uri: stamp for uri, stamp in before.items() if not is_s3(uri)})
            raise
        _require_same(before)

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


def _changed(before: Stamps) -> list[str]:
    with reading("the files that were checked"):
        return changed(before)


def _require_same(before: Stamps) -> None:
    if uris := _changed(before):
        raise FileChangedError(f"{uris[0]} changed while it was being checked; check it again") from None
