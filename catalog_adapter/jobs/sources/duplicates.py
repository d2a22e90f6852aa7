"""New files with the very bytes of another, or named as its new version, as when a delivery is sent twice."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal

from catalog_adapter.jobs.backends.rowwise import first_rows, typed
from catalog_adapter.jobs.sources.cuts import date_in
from dqdl.sources.table import Table

_COPY_MARK = re.compile(r"^copy of |(?: ?\([0-9]+\)|[ _-]+copy(?: [0-9]+)?)+(?=\.|$)", re.IGNORECASE)
_VERSION_MARK = re.compile(
    r"[ ._(-]+(?:fix(?:ed)?|correct(?:ed|ion)|revised|amended|re-?sen[dt]|rerun|v[0-9]{1,2})\)?(?=\.|$)", re.IGNORECASE
)
_VERSION_NUMBER = re.compile(r"[ ._(-]v[0-9]{1,2}\)?(?=\.|$)", re.IGNORECASE)
_ROWS_COMPARED = 100_000
_PACKED = re.compile(r"\.(?:gz|bz2|xz|zst|zip|lz4|br|snappy)$", re.IGNORECASE)
_DIGIT = re.compile("[0-9]")
IDENTIFIER = re.compile(r"(?i:(?<![a-z])(?:id|key|no|nr|number|ref|code|uuid)(?![a-z]))|[a-z]I[dD]\b")


def redelivered(
    new: Sequence[str],
    loaded: Sequence[str],
    present: Collection[str],
    likeness: Callable[[str], Hashable],
    is_harmless: Callable[[str, str], bool],
) -> Mapping[str, str]:
    """Each new path that repeats a loaded or an earlier new one, with that one. Duplicates have the same `likeness`.

    `is_harmless` tells whether a path may have the bytes of another and still be new.
    """
    by_name: dict[tuple[Hashable, str], str] = {}
    by_day: dict[tuple[Hashable, str | None], str] = {}
    originals: dict[Hashable, str] = {}

    def keep(path: str) -> None:
        by_name[likeness(path), _name(path)] = path
        by_day[likeness(path), date_in(path)] = path
        if originals.get(likeness(path)) not in present:
            originals[likeness(path)] = path

    for path in loaded:
        keep(path)
    found = {}
    for path in new:
        if original := originals.get(key := likeness(path)):
            if _COPY_MARK.search(_name(path)) and (copied := by_name.get((key, _COPY_MARK.sub("", _name(path))))):
                original = copied
            elif day := date_in(path):
                original = by_day.get((key, day), original)
            if not is_harmless(path, original):
                found[path] = original
                continue
        keep(path)
    return found


def new_versions(new: Collection[str], loaded: Iterable[str]) -> Mapping[str, str]:
    """Each new path that is named as another but for a mark such as `_fixed`, or its compression, with that one."""
    originals = {
        _unmarked(path): path for path in [*sorted(new, key=lambda path: (len(path), path), reverse=True), *loaded]
    }
    return {path: original for path in new if (original := originals[_unmarked(path)]) != path}


def is_numbered(path: str) -> bool:
    """Whether the name has a mark such as `_v2`, which may as well tell of a new layout as of a correction."""
    return bool(_VERSION_NUMBER.search(_name(path)))


def begin_alike(table: Table, other: Table) -> bool:
    """Whether the first rows of two files share a value of the first column that both have, or nothing tells."""
    if not (shared := [name for name in table.columns if name in other.columns][:1]):
        return True
    ours, theirs = (first_rows(typed(each, shared), _ROWS_COMPARED).to_series() for each in (table, other))
    return ours.dtype != theirs.dtype or not {*map(repr, ours)}.isdisjoint(map(repr, theirs))


def _unmarked(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, _VERSION_MARK.sub("", _PACKED.sub("", name))


def are_of_different_days(path: str, other: str) -> bool:
    return len({date_in(path), date_in(other)} - {None}) == 2


def is_summary(table: Table, partition_keys: Collection[str]) -> bool:
    """Whether it is one row with no date or id of its own, as a day's total is. Such a row recurs by chance."""
    names = [name for name in table.columns if name not in partition_keys]
    if table.count() != 1 or any(map(IDENTIFIER.search, names)):
        return False
    (row,) = first_rows(typed(table, names), 1).rows()
    return all(
        value is None
        or isinstance(value, int | float | Decimal)
        or (isinstance(value, str) and not _DIGIT.search(value))
        for value in row
    )


def _name(path: str) -> str:
    return path.rpartition("/")[2]
