"""A folder of Parquet, CSV or JSON Lines files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from catalog_adapter.catalog.layout import list_location
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.errors import JobError, RefusalError, doing
from catalog_adapter.jobs.targets.base import Address, Held, Load, Store, Write
from catalog_adapter.jobs.targets.folders import folder_at
from catalog_adapter.jobs.targets.staging import StagedFile, described, final_paths, partition_keys, stage_files
from dqdl.errors import SourceError
from dqdl.names import find_column
from dqdl.sources import lakes
from dqdl.sources.files import Listing, StoredFile
from dqdl.sources.options import ReadOptions
from dqdl.sources.partitions import partition_of
from dqdl.sources.reading import read_file, read_listing
from dqdl.sources.table import Table
from dqdl.suggest import listed
from dqdl.temporary import TemporaryFolder

_SUFFIX = re.compile(r"\.(parquet|csv|jsonl|ndjson|json)(\.gz|\.zst)?$")
_OURS = re.compile(r"part-\d{8}T\d{9}-[0-9a-f]{6}-\d+\.")
_ENGINES = re.compile(r"part-\d|run-.*-part-|0\d{7}\.|data_\d{1,3}\.")  # Spark's, Glue's, Polars' and DuckDB's


class FileStore(Store):
    """The marker is an empty file whose name has the number: Spark and Arrow skip it for its _, Polars for its size."""

    def __init__(self, address: Address, job_name: str) -> None:
        super().__init__(address, job_name)
        self._root = address.location + "/"
        self._folder = folder_at(address.location, self.job_name)
        self._marker = f"_commit.{self.job_name}@"

    def last_commit(self) -> int | None:
        return self._latest(self._folder.names(self._marker))[1]

    def _latest(self, markers: Sequence[str]) -> tuple[int, int | None]:
        """A kill can leave the marker before the last one too, so each is named TURN-NUMBER."""
        parts = (marker.removeprefix(self._marker).partition("-") for marker in markers)
        return max(((int(turn), int(number)) for turn, _, number in parts), default=(0, None))

    def columns(self) -> Held | None:
        """Columns are only ever added, so the latest file has them all."""
        found = list_location(self.address.location)
        if lake := lakes.format_of(found, None):
            raise RefusalError(f"it holds a {lake.title()} table, and the job would write plain files among its own")
        for file in found.files:
            if _OURS.match(file.name) and self._is_in_table(file) and _format_of(file) != self.address.format:
                raise RefusalError(f"it holds {_format_of(file)} files, and the job writes {self.address.format}")
        if not (files := self._data_files(found)):
            return None
        latest = max(files, key=lambda file: (bool(_OURS.match(file.name)), file.modified, file.name))
        keys = list(partition_of(self._path(latest)))
        if [key.lower() for key in keys] != [key.lower() for key in self.address.partition_by]:
            theirs, ours = listed(keys) or "nothing", listed(self.address.partition_by) or "nothing"
            if self.address.mode != "overwrite":
                raise RefusalError(f"it is partitioned by {theirs}, and the job partitions by {ours}")
        schema = read_file(latest, self._options).stored_schema
        return {**(schema if self.address.format == "parquet" else dict.fromkeys(schema)), **dict.fromkeys(keys)}

    def read(self, engine: RowEngine) -> Table | None:
        files = self._data_files(list_location(self.address.location))
        found = Listing("folder", self._root, tuple(files))
        return engine.open(partial(read_listing, self.address.location, found, self._options)) if files else None

    def stage(self, table: Table, folder: Path, load: Load) -> Write:
        staged = self._stage_afar(table) if table.shards else []
        staged = staged or stage_files(self.address, table.frame, folder)
        paths = final_paths(self.address, staged, load.id)
        write = Write(self.address, folder.name, sum(file.rows for file in staged), described(table.frame), paths)
        if self.address.mode == "append":
            # An empty file is worth having only to give a new table its columns.
            return replace(write, files={}) if not write.rows and self.columns() else write
        old = self._data_files(list_location(self.address.location))
        if self.address.mode == "overwrite_partitions":
            written = {_partition(path) for path in write.files.values()}
            old = [file for file in old if _partition(self._path(file)) in written]
        return replace(write, replaced=[self._path(file) for file in old if self._is_replaced(file, write)])

    def _stage_afar(self, table: Table) -> list[StagedFile]:
        """Executors cannot reach the workspace, so their files wait in the target's hidden folder.

        Of the attempts at a task, only one reports its files. Those of the others are never published.
        """
        partition_keys(self.address, table.stored_schema)
        staged = []
        for outcome in table.map_rows(table.columns, partial(_stage_part, self.address, self.job_name)):
            if isinstance(outcome, JobError):
                raise outcome
            staged += outcome
        if not self._folder.waiting().issuperset(file.name for file in staged):
            raise RefusalError("the executors' files are not to be seen here; write to S3, or to a disk that all share")
        return staged

    def prepare(self, write: Write, folder: Path, number: int) -> None:
        self._folder.bring(folder, [name for name in write.files if (folder / name).exists()])

    def publish(self, write: Write, folder: Path, number: int) -> None:
        waiting = self._folder.waiting()
        if not all(name in waiting or self._folder.has(folder, name, path) for name, path in write.files.items()):
            raise RefusalError("the files that were staged for it have been deleted")
        markers = self._folder.names(self._marker)
        turn, last = self._latest(markers)
        marker = f"{self._marker}{turn + (last != number)}-{number}"
        self._folder.touch(marker)
        self._folder.place(folder, write.files)
        self._folder.remove([*write.replaced, *(each for each in markers if each != marker)])

    def discard(self) -> None:
        self._folder.discard()

    @property
    def _options(self) -> ReadOptions:
        return reading_options(self.address.format)

    def _data_files(self, found: Listing) -> Sequence[StoredFile]:
        files = (file for file in found.files if file.size and self._is_in_table(file))
        return [file for file in files if _format_of(file) == self.address.format]

    def _is_in_table(self, file: StoredFile) -> bool:
        """A folder that is no partition is someone else's."""
        return all("=" in folder for folder in self._path(file).split("/")[:-1])

    def _path(self, file: StoredFile) -> str:
        return file.uri.removeprefix(self._root)

    def _is_replaced(self, file: StoredFile, write: Write) -> bool:
        """A file that a person named is never removed. If it looks like the table's rows, someone has to decide."""
        if _OURS.match(file.name):
            return True
        try:
            columns = read_file(file, self._options).columns
        except SourceError:
            return bool(_ENGINES.match(file.name))
        if _ENGINES.match(file.name):
            if not any(find_column(name, write.columns) for name in columns):
                raise RefusalError(f"{file.uri} has none of the table's columns; delete it or move it away")
            return True
        if columns and set(columns) <= set(write.columns):
            raise RefusalError(f"{file.uri} has the table's columns, but no job wrote it; delete it or move it away")
        return False


def _stage_part(address: Address, job_name: str, rows: pl.LazyFrame, first_row: int) -> list[StagedFile] | JobError:
    """A fault is returned, since one that is raised would be taken for a fault in reading."""
    try:
        with doing("on an executor"), TemporaryFolder() as folder:
            staged = [file for file in stage_files(address, rows, folder) if file.rows]
            folder_at(address.location, job_name).receive(folder, [file.name for file in staged])
    except JobError as error:
        return error
    return staged


def reading_options(format: str) -> ReadOptions:
    """How what jobs write is read, with nothing left to a guess."""
    if format == "csv":
        return ReadOptions(format="csv", separator=",", header=True, skip_lines=0, skip_footer=0, encoding="utf-8")
    return ReadOptions(format=format)


def _format_of(file: StoredFile) -> str | None:
    found = _SUFFIX.search(file.name.lower())
    return found and ("jsonl" if "json" in found[1] else found[1])


def _partition(path: str) -> tuple[str | None, ...]:
    return tuple(partition_of(path).values())
