"""The row of totals that spreadsheets put below a table, which would count every sum twice."""

from __future__ import annotations

import re
from dataclasses import replace

import polars as pl

from dqdl.sources.delimited.rows import Look, Row, look
from dqdl.sources.table import Table

_LABEL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totaal|totale)\b.{0,30}", re.IGNORECASE)
_ROUNDING = 0.011


def without_totals(table: Table, rows: int, last: Row) -> Table:
    """Drop the last of the table's `rows`, if it says that it is a total and the rows above do add up to it."""
    if rows < 3 or not any(map(_LABEL.fullmatch, last.values)):
        return table
    names = [name for name, field in zip(table.columns, last.fields, strict=False) if look(field) == Look.NUMBER]
    if not names:
        return table
    table.confirm(names)
    numbers = [table.plain(name).cast(pl.Float64, strict=False) for name in names]
    adds_up = [(each.last() != 0) & ((each.sum() - 2 * each.last()).abs() < _ROUNDING) for each in numbers]
    if not table.frame.select(pl.any_horizontal(adds_up)).collect().item():
        return table
    return replace(
        table,
        frame=table.frame.head(rows - 1),
        options=replace(table.options, skip_footer=(table.options.skip_footer or 0) + 1),
        notes=(*table.notes, "Skipped the last row, which holds the totals of the others"),
    )
