"""A table's rows with Glue's four outcome columns, as a DataFrame or in a local file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pyspark.sql import DataFrame

from dqdl.engines.spark.literals import text
from dqdl.engines.spark.lookups import SparkLookups
from dqdl.engines.spark.plan import ORDER
from dqdl.engines.spark.tables import SparkTable
from dqdl.engines.spark.tables.frames import FrameTable
from dqdl.sources import row_files
from dqdl.storage.scratch import scratch_file
from dqdl.vocabulary.engine import FAIL_COLUMN, PASS_COLUMN, RESULT_COLUMN, SKIP_COLUMN, Mark
from dqdl.vocabulary.expressions import PRIMARY, Expr, Field, RowNumber, View

_LISTED_IF = {PASS_COLUMN: "{}", FAIL_COLUMN: "NOT {}", SKIP_COLUMN: "{} IS NULL"}
_OUTCOME_COLUMNS = (*_LISTED_IF, RESULT_COLUMN)


def marked(
    table: SparkTable, lookups: SparkLookups, where: Expr, marks: Sequence[Mark] | None, view: View
) -> DataFrame:
    names = [name for name in table.columns if marks is None or name not in _OUTCOME_COLUMNS]
    table.confirm(names if view is View.VALUE else ())
    fields, tests = [Field(name, view=view) for name in names], [mark.outcome for mark in marks or ()]
    numbers = [] if isinstance(table, FrameTable) else [RowNumber()]  # the parts of files are read in any order
    plan = lookups.plan(PRIMARY, [*fields, *numbers, where, *tests])
    is_shuffled = bool(numbers) or plan.loses_order([where, *tests])
    values, outcomes = list(map(plan.name, fields)), [f"_dqdl_outcome_{at}" for at in range(len(tests))]
    tested = (f"{plan.sql(test)} AS {outcome}" for test, outcome in zip(tests, outcomes, strict=True))
    frame = plan.rows(where, tests, ordered=is_shuffled).selectExpr(*values, *tested, *[ORDER] * is_shuffled)
    frame = frame.orderBy(ORDER) if is_shuffled else frame
    if isinstance(table, FrameTable):
        own = ((value, table.collated.get(name)) for name, value in zip(names, values, strict=True))
        frame = frame.withColumns({value: frame[value].cast(held) for value, held in own if held})
    if marks is None:
        return frame.select(*values).toDF(*names)
    lists = (_listed(marks, map(test.format, outcomes)) for test in _LISTED_IF.values())
    return frame.selectExpr(*values, *lists, _overall(outcomes)).toDF(*names, *_OUTCOME_COLUMNS)


def _listed(marks: Sequence[Mark], tests: Iterable[str]) -> str:
    chosen = (f"IF({test}, {text(mark.text)}, NULL)" for mark, test in zip(marks, tests, strict=True))
    return f"filter(array({', '.join(['CAST(NULL AS STRING)', *chosen])}), rule -> rule IS NOT NULL)"


def _overall(outcomes: Sequence[str]) -> str:
    return f"IF({' OR '.join(['false', *(f'NOT {outcome}' for outcome in outcomes)])}, 'Failed', 'Passed')"


def write(frame: DataFrame, path: Path) -> None:
    """One local file cannot be written by executors, so the rows pass through the driver, a partition at a time."""

    def packed(batches: Iterable[Any]) -> Iterator[Any]:  # nested, so that it travels whole to the executors
        import pyarrow

        for batch in batches:
            stream = pyarrow.BufferOutputStream()
            with pyarrow.ipc.new_file(
                stream, batch.schema, options=pyarrow.ipc.IpcWriteOptions(compression="zstd")
            ) as file:
                file.write_batch(batch)
            yield pyarrow.record_batch([pyarrow.array([stream.getvalue().to_pybytes()])], ["part"])

    names = frame.columns
    plain = frame.toDF(*(f"c{at}" for at in range(len(names))))
    parts = []
    try:
        for (part,) in plain.mapInArrow(packed, "part binary").toLocalIterator():
            parts.append(scratch_file())
            parts[-1].write_bytes(part)
        rows = pl.scan_ipc(parts) if parts else _no_rows(plain).lazy()
        in_utc = rows.with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"))
        row_files.write(in_utc.rename(dict(zip(plain.columns, names, strict=True))), path)
    finally:
        for file in parts:
            file.unlink()


def _no_rows(frame: DataFrame) -> pl.DataFrame:
    """The frame's columns as Polars would hold them."""
    from pyspark.sql.pandas.types import to_arrow_schema

    return pl.DataFrame(to_arrow_schema(frame.schema).empty_table())
