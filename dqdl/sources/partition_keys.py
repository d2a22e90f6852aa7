"""Files that have a column of their own for a key that their folder names too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import polars as pl

from dqdl.common.numbers import counted
from dqdl.sources.inference.date_formats import possible_times
from dqdl.sources.summaries import FILE, TEXT, summaries
from dqdl.sources.table import Caveat, Table
from dqdl.storage.partitions import Partition

_MOST_VALUES = 10  # of one file: so many are hardly all spellings of the folder's one value


def conflict_notes(tables: Sequence[Table], partitions: Sequence[Partition]) -> list[str]:
    """Return a note for each key for which some file holds another value than its folder names."""
    holders: defaultdict[str, dict[int, Table]] = defaultdict(dict)
    for place, (table, partition) in enumerate(zip(tables, partitions, strict=True)):
        for key in partition:
            if (dtype := table.stored_schema.get(key)) is not None and not (dtype.is_nested() or dtype == pl.Binary):
                holders[key][place] = table
    notes: list[str] = []
    for key, files in holders.items():
        found = (pair for run in summaries(files, key, _distinct) for pair in run)
        differing = {at for at, text in found if not _agrees(text, partitions[at][key])}
        if differing:
            where = counted(len(differing), "file")
            notes.append(
                Caveat(f'"{key}" has other values in {where} than the folder names; those in the file are read')
            )
    return notes


def _distinct(rows: pl.LazyFrame) -> list[tuple[int, str | None]]:
    return rows.unique().group_by(FILE).head(_MOST_VALUES).select(FILE, TEXT).collect(engine="streaming").rows()


def _agrees(text: str | None, named: str | None) -> bool:
    """A time agrees with the folder of its day."""
    days = {each[:8] for each in possible_times(text.strip())} if text else set()
    return not (_meanings(text) | days).isdisjoint(_meanings(named))


def _meanings(text: str | None) -> set[object]:
    """Return what the text may stand for, so that `m=01` agrees with 1, and a date with its other spellings."""
    if not (text := (text or "").strip()):
        return {None}
    meanings: set[object] = {text.lower() if text.lower() in ("true", "false") else text, *possible_times(text)}
    with suppress(InvalidOperation):
        if (number := Decimal(text.replace(",", "."))).is_finite():
            meanings.add(number)
    return meanings
