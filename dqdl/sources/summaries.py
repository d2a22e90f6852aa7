"""One column of many files, summarised file by file in few scans, wherever the rows are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from dqdl.frames.columns import column
from dqdl.sources.shards import Outcome
from dqdl.sources.table import Table

FILES_AT_ONCE = 64
FILE, TEXT = "\0file", "\0text"


def summaries(files: Mapping[int, Table], name: str, summary: Callable[[pl.LazyFrame], Outcome]) -> list[Outcome]:
    """Return the summary of each run of rows, which has the file's number as FILE and the column as TEXT.

    A run may hold several files, or part of one.
    """
    text = column(name).cast(pl.String)
    parts = [table.with_columns({FILE: pl.lit(place, pl.Int32), TEXT: text}) for place, table in files.items()]
    if sharded := [part.shards for part in parts if part.shards]:
        return sharded[0].followed_by(sharded[1:]).map([FILE, TEXT], partial(_of_run, summary))
    runs = (parts[at : at + FILES_AT_ONCE] for at in range(0, len(parts), FILES_AT_ONCE))
    return [summary(pl.concat(part.frame.select(FILE, TEXT) for part in run)) for run in runs]


def _of_run(summary: Callable[[pl.LazyFrame], Outcome], rows: pl.LazyFrame, first_row: int) -> Outcome:
    return summary(rows)
