"""Cuts files into deliveries, and puts those in their order."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from catalog_adapter.jobs.definition.model import Cut
from dqdl.storage.listing import StoredFile

_DIGITS = re.compile(r"([0-9]+)")
_YEAR_LAST = re.compile(r"(?<![0-9])(?<![0-9][-._])[0-9]{1,2}[-._]?[0-9]{1,2}[-._]?20[0-9]{2}(?![0-9])")
_YEAR_FIRST = re.compile(r"(?<![0-9])20[0-9]{2}[-._]?[01][0-9][-._]?[0-3][0-9]")


def cut(
    files: Mapping[str, StoredFile],
    how: Cut,
    partition: Callable[[str], object],
    apart: Mapping[str, object] | None = None,
    missed: Sequence[datetime] = (),
) -> list[list[str]]:
    """Return the paths of each delivery, oldest first. Those that are kept `apart` go with others of their label.

    `missed` are the rising times of runs that would have made deliveries, had they got so far.
    """
    groups: dict[object, list[str]] = {}
    for path in oldest_first(files):
        label = (how, partition(path) if how == "partition" else bisect(missed, files[path].modified))
        groups.setdefault(path if how == "file" else (apart or {}).get(path, label), []).append(path)
    return list(groups.values())


def oldest_first(files: Mapping[str, StoredFile]) -> list[str]:
    """Names that differ only in a date or a serial number give the order, since copying changes files' times."""
    shapes = {_DIGITS.sub("0", path) for path in files}
    if len(shapes) == 1 and all(_YEAR_FIRST.search(path) or not _YEAR_LAST.search(path) for path in files):
        return sorted(files, key=by_name)
    return sorted(files, key=lambda path: (files[path].modified, by_name(path)))


def date_in(path: str) -> str | None:
    """Return the digits of the last date in a path."""
    found = _YEAR_FIRST.findall(path) or _YEAR_LAST.findall(path)
    return "".join(_DIGITS.findall(found[-1])) if found else None


def serial_of(path: str) -> tuple[str, ...]:
    """Return the date in a file's name, or else its numbers."""
    name = path.rpartition("/")[2].partition(".")[0]
    found = _YEAR_FIRST.search(name)
    return ("".join(_DIGITS.findall(found[0])),) if found else tuple(each.lstrip("0") for each in _DIGITS.findall(name))


def by_name(path: str) -> list[str]:
    """Return a key that sorts month=9 before month=10."""
    return [part.zfill(20) if at % 2 else part for at, part in enumerate(_DIGITS.split(path))]
