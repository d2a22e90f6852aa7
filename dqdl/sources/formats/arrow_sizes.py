"""How large the batches of Arrow IPC data will be once decompressed, which no library tells before it allocates them.

The numbers are the positions of fields in the format's FlatBuffers tables: File.fbs and Message.fbs.
"""

from __future__ import annotations

from collections.abc import Iterator
from mmap import mmap
from struct import calcsize, unpack_from
from typing import NamedTuple

_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3
_PREFIX_BYTES = 8  # before each message: a marker, and the length of its metadata
_FILE_ENDING_BYTES = 10  # the length of the footer, and the magic


class _Flat(NamedTuple):
    """A FlatBuffers table."""

    data: mmap
    start: int

    @classmethod
    def pointed_at(cls, data: mmap, pointer: int) -> _Flat:
        return cls(data, pointer + unpack_from("<I", data, pointer)[0])

    def place(self, field: int) -> int:
        """Return where a field is stored, or 0 if it is absent."""
        index = self.start - unpack_from("<i", self.data, self.start)[0]
        entry = 4 + 2 * field
        is_listed = entry < unpack_from("<H", self.data, index)[0]
        offset: int = unpack_from("<H", self.data, index + entry)[0] if is_listed else 0
        return offset and self.start + offset

    def number(self, field: int, layout: str) -> int:
        return int(unpack_from(layout, self.data, place)[0]) if (place := self.place(field)) else 0

    def table(self, field: int) -> _Flat:
        return self.pointed_at(self.data, self.place(field))

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        if self.place(field):
            start = self.table(field).start
            for position in range(unpack_from("<I", self.data, start)[0]):
                yield unpack_from(layout, self.data, start + 4 + position * calcsize(layout))


def batch_sizes(data: mmap, is_stream: bool) -> Iterator[tuple[int, int]]:
    """Yield the bytes of each compressed batch, as stored and as expanded."""
    for start, body in _stream_messages(data) if is_stream else _file_messages(data):
        message = _Flat.pointed_at(data, start + _PREFIX_BYTES)
        kind = message.number(1, "B")
        if kind in (_DICTIONARY_BATCH, _RECORD_BATCH):
            batch = message.table(2).table(1) if kind == _DICTIONARY_BATCH else message.table(2)
            if batch.place(3):  # compression: each buffer then starts with its expanded length
                starts = (body + offset for offset, length in batch.structs(2, "<QQ") if length)
                yield message.number(3, "<Q"), sum(max(0, unpack_from("<q", data, at)[0]) for at in starts)


def _stream_messages(data: mmap) -> Iterator[tuple[int, int]]:
    """Yield where each message starts, and where its body does."""
    start = 0
    while length := unpack_from("<I", data, start + 4)[0]:
        body = start + _PREFIX_BYTES + length
        yield start, body
        start = body + _Flat.pointed_at(data, start + _PREFIX_BYTES).number(3, "<Q")


def _file_messages(data: mmap) -> Iterator[tuple[int, int]]:
    end = len(data) - _FILE_ENDING_BYTES
    footer = _Flat.pointed_at(data, end - unpack_from("<I", data, end)[0])
    for field in (2, 3):  # dictionaries, record batches
        for start, length, _ in footer.structs(field, "<QI4xQ"):
            if data[start : start + 4] == b"\xff" * 4:  # else the message is older than compression
                yield start, start + length
