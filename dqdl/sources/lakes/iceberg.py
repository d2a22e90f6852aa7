"""An Iceberg table, at the current snapshot of a metadata file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any
from uuid import UUID

import polars as pl
import pyarrow
import pyarrow.parquet

from dqdl.common.imports import needs_extra
from dqdl.frames.arrow_batches import no_rows
from dqdl.frames.nested import children, with_children
from dqdl.frames.spool import spool
from dqdl.sources.formats.parquet import ParquetFile
from dqdl.sources.formats.parquet_footer import read_footer
from dqdl.sources.lakes import METADATA_SUFFIXES, data_files
from dqdl.sources.table import Caveat, Table
from dqdl.storage.failures import UnreadableError
from dqdl.storage.listing import Listing, StoredFile, is_s3, list_files

with needs_extra("iceberg", "reading an Iceberg table"):
    from pyiceberg.catalog.noop import NoopCatalog
    from pyiceberg.io.pyarrow import PyArrowFileIO, _read_deletes, schema_to_pyarrow
    from pyiceberg.manifest import FileFormat
    from pyiceberg.schema import Schema, index_by_id
    from pyiceberg.serializers import FromInputFile
    from pyiceberg.table import FileScanTask, StaticTable
    from pyiceberg.table.name_mapping import MappedField, create_mapping_from_schema
    from pyiceberg.transforms import IdentityTransform
    from pyiceberg.types import IcebergType, ListType, MapType, StructType, TimeType

_HINT_BYTES = 1024
_PROPERTIES = {
    "aws_region": "s3.region",
    "aws_endpoint_url": "s3.endpoint",
    "aws_access_key_id": "s3.access-key-id",
    "aws_secret_access_key": "s3.secret-access-key",
    "aws_session_token": "s3.session-token",
}


def read(name: str, found: Listing) -> Table:
    file = found.files[0] if found.kind == "file" else _latest_metadata(found)
    # Built by hand, since the usual way lets the table's own properties choose the endpoint and the code to load.
    metadata = FromInputFile.table_metadata(PyArrowFileIO(_storage(file.uri)).new_input(file.uri))
    storage = _storage(metadata.location)
    table = StaticTable(("table",), metadata, file.uri, PyArrowFileIO(storage), NoopCatalog("none"))
    # Planning also refuses equality deletes, which neither library applies.
    tasks = sorted(table.scan().plan_files(), key=lambda task: task.file.file_path)
    files = _stored([task.file.file_path for task in tasks], metadata.location)
    if all(task.file.file_format == FileFormat.PARQUET for task in tasks) and not _has_inner_default(table.schema()):
        schema = no_rows(schema_to_pyarrow(table.schema())).schema
        deletes, defaults = cache(partial(_read_deletes, table.io)), _defaults(table.schema())
        listed = [
            data_files.DataFile(
                stored, task.file.record_count, _deleted(task, deletes), _partition(table, task), defaults
            )
            for task, stored in zip(tasks, files, strict=True)
        ]
        wanted = data_files.picked(listed, schema, found.pick)
        rows = data_files.read(name, wanted, schema, partial(_named, table))
    else:  # copied at once, while the credentials hold
        rows = Table(name, spool([pl.scan_iceberg(table, storage_options=storage or None)]), files=files)
    note = f"read an Iceberg table as of {file.name}"
    if found.kind != "file" and not _is_hinted(found, file):
        doubt = "the highest version in its folder, which only its catalog can confirm as committed"
        note = Caveat(f"{note}, {doubt}; to choose another, give the path of that .metadata.json file")
    return replace(rows, notes=(note,))


def _has_inner_default(schema: Schema) -> bool:
    inner = set(index_by_id(schema)) - {field.field_id for field in schema.fields}
    return any(schema.find_field(number).initial_default is not None for number in inner)


def _deleted(task: FileScanTask, deletes: Callable[[Any], Mapping[str, Any]]) -> pl.Series | None:
    """Return the positions of the file's deleted rows. One delete file may serve many data files."""
    found = [each[task.file.file_path] for each in map(deletes, task.delete_files) if task.file.file_path in each]
    return pl.concat(pl.Series(positions, dtype=pl.Int64) for positions in found) if found else None


def _partition(table: StaticTable, task: FileScanTask) -> dict[str, object]:
    keys = enumerate(table.specs()[task.file.spec_id].fields)
    places = {key.source_id: place for place, key in keys if isinstance(key.transform, IdentityTransform)}
    fields = (field for field in table.schema().fields if field.field_id in places)
    return {field.name: _plain(task.file.partition[places[field.field_id]], field.field_type) for field in fields}


