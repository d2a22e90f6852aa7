"""Files that are compressed whole, and the limit on expansion that holds inside other files too."""

from __future__ import annotations

import io
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from dqdl.errors import MissingExtraError
from dqdl.sources.compression import block_codecs
from dqdl.storage.failures import UnreadableError
from dqdl.storage.scratch import scratch_file

SUFFIXES = frozenset(
    {
        ".gz",
        ".gzip",
        ".bz2",
        ".zst",
        ".zstd",
        ".xz",
        ".lzma",
        ".lz4",
        ".snappy",
        ".sz",
        ".deflate",
        ".zlib",
        ".zz",
        ".br",
        ".zip",
    }
)
MAX_RATIO = 250
FREE_BYTES = 512 * 2**20  # up to this size, data may expand by any ratio
_SPARE_DISK_BYTES = 128 * 2**20
_CHUNK_BYTES = 2**20
_PACKED_CHUNK_BYTES = 2**13
_CHECKSUM_BYTES = 4

_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
    "lzma": rb"\x5d\0\0[\0-\xff]{2}(\xff{8}|[\0-\xff]{5}\0{3})\0",
    "lz4": rb"\x04\x22\x4d\x18",
    "snappy": rb"\xff\x06\0\0sNaPpY",
    "lzop": rb"\x89LZO\0",
}
_NAMED_CODECS = {".br": "brotli", ".snappy": "snappy", ".deflate": "deflate"}  # these may have no magic


def codec_of(head: bytes, file_name: str = "") -> str | None:
    """Return the codec of a file that starts with these bytes. The name counts only where they do not tell."""
    if codec := next((codec for codec, magic in _MAGIC.items() if re.match(magic, head)), None):
        return codec
    if _is_zlib(head):
        return "zlib"
    suffix = Path(file_name).suffix.lower()
    if suffix == ".zip" and head.startswith(b"PK\x03\x04"):  # by another name it is a workbook
        return "zip"
    if codec := block_codecs.hadoop_codec(head, suffix):
        return codec
    is_inside_compressed = head.startswith((b"PAR1", b"ORC", b"Obj\x01"))  # as in Hive's part-0.snappy
    return None if is_inside_compressed or not head else _NAMED_CODECS.get(suffix)


def _is_zlib(head: bytes) -> bool:
    """Whether the bytes start a zlib stream. A text may start with `x^` too, but then the rest will not inflate."""
    if not re.match(rb"x[\x01\x5e\x9c\xda]", head):
        return False
    import zlib

    stream = zlib.decompressobj()
    try:
        stream.decompress(head)
    except zlib.error:
        return head[1:2] != b"^"
    return head[1:2] != b"^" or stream.eof or re.search(rb"[\0-\x08]", head) is not None


def check_expansion(packed: int, expanded: int, remedy: str) -> None:
    if expanded > max(FREE_BYTES, MAX_RATIO * packed):
        raise UnreadableError(
            f"it expands to over {FREE_BYTES // 2**20} MiB and {MAX_RATIO} times its size, which is the limit; "
            f"if it is sound, {remedy}"
        )


def expand_block(block: bytes, codec: str) -> bytes:
    """Return a block of a file decompressed, if that is within the limit."""
    chunks, expanded = [], 0
    for chunk in _chunks(io.BytesIO(block), codec):
        chunks.append(chunk)
        expanded += len(chunk)
        check_expansion(len(block), expanded, "write it in smaller blocks")
    return b"".join(chunks)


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
    if codec == "lzop":
        raise UnreadableError("it is compressed with LZO, which cannot be read; decompress it with lzop first")
    try:
        yield from _decompress(packed, codec)
    except (MissingExtraError, UnreadableError):
        raise
    except Exception:  # each codec has errors of its own
        raise UnreadableError(f"its {codec} data is cut short or damaged") from None


def _decompress(packed: BinaryIO, codec: str) -> Iterator[bytes]:
    if codec == "bzip2":
        import bz2

        return _members(packed, bz2.BZ2Decompressor)
    if codec in ("xz", "lzma"):
        import lzma

        return _members(packed, lzma.LZMADecompressor)
    if codec in ("deflate", "zlib"):
        return _inflated(packed, is_raw=codec == "deflate")
    if codec in block_codecs.READERS:
        return block_codecs.READERS[codec](packed)
    if codec == "zip":
        return _only_member(packed)
    if codec == "lz4":
        is_frame = re.match(_MAGIC[codec], packed.read(4))
        packed.seek(0)
        if not is_frame:
            return block_codecs.expand_hadoop(packed)
    if codec == "gzip":
        from isal import igzip  # three times as fast as the standard library's

        stream = igzip.GzipFile(fileobj=packed)  # type: ignore[no-untyped-call]
    else:
        import pyarrow

        stream = pyarrow.CompressedInputStream(packed, codec)
    return iter(lambda: stream.read(_CHUNK_BYTES), b"")


def _only_member(packed: BinaryIO) -> Iterator[bytes]:
    import zipfile

    with zipfile.ZipFile(packed) as archive:
        files = [each for each in archive.infolist() if not (each.is_dir() or each.filename.startswith("__MACOSX/"))]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise UnreadableError("it is an archive of several files, or an encrypted one; unpack it first")
        with archive.open(files[0]) as member:
            yield from iter(lambda: member.read(_CHUNK_BYTES), b"")


def _inflated(packed: BinaryIO, *, is_raw: bool) -> Iterator[bytes]:
    import zlib

    data = packed.read(_PACKED_CHUNK_BYTES)
    while data:
        member = zlib.decompressobj(-zlib.MAX_WBITS if is_raw else zlib.MAX_WBITS)
        while not member.eof:
            chunk = member.decompress(data, _CHUNK_BYTES)
            if not (chunk or data):
                raise EOFError
            yield chunk
            data = b"" if member.eof else member.unconsumed_tail or packed.read(_PACKED_CHUNK_BYTES)
        data = member.unused_data + packed.read(_PACKED_CHUNK_BYTES)
        if is_raw and len(data) <= _CHECKSUM_BYTES:  # some writers of Avro leave a part of zlib's checksum on
            return


def _members(packed: BinaryIO, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress every member.

    `bz2.open` and `lzma.open` would take a damaged later one for junk, and stop silently.
    """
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
