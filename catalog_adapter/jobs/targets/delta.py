"""A Delta table. The marker is an application transaction, which lands in the same commit as the rows."""

from __future__ import annotations

import json
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa

from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.layout import list_location
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.targets.base import ROWS_FILE, Address, Held, Load, Write
from catalog_adapter.jobs.targets.file_sets import FileSetStore, Selection, TargetFile
from catalog_adapter.jobs.targets.keys import partition_label
from catalog_adapter.jobs.targets.row_search import conformed, picked
from catalog_adapter.jobs.targets.staged_files import partition_keys, staged_rows
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.imports import needs_extra
from dqdl.common.names import find_column, listed
from dqdl.frames.columns import column
from dqdl.frames.scans import scan_batches
from dqdl.sources.reader import read
from dqdl.sources.table import Table
from dqdl.sources.union import stack
from dqdl.storage.json_files import flush, read_json, write_json
from dqdl.storage.listing import StoredFile, is_folder
from dqdl.storage.stamps import stamps
from dqdl.storage.temporary import TemporaryFolder

with needs_extra("delta", "Writing a Delta table"):
    from deltalake import (
        CommitProperties,
        DeltaTable,
        Schema,
        TableFeatures,
        Transaction,
        WriterProperties,
        write_deltalake,
    )
    from deltalake.exceptions import DeltaError, TableNotFoundError
    from deltalake.transaction import AddAction, RemoveAction

    from dqdl.sources.lakes.delta import storage_options

_CODECS: dict[str, Any] = {"snappy": "SNAPPY", "gzip": "GZIP", "zstd": "ZSTD", "none": "UNCOMPRESSED"}
_ADDING: dict[str, Any] = {"mode": "append", "schema_mode": "merge"}
_MISREAD_IN_PATHS = re.compile(r"[%\[\]^|]")  # by Delta's library, which takes every path for a URL
_JOB = "dqdl.job"  # in the history, for each commit of one
_DRAFTED, _ACTIONS = "drafted.json", "actions.json"  # staged, and not in the intent, since statistics are data values


