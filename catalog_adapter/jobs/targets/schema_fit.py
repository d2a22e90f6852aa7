"""Rows in the columns and types that their target already has. No value is lost to that."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.backends.rowwise import as_written, read_by, selected
from catalog_adapter.jobs.identifiers import require_distinct
from catalog_adapter.jobs.steps.casts import exact, is_lost, misfits
from catalog_adapter.jobs.steps.declared_types import stated_misfits
from catalog_adapter.jobs.targets.base import ANY_TIMESTAMP, Held, Store
from catalog_adapter.runtime.advice import RESET, Message
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, listed
from dqdl.frames.columns import column
from dqdl.sources.options import ReadOptions
from dqdl.sources.row_files import flat
from dqdl.sources.table import Caveat, Table

RUN_COLUMN = "DataQualityRunId"
UNFIT_COLUMN = "DataQualityUnfitValues"

_WAYS_OUT = (
    "quarantine such rows with a rule or, if they are right, "
    "give the source a type that holds them (types: {COLUMN: TYPE}) and rebuild the target: "
    "move it away, with any other that appends, and run ",
    RESET.later,
)
_UNITS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_LEADING_ZERO = r"^\s*[+-]?0[0-9]"


def fit(table: Table, store: Store, held: Held | None, stated: Sequence[Column]) -> Table:
    """Return the rows in the target's schema. Refuses a missing column, or a value unfit for its or a `stated` type."""
    pairs = _paired(table, held or {})
    if missing := [name for name in held or () if name not in pairs and name not in store.optional_columns()]:
        raise RefusalError(
            f"the schema is incompatible: the rows lack {listed(missing)}, which the target has; mend or remove the "
            "delivery or, to load nulls there, name what it lacks under the source's optional_columns"
        )
    if held and not store.takes_new_columns and (added := [name for name in pairs if name not in held]):
        raise RefusalError(
            f"the schema is incompatible: the target has no column for {listed(added)}; "
            "add what it lacks to the table, or leave that out with a drop step"
        )
    for misfit in stated_misfits(table, stated):
        advice = misfit.ambiguity or "quarantine such rows with a rule, or name the value in null_values"
        raise RefusalError(f"the source's types do not hold: {misfit.problem}; {advice}", misfit.values)
    types = {each.name: store.storable(parse_type(each.type)) for each in stated}
    wanted = {
        ours: _wanted(table, ours, store, (held or {}).get(name) or types.get(ours)) for name, ours in pairs.items()
    }
    casts = {ours: _cast(table, ours, dtype) for ours, dtype in wanted.items()}
    for misfit in misfits(table, casts):
        given, dtype = table.dtype(misfit.column), wanted[misfit.column]
        problem = f"{misfit.problem}, which is {hive_type(given)} in these rows"
        advice = misfit.ambiguity or Message.of(*_WAYS_OUT)
        if isinstance(given, pl.Datetime) and isinstance(dtype, pl.Datetime) and given.time_unit != dtype.time_unit:
            problem = f"{misfit.problem}, which is in {_UNITS[given.time_unit]}, not {_UNITS[dtype.time_unit]}"
            advice = "cut such times to the target's unit in a step, or load them as text (types: {COLUMN: string})"
        raise RefusalError(Message.of(f"the schema is incompatible: the target's {problem}; ", advice), misfit.values)
    kept = {name: ours for name, ours in pairs.items() if _keeps_characters(table, ours, store, wanted[ours])}
    values = (column(ours) if name in kept else casts[ours] for name, ours in pairs.items())
    fitted = selected(table, map(pl.Expr.alias, values, pairs))
    return read_by(fitted, {name: table.reading(ours) for name, ours in kept.items()})


def text_notes(table: Table, held: Held, stated: Sequence[Column]) -> list[Caveat]:
    """Return a note for each new column of the target that is text only through odd or ambiguous values."""
    typed, notes = [*held, *(each.name for each in stated)], []
    for name in (name for name in table.columns if name in table.inferred_columns and not find_column(name, typed)):
        if table.is_mixed(name):
            notes.append(
                f'"{name}" is stored as text, since it has odd values; to keep its type, quarantine those rows '
                "or name the values in null_values"
            )
        elif ambiguity := table.ambiguity(name):
            notes.append(f"{ambiguity}. It is stored as text")
    return list(map(Caveat, notes))


