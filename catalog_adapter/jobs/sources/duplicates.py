"""New files with the very bytes of another, as when a delivery is sent twice."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

_FEWEST_ROWS = 2  # a lone row, such as a day's total or status, often comes again by chance
_COPY_MARK = re.compile(r"^copy of |(?: ?\([0-9]+\)|[ _-]+copy(?: [0-9]+)?)+(?=\.|$)", re.IGNORECASE)


def redelivered(
    new: Sequence[str],
    loaded: Sequence[str],
    present: Collection[str],
    likeness: Callable[[str], Hashable],
    count_rows: Callable[[str], float],
) -> Mapping[str, str]:
    """Each new path that repeats a loaded or an earlier new one, with that one. Duplicates have the same `likeness`."""
    by_name: dict[tuple[Hashable, str], str] = {}
    originals: dict[Hashable, str] = {}
    rows: dict[Hashable, float] = {}

    def keep(path: str) -> None:
        by_name[likeness(path), _name(path)] = path
        if originals.get(likeness(path)) not in present:
            originals[likeness(path)] = path

    for path in loaded:
        keep(path)
    found = {}
    for path in new:
        if original := originals.get(key := likeness(path)):
            fewest = _FEWEST_ROWS
            if _COPY_MARK.search(_name(path)) and (copied := by_name.get((key, _COPY_MARK.sub("", _name(path))))):
                original, fewest = copied, 1
            if key not in rows:
                rows[key] = count_rows(path)
            if rows[key] >= fewest:
                found[path] = original
                continue
        keep(path)
    return found


def _name(path: str) -> str:
    return path.rpartition("/")[2]
