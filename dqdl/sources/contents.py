"""One stored file: fetched, decompressed, identified, and handed to the reader of its format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Protocol

from dqdl.common.immutables import frozen
from dqdl.errors import SourceError
from dqdl.sources import detection
from dqdl.sources.compression.streams import Expander, codec_of
from dqdl.sources.formats import parquet
from dqdl.sources.options import ReadOptions
from dqdl.sources.parts import Part
from dqdl.sources.table import Table
from dqdl.storage.failures import reading
from dqdl.storage.listing import Listing, StoredFile, is_s3

# Each module has `read(path, name, options) -> Table`, and is imported only for a file of its format.
_READERS = {
    "csv": "dqdl.sources.delimited",
    "excel": "dqdl.sources.formats.excel",
    "arrow": "dqdl.sources.formats.arrow",
    "avro": "dqdl.sources.formats.avro",
    "grok": "dqdl.sources.formats.grok",
    "json": "dqdl.sources.formats.json",
    "jsonl": "dqdl.sources.formats.json",
    "orc": "dqdl.sources.formats.orc",
    "xml": "dqdl.sources.formats.xml",
}


@frozen
class Content:
    file: StoredFile
    name: str  # stands for the file in messages
    source: str  # a local, uncompressed file; or Parquet in S3, of which only the columns in use are fetched
    format: str
    compression: str | None = None

    def read(self, options: ReadOptions) -> Table:
        """Return the file's table. Its options hold the format, and whatever else the reader settled."""
        options = replace(options, format=self.format)
        with reading(self.name):
            if self.format == "parquet":
                table = parquet.read(self.file if is_s3(self.source) else Path(self.source), self.name, options)
            else:
                table = import_module(_READERS[self.format]).read(Path(self.source), self.name, options)
        notes = (f"decompressed with {self.compression}",) if self.compression else ()
        source = parquet.file_of(table)
        # The options that a reader settles do not say all that it was asked, nor the reverse.
        part = Part(self.file, (options, table.options), lambda: table.frame, source)
        return replace(table, files=(self.file,), notes=notes + table.notes).made_of(lambda: [part])


class Cluster(Protocol):
    def for_files(self, files: Sequence[StoredFile]) -> Cluster | None:
        """Return None if they are only a sample's worth. Otherwise a cluster that takes any of them, however few."""

    def identify(self, name: str, listing: Listing, options: ReadOptions) -> Sequence[Content | None]:
        """Return each file's content, which reads as a table with shards."""


class EngineCluster(Cluster, Protocol):
    """An engine's own machines."""

    def start(self) -> None:
        """Start the session now, and not when it is first needed."""


def identify(file: StoredFile, name: str, options: ReadOptions, expander: Expander) -> Content | None:
    """Return what the file holds, or None if it is empty."""
    if (shown := file.uri.encode(errors="surrogateescape").decode(errors="backslashreplace")) != file.uri:
        raise SourceError(f"cannot read {shown}: its path is not valid UTF-8; rename it")
    if is_s3(file.uri) and not file.size:
        return None
    if is_s3(file.uri) and _is_named_parquet(file, options):
        return Content(file, name, file.uri, "parquet")
    with reading(name):
        path = file.on_disk()
        head = detection.read_head(path)
        if codec := codec_of(head, file.name):
            path = expander.expand(path, codec)
            head = detection.read_head(path)
        if detection.is_blank(head):
            return None
        return Content(file, name, str(path), detection.detect(head, file.name, options), codec)


def _is_named_parquet(file: StoredFile, options: ReadOptions) -> bool:
    return file.name.lower().endswith(".parquet") and detection.chosen_format(options) in (None, "parquet")
