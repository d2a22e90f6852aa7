"""Rejected rows as a quarantine stores them."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.backends.rowwise import selected
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.jobs.targets.base import Held, Store
from catalog_adapter.jobs.targets.schema_fit import UNFIT_COLUMN, fit_rejected
from dqdl.common.display import FORMULA
from dqdl.frames.columns import column
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table

ID_COLUMN = "DataQualityRowId"
RELEASED = "released rows"  # as an input in a flow; no node of a job can have this name
GUARDED = FORMULA.replace("^", "^'", 1)  # a formula with the quote that CSV files get before one


def for_quarantine(
    parcels: Sequence[tuple[str, Table]], store: Store, held: Held | None, run_id: str, context: StepContext
) -> Table:
    """Return the rows of the named parcels, each with its id: where no column can be added, as an unfit value."""
    rejected = context.engine.stack([_numbered(name, table, context) for name, table in parcels])
    if held is not None and store.takes_new_columns:
        held = {**held, ID_COLUMN: held.get(ID_COLUMN)}
    fitted = fit_rejected(rejected, store, held, run_id)
    return _with_what_csv_blurs(fitted) if store.address.format == "csv" else fitted


def _with_what_csv_blurs(table: Table) -> Table:
    """Empty text would come back as null, and a quote before a formula would be taken for our own."""
    texts = [column(name) for name, dtype in table.stored_schema.items() if dtype == pl.String and name != UNFIT_COLUMN]
    blurred = [pl.when((text == "") | text.str.contains(GUARDED)).then(text) for text in texts]
    own, unfit = pl.struct(blurred).struct.json_encode(), column(UNFIT_COLUMN)
    both = pl.coalesce(unfit.str.strip_suffix("}") + "," + own.str.strip_prefix("{"), own)
    kept = pl.when(pl.any_horizontal(each.is_not_null() for each in blurred)).then(both).otherwise(unfit)
    return selected(table, (kept.alias(name) if name == UNFIT_COLUMN else column(name) for name in table.columns))


def nothing_for(held: Held) -> Table:
    return Table("", pl.LazyFrame(schema={name: dtype or pl.String for name, dtype in held.items()}))


def types_of(table: Table) -> dict[str, str]:
    return {name: hive_type(table.usual_type(name)) for name in table.columns}


def standard_text(table: Table, name: str) -> pl.Expr:
    """Return the column as text, with its numbers or dates spelled so that they need no other row to be read."""
    stored = table.stored_schema[name]
    if name not in table.text_columns or table.usual_type(name) == pl.String:
        return flat(name, stored).cast(pl.String).alias(name)
    return pl.when(table.is_odd(name)).then(column(name)).otherwise(table.plain(name)).alias(name)


def in_standard_spelling(rejected: Table, checked: Table) -> Table:
    """A column that odd values made text keeps its source's `1.200`, which a few rows alone would not settle."""
    mixed = {
        name for name in checked.text_columns if checked.is_mixed(name) and rejected.stored_schema[name] == pl.String
    }
    return selected(
        rejected, (standard_text(checked, name) if name in mixed else column(name) for name in rejected.columns)
    )


def _numbered(parcel: str, table: Table, context: StepContext) -> Table:
    own = [column(name) for name in table.columns if name != ID_COLUMN]
    table = selected(table, own)
    if table.shards:
        table = context.query(f"select *, row_number() over (order by null) as {ID_COLUMN} from rows", {"rows": table})
    else:
        table = Table(table.name, table.frame.with_row_index(ID_COLUMN, 1))
    return selected(table, [*own, (f"{parcel}_" + column(ID_COLUMN).cast(pl.String)).alias(ID_COLUMN)])
