"""A file on disk or in S3, for a library that reads pieces of it."""

from __future__ import annotations

import io
from collections.abc import Sequence

from dqdl.storage.listing import StoredFile, each_file


class RangeFile(io.RawIOBase):
    """Reads by ranges of bytes. The `expected` ones are fetched side by side first, since S3 is slow to answer."""

    def __init__(self, file: StoredFile, expected: Sequence[tuple[int, int]] = ()) -> None:
        self._file, self._place = file, 0
        fetched = each_file(lambda ends: file.read_range(*ends), expected, [file])
        self._fetched = dict(zip(expected, fetched, strict=True))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._file.size)[whence]
        return self._place

    def read(self, size: int = -1) -> bytes:
        ends = self._place, self._file.size if size < 0 else min(self._place + size, self._file.size)
        if ends[0] >= ends[1]:
            return b""
        data = self._fetched.pop(ends, None) or self._file.read_range(*ends)
        self._place += len(data)
        return data