class DeltaStore(FileSetStore):
    """Delta's own writer makes the files, in an empty copy of the table with its constraints. One commit lists them."""

    _keeps_journal_inside = True

    def __init__(self, address: Address, job_name: str) -> None:
        super().__init__(address, job_name)
        self._values: dict[str, dict[str, object]] = {}  # the partitions of the files that were last listed, by path
        self._opaque: str | None = None  # why those files cannot be taken one by one

    def last_commit(self) -> int | None:
        table = self._open()
        return table.transaction_version(self._application) if table else None

    def revision(self) -> object:
        table = self._open()
        return table.version() if table else -1

    def has_commits_since(self, revision: object) -> bool:
        """Other programs' commits do not count, or a table that a stream writes to could never be loaded."""
        assert isinstance(revision, int)
        table = self._open()
        commits = table.history(table.version() - revision) if table and table.version() > revision else []
        return any(_JOB in each for each in commits)

    def columns(self) -> Held | None:
        if (table := self._open()) is None:
            if list_location(self.address.location).files:
                raise RefusalError("it holds files, and is not a Delta table")
            return None
        theirs, ours = table.metadata().partition_columns, self.address.partition_by
        if ours and [key.lower() for key in theirs] != [key.lower() for key in ours]:
            raise RefusalError(f"it is partitioned by {listed(theirs) or 'nothing'}, and the job by {listed(ours)}")
        return pl.DataFrame(pa.schema(table.schema().to_arrow()).empty_table()).schema

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        """Delta has Hive's types, and no others."""
        if isinstance(dtype, pl.Datetime):
            return pl.Datetime("us", "UTC" if dtype.time_zone else None)
        return dtype if dtype.is_nested() else parse_type(hive_type(super().storable(dtype)))

    def read(self, engine: RowEngine) -> Table | None:
        return read(self.address.location, format="delta") if self._open() else None

    def _partition_columns(self) -> Sequence[str]:
        table = self._open()
        return table.metadata().partition_columns if table else self.address.partition_by

    def _files(self, schema: Mapping[str, pl.DataType]) -> list[TargetFile]:
        if (table := self._open()) is None:
            return []
        files = _files_in(table)
        self._values, self._opaque = {file.path: values for file, values in files}, _opaque_feature(table)
        return [file for file, _ in files]

    def _has_plain_files(self) -> bool:
        return not self._opaque

    def _require_plain_files(self) -> None:
        if self._opaque:
            raise RefusalError(f"it uses {self._opaque}, so a job can only append to it or overwrite all of it")

    def _removable(self, files: Sequence[TargetFile], columns: Sequence[str]) -> Sequence[TargetFile]:
        if files and self.address.mode != "overwrite":
            self._require_plain_files()
        return files

    def _stored_rows(self, file: TargetFile) -> pl.LazyFrame:
        self._require_plain_files()
        return self._read_file(StoredFile(self._uri(file), file.size, datetime.now(UTC))).frame

    def _uri(self, file: TargetFile) -> str:
        return file.path if file.path.startswith("/") or "://" in file.path else self._root + file.path

    def _stamped(self, files: Sequence[TargetFile]) -> list[StoredFile]:
        """The log would not show that a file has been rewritten in its place."""
        found, now = stamps(map(self._uri, files)), datetime.now(UTC)
        return [StoredFile(self._uri(file), file.size, now, found.get(self._uri(file))) for file in files]

    def _former_rows(self, file: TargetFile) -> pl.LazyFrame | None:
        """A file stays on disk until it is vacuumed."""
        return self._stored_rows(file) if self._folder.holds(file.path) else None

    def _partition_values(self, file: TargetFile) -> dict[str, object]:
        return self._values[file.path]

    def _comparable(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        schema = rows.collect_schema()
        keys = (find_column(key, schema) for key in self._partition_columns())
        return rows.with_columns(partition_label(key, pl.String()) for key in keys if key and schema[key] == pl.String)

    def _table(self, engine: RowEngine, files: Selection) -> Table:
        return self._typed_table(self._schema(), files)

    def _readers(self, files: Sequence[TargetFile]) -> list[Callable[[], Table]]:
        schema = self._schema()
        return [partial(self._typed_table, schema, {file: None}) for file in files]

    def _schema(self) -> pl.Schema:
        return pl.Schema({name: dtype for name, dtype in (self.columns() or {}).items() if dtype})

    def _typed_table(self, schema: pl.Schema, files: Selection) -> Table:
        frames = [picked(self._rows(file, schema), rows) for file, rows in files.items()]
        return Table(self.address.location, stack([_typed(frame, schema) for frame in frames]))

    def _write(
        self, table: Table, survivors: Mapping[TargetFile, pl.LazyFrame], folder: Path, load: Load
    ) -> tuple[list[TargetFile], list[TargetFile]]:
        rows, schema = self._comparable(table.frame), table.stored_schema
        kept = [_typed(conformed(each, self._values[file.path], schema), schema) for file, each in survivors.items()]
        with TemporaryFolder(None if _MISREAD_IN_PATHS.search(str(folder)) else folder) as draft:
            _draft(self._open(), draft, _arrow_schema(rows), partition_keys(self.address, schema))
            new = self._write_draft([rows], schema, draft, overwrites=self.address.mode == "overwrite")
            rewritten = self._write_draft(kept, schema, draft, overwrites=False) if kept else []
            for file in (*new, *rewritten):
                flush(Path(shutil.move(draft / file.path, folder / str(file.staged_as))))
            write_json(folder / _DRAFTED, _drafted(draft))
        return new, rewritten

    def _write_draft(
        self, frames: Iterable[pl.LazyFrame], schema: pl.Schema, path: Path, *, overwrites: bool
    ) -> list[TargetFile]:
        draft, faults = DeltaTable(path), []
        earlier = {file.path for file, _ in _files_in(draft)}

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                for frame in frames:
                    for batch in scan_batches(frame):
                        yield from batch.to_arrow().to_batches()
            except BaseException as error:
                faults.append(error)
                raise

        with _explained(faults):
            write_deltalake(
                draft,
                pa.RecordBatchReader.from_batches(_arrow_schema(pl.LazyFrame(schema=schema)), batches()),
                partition_by=draft.metadata().partition_columns or None,
                writer_properties=WriterProperties(compression=_CODECS[self.address.compression or "snappy"]),
                **({"mode": "overwrite", "schema_mode": "overwrite"} if overwrites else _ADDING),
            )
        written = (file for file, _ in _files_in(DeltaTable(path)) if file.path not in earlier)
        return [replace(file, staged_as=uuid.uuid4().hex) for file in written]

    def _note(self, added: Sequence[TargetFile], removed: Sequence[TargetFile], folder: Path) -> None:
        drafted = json.loads((folder / _DRAFTED).read_bytes())
        keys, logged = drafted["keys"], drafted["adds"]

        def facts(file: TargetFile) -> list[object]:
            partition = dict(zip(keys, file.partition, strict=True))
            known = logged.get(file.path) or {"partitionValues": partition, "stats": f'{{"numRecords":{file.rows}}}'}
            return [file.path, file.size, known["partitionValues"], known["stats"]]

        if removed and self.address.mode != "overwrite":
            self._require_plain_files()
        actions = {"adds": list(map(facts, added)), "removes": list(map(facts, removed))}
        write_json(folder / _ACTIONS, drafted | actions)

    def publish(self, write: Write, folder: Path, number: int) -> None:
        if (folder / ROWS_FILE).exists():
            self._publish_rows(folder, number)
            return
        if self.last_commit() != number:
            self._commit(write, folder, number)
        self._journal().publish(write, folder)

    def _publish_rows(self, folder: Path, number: int) -> None:
        """An earlier release staged the rows as one file, and left the rest until now."""
        if self.last_commit() != number:
            shutil.rmtree(again := folder / "again", ignore_errors=True)
            again.mkdir()
            write = self.stage(Table("", staged_rows(folder)), again, Load(uuid.uuid4().hex))
            self.prepare(write, again, number)
            self.publish(write, again, number)

    def _commit(self, write: Write, folder: Path, number: int) -> None:
        """Commit through the very snapshot that was asked for the marker, so that a racing run's commit fails."""
        location, noted = self.address.location, read_json(folder / _ACTIONS)
        is_overwrite = write.address.mode == "overwrite"
        self._require_staged(write, folder)
        if (table := self._open()) is None:
            if noted is None:
                return
            schema, options = Schema.from_json(noted["schema"]), storage_options(location)
            table = DeltaTable.create(location, schema, "ignore", noted["keys"] or None, storage_options=options)
        noted = noted or {"schema": table.schema().to_json(), "adds": [], "removes": []}
        _make_room(table, schema := Schema.from_json(noted["schema"]), is_overwrite=is_overwrite)
        if table.transaction_version(self._application) == number:
            return
        if not is_overwrite:
            self._require_unmoved(write)
        self._folder.place(folder, write.files)
        now = int(time.time() * 1000)
        actions: list[AddAction | RemoveAction] = [
            AddAction(path, size, partition, now, True, stats) for path, size, partition, stats in noted["adds"]
        ]
        if not is_overwrite:
            actions += [RemoveAction(path, True, now, size, partition) for path, size, partition, _ in noted["removes"]]
        with _explained():
            table.create_write_transaction(
                actions,
                "overwrite" if is_overwrite else "append",
                schema if is_overwrite else table.schema(),
                table.metadata().partition_columns,
                commit_properties=CommitProperties(
                    app_transactions=[Transaction(self._application, number)], custom_metadata={_JOB: self.job_name}
                ),
            )

    @property
    def _application(self) -> str:
        return f"dqdl.{self.job_name}"

    def _open(self) -> DeltaTable | None:
        location = self.address.location
        try:
            is_made = is_folder(f"{location}/_delta_log")
            return DeltaTable(location, storage_options=storage_options(location)) if is_made else None
        except TableNotFoundError:  # its first commit was cut short
            return None


def _draft(table: DeltaTable | None, path: Path, schema: pa.Schema, keys: list[str]) -> None:
    """Make an empty table with the columns, constraints and features of this one or, if there is none, as given."""
    if table is None:
        DeltaTable.create(path, schema, partition_by=keys or None)
        return
    protocol, metadata = table.protocol(), table.metadata()
    features = {"readerFeatures": protocol.reader_features, "writerFeatures": protocol.writer_features}
    versions = {"minReaderVersion": protocol.min_reader_version, "minWriterVersion": protocol.min_writer_version}
    described = {
        "id": metadata.id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": table.schema().to_json(),
        "partitionColumns": metadata.partition_columns,
        "configuration": metadata.configuration,
    }
    actions = [
        {"protocol": versions | {name: each for name, each in features.items() if each is not None}},
        {"metaData": described},
    ]
    (path / "_delta_log").mkdir(parents=True)
    (path / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)), encoding="utf-8")


