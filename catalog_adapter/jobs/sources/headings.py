"""Notes each file's own columns as the files are read into one table, on either engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from catalog_adapter.catalog.records import TableRecord
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column
from dqdl.sources import folders
from dqdl.sources.contents import Cluster, Content
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.listing import Listing, StoredFile
from dqdl.storage.partitions import partition_of

Headings = dict[StoredFile, tuple[str, ...]]


@frozen
class Noting:
    """Stands where a cluster would, and fills `headings`. With no cluster behind it, the files are read here."""

    cluster: Cluster | None
    headings: Headings

    def for_files(self, files: Sequence[StoredFile]) -> Noting:
        return replace(self, cluster=self.cluster and self.cluster.for_files(files))

    def identify(self, name: str, listing: Listing, options: ReadOptions) -> Sequence[Content | None]:
        contents = (self.cluster.identify if self.cluster else folders.identify_all)(name, listing, options)
        return [
            each and _Noted(each.file, each.name, each.source, each.format, content=each, headings=self.headings)
            for each in contents
        ]


@frozen(kw_only=True)
class _Noted(Content):
    content: Content
    headings: Headings

    def read(self, options: ReadOptions) -> Table:
        table = self.content.read(options)
        if table.columns:
            self.headings[self.file] = (*table.columns, *partition_of(self.file.uri))
        return table


def in_catalog_names(headings: Headings, record: TableRecord) -> Headings:
    names = {f"col{at}": each.name for at, each in enumerate(record.columns)}
    names |= {each.source or each.name: each.name for each in record.columns}
    renamed = {
        own: (*(names.get(find_column(name, names) or name, name) for name in own), *own, *record.key_names)
        for own in set(headings.values())
    }
    return {file: renamed[own] for file, own in headings.items()}
