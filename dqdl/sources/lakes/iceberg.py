"""An Iceberg table, at the current snapshot of a metadata file."""

from __future__ import annotations

import re
from collections.abc import Sequence

import polars as pl

from dqdl.sources.extras import needs_extra
from dqdl.sources.failures import UnreadableError
from dqdl.sources.files import Listing, StoredFile, is_s3, list_files
from dqdl.sources.lakes import METADATA_SUFFIXES
from dqdl.sources.table import Table

with needs_extra("iceberg", "reading an Iceberg table"):
    from pyiceberg.catalog.noop import NoopCatalog
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.serializers import FromInputFile
    from pyiceberg.table import StaticTable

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
    paths = sorted(task.file.file_path for task in table.scan().plan_files())
    frame = pl.scan_iceberg(table, storage_options=storage or None)
    notes = (f"read an Iceberg table as of {file.name}",)
    return Table(name, frame, files=_stored(paths, metadata.location), notes=notes)


def _latest_metadata(found: Listing) -> StoredFile:
    """A catalog knows which file is current. Without one, it is the file with the highest version."""
    folder = found.root + "metadata/"
    files = [file for file in found.files if file.uri == folder + file.name and file.name.endswith(METADATA_SUFFIXES)]
    versions = [int(number[1]) if (number := re.match(r"v?(\d+)[-.]", file.name)) else -1 for file in files]
    if not versions or versions.count(max(versions)) > 1:
        raise UnreadableError("its latest Iceberg metadata is in doubt; give the path of the .metadata.json file")
    return files[versions.index(max(versions))]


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
    from dqdl.sources import s3

    return {_PROPERTIES[key]: value for key, value in (s3.place(uri) | s3.credentials()).items()}
