"""A folder of Parquet, CSV or JSON Lines files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from catalog_adapter.catalog.hive_types import hive_storable
from catalog_adapter.catalog.layout import list_location
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.targets.base import Address, Held, Load, Write
from catalog_adapter.jobs.targets.file_sets import FileSetStore, Selection, TargetFile
from catalog_adapter.jobs.targets.folders import folder_at
from catalog_adapter.jobs.targets.keys import partition_label
from catalog_adapter.jobs.targets.row_search import conformed, picked
from catalog_adapter.jobs.targets.staged_files import StagedFile, final_paths, number_texts, partition_keys, stage_files
from catalog_adapter.runtime.errors import JobError, RefusalError, doing
from dqdl.common.names import find_column, listed
from dqdl.errors import SourceError
from dqdl.sources import lakes
from dqdl.sources.detection import named_format
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read_file, read_listing
from dqdl.sources.table import Table
from dqdl.sources.union import stack
from dqdl.storage.listing import Listing, StoredFile
from dqdl.storage.partitions import partition_of
from dqdl.storage.temporary import TemporaryFolder

_OURS = re.compile(r"part-\d{8}T\d{9}-[0-9a-f]{6}-\d+\.")
_ENGINES = re.compile(
    r"part-(\d|[mr]-\d)|run-.*-part-|0\d{7}\.|data_\d{1,3}\."  # Spark's, Hadoop's, Glue's, Polars' and DuckDB's
    r"|\d{6}_\d+(_copy_\d+)?(\.|$)|\d{8}_\d{6}_\d{5}_\w{5}"  # Hive's and Athena's
)
_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,38}")


class FileStore(FileSetStore):
    """The marker is an empty file whose name has the number: Spark and Arrow skip it for its _, Polars for its size."""

    def __init__(self, address: Address, job_name: str) -> None:
        super().__init__(address, job_name)
        if address.mode == "merge" and address.format != "parquet":
            raise RefusalError(
                f"mode: merge needs Parquet, Delta or PostgreSQL: {address.format} files have no types, "
                "so their keys cannot be compared exactly"
            )
        self._marker = f"_commit.{self.job_name}@"
        self._listed: dict[str, StoredFile] = {}  # by path, when they were last listed

    def last_commit(self) -> int | None:
        return self._latest(self._folder.names(self._marker))[1]

    def revision(self) -> object:
        return sorted(self._folder.names("_commit."))

    def _latest(self, markers: Sequence[str]) -> tuple[int, int | None]:
        """A kill can leave the marker before the last one too, so each is named TURN-NUMBER."""
        parts = (marker.removeprefix(self._marker).partition("-") for marker in markers)
        return max(((int(turn), int(number)) for turn, _, number in parts), default=(0, None))

    def columns(self) -> Held | None:
        """Columns are only ever added, so the latest file has them all."""
        found = list_location(self._root)
        if lake := lakes.format_of(found, None):
            raise RefusalError(f"it holds a {lake.title()} table, and the job would write plain files among its own")
        if found.sinks:
            raise RefusalError("a Spark stream writes to it, so its readers would not see what a job adds")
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
        schema = self._read_file(latest).stored_schema
        return {**(schema if self.address.format == "parquet" else dict.fromkeys(schema)), **dict.fromkeys(keys)}

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        """Parquet that the catalog lists must hold the very types that it is listed with."""
        is_listed = self.address.format == "parquet" and self.address.table
        return hive_storable(super().storable(dtype)) if is_listed else super().storable(dtype)

    def read(self, engine: RowEngine) -> Table | None:
        return self._whole(engine, self._files({}))

    def _whole(self, engine: RowEngine, files: Sequence[TargetFile]) -> Table | None:
        return self._table(engine, dict.fromkeys(files)) if files else None

    def _files(self, schema: Mapping[str, pl.DataType]) -> list[TargetFile]:
        self._listed = {self._path(file): file for file in self._data_files(list_location(self._root))}
        numbers = {name.lower() for name, dtype in schema.items() if dtype.is_integer()}
        return [TargetFile(path, file.size, _partition(path, numbers)) for path, file in self._listed.items()]

    def _read_file(self, file: StoredFile) -> Table:
        return read_file(file, self._options)

    def _stored_rows(self, file: TargetFile) -> pl.LazyFrame:
        return self._read_file(self._listed[file.path]).frame

    def _readers(self, files: Sequence[TargetFile]) -> list[Callable[[], Table]]:
        return [self._reader([file]) for file in files]

    def _reader(self, files: Iterable[TargetFile]) -> partial[Table]:
        found = Listing("folder", self._root, tuple(self._listed[file.path] for file in files))
        return partial(read_listing, self.address.location, found, self._options)

    def _stamped(self, files: Sequence[TargetFile]) -> list[StoredFile]:
        return [self._listed[file.path] for file in files]

    def _count(self, file: TargetFile) -> int:
        try:
            return super()._count(file)
        except SourceError:  # an overwrite is the way to be rid of a damaged file
            if self.address.mode == "merge":
                raise
            return 0

    def _partition_values(self, file: TargetFile) -> dict[str, object]:
        return dict(zip(partition_of(file.path), file.partition, strict=True))

    def _comparable(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        schema = rows.collect_schema()
        return rows.with_columns(partition_label(key, schema[key]) for key in partition_keys(self.address, schema))

    def _table(self, engine: RowEngine, files: Selection) -> Table:
        if all(rows is None for rows in files.values()):
            return engine.open(self._reader(files))
        keys = dict.fromkeys((key for file in files for key in partition_of(file.path)), pl.String())
        frames = [picked(self._rows(file, keys), rows) for file, rows in files.items()]
        return Table(self.address.location, stack(frames), frozenset(keys))

    def _write(
        self, table: Table, survivors: Mapping[TargetFile, pl.LazyFrame], folder: Path, load: Load
    ) -> tuple[list[TargetFile], list[TargetFile]]:
        """A rewritten file gains the columns that it lacked, since it may come to be the latest."""
        keys = partition_keys(self.address, table.stored_schema)
        stored = {name: dtype for name, dtype in table.stored_schema.items() if name not in keys}
        rewritten = [
            staged._replace(partition=file.path.split("/")[:-1])
            for file, rows in survivors.items()
            for staged in stage_files(replace(self.address, partition_by=()), conformed(rows, {}, stored), folder)
        ]
        afar = self._stage_afar(table) if table.shards else []
        new = afar or stage_files(self.address, table.frame, folder, number_texts(table))
        paths = final_paths(self.address, [*rewritten, *new], load.id)

        def described(file: StagedFile) -> TargetFile:
            return TargetFile(paths[file.name], file.size, _partition(paths[file.name], set()), file.rows, file.name)

        return list(map(described, new)), list(map(described, rewritten))

    def _stage_afar(self, table: Table) -> list[StagedFile]:
        """Executors cannot reach the workspace, so their files wait in the target's hidden folder.

        Of the attempts at a task, only one reports its files. Those of the others are never published.
        """
        partition_keys(self.address, table.stored_schema)
        staged = []
        for outcome in table.map_rows(
            table.columns, partial(_stage_part, self.address, self.job_name, number_texts(table))
        ):
            if isinstance(outcome, JobError):
                raise outcome
            staged += outcome
        if not self._folder.waiting().issuperset(file.name for file in staged):
            raise RefusalError("the executors' files are not to be seen here; write to S3, or to a disk that all share")
        return staged

    def publish(self, write: Write, folder: Path, number: int) -> None:
        self._require_staged(write, folder)
        markers = self._folder.names(self._marker)
        turn, last = self._latest(markers)
        if last != number and write.address.mode in ("append", "merge"):
            self._require_unmoved(write)
        marker = f"{self._marker}{turn + (last != number)}-{number}"
        self._folder.touch(marker)
        self._folder.place(folder, write.files)
        self._journal().publish(write, folder)
        self._folder.remove([*write.replaced, *(each for each in markers if each != marker)])

    @property
    def _options(self) -> ReadOptions:
        return reading_options(self.address.format)

    def _data_files(self, found: Listing) -> Sequence[StoredFile]:
        files = (file for file in found.files if file.size and self._is_in_table(file))
        return [file for file in files if (_format_of(file) or self._format_within(file)) == self.address.format]

    def _format_within(self, file: StoredFile) -> str | None:
        """Hive, Athena and Glue give their files no suffix. Text with no sign of being a table is someone's note."""
        head = file.read_range(0, min(file.size, 4096))
        if head.startswith(b"PAR1"):
            return "parquet"
        if self.address.format == "parquet":
            return None
        sign = b"{" if self.address.format == "jsonl" else (self._options.separator or ",").encode()
        is_table = _ENGINES.match(file.name) or ("." not in file.name and sign in head.partition(b"\n")[0])
        return self.address.format if is_table else None

    def _is_in_table(self, file: StoredFile) -> bool:
        """A folder that is no partition is someone else's."""
        return all("=" in folder for folder in self._path(file).split("/")[:-1])

    def _path(self, file: StoredFile) -> str:
        return file.uri.removeprefix(self._root)

    def _removable(self, files: Sequence[TargetFile], columns: Sequence[str]) -> Sequence[TargetFile]:
        return [file for file in files if self._is_removable(self._listed[file.path], columns)]

    def _is_removable(self, file: StoredFile, ours: Sequence[str]) -> bool:
        """A file that a person named is never removed. If it looks like the table's rows, someone has to decide."""
        if _OURS.match(file.name):
            return True
        try:
            columns = self._read_file(file).columns
        except SourceError:
            return bool(_ENGINES.match(file.name))
        if _ENGINES.match(file.name):
            if not any(find_column(name, ours) for name in columns):
                raise RefusalError(f"{file.uri} has none of the table's columns; delete it or move it away")
            return True
        if columns and set(columns) <= set(ours):
            raise RefusalError(f"{file.uri} has the table's columns, but no job wrote it; delete it or move it away")
        return False


def _stage_part(
    address: Address, job_name: str, numbers: list[str], rows: pl.LazyFrame, first_row: int
) -> list[StagedFile] | JobError:
    """A fault is returned, since one that is raised would be taken for a fault in reading."""
    try:
        with doing("on an executor"), TemporaryFolder() as folder:
            staged = [file for file in stage_files(address, rows, folder, numbers) if file.rows]
            folder_at(address.location, job_name).receive(folder, [file.name for file in staged])
    except JobError as error:
        return error
    return staged


def reading_options(format: str) -> ReadOptions:
    """How what jobs write is read, with nothing left to a guess."""
    if format == "csv":
        return ReadOptions(
            format="csv", separator=",", quote='"', header=True, skip_lines=0, skip_footer=0, encoding="utf-8"
        )
    return ReadOptions(format=format)


def _format_of(file: StoredFile) -> str | None:
    named = named_format(file.name)
    return "jsonl" if named == "json" else named


def _partition(path: str, numbers: set[str]) -> tuple[str | None, ...]:
    """Another program may have written the number 1 as month=01."""
    return tuple(
        str(int(value)) if value and key.lower() in numbers and _WHOLE_NUMBER.fullmatch(value) else value
        for key, value in partition_of(path).items()
    )
