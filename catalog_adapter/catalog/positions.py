"""Columns that are found by their place. That holds only while the files agree on what is there."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from catalog_adapter.catalog.declared import with_names
from catalog_adapter.catalog.records import Column
from dqdl.common.names import find_column, listed, set_aside
from dqdl.sources.table import Caveat, Table

_DISPUTED = "the files' headers differ at its position"

Header = tuple[str, ...]


def disputed(columns: Sequence[Column], headers: Collection[Header], *, by_position: bool) -> list[str]:
    """Return the columns at whose place the headers differ. Unless `by_position`, one that all files name is not."""
    folded = [[name.lower() for name in header] for header in headers]
    found = []
    for place, each in enumerate(columns):
        names = {header[place] for header in folded if place < len(header)}
        is_settled = len(names) < 2 and all(
            header.index(name) == place for name in names for header in folded if name in header
        )
        is_named = not by_position and all(each.name.lower() in header or place >= len(header) for header in folded)
        if not (each.source or is_settled or is_named):
            found.append(each.name)
    return found


def placed(table: Table, columns: Sequence[Column], headers: Collection[Header]) -> tuple[Table, list[Column]]:
    """Return the columns tied to the names that the headers have at their places, and the table with a note of that."""
    left_out = disputed(columns, headers, by_position=True)
    longest = max(headers, key=len, default=())
    tied = [
        each._replace(source=find_column(name, table.columns))
        for each, name in zip(columns, longest, strict=False)
        if each.name not in left_out
    ]
    if others := [each.name for each in tied if (each.source or "").lower() != each.name.lower()]:
        note = Caveat(f"found by position, since the header has other names: {listed(others)}")
        table = replace(table, notes=(*table.notes, note))
    claimed = {each.source for each in tied}
    unclaimed = [each.name for each in columns if find_column(each.name, table.columns) not in claimed]
    table = _set_aside(table, [name for name in unclaimed if name in left_out], _DISPUTED)
    return _set_aside(table, unclaimed, "the header has it at another position than the catalog"), tied


def without_disputed(table: Table, names: Sequence[str]) -> Table:
    """Return the table with no column of these names, so that rules on them cannot run."""
    note = Caveat(f"not read, since the files' headers differ at their places: {listed(names)}")
    return _set_aside(replace(table, notes=(*table.notes, note)), names, _DISPUTED) if names else table


def _set_aside(table: Table, names: Sequence[str], reason: str) -> Table:
    found = [Column(set_aside(name, reason), "", source=name) for name in names if find_column(name, table.columns)]
    return with_names(table, found) if found else table
