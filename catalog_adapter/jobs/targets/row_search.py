"""Finds rows among a table's files, by their key or by their content."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import polars as pl

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.jobs.targets.replay import KEY, PRINT, fingerprint, stacked
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column
from dqdl.frames.columns import column

FILE, ROW = "\0file", "\0row"  # a row's place: the number of its file, and its position there

_OPEN_SCANS = 64


def key_of(names: Sequence[str]) -> pl.Expr:
    return pl.struct(column(name).alias(str(at)) for at, name in enumerate(names)).alias(KEY)


def conformed(rows: pl.LazyFrame, partition: Mapping[str, object], schema: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """A file's rows with its partition's values, and with each of the schema's columns under the schema's name."""
    stored = rows.collect_schema()
    names = {theirs: ours for theirs in stored if (ours := find_column(theirs, schema)) and ours not in stored}
    values = {find_column(key, schema) or key: value for key, value in partition.items()}
    values |= {name: None for name in schema if name not in (*stored, *names.values(), *values)}
    return rows.rename(names).with_columns(
        pl.lit(value, schema.get(name)).alias(name) for name, value in values.items()
    )


def typed_as(keys: pl.Schema) -> list[pl.Expr]:
    """Return a file's keys as `by_key` compares them."""
    return [column(name).cast(dtype) for name, dtype in keys.items()]


def by_key(files: Iterable[tuple[int, pl.LazyFrame]], keys: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The rows that have one of the keys, with FILE and ROW.

    Only key columns are read until a file is known to have one.
    """
    typed = typed_as(keys.schema)
    found = [pl.DataFrame(schema={**schema, FILE: pl.UInt32, ROW: pl.UInt32})]
    waiting = iter(files if keys.height else ())
    while scans := {number: rows.with_row_index(ROW) for number, rows in islice(waiting, _OPEN_SCANS)}:
        candidates = (
            rows.select(*typed, ROW).with_columns(pl.lit(number, pl.UInt32).alias(FILE))
            for number, rows in scans.items()
        )
        places = pl.concat(candidates).join(keys.lazy(), on=list(map(column, keys.columns)), how="semi")
        for number, at in positions(places.select(FILE, ROW).collect(engine="streaming")).items():
            rows = scans[number].filter(pl.col(ROW).is_in(at.implode())).collect(engine="streaming")
            found.append(_in_types(rows, schema).with_columns(pl.lit(number, pl.UInt32).alias(FILE)))
    return stacked(found)


def by_content(files: Iterable[pl.LazyFrame], sought: pl.LazyFrame) -> tuple[dict[int, pl.Series], int]:
    """The positions of one copy of each sought row, by the number of their file, and how many were not found.

    A row with a value in a column that the sought ones lack is another row.
    """
    schema = sought.collect_schema()
    wanted, places = sought.select(fingerprint(schema)).group_by(PRINT).len("copies").collect(), {}
    for number, file in enumerate(files):
        if not wanted.height:
            break
        rows = conformed(file, {}, schema)
        is_blank = [column(name).is_null() for name in rows.collect_schema() if name not in schema]
        typed = rows.with_row_index(ROW).filter(True, *is_blank).cast(schema, strict=False)
        matches = typed.select(ROW, fingerprint(schema)).join(wanted.lazy(), on=PRINT).collect(engine="streaming")
        if (taken := matches.sort(ROW).filter(pl.int_range(pl.len()).over(PRINT) < pl.col("copies"))).height:
            places[number] = taken[ROW]
            counted = wanted.join(taken.group_by(PRINT).len(), on=PRINT, how="left")
            wanted = counted.select(PRINT, pl.col("copies") - pl.col("len").fill_null(0)).filter(pl.col("copies") > 0)
    return places, int(wanted["copies"].sum())


def picked(rows: pl.LazyFrame, at: pl.Series | None) -> pl.LazyFrame:
    """Return the rows at these positions, or all."""
    return rows if at is None else rows.with_row_index(ROW).filter(pl.col(ROW).is_in(at.implode())).drop(ROW)


def unpicked(rows: pl.LazyFrame, at: pl.Series) -> pl.LazyFrame:
    return rows.with_row_index(ROW).filter(~pl.col(ROW).is_in(at.implode())).drop(ROW)


def positions(places: pl.DataFrame) -> dict[int, pl.Series]:
    """Return the rows' positions, by the number of their file."""
    return {number: rows[ROW] for (number,), rows in places.sort(FILE).partition_by(FILE, as_dict=True).items()}


def _in_types(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Another program's file may have other types than the table's latest."""
    for name, dtype in schema.items():
        if (held := rows.schema[name]) != dtype:
            cast = rows[name].cast(dtype, strict=False)
            if not cast.cast(held, strict=False).equals(rows[name]):
                raise RefusalError(
                    f'its files have "{name}" as both {hive_type(held)} and {hive_type(dtype)}; give them one type'
                )
            rows = rows.with_columns(cast)
    return rows
