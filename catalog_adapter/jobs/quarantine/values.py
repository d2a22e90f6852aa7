"""Quarantined values as they came, whatever the quarantine's format made of them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.jobs.run.rejects import GUARDED, ID_COLUMN
from catalog_adapter.jobs.targets.schema_fit import RUN_COLUMN, UNFIT_COLUMN
from dqdl.frames.columns import column
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import FAIL_COLUMN, RESULT_COLUMN

DELIVERY_COLUMN = "DataQualityDelivery"
OWN_COLUMNS = (ID_COLUMN, DELIVERY_COLUMN, FAIL_COLUMN, RESULT_COLUMN, RUN_COLUMN, UNFIT_COLUMN)


class QuarantinedRows(NamedTuple):
    """Rows with the values that their columns could not hold beside them, as text."""

    rows: pl.DataFrame
    unfit: pl.DataFrame

    def filter(self, mask: pl.Series) -> QuarantinedRows:
        return QuarantinedRows(self.rows.filter(mask), self.unfit.filter(mask))

    def take(self, places: pl.Series) -> QuarantinedRows:
        return QuarantinedRows(self.rows[places], self.unfit[places])

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.rows.columns, *self.unfit.columns]) if name not in OWN_COLUMNS]

    def column(self, name: str) -> pl.Series:
        """Return the column as it is stored or, if that lacks some of its values, as text."""
        if name not in self.unfit.columns or not self.unfit[name].count():
            return (
                self.rows[name] if name in self.rows.columns else pl.Series(name, [None] * self.rows.height, pl.String)
            )
        return self.unfit[name].fill_null(as_text(self.rows[name])) if name in self.rows.columns else self.unfit[name]


def read_stored(table: Table, *, is_csv: bool) -> QuarantinedRows:
    rows = unguarded(table.frame.collect()) if is_csv else table.frame.collect()
    texts = rows[UNFIT_COLUMN] if UNFIT_COLUMN in rows.columns else [None] * rows.height
    found: dict[str, list[str | None]] = {UNFIT_COLUMN: [None] * rows.height}
    for at, text in enumerate(texts):
        for name, value in _pairs(text) if text else ():
            if value is not None:
                found.setdefault(name, [None] * rows.height)[at] = _as_written(value)
    return QuarantinedRows(rows, pl.DataFrame(found, dict.fromkeys(found, pl.String)))


def _pairs(text: str) -> list[tuple[str, object]]:
    """A name may stand twice, once with null."""
    objects: list[list[tuple[str, object]]] = []

    def kept(pairs: list[tuple[str, object]]) -> dict[str, object]:
        objects.append(pairs)
        return dict(pairs)

    json.loads(text, parse_float=_Number, object_pairs_hook=kept)
    return objects[-1]


class _Number(float):
    """A JSON number with its own digits, which a float would round."""

    def __init__(self, text: str) -> None:
        self.text = text


def _as_written(value: object) -> str:
    return value if isinstance(value, str) else value.text if isinstance(value, _Number) else json.dumps(value)


def unguarded(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a CSV file's rows without the quotes that keep a spreadsheet from running their text."""

    def bare(text: pl.Expr) -> pl.Expr:
        return pl.when(text.str.contains(GUARDED)).then(text.str.slice(1)).otherwise(text)

    names = pl.select(bare(pl.lit(pl.Series(rows.columns)))).to_series()
    return rows.select(
        (bare(column(old)) if dtype == pl.String else column(old)).alias(new)
        for (old, dtype), new in zip(rows.schema.items(), names, strict=True)
    )


def as_text(values: pl.Series) -> pl.Series:
    return values.to_frame().select(flat(values.name, values.dtype).cast(pl.String)).to_series()


def typed_again(values: pl.Series, type_name: str | None) -> pl.Series:
    """Return text in a type that no text file has, such as a list. Text of other types is read as a file's is."""
    wanted = parse_type(type_name or "string")
    if values.dtype != pl.String:
        return values if type_name in (None, hive_type(values.dtype)) or wanted.is_nested() else as_text(values)
    if wanted.is_nested():
        return values.str.json_decode(wanted)
    return values.str.decode("hex") if wanted == pl.Binary else values


def declared(rows: pl.DataFrame, types: Mapping[str, str]) -> dict[str, str]:
    """Return the types that the text columns had. A timestamp's does not say if it had a zone, and its text does."""
    texts = (name for name, dtype in rows.schema.items() if dtype == pl.String)
    return {name: types[name] for name in texts if types.get(name, "timestamp") != "timestamp"}
