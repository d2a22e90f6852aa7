"""The blocks of an Avro container file, checked and decompressed.

fastavro would need a further package for some codecs, and looks at neither Snappy's checksum nor a block's size.
"""

from __future__ import annotations

import io
import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import fastavro

from dqdl.sources.compression.streams import check_expansion, expand_block
from dqdl.storage.failures import UnreadableError

_SYNC = {"type": "fixed", "name": "sync", "size": 16}
_CODECS = {"deflate": "deflate", "bzip2": "bzip2", "xz": "xz", "zstandard": "zstd", "zstd": "zstd"}
_LEAST_RECORD_BYTES = 8  # in memory; a record of nulls takes none in the file


def _record(**fields: Any) -> Any:
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    return fastavro.parse_schema({"type": "record", "name": "part", "fields": listed})


_HEADER = _record(
    magic={"type": "fixed", "name": "magic", "size": 4}, meta={"type": "map", "values": "bytes"}, sync=_SYNC
)
_BLOCK = _record(count="long", data="bytes", sync=_SYNC)
_COUNT = fastavro.parse_schema("long")


class Block(NamedTuple):
    records: list[Any]
    size: int  # in bytes, once decompressed


class Container:
    def __init__(self, file: BinaryIO) -> None:
        header: Any = fastavro.schemaless_reader(file, _HEADER)
        self.metadata: dict[str, str] = {key: value.decode(errors="replace") for key, value in header["meta"].items()}
        self.schema: Any = json.loads(self.metadata["avro.schema"])
        self._file, self._sync, self._start = file, header["sync"], file.tell()
        self.size = file.seek(0, io.SEEK_END)

    def blocks(self, schema: Any) -> Iterator[Block]:
        """Yield each block's records, as `schema` has them, which must have the same encoding as the file's own."""
        # A block's records are laid out as the items of an array are, which fastavro reads in one call.
        items = fastavro.parse_schema({"type": "array", "items": schema})
        for count, data in self.encoded_blocks():
            array = io.BytesIO()
            fastavro.schemaless_writer(array, _COUNT, count)
            size = array.tell() + array.write(data + b"\0" if count else data)
            array.seek(0)
            records: Any = fastavro.schemaless_reader(array, items)
            if len(records) != count or array.tell() != size:
                raise UnreadableError("an Avro block holds more than the records that it counts, so it is damaged")
            yield Block(records, len(data))

    def encoded_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Yield the number of records that each block counts, and their bytes."""
        self._file.seek(self._start)
        while self._file.tell() < self.size:
            block: Any = fastavro.schemaless_reader(self._file, _BLOCK)
            if block["sync"] != self._sync or block["count"] < 0:
                raise EOFError
            check_expansion(len(block["data"]), block["count"] * _LEAST_RECORD_BYTES, "write it in smaller blocks")
            yield block["count"], _expanded(block["data"], self.metadata.get("avro.codec", "null"))


def as_file(schema: Any, count: int, pieces: Sequence[bytes]) -> io.BytesIO:
    """Return a container of one block, not compressed, with these records."""
    file, sync = io.BytesIO(), bytes(16)
    header = {"magic": b"Obj\x01", "meta": {"avro.schema": json.dumps(schema).encode()}, "sync": sync}
    fastavro.schemaless_writer(file, _HEADER, header)
    for number in (count, sum(map(len, pieces))):
        fastavro.schemaless_writer(file, _COUNT, number)
    return io.BytesIO(b"".join([file.getvalue(), *pieces, sync]))


def _expanded(data: bytes, codec: str) -> bytes:
    if codec == "null":
        return data
    if codec == "snappy":
        plain = expand_block(data[:-4], "raw snappy")
        if zlib.crc32(plain) != int.from_bytes(data[-4:], "big"):
            raise UnreadableError("an Avro block does not match its checksum, so it is damaged")
        return plain
    if codec == "lz4":  # not in the standard, but fastavro writes it
        return expand_block(data, "sized lz4")
    if codec not in _CODECS:
        raise UnreadableError("its Avro codec is none of deflate, snappy, bzip2, xz, zstandard and lz4")
    return expand_block(data, _CODECS[codec])
