"""A node's rows, with the types that a few bad values have kept from its columns. A gate may remove those values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.backends.rowwise import as_written
from catalog_adapter.jobs.definition.model import Step
from catalog_adapter.jobs.steps.casts import Misfit, odd_values
from catalog_adapter.jobs.steps.declared_types import stated_columns, stated_misfits, unmet_types
from catalog_adapter.jobs.steps.lineage import names_after
from catalog_adapter.runtime.errors import RefusalError
from dqdl.sources.inference.inferred_columns import Format
from dqdl.sources.table import Table

_USED = "the step uses that column"
_TRY_CAST = "read it with try_cast, which makes such values null"


class Rows(NamedTuple):
    table: Table
    size: int
    unmet: tuple[Column, ...] = ()  # a source's stated types that some value does not fit

    @classmethod
    def of_source(cls, table: Table, size: int, types: Mapping[str, str]) -> Rows:
        table.confirm(table.inferred_columns)
        return cls(table, size, unmet_types(table, stated_columns(table, types)))

    @classmethod
    def of_step(cls, table: Table, size: int, step: Step, inputs: Sequence[Rows]) -> Rows:
        """A step that gives a column another type has the last word."""

        def heirs(place: int, name: str) -> list[str]:
            after, dtype = names_after(step, place, name) or (), inputs[place].table.dtype(name)
            return [each for each in table.columns if each.lower() in after and table.dtype(each) == dtype]

        unmet: dict[str, Column] = {}
        mixed: dict[str, tuple[Table, str]] = {}
        for place, each in enumerate(inputs):
            unmet |= {new: old._replace(name=new) for old in each.unmet for new in heirs(place, old.name)}
            if step.transform != "python":
                mixed |= {new: (each.table, old) for old in _mixed(each.table) for new in heirs(place, old)}
        if step.transform == "union":  # it may have put its inputs' values in one spelling
            mixed |= {name: (table, name) for name in table.columns if name in mixed and table.is_mixed(name)}
        options = inputs[0].table.options if inputs else table.options
        rows = cls(_read_again(replace(table, options=options), mixed), size, tuple(unmet.values()))
        if step.transform == "python":
            rows._require_misfits_of(inputs)
        return rows

    def for_step(self, step: Step, place: int) -> Rows:
        """Return the rows as a step's input. Refuses a step that would compute with values unfit for their type."""
        table = self.table
        if used := [each for each in self.unmet if names_after(step, place, each.name) is None]:
            for misfit in stated_misfits(table, used):
                raise _refusal(misfit, _USED, _TRY_CAST)
            table = with_types(table, used)  # earlier steps have removed or mended those values
        if mixed := [name for name in _mixed(table) if names_after(step, place, name) is None]:
            for misfit in odd_values(table, mixed):
                advice = f"quarantine such rows at a gate before this step, {_TRY_CAST}, or give it the type string"
                raise RefusalError(f"{misfit.problem}, and {_USED}; {advice}", misfit.values)
            table = _cast(table, mixed)
        return Rows(table, self.size, unmet_types(table, self.unmet))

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
        """Return the rows that a gate lets through. A column that only rejected values made text gets its type."""
        checked = self.table
        doubtful = {name: (checked, name) for name in (*_mixed(checked), *_still_text(checked))}
        table = _read_again(replace(kept, options=checked.options), doubtful)
        table = with_types(table, self.unmet) if self.unmet else table
        return Rows(table, size, unmet_types(table, self.unmet))


def _refusal(misfit: Misfit, reason: str, way_out: str) -> RefusalError:
    advice = misfit.ambiguity or f"quarantine such rows at a gate before this step, or {way_out}"
    return RefusalError(f"the source's types do not hold: {misfit.problem}, and {reason}; {advice}", misfit.values)


def _mixed(table: Table) -> list[str]:
    return [name for name in table.columns if name in table.inferred_columns and table.is_mixed(name)]


def _still_text(table: Table) -> list[str]:
    """Return the columns that their values make text. Postal codes stay so if a step has dropped those with a zero."""
    found = {name: table.reading(name) for name in table.text_columns}
    names = [name for name, each in found.items() if each.usual_type == pl.String and not each.is_declared]
    afresh = as_written(table, frozenset(name for name in names if found[name].spelling), table.options)
    afresh.confirm(names)
    return [
        name for name in names if found[name].ambiguity or (found[name].spelling and afresh.dtype(name) == pl.String)
    ]


def _read_again(table: Table, origins: Mapping[str, tuple[Table, str]]) -> Table:
    """Return the table with the types of these columns inferred anew, each in the spelling of its origin."""
    if not origins:
        return table
    table.confirm(table.inferred_columns.difference(origins))
    texts = frozenset(name for name, (source, old) in origins.items() if old in source.text_columns)
    table = replace(
        table,
        text_columns=table.text_columns.difference(origins) | texts,
        mixed_columns=table.mixed_columns.union(origins) - texts,
        settled={name: table.reading(name) for name in table.inferred_columns.difference(origins)},
        formats={name: _format(source, old) for name, (source, old) in origins.items() if source.is_mixed(old)},
    )
    table.confirm(origins)
    return _cast(table, (name for name in origins.keys() - texts if not table.reading(name).has_odd_values))


def _format(table: Table, name: str) -> Format:
    dtype = table.usual_type(name)
    return replace(table.reading(name).format or Format(dtype), dtype=dtype)


def _cast(table: Table, names: Iterable[str]) -> Table:
    """Return the table with these columns, which have no odd value, stored as their types."""
    if not (values := {name: table.usual_value(name) for name in names}):
        return table
    settled = {name: table.reading(name) for name in table.inferred_columns.difference(values)}
    texts, mixed = table.text_columns.difference(values), table.mixed_columns.difference(values)
    return replace(table.with_columns(values), text_columns=texts, mixed_columns=mixed, settled=settled)
