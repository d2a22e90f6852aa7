"""Which folders are tables, which are partitions, and why. It is decided from the leaves up."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from catalog_adapter.catalog.layout import folder_key
from catalog_adapter.crawler.records import FileSummary
from dqdl.common.numbers import counted
from dqdl.common.options import Option

_ALIKE = 0.7  # the share of columns that files, or folders with plain names, must exceed to go together
_RELATED = 0.5  # the same for folders that are named like partitions
_ODD_FILES = 0.2  # the share of a folder's files that may differ without splitting it
_SERIAL = re.compile(r"[a-f_-]*\d[\da-f_-]*|\..*")  # numbers, dates and hashes in a file's name, and its extension
_LIKE_A_PARTITION = re.compile(r"[^=]+=.*|[\d_.:-]+", re.DOTALL)


class TableFolder(NamedTuple):
    location: str
    reason: str
    sample: str  # one of its files, which stands for the rest
    finding: FileSummary


@dataclass
class _Folder:
    path: str
    files: list[TableFolder] = field(default_factory=list)
    folders: dict[str, _Folder] = field(default_factory=dict)
    holds_a_table: bool = False


def group(root: str, findings: Mapping[str, FileSummary], settled: Collection[str]) -> list[TableFolder]:
    """Return the tables among files below the folder `root`. No folder around a `settled` table becomes one itself."""
    top = _Folder(root.rstrip("/"))

    def folders_down_to(uri: str) -> list[_Folder]:
        path = [top]
        for name in uri[len(root) :].split("/")[:-1]:
            if name not in path[-1].folders:
                path[-1].folders[name] = _Folder(f"{path[-1].path}/{name}")
            path.append(path[-1].folders[name])
        return path

    for uri, finding in findings.items():
        folders_down_to(uri)[-1].files.append(TableFolder(uri, "it is the only file here", uri, finding))
    for location in settled:
        for folder in folders_down_to(location):
            folder.holds_a_table = True
    return _tables_in(top)


def family(finding: FileSummary) -> str | None:
    """Return a label that is the same for formats that one table may mix."""
    return "json" if finding.format == "jsonl" else finding.format


def _tables_in(folder: _Folder) -> list[TableFolder]:
    below = {name: tables for name, inner in folder.folders.items() if (tables := _tables_in(inner))}
    parts = [*folder.files, *(table for tables in below.values() for table in tables)]
    if not parts:
        return []
    usual = _commonest(parts)
    if folder.holds_a_table:
        is_one, why = False, "there are other tables beside it"
    elif not below:
        is_one, why = _judge_files(parts, usual)
    elif all(map(_LIKE_A_PARTITION.fullmatch, below)):
        is_one, why = _judge_partitions(parts, usual)
    else:
        is_one, why = _judge_folders(folder, below, parts, usual)
    if is_one:
        return [usual._replace(location=folder.path, reason=why)]
    return [part._replace(reason=why) for part in folder.files] + [
        table._replace(reason=f"{table.reason}; {why}") if why and _is_child(table, folder) else table
        for table in parts[len(folder.files) :]
    ]


def _judge_files(files: Sequence[TableFolder], usual: TableFolder) -> tuple[bool, str]:
    odd = sum(not _go_together(file, usual) for file in files)
    if odd > _ODD_FILES * len(files):
        return False, "the files in its folder differ in format or columns"
    if odd:
        return True, f"{len(files) - odd:,} of its {counted(len(files), 'file')} are alike"
    return True, "its files are alike" if len(files) > 1 else "it is a folder with one file"


def _go_together(file: TableFolder, other: TableFolder) -> bool:
    """Whether two files are of one table. A series may gain any columns; other files must share more than `id`."""
    likeness = _likeness(file.finding, other.finding)
    return likeness.of_fewer > _ALIKE and (likeness.of_all > _RELATED or _series(file) == _series(other))


def _series(file: TableFolder) -> str:
    return _SERIAL.sub("", file.location.rpartition("/")[2])


def _judge_partitions(parts: Sequence[TableFolder], usual: TableFolder) -> tuple[bool, str]:
    odd = sum(_likeness(part.finding, usual.finding, may_widen=True).of_fewer <= _RELATED for part in parts)
    if 2 * odd >= len(parts):
        return False, "its neighbours differ in format or columns"
    return True, f"its subfolders are named like partitions and {'most' if odd else 'all'} are alike"


def _judge_folders(
    folder: _Folder, below: Mapping[str, Sequence[TableFolder]], parts: Sequence[TableFolder], usual: TableFolder
) -> tuple[bool, str]:
    """Decide whether subfolders are one table, and why. With plain names, their columns must agree closely."""
    if len(below) + len(folder.files) == 1:
        return False, ""
    if any(_likeness(part.finding, usual.finding).of_all <= _ALIKE for part in parts):
        return False, "its neighbours differ in format or columns"
    layouts = {_keys(tables[0].sample[len(folder.path) + 1 :])[1:] for tables in below.values()}
    if len(layouts) > 1 or any(len(tables) > 1 for tables in below.values()):
        return False, "its neighbours are laid out differently"
    advice = f"{Option('table_level')} would keep them apart"
    return True, f"its subfolders share over {_ALIKE:.0%} of their columns; {advice}"


def _keys(path: str) -> tuple[str, ...]:
    return tuple(folder_key(name, depth)[0] for depth, name in enumerate(path.split("/")[:-1]))


def _is_child(table: TableFolder, folder: _Folder) -> bool:
    return table.location.rpartition("/")[0] == folder.path and table.location != table.sample


def _commonest(parts: Sequence[TableFolder]) -> TableFolder:
    if len(parts) == 1:
        return parts[0]
    counts = Counter(_signature(part.finding) for part in parts)
    return max(parts, key=lambda part: counts[_signature(part.finding)])


class _Likeness(NamedTuple):
    """The columns in common, as a share of the narrower schema and of both together."""

    of_fewer: float
    of_all: float


def _likeness(one: FileSummary, other: FileSummary, *, may_widen: bool = False) -> _Likeness:
    if one is other:
        return _Likeness(1, 1)
    (kind, ours), (other_kind, theirs) = _signature(one), _signature(other)
    if kind != other_kind or (one.is_headerless and len(ours) != len(theirs) and not may_widen):
        return _Likeness(0, 0)
    if not (ours and theirs):  # no records, so nothing against it
        return _Likeness(1, 1)
    return _Likeness(len(ours & theirs) / min(len(ours), len(theirs)), len(ours & theirs) / len(ours | theirs))


@lru_cache(maxsize=1024)
def _signature(finding: FileSummary) -> tuple[str | None, frozenset[str]]:
    """Return what files are compared by. Names such as col0 say nothing, so there it counts which columns are text."""
    if finding.is_headerless:
        return family(finding), frozenset(f"{name} {kind == 'string'}" for name, kind in finding.columns)
    return family(finding), frozenset(name.lower() for name, _ in finding.columns)
