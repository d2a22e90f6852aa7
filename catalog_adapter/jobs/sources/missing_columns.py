"""Columns that only some files of a batch have. Read together, the others get nulls, which hides their lack."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from typing import NamedTuple

from catalog_adapter.jobs.definition.model import Step
from catalog_adapter.jobs.sources.cuts import by_name
from catalog_adapter.jobs.sources.headings import Headings
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, listed
from dqdl.storage.listing import StoredFile

_RULES_ON_ALL_COLUMNS = re.compile(r"\b(?:ColumnCount|SchemaMatch|DatasetMatch)\b")


class Gap(NamedTuple):
    source: str
    column: str
    files: Sequence[str]  # that lack it

    def refusal(self, reason: str) -> RefusalError:
        return RefusalError(
            f'"{self.column}" is missing from {listed(self.files, most=3)}, and {reason}. Mend or remove such files '
            f'or, if they may lack it, name it under optional_columns in the source "{self.source}"'
        )


def lacking(headings: Headings, columns: Sequence[str], settled: Collection[str]) -> dict[str, list[StoredFile]]:
    """Each column with the files that lack it. Those from before it was added do not count, unless it is `settled`."""
    kinds = {own: frozenset(own).intersection(columns) for own in set(headings.values())}
    found = {}
    for name in columns:
        if len({name in kind for kind in kinds.values()}) < 2:
            continue
        having = [file for file, own in headings.items() if name in kinds[own]]
        first, earliest = min(having, key=_by_name), min(file.modified for file in having)
        # A file that has a column which the newer ones lack shows a renaming, not an addition.
        files = [
            file
            for file, own in headings.items()
            if name not in kinds[own]
            and (
                name in settled
                or not kinds[own] <= kinds[headings[first]]
                or (file.modified >= earliest and _by_name(file) > _by_name(first))
            )
        ]
        if files:
            found[name] = files
    return found


def _by_name(file: StoredFile) -> list[str]:
    return by_name(file.uri)


def may_use(step: Step, column: str, given: Collection[str]) -> bool:
    """Whether a step whose inputs have the `given` columns might fail without this one."""
    if not find_column(column, given):
        return False
    if step.transform == "python":
        return True
    if step.transform == "check" and _RULES_ON_ALL_COLUMNS.search(step.settings.rules):
        return True
    word = re.compile(rf"(?<!\w){re.escape(column)}(?!\w)", re.IGNORECASE)
    return any(map(word.search, _texts(step.settings.rules if step.transform == "check" else step.settings)))


def _texts(settings: object) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Mapping):
        yield from _texts(list(settings.items()))
    elif isinstance(settings, list | tuple):
        for each in settings:
            yield from _texts(each)
    elif is_dataclass(settings):
        yield from _texts(list(vars(settings).values()))
