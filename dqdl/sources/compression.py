"""Files that are compressed whole, and the limit on expansion that holds inside other files too."""

from __future__ import annotations

import io
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from dqdl.sources.failures import UnreadableError
from dqdl.sources.scratch import scratch_file

SUFFIXES = frozenset({".gz", ".gzip", ".bz2", ".zst", ".zstd", ".xz"})
MAX_RATIO = 250
FREE_BYTES = 512 * 2**20  # up to this size, data may expand by any ratio
_SPARE_DISK_BYTES = 128 * 2**20
_CHUNK_BYTES = 2**20
_PACKED_CHUNK_BYTES = 2**13

_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
}


def codec_of(head: bytes) -> str | None:
    return next((codec for codec, magic in _MAGIC.items() if re.match(magic, head)), None)


def check_expansion(packed: int, expanded: int, remedy: str) -> None:
    if expanded > max(FREE_BYTES, MAX_RATIO * packed):
        raise UnreadableError(
            f"it expands to over {FREE_BYTES // 2**20} MiB and {MAX_RATIO} times its size, which is the limit; "
            f"if it is sound, {remedy}"
        )


def check_block(block: bytes, codec: str) -> None:
    """For a block that a library is about to decompress in one piece."""
    expanded = 0
    for chunk in _chunks(io.BytesIO(block), codec):
        expanded += len(chunk)
        check_expansion(len(block), expanded, "write it in smaller blocks")


class Expander:
    """Decompresses the files of one table, under one limit, so that many small bombs are stopped like a large one."""

    def __init__(self) -> None:
        self._packed = self._expanded = 0

    def expand(self, path: Path, codec: str) -> Path:
        target = scratch_file()
        try:
            with path.open("rb") as packed, target.open("wb") as plain:
                position = 0
                for chunk in _chunks(packed, codec):
                    self._count(packed.tell() - position, len(chunk), target)
                    position = packed.tell()
                    plain.write(chunk)
        except BaseException:
            target.unlink(missing_ok=True)
            raise
        return target

    def _count(self, packed: int, expanded: int, target: Path) -> None:
        self._packed += packed
        self._expanded += expanded
        check_expansion(self._packed, self._expanded, "decompress it first")
        if self._expanded > _SPARE_DISK_BYTES > shutil.disk_usage(target.parent).free:
            raise UnreadableError("there is no room to decompress it; point TMPDIR at a larger disk")


def _chunks(packed: BinaryIO, codec: str) -> Iterator[bytes]:
    try:
        yield from _decompress(packed, codec)
    except Exception:  # each codec has errors of its own
        raise UnreadableError(f"its {codec} data is cut short or damaged") from None


def _decompress(packed: BinaryIO, codec: str) -> Iterator[bytes]:
    if codec == "bzip2":
        import bz2

        return _members(packed, bz2.BZ2Decompressor)
    if codec == "xz":
        import lzma

        return _members(packed, lzma.LZMADecompressor)
    if codec == "deflate":
        return _inflated(packed.read())
    if codec == "gzip":
        import gzip

        stream = gzip.GzipFile(fileobj=packed)
    else:
        import pyarrow

        stream = pyarrow.CompressedInputStream(packed, codec)
    return iter(lambda: stream.read(_CHUNK_BYTES), b"")


def _inflated(packed: bytes) -> Iterator[bytes]:
    import zlib

    stream = zlib.decompressobj(-zlib.MAX_WBITS)
    while chunk := stream.decompress(packed, _CHUNK_BYTES):
        packed = stream.unconsumed_tail
        yield chunk


def _members(packed: BinaryIO, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` would take a damaged later member for trailing junk, and stop there in silence."""
    member = new_decompressor()
    while True:
        if member.eof:
            if not (data := member.unused_data or packed.read(_PACKED_CHUNK_BYTES)):
                return
            member = new_decompressor()
        elif not member.needs_input:
            data = b""
        elif not (data := packed.read(_PACKED_CHUNK_BYTES)):
            raise EOFError
        yield member.decompress(data, _CHUNK_BYTES)
