"""Hashes, and bytes as text."""

from __future__ import annotations

import base64
import hashlib
import zlib

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import function, kernel, per_row
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import coerced
from dqdl.sql.values.terms import Term, apply, constant_value, rowwise
from dqdl.sql.values.types import BIGINT, BINARY, INT, STRING

per_row("md5", BINARY, returns=STRING)(lambda data: hashlib.md5(data, usedforsecurity=False).hexdigest())
per_row("sha sha1", BINARY, returns=STRING)(lambda data: hashlib.sha1(data, usedforsecurity=False).hexdigest())
per_row("crc32", BINARY, returns=BIGINT)(lambda data: zlib.crc32(data))
per_row("bin", BIGINT, returns=STRING)(lambda number: f"{number % 2**64:b}")


@per_row("sha2", BINARY, INT, returns=STRING)
def sha2(data: bytes, bits: int) -> str | None:
    return hashlib.new(f"sha{bits or 256}", data).hexdigest() if bits in (0, 224, 256, 384, 512) else None


@per_row("base64", BINARY, returns=STRING)
def to_base64(data: bytes) -> str:
    return base64.encodebytes(data).decode().strip().replace("\n", "\r\n")  # Spark 3.5 breaks lines as MIME does


@per_row("unbase64", STRING, returns=BINARY)
def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text.encode() + b"==")
    except ValueError:
        raise RuleError("unbase64() met text that is not base64") from None


@function("hex")
def to_hex(value: Term) -> Term:
    if value.type.is_numeric:
        return apply(STRING, [cast(value, BIGINT)], rowwise(lambda number: f"{number % 2**64:X}", STRING))
    return apply(STRING, [coerced(value, BINARY, "hex()")], lambda data: data.bin.encode("hex").str.to_uppercase())


kernel("unhex", STRING, returns=BINARY)(
    lambda text: text.str.pad_start((text.str.len_chars() + 1) // 2 * 2, "0").str.decode("hex", strict=False)
)


@function("encode", STRING)
def encode(text: Term, charset: Term) -> Term:
    _check_charset(charset, "encode()")
    return cast(text, BINARY)


def decode_bytes(data: Term, charset: Term) -> Term:
    _check_charset(charset, "decode()")
    return cast(coerced(data, BINARY, "decode()"), STRING)


def _check_charset(charset: Term, what: str) -> None:
    if str(constant_value(charset, f"the charset of {what}")).upper() not in ("UTF-8", "UTF8"):
        raise RuleError(f"{what} is supported only for UTF-8")
