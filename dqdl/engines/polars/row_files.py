"""Streams rows to a file."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from dqdl.errors import UsageError
from dqdl.sources.table import Table, column
from dqdl.spreadsheets import FORMULA, inert

_SUFFIXES = (".parquet", ".csv", ".jsonl", ".ndjson")


def require_destination(path: Path, sources: Iterable[Table]) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"cannot tell how to write {path}: its name must end in .parquet, .csv or .jsonl")
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}")
    read = (Path(file.uri) for source in sources for file in source.files)
    if path.exists() and any(file.exists() and file.samefile(path) for file in read):
        raise UsageError(f"{path} is part of the data being checked; write the rows somewhere else")


def write(frame: pl.LazyFrame, path: Path) -> None:
    """Stream to a file beside the target and then swap it in, so that a failure leaves what was there."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".dqdl-") as folder:
        draft = Path(folder, "rows")
        match path.suffix.lower():
            case ".parquet":
                frame.sink_parquet(draft)
            case ".csv":
                columns = frame.collect_schema().items()
                frame.select(_for_csv(name, dtype).alias(inert(name)) for name, dtype in columns).sink_csv(draft)
            case _:
                frame.sink_ndjson(draft)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def _for_csv(name: str, dtype: pl.DataType) -> pl.Expr:
    """CSV has no nesting, and a spreadsheet would run text that starts like a formula."""
    value = column(name)
    if dtype.is_nested():
        encoded = pl.struct(v=value).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(value.is_not_null()).then(encoded)
    if dtype == pl.Binary:
        return value.bin.encode("hex")
    if dtype == pl.Duration:
        return value.dt.to_string()
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        text = value.cast(pl.String)
        return pl.when(text.str.contains(FORMULA)).then("'" + text).otherwise(text)
    return value
