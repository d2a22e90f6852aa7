"""A Delta table, at the version that is the latest when it is opened."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.common.names import listed
from dqdl.frames.nested import children, with_children
from dqdl.sources.formats.parquet import ParquetFile
from dqdl.sources.lakes import data_files
from dqdl.sources.table import Table
from dqdl.storage.failures import UnreadableError
from dqdl.storage.listing import Listing, StoredFile, is_s3
from dqdl.storage.stamps import stamps

with needs_extra("delta", "reading a Delta table"):
    from deltalake import DeltaTable

_COLUMN_MAPPING_VERSION, _FEATURES_VERSION = 2, 3
_FEATURES = {"deletionVectors", "timestampNtz", "variantType", "variantType-preview"}


def read(name: str, found: Listing) -> Table:
    """The log is read here and now. The data is read as any Parquet is, with credentials that are renewed."""
    table = DeltaTable(found.root, storage_options=storage_options(found.root))
    features = _features(table)
    schema = pl.Schema(table.schema())
    added = pl.DataFrame(table.get_add_actions()).sort("path")
    keys = table.metadata().partition_columns
    paths = [unquote(path) for path in added["path"]]
    deleted = _deleted(table, paths) if "deletionVectors" in features else {}
    listed_files = {file.uri: file for file in found.files}
    files = []
    actions = added.drop("min", "max", "null_count", strict=False).iter_rows(named=True)
    for path, action in zip(paths, actions, strict=True):
        uri, modified = _uri(found.root, path), datetime.fromtimestamp(action["modification_time"] / 1000, UTC)
        file = replace(listed_files.get(uri) or _unlisted(uri, action["size_bytes"], modified), modified=modified)
        values = {key: action["partition"][key] for key in keys}
        files.append(data_files.DataFile(file, action["num_records"], deleted.get(path), values, {}))
    in_files = pl.Struct({each: dtype for each, dtype in schema.items() if each not in keys})
    wanted = data_files.picked(files, schema, found.pick)
    rows = data_files.read(name, wanted, schema, lambda file: _named(file, in_files))
    return replace(rows, notes=(f"read version {table.version()} of a Delta table",))


def _unlisted(uri: str, size: int, modified: datetime) -> StoredFile:
    """Return a file outside the table's folder, or newer than its listing. In S3 its stamp is not worth a request."""
    return StoredFile(uri, size, modified, None if is_s3(uri) else stamps([uri]).get(uri))


def _features(table: DeltaTable) -> set[str]:
    """Return what a reader of the table must honour, or raise if that is more than this one does."""
    protocol = table.protocol()
    if protocol.min_reader_version > _FEATURES_VERSION:
        raise UnreadableError(f"it needs version {protocol.min_reader_version} of Delta's protocol")
    features = {"columnMapping"} if protocol.min_reader_version == _COLUMN_MAPPING_VERSION else set()
    features.update(protocol.reader_features or ())
    if lacking := sorted(features - _FEATURES):
        raise UnreadableError(f"it uses features of Delta that cannot be read: {listed(lacking)}")
    return features


def _deleted(table: DeltaTable, paths: Sequence[str]) -> dict[str, pl.Series]:
    """Return the positions that each file's deletion vector removes. The vectors name their files by full URIs."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[2]].append(path)
    deleted = {}
    vectors: Any = table.deletion_vectors()
    for vector in pl.DataFrame(vectors).iter_slices(1):
        uri = unquote(vector["filepath"].item())
        owners = [
            path for path in by_name[uri.rpartition("/")[2]] if uri == path or uri.endswith("/" + path.lstrip("/"))
        ]
        if not owners:
            raise UnreadableError("one of its deletion vectors belongs to none of its files")
        deleted[max(owners, key=len)] = (~vector["selection_vector"].item()).arg_true()
    return deleted


def _named(file: ParquetFile, wanted: pl.Struct) -> pl.Struct:
    named = _with_names(pl.Struct({name: stored.dtype for name, stored in file.columns.items()}), wanted)
    assert isinstance(named, pl.Struct)
    return named


def _with_names(stored: pl.DataType, wanted: pl.DataType) -> pl.DataType:
    """Delta pairs names whatever their case."""
    if isinstance(stored, pl.Struct) and isinstance(wanted, pl.Struct):
        known = {
            field.name.lower(): (field.name, dtype)
            for field, dtype in zip(wanted.fields, children(wanted), strict=True)
        }
        exact = {field.name for field in stored.fields}
        fields = {}
        for place, (field, dtype) in enumerate(zip(stored.fields, children(stored), strict=True)):
            name, inner = known.get(field.name.lower(), ("", dtype))
            is_paired = name == field.name or (name and name not in exact and name not in fields)
            fields[name if is_paired else f"\0{place}"] = _with_names(dtype, inner)
        return pl.Struct(fields)
    if stored.is_nested() and stored.base_type() == wanted.base_type():
        return with_children(stored, list(map(_with_names, children(stored), children(wanted))))
    return stored


def _uri(root: str, path: str) -> str:
    path = re.sub(r"^file:/+", "/", re.sub(r"^s3[an]:", "s3:", path))
    return path if path.startswith("/") or "://" in path else root + path


def storage_options(root: str) -> dict[str, str] | None:
    if not is_s3(root):
        return None
    from dqdl.storage import s3

    place = s3.place(root)
    return {**place, **s3.credentials(), "aws_allow_http": str(place["aws_endpoint_url"].startswith("http:")).lower()}