def _keeps_characters(table: Table, name: str, store: Store, wanted: pl.DataType) -> bool:
    """Whether a number, date or truth value of a text file goes to a text target as it came."""
    address = store.address
    compared = [*address.partition_by, *address.key, address.newer_by or ""]
    if address.format not in ("csv", "jsonl") or name not in table.text_columns or find_column(name, compared):
        return False
    reading = table.reading(name)
    if reading.dtype != wanted or wanted == pl.String or reading.spelling is None:
        return False
    if address.format == "jsonl":  # which has its own spelling of truth values, and none of `1.234,5`
        return wanted.is_numeric() and reading.spelling.is_standard and not address.table
    if reading.spelling.is_standard and not (address.table and (reading.padded or reading.has_blanks)):
        return True
    if address.table:  # other readers of the catalog know one spelling
        return False
    # Among commas, and without the source's options, `1.200` or `03/04/2021` would be read as something else.
    again = as_written(selected(table, [column(name)]), frozenset([name]), ReadOptions(separator=","))
    again.confirm([name])
    return again.dtype(name) != pl.String and again.reading(name).spelling == reading.spelling


def fit_rejected(rejected: Table, store: Store, held: Held | None, run_id: str) -> Table:
    """Return rejected rows in the quarantine's schema. None is refused: values that do not fit go in a JSON column."""
    given = {name: column(name) for name in rejected.columns if name != UNFIT_COLUMN} | {RUN_COLUMN: pl.lit(run_id)}
    table = selected(rejected, (value.alias(name) for name, value in given.items()))
    held = dict.fromkeys(table.columns) if held is None else held
    if UNFIT_COLUMN not in held and RUN_COLUMN not in held:
        raise RefusalError(f"it holds a table that is no quarantine, as it has no column {RUN_COLUMN}")
    pairs = _paired(table, held)
    values, unfit = [], [column(ours) for name, ours in pairs.items() if name not in held]
    for name, dtype in held.items():
        if (ours := pairs.get(name)) is not None:
            values.append(cast := _cast(table, ours, _wanted(table, ours, store, dtype), to_any_text=True).alias(name))
            if not cast.meta.undo_aliases().meta.eq(column(ours)):
                unfit.append(pl.when(is_lost(table, ours, cast)).then(column(ours)).alias(ours))
        elif name != UNFIT_COLUMN and name not in store.optional_columns():
            values.append(pl.lit(None, dtype or pl.String).alias(name))
    has_any = pl.any_horizontal(pl.lit(value=False), *(each.is_not_null() for each in unfit))
    kept = pl.when(has_any).then(pl.struct(unfit).struct.json_encode()) if unfit else pl.lit(None, pl.String)
    return selected(table, [*values, kept.alias(UNFIT_COLUMN)])


def _paired(table: Table, held: Held) -> dict[str, str]:
    """Return the target's name for each column, in the target's order and then in the rows'."""
    names = {ours: find_column(ours, held) or ours for ours in table.columns}
    require_distinct(names.values())
    by_name = {name: ours for ours, name in names.items()}
    return {name: by_name[name] for name in (*held, *by_name) if name in by_name}


def _wanted(table: Table, name: str, store: Store, held: pl.DataType | None) -> pl.DataType:
    if held is None or (held is ANY_TIMESTAMP and table.dtype(name) == pl.Datetime):
        return store.storable(table.dtype(name))
    return held


def _cast(table: Table, name: str, wanted: pl.DataType, *, to_any_text: bool = False) -> pl.Expr:
    """Cast a column more strictly than a step does: 00501 does not become 501, nor 1.50 the text 1.5."""
    held = table.dtype(name)
    if held == wanted:
        return table.value(name)
    is_respelled = held.is_float() or held in (pl.Boolean, pl.Date, pl.Datetime)
    if wanted == pl.String and is_respelled and name not in table.text_columns and not to_any_text:
        return pl.lit(None, wanted)
    if wanted == pl.String and (held.is_nested() or held == pl.Duration):
        return flat(name, held)
    if held == pl.String and wanted.is_numeric():
        return pl.when(~column(name).str.contains(_LEADING_ZERO)).then(exact(table, name, wanted))
    return exact(table, name, wanted)
