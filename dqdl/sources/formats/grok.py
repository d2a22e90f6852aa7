"""Log lines, split into columns by a grok pattern. Every line that is not blank is a row, matched or not."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from dqdl.common.options import Option
from dqdl.errors import RuleError, SourceError
from dqdl.frames.spool import spool
from dqdl.regexes.guard import Guard
from dqdl.sources.delimited.text import TextFile, encoding_notes
from dqdl.sources.formats.grok_patterns import GrokPattern, compile_pattern
from dqdl.sources.options import ReadOptions
from dqdl.sources.python_rows import batched
from dqdl.sources.table import Caveat, Table

UNMATCHED_COLUMN = "_unmatched"


def read(path: Path, name: str, options: ReadOptions) -> Table:
    if not options.grok:
        raise SourceError(f"log lines need a pattern: give one with {Option('grok')}")
    pattern = compile_pattern(options.grok, options.grok_patterns or "")
    if UNMATCHED_COLUMN in pattern.fields:
        raise SourceError(
            f"{UNMATCHED_COLUMN} is the column for lines that do not match; give the grok field another name"
        )
    text = TextFile(path, name, options.encoding)
    log = _Log(text, pattern)
    frame = spool(log.frames())
    notes = ["read log lines by a grok pattern", *encoding_notes(text.encoding)]
    if log.partly_matched:
        notes.append(Caveat(f"lines with text outside the pattern, which is in no column: {log.partly_matched:,}"))
    if log.unmatched:
        unmatched = f"lines that do not match: {log.unmatched:,}, from line {log.first_unmatched:,}"
        notes.append(Caveat(f"{unmatched}; each is a row of nulls, with its text in {UNMATCHED_COLUMN}"))
    if log.blank:
        notes.append(f"blank lines skipped: {log.blank:,}")
    frame = frame if log.unmatched else frame.drop(UNMATCHED_COLUMN)
    return Table(name, frame, frozenset(pattern.fields) - pattern.strings, options, notes=tuple(notes))


class _Log:
    def __init__(self, text: TextFile, pattern: GrokPattern) -> None:
        self._text = text
        self._pattern = pattern
        self.blank = self.partly_matched = self.unmatched = self.first_unmatched = 0

    def frames(self) -> Iterator[pl.DataFrame]:
        schema = dict.fromkeys([*self._pattern.fields, UNMATCHED_COLUMN], pl.String)
        yield pl.DataFrame(schema=schema)
        for rows in batched(self._rows()):
            yield pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True)), schema=schema)

    def _rows(self) -> Iterator[list[str | None]]:
        fields, search, guard = self._pattern.fields, self._pattern.regex.search, Guard()
        lines = (line.decode() for block, _ in self._text.blocks() for line in block.splitlines())
        for number, line in enumerate(lines, 1):
            if not line.strip():
                self.blank += 1
                continue
            try:
                match = guard.attempt(search, line, 0)
            except RuleError as error:
                raise self._text.error(number, f"in the grok pattern, {error}") from None
            if match:
                self.partly_matched += len(match[0].strip()) < len(line.strip())
                yield [*(match[group] or None for group in fields.values()), None]
            else:
                self.unmatched += 1
                self.first_unmatched = self.first_unmatched or number
                yield [*[None] * len(fields), line]