def _drafted(path: Path) -> dict[str, Any]:
    """The schema and partition columns that the rows have given the draft, and its log's word on each file."""
    draft, logs = DeltaTable(path), (path / "_delta_log").glob("*.json")
    actions = (json.loads(line) for log in logs for line in log.read_bytes().splitlines())
    adds = {unquote(action["add"]["path"]): action["add"] for action in actions if "add" in action}
    return {"schema": draft.schema().to_json(), "keys": draft.metadata().partition_columns, "adds": adds}


def _make_room(table: DeltaTable, schema: Schema, *, is_overwrite: bool) -> None:
    """Listing files adds no column and no feature, so those go first, in a commit that changes no row."""
    if '"timestamp_ntz"' in schema.to_json() and "timestampNtz" not in (table.protocol().writer_features or ()):
        table.alter.add_feature(TableFeatures.TimestampWithoutTimezone, allow_protocol_versions_increase=True)
    held = {field.name for field in table.schema().fields}
    if not is_overwrite and (added := [field for field in schema.fields if field.name not in held]):
        table.alter.add_columns(added)


def _files_in(table: DeltaTable) -> list[tuple[TargetFile, dict[str, object]]]:
    """Return the table's files, each with its partition's values."""
    keys, adds = table.metadata().partition_columns, pl.DataFrame(table.get_add_actions(flatten=True))
    files = []
    for add in adds.sort("path").iter_rows(named=True) if adds.height else ():
        values = {key: None if (value := add.get(f"partition.{key}")) == "" else value for key in keys}
        partition = tuple(map(_serialised, values.values()))
        files.append((TargetFile(unquote(add["path"]), add["size_bytes"], partition, add["num_records"]), values))
    return files


