"""The order of a source's bookmark keys: that of their values, and never that of their characters by accident."""

from __future__ import annotations

import polars as pl

from catalog_adapter.jobs.backends.rowwise import summarised
from catalog_adapter.jobs.sources.cuts import by_name
from catalog_adapter.jobs.steps.casts import misfits
from catalog_adapter.jobs.text_order import ordered_text
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.numbers import counted
from dqdl.frames.columns import column
from dqdl.sources.table import Table


def key_value(table: Table, name: str) -> pl.Expr:
    """Return a key column as it is compared. JSON's strings stand for the numbers or times that they spell."""
    if table.spells_values and name not in table.inferred_columns and table.dtype(name) == pl.String:
        table.confirm([name])
        return table.spelling(name).usual_value(column(name))
    return table.usual_value(name)


def require_order(table: Table, name: str, last: str | None) -> None:
    """Refuse a key column in which a newer row could sort below `last`, the bookmark's value, and so never load."""
    value = key_value(table, name)
    dtype = table.frame.select(value).collect_schema().dtypes()[0]
    if ambiguity := table.ambiguity(name):
        raise RefusalError(f'the bookmark key "{name}" cannot be put in order: {ambiguity}')
    for misfit in misfits(table, {name: value}):
        raise RefusalError(
            f'the bookmark key "{name}" has {counted(misfit.rows, "odd value")}; mend or remove such rows',
            misfit.values,
        )
    faults = {"null": value.is_null()} | ({"NaN or infinite": ~value.is_finite()} if dtype.is_float() else {})
    counts = summarised(table, [each.alias(fault) for fault, each in faults.items()], pl.LazyFrame.sum)
    for fault, count in counts.row(0, named=True).items():
        if count:
            raise RefusalError(f'a bookmark key is {fault} in {counted(count, "row")} of "{name}"; mend or remove them')
    if dtype == pl.String:
        texts = summarised(table, [value], pl.LazyFrame.unique).to_series()
        texts = texts.append(pl.Series([last], dtype=pl.String)).drop_nulls().unique().sort()
        if not _is_in_order(texts):
            raise RefusalError(
                f'the bookmark key "{name}" is text that does not sort as its numbers or times do, so new rows would '
                "be missed; give it a type under the source's types, or use another key"
            )


def _is_in_order(texts: pl.Series) -> bool:
    """Whether sorted texts are in the order of what they stand for. Codes of one width, such as UUIDs, are."""
    if (values := ordered_text(texts)) is not None:
        return values.is_sorted()
    return texts.str.len_chars().n_unique() < 2 or sorted(texts, key=by_name) == texts.to_list()
