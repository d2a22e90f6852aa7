"""Delta and Iceberg tables. Their folders still hold replaced files and deleted rows, so only their logs count."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module

from dqdl.errors import SourceError
from dqdl.sources.detection import TITLES, named_format
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.listing import Listing, is_folder, is_s3, list_files

METADATA_SUFFIXES = (".metadata.json", ".metadata.json.gz")
_LOGS = {"_delta_log": "delta", "metadata": "iceberg", ".hoodie": "hudi"}


def format_of(found: Listing, chosen: str | None) -> str | None:
    """`delta` or `iceberg` if the listing is such a table. A part of one, or a folder around one, is refused."""
    lake = _own_format(found, chosen)
    if chosen in ("delta", "iceberg") and lake != chosen:
        raise SourceError(f"{found.files[0].uri if found.kind == 'file' else found.root} is not {TITLES[chosen]}")
    if lake == "hudi":
        raise SourceError(f"{found.root} is a Hudi table, which cannot be read")
    if lake is None and found.kind != "file":
        _refuse_parts(found)
    return lake


def read(lake: str, name: str, found: Listing, options: ReadOptions) -> Table:
    table: Table = import_module(f"{__name__}.{lake}").read(name, found)
    return replace(table, options=replace(options, format=lake))


def _own_format(found: Listing, chosen: str | None) -> str | None:
    if found.kind == "file":
        return "iceberg" if chosen in (None, "iceberg") and found.files[0].name.endswith(METADATA_SUFFIXES) else None
    logs = [found.root + log for log in _LOGS if found.root + log in found.logs] if found.kind == "folder" else []
    return next(filter(None, map(_format_of_log, logs)), None)


def _refuse_parts(found: Listing) -> None:
    uris = [file.uri for file in found.files if named_format(file.name) in ("parquet", "orc", "avro")]
    if not uris:
        return
    folders = {folder for uri in {uri.rpartition("/")[0] for uri in uris} for folder in _folders_down_to(uri)}
    above = (folder + log for folder in _folders_down_to(found.root[:-1])[:-1] for log in _LOGS)
    for log in sorted([*found.logs, *filter(is_folder, above)]):
        table = log.rpartition("/")[0]
        if table + "/" in folders and (lake := _format_of_log(log)):
            raise SourceError(
                f"these files belong to the {lake.title()} table at {table}, and may hold rows that it has deleted; "
                "give the table's own folder"
            )


def _folders_down_to(folder: str) -> list[str]:
    parts = folder.split("/")
    return ["/".join(parts[:end]) + "/" for end in range(3 if is_s3(folder) else 1, len(parts) + 1)]


def _format_of_log(log: str) -> str | None:
    lake = _LOGS[log.rpartition("/")[2]]
    if lake != "iceberg":
        return lake
    try:  # any folder may be named metadata
        list_files(log + "/*.metadata.json*")
    except SourceError:
        return None
    return lake