def _serialised(value: object) -> str | None:
    """A partition's value, as Delta's log spells it."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ", "microseconds")
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _opaque_feature(table: DeltaTable) -> str | None:
    """One under which a file's own columns and rows are not the table's."""
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        return "column mapping"
    may_have_vectors = "deletionVectors" in (table.protocol().reader_features or ())
    return "deletion vectors" if may_have_vectors and table.deletion_vectors().read_all().num_rows else None


def _typed(rows: pl.LazyFrame, schema: pl.Schema) -> pl.LazyFrame:
    return rows.select(column(name).cast(dtype) for name, dtype in schema.items())


def _arrow_schema(rows: pl.LazyFrame) -> pa.Schema:
    return rows.clear().collect().to_arrow().schema


@contextmanager
def _explained(faults: Sequence[BaseException] = ()) -> Iterator[None]:
    """Delta's words about bad data quote that data. It also wraps the `faults` of what gave it the rows."""
    try:
        yield
    except (DeltaError, pa.ArrowException) as error:
        if faults:
            raise faults[0] from None
        if re.search(r"(?i)invalid data|failed validation|invariant|constraint|non-nullable", str(error)):
            raise RefusalError("rows break a CHECK or NOT NULL constraint of the Delta table", str(error)) from None
        if re.search(r"(?i)append.?only", str(error)):
            raise RefusalError("the Delta table is append-only, and this load removes rows", str(error)) from None
        raise
