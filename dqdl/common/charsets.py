"""Bytes to text, for data, rulesets and job files alike.

The files of a folder or a bookmark share an encoding by passing the detected one back as a `GuessedEncoding`.
"""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice

_WESTERN = "cp1252"
_LATIN = (_WESTERN, "cp1250", "cp1254", "cp1257")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_OTHER_SCRIPTS = (
    *("cp1251", "koi8-u", "cp866", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
)
_SAMPLE_WORDS = 2000
_LEAST_CONFIDENCE = 0.04  # for an encoding to displace the expected one
_LEAD, _LATIN_LEAD = 2, 4  # and how many times that of the expected one; the Latin ones share most of their letters
_FEWEST_WORDS = 3  # to displace Windows-1252, since one or two foreign names are common in it
_ASCII = bytes(range(128))
_TO_WORDS = bytes.maketrans(bytes(range(0x40)), b" " * 0x40)  # only later bytes are parts of letters
_NOT_LATIN = re.compile(rb"[\x80-\xff]{3}")
_LATIN_WORD = re.compile(rb"[A-Za-z][A-Za-z]")
_UTF8_ACCENT = re.compile(rb"\xc3[\x80-\xbf]")
_UTF8_WORD = re.compile(rb"\xc3[\x80-\xbf](?<=[a-z]{2}..)")  # one is proof, as no code page has such words
_CONTROL = re.compile(rb"[\0-\x08]|\A(?:\xff\xfe|\xfe\xff)")


class GuessedEncoding(str):
    """An encoding that was detected, not given. As a reading option, it only serves files that prove no other."""

    __slots__ = ()


def is_code_page_guess(encoding: str | None) -> bool:
    """Whether this encoding was detected and is not Unicode, so that a short text may fail to show it."""
    return isinstance(encoding, GuessedEncoding) and not encoding.startswith("utf")


def leading_encoding(encodings: Iterable[str | None]) -> str | None:
    """Return the commonest code page that was detected. Windows-1252 comes last, as it is taken without proof."""
    counts = Counter(filter(is_code_page_guess, encodings))
    return max(counts, key=lambda name: (name != _WESTERN, counts[name]), default=None)


def detect_encoding(content: bytes, expected: str | None = None) -> str | None:
    """Return Python's name for the encoding of these bytes, whose end may be cut off. None if they are not text.

    Bytes that prove no encoding are taken to be in the `expected` one, or else in Windows-1252.
    """
    if b"\0" not in content and (content.isascii() or is_mostly_utf8(content) or _UTF8_WORD.search(content)):
        return "utf-8"
    if _CONTROL.search(content):  # UTF-16, or no text at all
        return next(iter(_ranked(content, (_WESTERN, *_UNICODE, *_OTHER_SCRIPTS))), None)
    # Figures and lone signs mislead chardet, which takes `£5` for Serbian.
    found = filterfalse(bytes.isascii, content.translate(_TO_WORDS).split())
    words = list(dict.fromkeys(islice((word for word in found if len(word) > 1), _SAMPLE_WORDS)))
    is_latin = 2 * sum(bool(_LATIN_WORD.search(word)) and not _NOT_LATIN.search(word) for word in words) > len(words)
    possible = [name for name in _LATIN + _OTHER_SCRIPTS * (not is_latin) if _decodes(content, name)]
    default = next((name for name in possible if name == expected), _WESTERN)
    scores = _ranked(b" ".join(words), possible) if possible and words else {}
    best = next(iter(scores), default)
    has_other_script = default in _LATIN and best not in _LATIN and any(map(_NOT_LATIN.search, words))
    lead = _LATIN_LEAD if default in _LATIN else _LEAD
    is_proven = scores.get(best, 0) >= max(_LEAST_CONFIDENCE, lead * scores.get(default, 0))
    is_proven &= default != _WESTERN or len(words) >= _FEWEST_WORDS
    return best if is_proven or has_other_script or default not in possible else default


def decode(content: bytes) -> str:
    """Return a whole file's text, with its byte-order mark if it is UTF-8. Raises UnicodeError."""
    if (encoding := detect_encoding(content)) is None:
        raise UnicodeError("the bytes are not text")
    return content.decode(encoding)


def is_mostly_utf8(content: bytes) -> bool:
    """Whether these bytes are UTF-8 past ASCII. Damaged text counts, since a code page would garble it."""
    invalid = len(content) - len(content.decode(errors="ignore").encode())
    past_ascii = len(content.translate(None, _ASCII))
    # Other scripts are often valid UTF-8 by chance, but seldom spell its accented letters.
    return past_ascii > 4 * invalid or (past_ascii >= 3 * invalid and bool(_UTF8_ACCENT.search(content)))


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        codecs.getincrementaldecoder(encoding)().decode(content)
    except UnicodeError:
        return False
    return True


def _ranked(sample: bytes, encodings: Sequence[str]) -> dict[str, float]:
    """Return chardet's confidence in each encoding, the highest first."""
    import chardet

    found = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample),
        include_encodings=encodings,
        no_match_encoding=encodings[0],
        empty_input_encoding=encodings[0],
        compat_names=False,
    )
    return {
        codecs.lookup(name).name.removesuffix("-sig"): each["confidence"]
        for each in found
        if (name := each["encoding"])
    }
