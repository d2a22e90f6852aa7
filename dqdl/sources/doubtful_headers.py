"""Names from a header that may be a row of data. They count as data values until a rule uses one of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

from dqdl.errors import DqdlError
from dqdl.sources.table import Caveat, Table
from dqdl.vocabulary.table import TableInfo

Masks = Mapping[str, str]
"""Each doubtful name, with what stands for it in messages."""

_IN_SCOPE: ContextVar[list[Masks] | None] = ContextVar("doubtful headers", default=None)


class DoubtfulHeader(Caveat):
    """A reader's note that it took the first row for a header, though nothing shows that it is one."""

    __slots__ = ()


class Masked(str):
    """Text with its doubtful names masked. Whatever is made of it, by joining or storing, has only the masks."""

    __slots__ = ("original",)
    original: str

    @classmethod
    def of(cls, masked: str, original: str) -> Self:
        text = cls(masked)
        text.original = original
        return text


def masks_of(table: TableInfo) -> Masks:
    return header_masks(table.columns, table.notes)


def header_masks(names: Iterable[str], notes: Iterable[str]) -> Masks:
    """Return none unless one of a table's notes says that its header is doubtful."""
    if not any(isinstance(note, DoubtfulHeader) for note in notes):
        return {}
    return {name: f"<column {place}>" for place, name in enumerate(names, start=1)}


def mask(text: str, masks: Masks) -> str:
    """Return the text without the names, which messages put in quotes or backticks and metrics between dots."""
    present = sorted((name for name in masks if name and name in text), key=len, reverse=True)
    if not present:
        return text
    names = "|".join(map(re.escape, present))
    pattern = rf'"({names})"|`({names})`|(?<=[.,])({names})(?=[.,])'
    masked = re.sub(pattern, lambda found: masks[found[1] or found[2] or found[3]], text)
    return text if masked == text else Masked.of(masked, unmask(text))


def unmask(text: str) -> str:
    return text.original if isinstance(text, Masked) else text


@contextmanager
def watching_headers() -> Iterator[None]:
    """Remember the doubtful headers that are read inside, since what a job makes of a table keeps its names."""
    known = _IN_SCOPE.get()
    token = _IN_SCOPE.set([] if known is None else known)
    try:
        yield
    finally:
        _IN_SCOPE.reset(token)


@contextmanager
def masking_errors() -> Iterator[None]:
    """Keep the names of doubtful headers that are read inside out of an error's message. Its `in_full` has them."""
    with watching_headers():
        try:
            yield
        except DqdlError as error:
            if isinstance(masked := mask_watched(str(error)), Masked):
                error.args = (masked,)
            raise


def watched(table: Table) -> Table:
    """Return the table, once `watching_headers` knows of it."""
    if (known := _IN_SCOPE.get()) is not None and (masks := masks_of(table)) and masks not in known:
        known.append(masks)
    return table


def watched_headers() -> list[Masks]:
    """Return the list itself, so that a header which proves to be one can be taken off it."""
    return _IN_SCOPE.get() or []


def mask_watched(text: str) -> str:
    for masks in watched_headers():
        text = mask(text, masks)
    return text
