"""A Delta table, at the version that is the latest when it is opened."""

from __future__ import annotations

from datetime import UTC, datetime
from urllib.parse import unquote

import polars as pl

from dqdl.sources.extras import needs_extra
from dqdl.sources.files import Listing, StoredFile, is_s3
from dqdl.sources.table import Table

with needs_extra("delta", "reading a Delta table"):
    from deltalake import DeltaTable


def read(name: str, found: Listing) -> Table:
    table = DeltaTable(found.root, storage_options=storage_options(found.root))
    frame = pl.scan_delta(table)
    frame.head(1).collect()  # Polars refuses the features that it cannot honour, but only once it scans
    added = pl.DataFrame(table.get_add_actions()).select("path", "size_bytes", "modification_time").sort("path")
    files = tuple(
        StoredFile(_uri(found.root, path), size, datetime.fromtimestamp(milliseconds / 1000, UTC))
        for path, size, milliseconds in added.iter_rows()
    )
    return Table(name, frame, files=files, notes=(f"read version {table.version()} of a Delta table",))


def _uri(root: str, logged_path: str) -> str:
    path = unquote(logged_path).removeprefix("file://")
    return path if path.startswith("/") or "://" in path else root + path


def storage_options(root: str) -> dict[str, str] | None:
    if not is_s3(root):
        return None
    from dqdl.sources import s3

    place = s3.place(root)
    return {**place, **s3.credentials(), "aws_allow_http": str(place["aws_endpoint_url"].startswith("http:")).lower()}
