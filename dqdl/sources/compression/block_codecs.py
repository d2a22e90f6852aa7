"""Snappy and LZ4, which compress a block at a time, in each of the ways that blocks are framed in a file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from dqdl.common.imports import needs_extra

_MAX_RATIO = 256  # that either codec can reach, so a larger claim is damage
_MAX_HADOOP_BLOCK = 2**28
_LEAST_TEXT = 0x0009_0000  # as a size, of two characters of UTF-16; Hadoop's pieces are under half of that
_HEAD_BYTES = 16
_STREAM_IDENTIFIER = b"\xff\x06\0\0sNaPpY"


def hadoop_codec(head: bytes, suffix: str = "") -> str | None:
    """Return the codec of a file in Hadoop's framing, which has no magic. It starts with two sizes."""
    block, piece = int.from_bytes(head[:4], "big"), int.from_bytes(head[4:8], "big")
    is_named = suffix in (".snappy", ".lz4")
    if head == bytes(4) and is_named:  # all that is written for no data
        return suffix[1:]
    if head[8:9] in (b"", b"\0") or not (block <= _MAX_HADOOP_BLOCK and 0 < piece <= block + block // 6 + 32):
        return None
    if is_named:
        return suffix[1:]
    return None if piece >= _LEAST_TEXT else "snappy" if _snappy_size(head[8:]) == block else "lz4"


def _any_snappy(packed: BinaryIO) -> Iterator[bytes]:
    head = packed.read(_HEAD_BYTES)
    packed.seek(0)
    if head.startswith(_STREAM_IDENTIFIER):
        return _snappy_stream(packed)
    return expand_hadoop(packed) if hadoop_codec(head, ".snappy") else _raw_snappy(packed)


def expand_hadoop(packed: BinaryIO) -> Iterator[bytes]:
    """Decompress Hadoop's framing, in which a block is its size and then pieces, each with its compressed size."""
    expand = None
    while first := packed.read(1):
        missing = int.from_bytes(first + _exactly(packed, 3), "big")
        while missing:
            piece = _exactly(packed, int.from_bytes(_exactly(packed, 4), "big"))
            expand = expand or (_snappy if _is_snappy(piece, missing) else _lz4)
            plain = expand(piece, missing)
            missing -= len(plain)
            yield plain


def _is_snappy(piece: bytes, most: int) -> bool:
    try:
        _snappy(piece, most)
    except ValueError:
        return False
    return True


def _cramjam() -> Any:
    with needs_extra("formats", "reading Snappy or LZ4"):
        import cramjam
    return cramjam


def _snappy_size(block: bytes) -> int:
    size = 0
    for place, byte in enumerate(block[:5]):
        size |= (byte & 127) << 7 * place
        if byte < 128:
            break
    return size


def _snappy(block: bytes, most: int) -> bytes:
    cramjam = _cramjam()
    if _snappy_size(block) > min(most, _MAX_RATIO * len(block)):
        raise ValueError
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError:
        raise ValueError from None


def _lz4(block: bytes, most: int) -> bytes:
    cramjam = _cramjam()
    plain = bytearray(min(most, _MAX_RATIO * len(block)))
    try:
        return bytes(plain[: cramjam.lz4.decompress_block_into(block, plain, output_len=len(plain))])
    except cramjam.DecompressionError:
        raise ValueError from None


def _exactly(packed: BinaryIO, size: int) -> bytes:
    if len(data := packed.read(size)) < size:
        raise EOFError
    return data


def _snappy_stream(packed: BinaryIO) -> Iterator[bytes]:
    """Decompress Snappy's own framing. The library takes a chunk at a time, and verifies its checksum."""
    while first := packed.read(1):
        size = _exactly(packed, 3)
        chunk = first + size + _exactly(packed, int.from_bytes(size, "little"))
        yield bytes(_cramjam().snappy.decompress(_STREAM_IDENTIFIER + chunk))


def _raw_snappy(packed: BinaryIO) -> Iterator[bytes]:
    block = packed.read()
    yield _snappy(block, _MAX_RATIO * len(block))


def _sized_lz4(packed: BinaryIO) -> Iterator[bytes]:
    size = int.from_bytes(_exactly(packed, 4), "little")
    if len(plain := _lz4(packed.read(), size) if size else b"") != size:
        raise EOFError
    yield plain


READERS: dict[str, Callable[[BinaryIO], Iterator[bytes]]] = {
    "snappy": _any_snappy,
    "raw snappy": _raw_snappy,
    "sized lz4": _sized_lz4,
}
