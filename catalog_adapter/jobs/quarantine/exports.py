"""Waiting rows as a file for people to mend, and that file when it comes back."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from catalog_adapter.jobs.quarantine.backlog import Waiting
from catalog_adapter.jobs.quarantine.edits import mended
from catalog_adapter.jobs.quarantine.values import DELIVERY_COLUMN, OWN_COLUMNS, as_text, unguarded
from catalog_adapter.jobs.run.rejects import ID_COLUMN, standard_text
from catalog_adapter.jobs.state.deliveries import Deliveries
from catalog_adapter.runtime.advice import EXPORT, Message
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, listed
from dqdl.common.numbers import counted
from dqdl.errors import UsageError
from dqdl.frames.columns import column
from dqdl.sources.reader import read
from dqdl.vocabulary.engine import FAIL_COLUMN


def exported(groups: Sequence[Waiting]) -> pl.DataFrame:
    """Return the rows, each after its id and before its delivery and rules. A column whose types differ is text."""
    frames = [each.rows() for each in groups]
    types = {
        name: {each.schema[name] for each in frames if name in each.columns} for own in frames for name in own.columns
    }
    parts = [
        pl.DataFrame(
            [waiting.ids, *(each if len(types[each.name]) == 1 else as_text(each) for each in rows)]
        ).with_columns(
            pl.lit(waiting.delivery).alias(DELIVERY_COLUMN), waiting.rules.list.join("\n").alias(FAIL_COLUMN)
        )
        for waiting, rows in zip(groups, frames, strict=True)
    ]
    return pl.concat(parts, how="diagonal").select(map(column, [ID_COLUMN, *types, DELIVERY_COLUMN, FAIL_COLUMN]))


class MendedRows:
    """An exported file, from which rows and columns may have been deleted."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        table = read(path)
        table.confirm(table.columns)
        self.name = Path(path).name
        if ID_COLUMN not in table.columns:
            raise UsageError(Message.of(f"{self.name} has no column {ID_COLUMN}; mend a file that ", EXPORT, " wrote"))
        given = table.frame.collect()
        standard = table.frame.select(standard_text(table, name) for name in table.columns).collect()
        self._given, self._standard = map(unguarded, (given, standard)) if table.text_columns else (given, standard)
        self._ids = as_text(self._given[ID_COLUMN]).str.strip_chars()
        if self._ids.has_nulls() or self._ids.is_duplicated().any():
            raise UsageError(f"each row of {self.name} needs a {ID_COLUMN} of its own, and some lack or share one")

    def choose(self, groups: Sequence[Waiting], deliveries: Deliveries) -> tuple[list[Waiting], list[str]]:
        """Return the waiting rows that the file has, and notes on its others."""
        parcels = {parcel.name: parcel for each in deliveries for parcel in each.parcels}
        for name, _, number in (each.rpartition("_") for each in self._ids):
            if name not in parcels or not number.isdecimal() or not 0 < int(number) <= parcels[name].rows:
                raise RefusalError(
                    f"{self.name} has a {ID_COLUMN} that is not of this job's quarantine", f"{name}_{number}"
                )
        chosen = [found for each in groups if len((found := each.filter(each.ids.is_in(self._ids.implode()))).ids)]
        known = {*OWN_COLUMNS, *(name for each in groups for name in (*each.parcel.columns, *each.stored.columns))}
        if chosen and (unknown := [name for name in self._given.columns if not find_column(name, known)]):
            raise RefusalError(f"{self.name} has {listed(unknown)}, which the quarantined rows have not")
        others = len(self._ids) - sum(len(each.ids) for each in chosen)
        return chosen, [f"passed over {counted(others, 'row')}, released or discarded already or not chosen"] * bool(
            others
        )

    def applied(self, waiting: Waiting) -> tuple[pl.DataFrame, dict[str, int]]:
        """Return the rows with the file's changes, and how many values of each column those are."""
        places = waiting.ids.replace_strict(self._ids, pl.int_range(len(self._ids), eager=True))
        given, standard, rows = self._given[places], self._standard[places], waiting.rows()
        changed: dict[str, int] = {}
        for each in rows.get_columns():
            if name := find_column(each.name, given.columns):
                values, count = mended(each, given[name], standard[name], waiting.parcel.columns.get(each.name))
                rows = rows.with_columns(values)
                changed |= {each.name: count} if count else {}
        return rows, changed
