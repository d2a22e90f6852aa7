"""Hashes, and bytes as text."""

from __future__ import annotations

import base64
import hashlib
import string
import zlib
from itertools import takewhile

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import function, kernel, per_row
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import coerced
from dqdl.sql.values.terms import Term, apply, constant_value, rowwise
from dqdl.sql.values.types import BIGINT, BINARY, INT, STRING

_DIGITS = string.digits + string.ascii_uppercase

per_row("md5", BINARY, returns=STRING)(lambda data: hashlib.md5(data, usedforsecurity=False).hexdigest())
per_row("sha sha1", BINARY, returns=STRING)(lambda data: hashlib.sha1(data, usedforsecurity=False).hexdigest())
per_row("crc32", BINARY, returns=BIGINT)(lambda data: zlib.crc32(data))
per_row("bin", BIGINT, returns=STRING)(lambda number: f"{number % 2**64:b}")


@per_row("conv", STRING, INT, returns=STRING)
def change_base(text: str, source: int, target: int) -> str | None:
    """Convert the leading digits, as an unsigned 64-bit number, to another base. A negative target shows the sign."""
    text = text.strip(" ")
    if not (text and 2 <= source <= len(_DIGITS) and 2 <= abs(target) <= len(_DIGITS)):
        return None
    is_negative, number = text.startswith("-"), 0
    for digit in takewhile(lambda each: each.isascii() and each.upper() in _DIGITS[:source], text.removeprefix("-")):
        number = min(number * source + int(digit, source), 2**64 - 1)
    if is_negative and target > 0:
        number = 2**64 - 1 if number >= 2**63 else -number % 2**64
    if target < 0 and number >= 2**63:
        is_negative, number = True, 2**64 - number
    digits = ""
    while number or not digits:
        number, last = divmod(number, abs(target))
        digits = _DIGITS[last] + digits
    return f"-{digits}" if is_negative and target < 0 else digits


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