def _defaults(schema: Schema) -> dict[str, object]:
    fields = (field for field in schema.fields if field.initial_default is not None)
    return {field.name: _plain(field.initial_default, field.field_type) for field in fields}


def _plain(value: object, kind: IcebergType) -> object:
    if isinstance(kind, TimeType) and isinstance(value, int):
        return value * 1000  # Polars counts nanoseconds
    return value.bytes if isinstance(value, UUID) else value


def _named(table: StaticTable, file: ParquetFile) -> pl.Struct:
    arrow = pyarrow.parquet.read_schema(pyarrow.BufferReader(read_footer(file.footer.file)[1]))
    stored = pl.Struct({name: each.dtype for name, each in file.columns.items()})
    mapping = table.name_mapping() or create_mapping_from_schema(table.schema())
    named = _with_names(stored, pyarrow.struct(arrow), table.schema().as_struct(), list(mapping))
    assert isinstance(named, pl.Struct)
    return named


def _with_names(stored: pl.DataType, arrow: Any, wanted: IcebergType, mapping: Sequence[MappedField]) -> pl.DataType:
    """Iceberg pairs fields by their numbers. A file that was written without any has them in the table's mapping."""
    arrow = getattr(arrow, "storage_type", arrow)
    mapped = {name: field for field in mapping for name in field.names}

    def inside(name: str) -> Sequence[MappedField]:
        return mapped[name].fields if name in mapped else ()

    if isinstance(stored, pl.Struct) and isinstance(wanted, StructType):
        numbers = [(field.metadata or {}).get(b"PARQUET:field_id") for field in arrow]
        if not any(numbers):
            numbers = [mapped[field.name].field_id if field.name in mapped else None for field in arrow]
        fields = {}
        for place, (dtype, field, number) in enumerate(zip(children(stored), arrow, numbers, strict=True)):
            if number is not None and (known := wanted.field(int(number))):
                fields[known.name] = _with_names(dtype, field.type, known.field_type, inside(field.name))
            else:
                fields[f"\0{place}"] = dtype
        return pl.Struct(fields)
    if isinstance(stored, pl.List | pl.Array) and isinstance(wanted, ListType):
        inner = [(arrow.value_type, wanted.element_type, inside("element"))]
    elif isinstance(stored, pl.Map) and isinstance(wanted, MapType):
        inner = [
            (arrow.key_type, wanted.key_type, inside("key")),
            (arrow.item_type, wanted.value_type, inside("value")),
        ]
    else:
        return stored
    return with_children(
        stored, [_with_names(dtype, *each) for dtype, each in zip(children(stored), inner, strict=True)]
    )


def _latest_metadata(found: Listing) -> StoredFile:
    """A catalog knows which file is current. Without one, it is the file with the highest version."""
    folder = found.root + "metadata/"
    files = [file for file in found.files if file.uri == folder + file.name and file.name.endswith(METADATA_SUFFIXES)]
    versions = [int(number[1]) if (number := re.match(r"v?(\d+)[-.]", file.name)) else -1 for file in files]
    if not versions or versions.count(max(versions)) > 1:
        raise UnreadableError("its latest Iceberg metadata is in doubt; give the path of the .metadata.json file")
    return files[versions.index(max(versions))]


def _is_hinted(found: Listing, file: StoredFile) -> bool:
    """Whether the table's own pointer names this metadata file, by its number or its name."""
    hints = (each for each in found.files if each.uri == found.root + "metadata/version-hint.text" and each.size)
    texts = (each.read_range(0, min(each.size, _HINT_BYTES)).decode(errors="replace").strip() for each in hints)
    return any(file.name == text or file.name.startswith((f"v{text}.", f"{text}.")) for text in texts)


def _stored(paths: Sequence[str], location: str) -> tuple[StoredFile, ...]:
    """Iceberg keeps no times of its files, so they are looked up."""
    listed = {file.uri: file for file in list_files(_uri(location))} if paths else {}
    uris = map(_uri, paths)
    return tuple(listed.get(uri) or list_files(uri)[0] for uri in uris)


def _uri(path: str) -> str:
    """Iceberg writes a file: path as it is, so its percent signs are the name's own."""
    return re.sub(r"^file:/+", "/", re.sub(r"^s3[an]:", "s3:", path))


def _storage(uri: str) -> dict[str, str]:
    if not is_s3(uri):
        return {}
    from dqdl.storage import s3

    return {_PROPERTIES[key]: value for key, value in (s3.place(uri) | s3.credentials()).items()}
