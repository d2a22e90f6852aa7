"""Spark's own scan of Parquet, for the files and columns of which it gives the same values as our reader."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

import polars as pl
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType, TimestampType

from dqdl.engines.spark.literals import quoted
from dqdl.engines.spark.tables.base import ROW
from dqdl.engines.spark.tables.pieces import Piece, WholeFile, constants, origin
from dqdl.engines.spark.tables.transfer import Selection, has_nanoseconds, send
from dqdl.engines.spark.tables.types import carrier, to_spark
from dqdl.frames import nested
from dqdl.frames.columns import instance
from dqdl.sources.formats import calendars
from dqdl.sources.formats.parquet import scanned_schema
from dqdl.sources.formats.parquet_footer import read_footer
from dqdl.storage.failures import reading
from dqdl.storage.listing import list_files

# Hadoop takes other characters for patterns or schemes, and passes over a file whose name looks hidden.
_PLAIN_PATH = re.compile(r"(?:/[\w.=+@~ %-]+)*/(?![_.])[\w.=+@~ %-]+(?<!\._COPYING_)", re.ASCII)
_CODECS = ("UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD")
_LOGICAL_TYPES = ("NONE", "INT", "STRING", "DATE", "DECIMAL", "TIMESTAMP")
_INT96, _ORDINARY = "int96", "ordinary"
_FILE = "_dqdl_file"
_MOST_BYTES_TO_VERIFY = 2**31
# Whatever the session's own settings are.
_OPTIONS = {
    "recursiveFileLookup": "true",  # which turns off Spark's partition columns
    "ignoreCorruptFiles": "false",
    "ignoreMissingFiles": "false",
    "datetimeRebaseMode": "CORRECTED",
    "int96RebaseMode": "CORRECTED",
    "parquet.page.verify-checksum.enabled": "true",
    "parquet.filter.stats.enabled": "false",  # most writers leave NaN out of their statistics
    "parquet.filter.columnindex.enabled": "false",
}


def kinds(path: str, schema: pl.Schema) -> dict[str, str | None]:
    """A piece's `native`, from the footer."""
    if not _PLAIN_PATH.fullmatch(os.path.realpath(path)):
        return {}
    ours, outline = read_footer(list_files(path)[0])
    if scanned_schema(ours, outline) is None:  # it is odd in some way that our reader sees to
        return {}
    from pyarrow import ArrowException
    from pyarrow.parquet import read_metadata

    try:
        footer = read_metadata(path)
    except (ArrowException, OSError):  # Polars has read it, and is all that is needed
        return {}
    found: dict[str, str | None] = dict.fromkeys(schema)
    leaves: dict[str, set[str | None]] = {}
    for place in range(footer.num_columns if footer.num_row_groups else 0):
        stored = footer.schema.column(place)
        name = stored.name if stored.name == stored.path else stored.path.partition(".")[0]
        leaves.setdefault(name, set()).add(_kind(stored, footer.row_group(0).column(place)))
    for name, dtype in schema.items():
        usable = [{_ORDINARY}] if dtype.is_nested() else [{_ORDINARY}, {_INT96}]
        if leaves.get(name) in usable and name != "_metadata" and _is_read_alike(dtype):
            (kind,) = leaves[name]
            found[name] = None if _goes_by_the_session(ours.metadata, dtype, kind) else kind
    return found


def _goes_by_the_session(metadata: Mapping[str, str], dtype: pl.DataType, kind: str | None) -> bool:
    """Spark rebases old timestamps in the session's zone, unless the file names its writer's."""
    moments = (leaf for leaf in nested.leaves(dtype) if leaf == pl.Datetime)
    return calendars.ZONE_KEY not in metadata and any(
        calendars.rebase(metadata, leaf, is_int96=kind == _INT96) for leaf in moments
    )


def _is_read_alike(dtype: pl.DataType) -> bool:
    """Spark would mistake fields whose names differ only in case."""
    if isinstance(dtype, pl.Struct):
        names = {field.name.lower() for field in dtype.fields}
        return len(names) == len(dtype.fields) > 0 and all(
            _is_read_alike(instance(each.dtype)) for each in dtype.fields
        )
    if isinstance(dtype, pl.List | pl.Array):
        return _is_read_alike(instance(dtype.inner))
    if isinstance(dtype, pl.Map):
        return _is_read_alike(instance(dtype.key)) and _is_read_alike(instance(dtype.value))
    return not (has_nanoseconds(dtype) or dtype in (pl.Duration, pl.Time, pl.Null, pl.Object))


def _kind(stored: Any, chunk: Any) -> str | None:
    logical = stored.logical_type.type
    if chunk.compression not in _CODECS or "BYTE_STREAM_SPLIT" in chunk.encodings or logical not in _LOGICAL_TYPES:
        return None
    if stored.physical_type == "FIXED_LEN_BYTE_ARRAY" and logical != "DECIMAL":
        return None
    return _INT96 if stored.physical_type == "INT96" else _ORDINARY


