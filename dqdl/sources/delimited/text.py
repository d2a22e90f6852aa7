"""A text file in any encoding, as blocks of whole UTF-8 lines."""

from __future__ import annotations

import codecs
import math
from collections.abc import Iterator
from pathlib import Path

from dqdl.common.charsets import GuessedEncoding, detect_encoding, is_code_page_guess, is_mostly_utf8
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.table import Caveat

MAX_ROW_BYTES = 16 * 2**20
ROW_LIMIT = f"the limit of {MAX_ROW_BYTES // 2**20} MiB for a row"
BLOCK_BYTES = 2**18  # small enough to stay in the processor's cache while it is checked
TAIL_BYTES = 2**14  # the last block is about this long, and is searched for a footer

CODE_PAGES = ("cp125", "iso8859")  # which have a byte for each character, and ASCII as it is

_UTF8 = ("utf-8", "utf-8-sig")
_DOS_END_OF_FILE = b"\x1a"
_ASCII = bytes(range(128))


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def encoding_notes(encoding: str | None) -> list[str]:
    """Return a note on an encoding that was detected and is not UTF-8."""
    if not isinstance(encoding, GuessedEncoding):
        return []
    return [Caveat(f"the text is not UTF-8, and was read as {encoding}; if that is wrong, give {Option('encoding')}")]


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path = path
        self.name = name
        self._expected = encoding
        given = None if isinstance(encoding, GuessedEncoding) else encoding
        self.encoding = given and codecs.lookup(given).name  # None for as long as all is ASCII
        self.lacks_last_break = False  # known once the last block is read
        self._is_trimmed = False
        self._last_recoded_line = 0.0

    def is_stored_as_read(self, first_line: int) -> bool:
        """Return whether, from this line on, the blocks read so far are the file's own bytes."""
        return self._last_recoded_line < first_line and not self._is_trimmed

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def error(self, line: int, problem: str) -> SourceError:
        return SourceError(f"{self.name}, line {line:,}: {problem}")

    def find_encoding(self) -> str:
        """Return the encoding, reading as far as the first byte that is not ASCII."""
        chunks = self._decoded()
        while not self.encoding and next(chunks, None):
            pass
        return self.encoding or "utf-8"

    def blocks(self) -> Iterator[tuple[bytes, bool]]:
        """Yield each block, and whether it is the last. All end in a line break."""
        unfinished = b""
        offset = 0
        for data, is_last in self._decoded():
            if not offset and not unfinished:
                data = data.removeprefix(codecs.BOM_UTF8)
            if is_last:
                self._is_trimmed = data.endswith(_DOS_END_OF_FILE)
                block = unfinished + data.removesuffix(_DOS_END_OF_FILE)
                self.lacks_last_break = bool(block) and not block.endswith((b"\n", b"\r"))
                yield block + b"\n" * self.lacks_last_break, True
                return
            # A carriage return at the very end may be half of a line break.
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            if len(unfinished) + (0 if end else len(data)) > MAX_ROW_BYTES:
                raise self.error(self._line_at(offset), f"the line is longer than {ROW_LIMIT}")
            if end:
                block, unfinished = unfinished + memoryview(data)[:end], data[end:]
                offset += len(block)
                yield block, False
            else:
                unfinished += data

    def _decoded(self) -> Iterator[tuple[bytes, bool]]:
        decoder = None
        offset = 0
        for raw, is_last in self._chunks():
            if self.encoding is None and (not raw.isascii() or b"\0" in raw):
                self.encoding = self._detect(offset)
            data = raw
            if self.encoding and not (self.encoding.startswith(CODE_PAGES) and raw.isascii()):
                if self.encoding not in _UTF8:
                    self._note_recoding(raw, is_in_head=not offset and self.encoding.startswith(CODE_PAGES))
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    data = decoder.decode(raw, is_last).encode()
                except UnicodeError as error:
                    good = raw[: getattr(error, "start", 0)].decode(self.encoding, "replace").encode(errors="replace")
                    problem = f"the bytes are not {self.encoding} text; name the encoding with {Option('encoding')}"
                    raise self.error(self._line_at(offset) + count_lines(good), problem) from None
                if is_code_page_guess(self.encoding) and not raw.isascii() and is_mostly_utf8(raw):
                    problem = (
                        f"from here on the file mixes UTF-8 with other bytes; mend it, or give {Option('encoding')}"
                    )
                    raise self.error(self._line_at(offset) + count_lines(raw.removesuffix(raw.lstrip(_ASCII))), problem)
            if (nul := data.find(b"\0")) >= 0:
                problem = f"there is a NUL byte, so the file is damaged, is not text, or needs {Option('encoding')}"
                raise self.error(self._line_at(offset) + count_lines(data[:nul]), problem)
            offset += len(data)
            yield data, is_last

    def _note_recoding(self, raw: bytes, *, is_in_head: bool) -> None:
        line = 1 + count_lines(raw.rstrip(_ASCII)) if is_in_head else math.inf
        self._last_recoded_line = max(self._last_recoded_line, line)

    def _chunks(self) -> Iterator[tuple[bytes, bool]]:
        try:
            with self.path.open("rb", buffering=0) as file:
                left = self.size
                while left > 2 * TAIL_BYTES and (raw := file.read(min(BLOCK_BYTES, left - TAIL_BYTES))):
                    left -= len(raw)
                    yield raw, False
                yield file.read(), True
        except OSError as error:
            raise SourceError(f"cannot read {self.name}: {error.strerror}") from None

    def _detect(self, offset: int) -> str:
        with self.path.open("rb") as file:
            file.seek(offset)
            sample = file.read(BLOCK_BYTES + 2 * TAIL_BYTES).removesuffix(_DOS_END_OF_FILE)
        if (encoding := detect_encoding(sample, self._expected)) is None:
            raise SourceError(f"{self.name} is not text; if it is, name its encoding with {Option('encoding')}")
        return encoding if encoding in _UTF8 else GuessedEncoding(encoding)

    def _line_at(self, offset: int) -> int:
        """Return the line at an offset. Lines are counted only once there is an error to place."""
        line = 1
        chunks = self._decoded()
        previous = b""
        while offset > 0:
            data = next(chunks)[0][:offset]
            line += count_lines(data) - (previous.endswith(b"\r") and data.startswith(b"\n"))
            offset -= len(data)
            previous = data
        return line
