"""A node's rows, with the types that a few bad values have kept from its columns. A gate may remove those values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.definition.model import Step
from catalog_adapter.jobs.engines.rowwise import as_written
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.steps.casts import Misfit
from catalog_adapter.jobs.steps.lineage import names_after
from catalog_adapter.jobs.steps.stated import stated_columns, stated_misfits, unmet_types
from dqdl.sources.table import Table


class Rows(NamedTuple):
    table: Table
    size: int
    texts: frozenset[str] = frozenset()  # columns of a text file that only their values have made text
    unmet: tuple[Column, ...] = ()  # a source's stated types that some value does not fit

    @classmethod
    def of_source(cls, table: Table, size: int, types: Mapping[str, str]) -> Rows:
        inferred = table.text_columns.difference(table.settled)
        return cls(table, size, _texts_among(table, inferred), unmet_types(table, stated_columns(table, types)))

    @classmethod
    def of_step(cls, table: Table, size: int, step: Step, inputs: Sequence[Rows]) -> Rows:
        """A step that gives a column another type has the last word."""
        unmet = {
            name: stated._replace(name=name)
            for place, each in enumerate(inputs)
            for stated in each.unmet
            if (after := names_after(step, place, stated.name))
            for name in table.columns
            if name.lower() in after and table.dtype(name) == each.table.dtype(stated.name)
        }
        is_retyped = step.transform in ("apply_mapping", "python")
        texts = () if is_retyped else (name for each in inputs for name in each.texts)
        rows = cls(table, size, _texts_among(table, texts), tuple(unmet.values()))
        if step.transform == "python":
            rows._require_misfits_of(inputs)
        return rows

    def for_step(self, step: Step, place: int) -> Rows:
        """As its input at that place. Refuses a step that would compute with values that do not fit their type."""
        used = [each for each in self.unmet if names_after(step, place, each.name) is None]
        if not used:
            return self
        for misfit in stated_misfits(self.table, used):
            raise _refusal(misfit, "the step uses that column", "read it with try_cast, which makes such values null")
        table = with_types(self.table, used)  # earlier steps have removed or mended those values
        return Rows(table, self.size, _texts_among(table, self.texts), unmet_types(table, self.unmet))

    def _require_misfits_of(self, inputs: Sequence[Rows]) -> None:
        """What a function reads cannot be seen, so it must hand on every value that does not fit."""
        left = {each.column.lower(): each.rows for each in stated_misfits(self.table, self.unmet)}
        for misfit in (misfit for each in inputs for misfit in stated_misfits(each.table, each.unmet)):
            name = misfit.column.lower()
            left[name] = left.get(name, 0) - misfit.rows
            if left[name] < 0:
                way_out = "give the column the type string in the source, for the function to convert"
                raise _refusal(misfit, "the function does not return them all", way_out)

    def keeping(self, kept: Table, size: int) -> Rows:
        """Those that a gate lets through."""
        table = _read_again(self.table, kept, self.texts)
        table = with_types(table, self.unmet) if self.unmet else table
        table.confirm(table.text_columns)
        return Rows(table, size, self.texts - table.text_columns, unmet_types(table, self.unmet))


def _refusal(misfit: Misfit, reason: str, way_out: str) -> RefusalError:
    advice = misfit.ambiguity or f"quarantine such rows at a gate before this step, or {way_out}"
    return RefusalError(f"the source's types do not hold: {misfit.problem}, and {reason}; {advice}", misfit.values)


def _read_again(checked: Table, kept: Table, texts: frozenset[str]) -> Table:
    """Of a text file's columns, one that only its rejected values made text gets the type that a clean file gives."""
    before, after = (as_written(each, texts, checked.options) for each in (checked, kept))
    after.confirm(texts)
    typed = [name for name in texts if after.dtype(name) != pl.String]
    before.confirm(typed)
    mended = frozenset(name for name in typed if before.dtype(name) == pl.String)
    return as_written(kept, mended.union(filter(checked.ambiguity, texts)), checked.options)


def _texts_among(table: Table, names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name in names if name in table.stored_schema and table.dtype(name) == pl.String)