def scan(
    spark: SparkSession, pieces: Sequence[tuple[Piece, int]], selection: Selection, numbered: bool
) -> DataFrame | None:
    """None unless each value is a column that Spark reads alike, or is the same throughout each file."""
    files = [
        (os.path.realpath(piece.source.file.uri), piece, first_row)  # Hadoop would make its own sense of `..`
        for piece, first_row in pieces
        if isinstance(piece.source, WholeFile) and piece.source.span and not piece.source.span[0]
    ]
    if not pieces or not all(piece.native for piece, _ in pieces) or len({uri for uri, *_ in files}) < len(files):
        return None
    firsts = [piece for _, piece, _ in files]
    spellings = Counter(name.lower() for name in {name for piece in firsts for name in piece.native})
    fields, columns, keys, by_file = {}, [], {}, {}
    for slot, (name, value, dtype) in selection.values.items():
        if (found := constants(firsts, name)) is not None:
            keys[name], by_file[slot] = found, selection.values[slot]
            continue
        origins = [origin(piece.steps, name) for piece in firsts]
        stored, kind = _stored(firsts, origins) if value.meta.is_column() else ("", None)
        if kind is None or spellings[stored.lower()] > 1:
            return None
        fields[stored] = StructField(stored, TimestampType() if kind == _INT96 else to_spark(carrier(dtype)))
        columns.append(_column(stored, kind).alias(slot))
    if spark.version.startswith("3.") and not _are_verified(firsts, fields):
        return None
    frame = spark.read.schema(StructType(list(fields.values()))).options(**_OPTIONS)
    rows = frame.parquet(*(f"file://{uri}" for uri, *_ in files))
    columns += [(F.col("_metadata.row_index") + 1).alias(ROW)] if numbered else []
    if not by_file and (len(files) == 1 or not numbered):
        return rows.select(*columns)
    known = pl.LazyFrame({**keys, _FILE: [uri for uri, *_ in files]})
    known = Selection(by_file).of(known, 1).with_columns(pl.Series(ROW, [first - 1 for *_, first in files]))
    return _with_file_values(rows.select(*columns, F.col("_metadata.file_path").alias(_FILE)), known.collect(), files)


def _are_verified(pieces: Sequence[Piece], names: Collection[str]) -> bool:
    """Spark 3 ignores the option to verify checksums, so the driver does that if it takes only seconds."""
    files = [piece.source.file for piece in pieces if isinstance(piece.source, WholeFile)]
    footers, size = [], 0
    for file in files:
        with reading(file.uri):
            footers.append(read_footer(file)[0])
        size += sum(chunk.end - chunk.start for name in names for chunk in footers[-1].checksummed.get(name, ()))
        if size > _MOST_BYTES_TO_VERIFY:
            return False
    for footer, name in product(footers, names):
        with reading(footer.file.uri):
            footer.verify(name)
    return True


def _stored(pieces: Sequence[Piece], origins: Sequence[str | pl.Expr | None]) -> tuple[str, str | None]:
    """The one column of the files that these origins come to, and its kind. Spark gives null where a file lacks it."""
    found = {(each, piece.native[each]) for piece, each in zip(pieces, origins, strict=True) if isinstance(each, str)}
    if len(found) != 1 or any(each is None for each in origins):
        return "", None
    name, kind = found.pop()
    filled = ((piece, each) for piece, each in zip(pieces, origins, strict=True) if isinstance(each, pl.Expr))
    return name, kind if all(
        name not in piece.native and pl.select(each).item() is None for piece, each in filled
    ) else None


def _column(name: str, kind: str) -> Column:
    column = F.col(quoted(name))
    if kind == _INT96:  # Spark takes it for an instant, and a cast would show it in the session's zone
        return F.expr("TIMESTAMP_NTZ '1970-01-01'") + F.expr("INTERVAL '0.000001' SECOND") * F.unix_micros(column)
    return column


def _with_file_values(rows: DataFrame, known: pl.DataFrame, files: Sequence[tuple[str, Piece, int]]) -> DataFrame:
    """`known` has a row for each file, whose `ROW` is the number of rows before it."""
    paths = pl.Series(_FILE, [uri.replace("%", "%25").replace(" ", "%20") for uri, *_ in files])
    spelled = pl.concat(known.with_columns((scheme + paths).alias(_FILE)) for scheme in ("file:", "file://"))
    before = ROW + "_before"
    joined = rows.join(F.broadcast(send(rows.sparkSession, spelled.rename({ROW: before}))), _FILE, "left")
    lost = F.raise_error(F.concat(F.lit("Spark read a file that was not listed: "), F.col(_FILE)))
    joined = joined.where(F.when(F.col(before).isNull(), lost).otherwise(True))
    return (joined.withColumn(ROW, F.col(ROW) + F.col(before)) if ROW in rows.columns else joined).drop(_FILE, before)
