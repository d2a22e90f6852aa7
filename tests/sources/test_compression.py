"""The codecs of whole files that Hadoop, Glue and others write."""

import io
import lzma
import zipfile
import zlib

import cramjam
import pyarrow as pa
import pytest

from tests.sources.helpers import parquet, refusal, values, write

NUMBERS = list(range(30_000))
TEXT = ("n,m\n" + "".join(f"{number},x\n" for number in NUMBERS)).encode()


def hadoop(codec, block_bytes, piece_bytes):
    def pack(data):
        packed = b""
        for start in range(0, len(data), block_bytes):
            block = data[start : start + block_bytes]
            packed += len(block).to_bytes(4, "big")
            for at in range(0, len(block), piece_bytes):
                piece = pa.compress(block[at : at + piece_bytes], codec, asbytes=True)
                packed += len(piece).to_bytes(4, "big") + piece
        return packed + bytes(4)

    return pack


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, member in enumerate(members):
            archive.writestr(f"export/{number}", member)
    return buffer.getvalue()


WITH_MAGIC = {
    "hadoop.snappy": hadoop("snappy", 2**16, 2**16),
    "pieces.snappy": hadoop("snappy", 2**20, 2**16),
    "hadoop.lz4": hadoop("lz4_raw", 2**16, 2**16),
    "pieces.lz4": hadoop("lz4_raw", 2**20, 2**16),
    "framed.sz": lambda data: bytes(cramjam.snappy.compress(data)),
    "framed.snappy": lambda data: bytes(cramjam.snappy.compress(data)),
    "frame.lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "zlib.deflate": zlib.compress,
    "quick.zz": lambda data: zlib.compress(data, 3),
    "alone.lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
}
PACKERS = WITH_MAGIC | {
    "raw.snappy": lambda data: pa.compress(data, "snappy", asbytes=True),
    "raw.deflate": lambda data: zlib.compress(data)[2:-4],
    "t.zip": zipped,
    "t.br": lambda data: pa.compress(data, "brotli", asbytes=True),
}


@pytest.mark.parametrize("name", PACKERS)
def test_every_codec_is_read(tmp_path, name):
    assert values(write(tmp_path / name, PACKERS[name](TEXT)))["n"] == NUMBERS
    assert values(write(tmp_path / name, PACKERS[name](b'{"n": 1}\n'))) == {"n": [1]}
    assert refusal(write(tmp_path / name, PACKERS[name](b""))).endswith("is empty")


@pytest.mark.parametrize("name", WITH_MAGIC)
def test_a_codec_is_found_without_a_name_and_every_member_is_read(tmp_path, name):
    content = PACKERS[name](TEXT[:100]) + PACKERS[name](TEXT[100:])
    assert values(write(tmp_path / "run-1-part-r-00000", content))["n"] == NUMBERS


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("kept", [slice(-9), slice(300)])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, kept):
    assert "cut short or damaged" in refusal(write(tmp_path / name, PACKERS[name](TEXT)[kept]))


def test_a_suffix_may_name_the_codec_inside_a_file(tmp_path):
    assert values(write(tmp_path / "part-0.snappy", parquet({"n": [1]}))) == {"n": [1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le"])
@pytest.mark.parametrize("name", ["id", "x^2", "id名"])
def test_text_is_not_taken_for_compressed_data(tmp_path, encoding, name):
    assert values(write(tmp_path / "t", f"{name},b\n1,2\n".encode(encoding)), encoding=encoding) == {
        name: [1],
        "b": [2],
    }


def test_no_member_of_an_archive_is_left_out(tmp_path):
    assert "archive of several files" in refusal(write(tmp_path / "t.zip", zipped(TEXT, TEXT)))


def test_lzo_is_refused_by_name(tmp_path):
    assert "lzop" in refusal(write(tmp_path / "t.csv.lzo", b"\x89LZO\0\r\n\x1a\n" + bytes(40)))
