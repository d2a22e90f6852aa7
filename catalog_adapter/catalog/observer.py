"""A look at each file's own table, while the files are read into one, on either engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields, replace

from dqdl.common.immutables import frozen
from dqdl.sources import folders
from dqdl.sources.contents import Cluster, Content
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.storage.listing import Listing, StoredFile

OnRead = Callable[[StoredFile, Table], None]


@frozen
class Observer:
    """Stands where a cluster would. With no cluster behind it, the files are read here."""

    cluster: Cluster | None
    on_read: OnRead

    def for_files(self, files: Sequence[StoredFile]) -> Observer:
        return replace(self, cluster=self.cluster and self.cluster.for_files(files))

    def identify(self, name: str, listing: Listing, options: ReadOptions) -> Sequence[Content | None]:
        contents = (self.cluster.identify if self.cluster else folders.identify_all)(name, listing, options)
        return [each and self._observed(each) for each in contents]

    def _observed(self, content: Content) -> Content:
        own = {field.name: getattr(content, field.name) for field in fields(Content)}
        return _Observed(**own, content=content, on_read=self.on_read)


@frozen(kw_only=True)
class _Observed(Content):
    content: Content
    on_read: OnRead

    def read(self, options: ReadOptions) -> Table:
        table = self.content.read(options)
        self.on_read(self.file, table)
        return table
