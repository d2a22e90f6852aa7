"""Bytes to text, for data, rulesets and job files alike."""

from __future__ import annotations

import codecs
import re
from itertools import filterfalse, islice

# Windows-1250, -1254 and -1257 are left out: they share too many letters with Windows-1252 to be told from it.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
)
_SAMPLE_WORDS = 2000
_TO_WORDS = bytes.maketrans(bytes(range(0x40)), b" " * 0x40)  # only later bytes are parts of letters
_TELLING = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\x80-\xff]{3}")
_CONTROL = re.compile(rb"[\0-\x08]|\A(?:\xff\xfe|\xfe\xff)")


def detect_encoding(content: bytes) -> str | None:
    """Return Python's name for the encoding of these bytes, whose end may be cut off. None if they are not text."""
    if content.isascii() and b"\0" not in content:
        return "utf-8"
    import chardet

    found = chardet.detect(
        _sample(content),
        max_bytes=len(content),
        include_encodings=_ENCODINGS,
        empty_input_encoding="cp1252",
        compat_names=False,
    )["encoding"]
    return found and codecs.lookup(found).name.removesuffix("-sig")


def decode(content: bytes) -> str:
    """Return a whole file's text, with its byte-order mark if it is UTF-8. Raises UnicodeError."""
    if (encoding := detect_encoding(content)) is None:
        raise UnicodeError("the bytes are not text")
    return content.decode(encoding)


def _sample(content: bytes) -> bytes:
    """Return the words that show an encoding. Figures and lone signs mislead chardet, which takes `£5` for Serbian."""
    if _CONTROL.search(content):  # UTF-16, or no text at all
        return content
    words = filter(_TELLING.search, filterfalse(bytes.isascii, content.translate(_TO_WORDS).split()))
    return b" ".join(dict.fromkeys(islice(words, _SAMPLE_WORDS)))
