"""A table that is a set of data files, which a commit adds to and removes from: a plain folder, or a Delta table."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import uuid
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import summarised, typed, without_rows
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.targets.base import Address, Claim, Load, Receipt, Store, Write
from catalog_adapter.jobs.targets.erasure import forget_rows, left_by
from catalog_adapter.jobs.targets.folders import folder_at, incoming_folder
from catalog_adapter.jobs.targets.journal import FolderJournal, archive_name, staged_entries, staged_entry, too_old
from catalog_adapter.jobs.targets.keys import has_columns, is_blurred, read_keys, typed_like, within_bounds
from catalog_adapter.jobs.targets.receipts import (
    changed_since,
    is_overwritten,
    overwriting,
    receipt_for,
    require_same_manner,
    superseded,
)
from catalog_adapter.jobs.targets.replay import KEY, LOAD, Change, Counts, JournalEntry, given_rows, replay, replay_rows
from catalog_adapter.jobs.targets.row_search import (
    FILE,
    ROW,
    by_content,
    by_key,
    conformed,
    key_of,
    positions,
    typed_as,
    unpicked,
)
from catalog_adapter.jobs.targets.staged_files import described
from catalog_adapter.jobs.targets.versions import newest
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column
from dqdl.frames.columns import column
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read_file
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile
from dqdl.storage.scratch import scratch_file

_CLAIM = re.compile(r"_claim\.(\w[\w.-]*)@([0-9]+)")
_BYTES_WORTH_AN_INDEX = 2**24  # fewer are as quickly read
_BYTES_TO_OPEN = 2**17  # what a file costs before its first byte
_LISTING = pl.Schema({KEY: pl.String, "path": pl.String, "size": pl.Int64, "rows": pl.Int64})


@frozen
class TargetFile:
    path: str  # below the table's folder
    size: int
    partition: tuple[str | None, ...] = ()
    rows: int | None = None  # where it is known without reading
    staged_as: str | None = None

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]


Selection = Mapping[TargetFile, pl.Series | None]
"""Files, each with the positions of some of its rows, or None for all of them."""


@frozen
class FileSetEdit:
    """What a commit does to the set."""

    counts: Counts
    added: Sequence[TargetFile]
    removed: Sequence[TargetFile]
    given: Sequence[TargetFile] = ()  # that hold the load's own rows, whether or not they are added
    shrunk: list[list[int]] = field(default_factory=list)
    archived: dict[str, str] = field(default_factory=dict)


class FileSetStore(Store):
    """Files are never changed. One that must lose some rows is written again without them."""

    _keeps_journal_inside = False

    def __init__(self, address: Address, job_name: str) -> None:
        super().__init__(address, job_name)
        self._root = address.location + "/"
        self._folder = folder_at(address.location, self.job_name)

    @abstractmethod
    def _files(self, schema: Mapping[str, pl.DataType]) -> list[TargetFile]:
        """Return the table's present files. `schema` is that of the rows that they will be compared with."""

    @abstractmethod
    def _stored_rows(self, file: TargetFile) -> pl.LazyFrame:
        """What the file itself holds."""

    @abstractmethod
    def _partition_values(self, file: TargetFile) -> dict[str, object]:
        """Return a file's partition values, as `_comparable` rows hold them."""

    @abstractmethod
    def _comparable(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Return the rows with the values that the partition columns will be read back with."""

    @abstractmethod
    def _write(
        self, table: Table, survivors: Mapping[TargetFile, pl.LazyFrame], folder: Path, load: Load
    ) -> tuple[list[TargetFile], list[TargetFile]]:
        """Stage the table, and the stored rows that some files keep. Returns the files of each."""

    @abstractmethod
    def _table(self, engine: RowEngine, files: Selection) -> Table: ...

    @abstractmethod
    def _readers(self, files: Sequence[TargetFile]) -> list[Callable[[], Table]]:
        """Return for each file what reads it as `_table` would, on any machine that the engine has."""

    @abstractmethod
    def _stamped(self, files: Sequence[TargetFile]) -> list[StoredFile]: ...

    def _read_file(self, file: StoredFile) -> Table:
        return read_file(file, ReadOptions(format="parquet"))

    def _has_plain_files(self) -> bool:
        """Return whether the files, as last listed, hold the table's rows as they are."""
        return True

    def _whole(self, engine: RowEngine, files: Sequence[TargetFile]) -> Table | None:
        """Return the table, whose files have just been listed."""
        return self.read(engine)

    def _removable(self, files: Sequence[TargetFile], columns: Sequence[str]) -> Sequence[TargetFile]:
        """Return the files that a commit may remove. Refuses where someone has to decide."""
        return files

    def _former_rows(self, file: TargetFile) -> pl.LazyFrame | None:
        """Return the rows of a file that has left the table, if they can still be had."""
        return None

    def _count(self, file: TargetFile) -> int:
        return Table("", self._stored_rows(file)).count() if file.rows is None else file.rows

    def _total(self, files: Iterable[TargetFile]) -> int:
        return sum(map(self._count, files))

    def has_rows(self) -> bool:
        return any(map(self._count, sorted(self._files({}), key=lambda file: file.size)))

    def holding(
        self, engine: RowEngine, new: Table, key: Sequence[str], replaced: Sequence[Receipt] = ()
    ) -> Table | None:
        files, keys = self._files({}), typed(new, key)
        others = self._others(replaced, files)

        def readers(files: Sequence[TargetFile]) -> list[Callable[[], pl.LazyFrame]]:
            return [partial(read_keys, read, keys.stored_schema) for read in self._readers(files)]

        spared = self._without_keys(list(others), files, keys, readers, self.address.format, engine)
        left = {file: rows for file, rows in others.items() if file not in spared}
        if not (spared or replaced):
            table = self._whole(engine, files)
        elif left:
            table = self._table(engine, left)
        else:
            return without_rows(new) if spared else None
        if table and len(left) > 1 and is_blurred(table, keys):
            with suppress(RefusalError):  # it takes the other files to read one, as it does to settle a date's order
                return self._read_apart(engine, left, new, key)
        return table if replaced or not table else within_bounds(table, new, key[0])

    def _read_apart(self, engine: RowEngine, files: Selection, new: Table, key: Sequence[str]) -> Table:
        """Return the rows, with the keys and partitions in the new rows' types as each file has them by itself."""
        parts = filter(None, (find_column(name, new.columns) for name in self.address.partition_by))
        names = list(dict.fromkeys([*key, *parts]))
        tables = (self._table(engine, {file: rows}) for file, rows in files.items())
        alike = [typed_like(table, new, names, keeps_others=True) for table in tables if has_columns(table, names)]
        return engine.stack(alike) if alike else without_rows(new)

    def _without_keys(
        self,
        files: Sequence[TargetFile],
        live: Sequence[TargetFile],
        keys: Table,
        readers: Callable[[Sequence[TargetFile]], Iterable[Callable[[], pl.LazyFrame]]],
        reading: str,
        engine: RowEngine | None = None,
    ) -> set[TargetFile]:
        """Return those of the files that the index shows to have none of these keys. `live` are all of the table's.

        The readers must give the keys just as the caller goes on to compare them, and `reading` names how that is.
        """
        if not self.key_index:
            return set()
        if not (self._has_plain_files() and _is_worth_an_index(live)):
            shutil.rmtree(self.key_index, ignore_errors=True)  # nothing else would drop the hashes of erased keys
            return set()
        from catalog_adapter.jobs.targets.key_index import KeyedFile, without_keys  # and with it NumPy

        stamped = dict(zip(live, self._stamped(live), strict=True))
        keyed = [KeyedFile(stamped[file], read) for file, read in zip(files, readers(files), strict=True)]
        spared = without_keys(self.key_index, keys, keyed, stamped.values(), reading, engine)
        return {file for file in files if stamped[file] in spared}

    def given(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        found, _ = self._locate(receipts, self._files({}))
        return self._table(engine, found) if found else None

    def _without(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        others = self._others(receipts, self._files({}))
        return self._table(engine, others) if others else None

    def _others(self, receipts: Sequence[Receipt], files: Sequence[TargetFile]) -> Selection:
        """Return all rows but those of these loads."""
        found, _ = self._locate(receipts, files)
        others: dict[TargetFile, pl.Series | None] = {file: None for file in files if file not in found}
        for file, rows in found.items():
            if rows is not None:
                every = pl.int_range(self._count(file), dtype=pl.UInt32, eager=True)
                others[file] = every.filter(~every.is_in(rows.implode()))
        return others

    def stage(self, table: Table, folder: Path, load: Load) -> Write:
        require_same_manner(self.address, load)
        if is_overwritten(self.address, load):
            return superseded(self.address, load, folder.name, table.count())
        address, journal = self.address, self._journal()
        if address.mode == "overwrite" and load.is_release:
            address = replace(address, mode="append")
        if address.mode == "merge":
            edit = self._merge(table, folder, load, journal)
        elif address.mode == "overwrite_partitions":
            edit = self._overwrite_partitions(table, folder, load, journal)
        else:
            edit = self.at(address)._append(table, folder, load)
        added, vacated = self._after(edit)
        write = Write(
            address,
            folder.name,
            columns=described(table.frame),
            files={file.staged_as: file.path for file in added if file.staged_as},
            replaced=[file.path for file in edit.removed],
            **edit.counts._asdict(),
            receipt=receipt_for(self.address, load, edit.counts.rows, files=_receipted(edit.given)),
            shrunk=edit.shrunk,
            vacated=vacated,
            archived=edit.archived,
            expired=_expired(journal, load) if staged_entries(folder) else [],
        )
        self._note(added, edit.removed, folder)
        return overwriting(write, load, write.removed) if address.mode == "overwrite" else write

    def _note(self, added: Sequence[TargetFile], removed: Sequence[TargetFile], folder: Path) -> None:
        """Stage whatever else `publish` needs to know of the files."""

    def prepare(self, write: Write, folder: Path, number: int) -> None:
        self._folder.bring(folder, [name for name in write.files if (folder / name).exists()])

    def discard(self) -> None:
        if all(claim.job != self.job_name for claim in self.claims()):  # or the files are those of a namesake
            self._folder.discard()

    def claims(self) -> list[Claim]:
        found = filter(None, map(_CLAIM.fullmatch, self._folder.names("_claim.")))
        return [Claim(each[1], int(each[2])) for each in found]

    def add_claim(self, claim: Claim, folder: Path) -> None:
        self._folder.touch(_claim_file(claim))

    def drop_claim(self, claim: Claim) -> None:
        self._folder.unlink(_claim_file(claim))

    def claim_title(self, claim: Claim) -> str:
        return f"the file {self._root}{_claim_file(claim)}"

    def _require_staged(self, write: Write, folder: Path) -> None:
        waiting = self._folder.waiting()
        if not all(name in waiting or self._folder.has(folder, name, path) for name, path in write.files.items()):
            raise RefusalError("the files that were staged for it have been deleted")

    def _require_unmoved(self, write: Write) -> None:
        """Rows that someone has moved to another file meanwhile would stay, beside their new versions."""
        if write.replaced and not {file.path for file in self._files({})}.issuperset(write.replaced):
            raise RefusalError("something else has rewritten its files while this run was loading it")

    def _journal(self) -> FolderJournal:
        return FolderJournal(self.address.location, self.job_name, is_inside=self._keeps_journal_inside)

    def edit_stamp(self) -> list[str] | None:
        files = (ascii((file.path, file.size)).encode() for file in self._files({}))
        return sorted(hashlib.sha256(each).hexdigest()[:16] for each in files)

    def forget_erased(self, receipts: Sequence[Receipt]) -> int:
        journal = self._journal()
        if self.address.mode != "merge":
            return self._forget_partitions(journal, receipts)
        journal.keep_only({each["load"] for each in receipts})

        def lookup(rows: pl.DataFrame) -> pl.DataFrame:
            schema = rows.drop(KEY).schema
            key = [find_column(name, schema) or name for name in self.address.key]
            return self._holding(self._files(schema), rows.select(KEY), key, schema).drop(FILE, ROW)

        return forget_rows(self.address, journal, receipts, lookup)

    def _forget_partitions(self, journal: FolderJournal, receipts: Sequence[Receipt]) -> int:
        """Drop the archived files of each partition that was rewritten. Compaction cannot be told from an edit."""
        entries = [_entry(journal, each) for each in receipts if f"{each['load']}.before" in journal.sizes]
        listings = (rows for each in entries for rows in (each.given, each.before) if rows is not None)
        every = pl.concat([_listing(()), *(rows.select(*_LISTING) for rows in listings)])
        # A file stays under the name of the load that overwrote it, even once a correction has replaced that load.
        journal.keep_only({each["load"] for each in receipts}, every.select("path", "size").iter_rows())
        if not entries:
            return 0
        live = _listing(self._files({}))
        gone = pl.concat(left_by(reversed(entries), None)).join(live, on=["path", "size"], how="anti")
        erased = gone[KEY].unique().to_list()
        if names := journal.archives_of(every.filter(pl.col(KEY).is_in(erased)).select("path", "size").iter_rows()):
            journal.remove(names)
        return len(erased) if names else 0

    def _after(self, edit: FileSetEdit) -> tuple[Sequence[TargetFile], list[str]]:
        """The files to add, and the folders left empty. One with no rows only serves to give a table its columns."""
        filled = [file for file in edit.added if file.rows != 0]
        if not edit.removed and len(filled) == len(edit.added):
            return filled, []
        gone = {file.path for file in edit.removed}
        folders = {file.folder for file in (*self._files({}), *filled) if file.path not in gone or file.staged_as}
        vacated = sorted({file.folder for file in edit.removed} - folders - {""})
        return (filled if folders else edit.added[-1:]), vacated

    def _append(self, table: Table, folder: Path, load: Load) -> FileSetEdit:
        """Stage the rows in the place of the replaced loads' rows or, for an overwrite, of all."""
        going: Selection = {}
        if self.address.mode == "overwrite":
            going = dict.fromkeys(self._removable(self._files({}), table.columns))
        elif load.replaces:
            going, is_complete = self._locate(load.replaces, self._files({}))
            if not is_complete:
                raise changed_since()
        new, rewritten = self._write(table, self._survivors(going), folder, load)
        removed = sum(self._count(file) if rows is None else len(rows) for file, rows in going.items())
        return FileSetEdit(Counts(self._total(new), removed=removed), [*rewritten, *new], list(going), new)

    def _overwrite_partitions(self, table: Table, folder: Path, load: Load, journal: FolderJournal) -> FileSetEdit:
        """Stage an overwrite of partitions. Whole files are replayed, so no row is read but to be counted."""
        new = {file.path: file for file in self._write(table, {}, folder, load)[0]}
        change, live = self._replay_files(new.values(), table.stored_schema, load, journal)
        if not change.is_whole:
            raise too_old()
        held = _rows_by_partition(change.leaving)
        if any(held.get(key, 0) != rows for key, rows in _rows_by_partition(change.expected).items()):
            raise changed_since()  # counts, since compacting a partition changes nothing that matters here
        arriving = {file.path: file for file in _listed_files(change.arriving.drop(LOAD))}
        added = [
            new.get(path) or self._restored(file, journal, folder)
            for path, file in arriving.items()
            if path not in live
        ]
        removed = [live[path] for path in change.leaving["path"] if path not in arriving]
        left_out = [file for path, file in new.items() if path not in arriving]
        archived = {}
        change.stage_entries(folder, load)
        if load.is_replaceable:
            withdrawn = {file.path for receipt in load.replaces for file in _files_of(receipt)}
            archived = {
                archive_name(load, file.path, file.size): file.path for file in removed if file.path not in withdrawn
            }
            for file in left_out:
                self._archive_staged(file, folder, load)
        given, restored = list(new.values()), [file for file in added if file.path not in new]
        counts = Counts(self._total(given), 0, self._total(left_out), self._total(removed), self._total(restored))
        return FileSetEdit(counts, added, removed, given, change.shrunk(load, pl.col("rows").sum()), archived)

    def _replay_files(
        self, new: Iterable[TargetFile], schema: pl.Schema, load: Load, journal: FolderJournal
    ) -> tuple[Change, dict[str, TargetFile]]:
        """Replay a load of whole files. Also returns the files that the partitions in question now have, by path."""
        live: dict[str, TargetFile] = {}

        def lookup(keys: pl.DataFrame) -> pl.DataFrame:
            wanted = set(keys[KEY])
            inside = [file for file in self._files(schema) if json.dumps(file.partition) in wanted]
            for file in self._removable(inside, schema.names()):
                live[file.path] = replace(file, rows=self._count(file))
            return _listing(live.values())

        entry = partial(_entry, journal)
        own = JournalEntry(load.id, _listing(new), only_adds=load.is_release)
        return replay(own, list(map(entry, load.replaces)), map(entry, load.later), lookup, None), live

    def _restorable(self, engine: RowEngine, new: Table, load: Load) -> Sequence[Table]:
        require_same_manner(self.address, load)
        change, live = self._replay_files((), new.stored_schema, load, journal := self._journal())
        tables = []
        for file in _listed_files(change.arriving):
            if file.path not in live and (name := journal.archive_of(file.path, file.size)):
                journal.fetch(name, copy := scratch_file())
                rows = self._read_file(StoredFile(str(copy), file.size, datetime.now(UTC)))
                values = dict(zip(self._partition_columns(), file.partition, strict=True))
                rows = rows.with_columns({key: pl.lit(value, pl.String) for key, value in values.items()})
                tables.append(replace(rows, text_columns=rows.text_columns.union(values)))
        return tables

    def _restored(self, file: TargetFile, journal: FolderJournal, folder: Path) -> TargetFile:
        """Return a file brought back to its old path, by which its own delivery finds it."""
        if (name := journal.archive_of(file.path, file.size)) is None:
            raise too_old()
        journal.fetch(name, folder / (staged_as := uuid.uuid4().hex))
        return replace(file, staged_as=staged_as)

    def _archive_staged(self, file: TargetFile, folder: Path, load: Load) -> None:
        """Keep a superseded file in the journal, for when the later delivery that has its partition is corrected."""
        entry = staged_entry(folder, archive_name(load, file.path, file.size))
        if (staged := folder / str(file.staged_as)).exists():
            staged.rename(entry)
        else:
            self._folder.fetch(f"{incoming_folder(self.job_name)}/{file.staged_as}", entry)

    def _merge(self, table: Table, folder: Path, load: Load, journal: FolderJournal) -> FileSetEdit:
        key = [column_named(table, name) for name in self.address.key]
        newer_by = self.address.newer_by and column_named(table, self.address.newer_by)
        batch = self._comparable(summarised(table, list(map(column, table.columns)), lambda rows: rows).lazy())
        schema, files = batch.collect_schema(), self._files(table.stored_schema)
        rows = batch.with_columns(key_of(key)).collect()
        found = [rows.clear().with_columns(pl.lit(0, pl.UInt32).alias(name) for name in (FILE, ROW))]

        def lookup(keys: pl.DataFrame) -> pl.DataFrame:
            found.append(self._holding(files, keys, key, schema))
            return found[-1].drop(FILE, ROW)

        change = replay_rows(self.address, load, given := newest(rows, KEY, newer_by), journal, lookup)
        change.stage_entries(folder, load, given)
        counts, change = change.counts(load, rows.height, is_merge=True), change.without_repeats()
        places = found[-1].select(KEY, FILE, ROW).join(change.leaving.select(KEY), on=KEY, how="semi")
        going = {files[number]: at for number, at in positions(places).items()}
        self._require_of_table(going, table.columns)
        arriving = change.arriving.drop(KEY, LOAD)
        others = [name for name in arriving.columns if name not in schema and arriving[name].is_not_null().any()]
        arrivals = Table(table.name, arriving.select(map(column, [*schema, *others])).lazy())
        new, rewritten = self._write(arrivals, self._survivors(going), folder, load)
        return FileSetEdit(counts, [*rewritten, *new], list(going))

    def _require_of_table(self, files: Iterable[TargetFile], columns: Sequence[str]) -> None:
        """Whoever wrote a file, it may be rewritten if it has no other columns than the table's."""
        for file in files:
            is_alike = all(find_column(name, columns) for name in self._stored_rows(file).collect_schema())
            if not is_alike and not self._removable([file], columns):
                problem = "one of its files has some of the keys, but other columns, and no job wrote it; move it away"
                raise RefusalError(problem, self._root + file.path)

    def _holding(
        self, files: Sequence[TargetFile], keys: pl.DataFrame, key: Sequence[str], schema: pl.Schema
    ) -> pl.DataFrame:
        """The rows that have these keys, with their places."""
        parts = keys[KEY].struct.rename_fields(list(key)).struct.unnest()
        wanted: dict[str, set[object]] = {}

        def may_hold(file: TargetFile) -> bool:
            for theirs, value in self._partition_values(file).items():
                if name := find_column(theirs, key):
                    if name not in wanted:
                        wanted[name] = set(parts[name].unique())
                    if value not in wanted[name]:
                        return False
            return True

        partitions = {name for file in files for name in self._partition_values(file)}
        sought = parts.select(column(name) for name in key if not find_column(name, partitions))

        def keys_in(file: TargetFile) -> pl.LazyFrame:
            return self._rows(file, schema).select(typed_as(sought.schema))

        def readers(files: Sequence[TargetFile]) -> list[Callable[[], pl.LazyFrame]]:
            return [partial(keys_in, file) for file in files]

        likely = {file: number for number, file in enumerate(files) if may_hold(file)}
        spared: set[TargetFile] = set()
        if not sought.is_empty():
            spared = self._without_keys(list(likely), files, Table("", sought.lazy()), readers, "merge")
        scans = ((number, self._rows(file, schema)) for file, number in likely.items() if file not in spared)
        return by_key(scans, parts, schema).with_columns(key_of(key))

    def _rows(self, file: TargetFile, schema: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        """Return a file's rows with their partition, and all of the schema's columns under its names."""
        return conformed(self._stored_rows(file), self._partition_values(file), schema)

    def _survivors(self, going: Selection) -> dict[TargetFile, pl.LazyFrame]:
        return {
            file: unpicked(self._stored_rows(file), rows)
            for file, rows in going.items()
            if rows is not None and len(rows) < self._count(file)
        }

    def _locate(self, receipts: Sequence[Receipt], files: Sequence[TargetFile]) -> tuple[Selection, bool]:
        """Return where the loads' rows are now, and whether that is all of them."""
        found: dict[TargetFile, pl.Series | None] = {}
        live, moved, is_complete = {(file.path, file.size): file for file in files}, [], True
        for receipt in receipts:
            for file in _files_of(receipt):
                if (file.path, file.size) in live:
                    found[live[file.path, file.size]] = None
                elif receipt["mode"] == "append" and (rows := self._former_rows(file)) is not None:
                    moved.append((json.dumps(file.partition), rows))
                else:
                    is_complete = False
        for partition, group in groupby(sorted(moved, key=lambda each: each[0]), key=lambda each: each[0]):
            sought = pl.concat([rows for _, rows in group], how="diagonal_relaxed")
            inside = [file for file in files if json.dumps(file.partition) == partition and file not in found]
            places, missing = by_content(map(self._stored_rows, inside), sought)
            found |= {inside[number]: rows for number, rows in places.items()}
            is_complete = is_complete and not missing
        if merges := [receipt for receipt in receipts if receipt["mode"] == "merge"]:
            found |= self._locate_merged(merges, files)
        return found, is_complete

    def _locate_merged(self, receipts: Sequence[Receipt], files: Sequence[TargetFile]) -> Selection:
        sought = given_rows(self._journal(), receipts)
        places, _ = by_content((self._rows(file, sought.collect_schema()) for file in files), sought)
        return {files[number]: rows for number, rows in places.items()}


def _is_worth_an_index(files: Iterable[TargetFile]) -> bool:
    return sum(file.size + _BYTES_TO_OPEN for file in files) >= _BYTES_WORTH_AN_INDEX


def _claim_file(claim: Claim) -> str:
    return f"_claim.{claim.job}@{claim.token}"


def _entry(journal: FolderJournal, receipt: Receipt) -> JournalEntry:
    """Return a load of whole files, which are listed in the place of rows."""
    before = journal.rows(f"{receipt['load']}.before")
    return JournalEntry(receipt["load"], _listing(_files_of(receipt)), before, receipt["is_release"])


def _expired(journal: FolderJournal, load: Load) -> list[str]:
    """A replaced load's files can never come back, so they go even if a later load has archived them."""
    withdrawn = ((file.path, file.size) for receipt in load.replaces for file in _files_of(receipt))
    return sorted({*journal.expired(load), *journal.archives_of(withdrawn)})


def _receipted(files: Iterable[TargetFile]) -> dict[str, list[list[object]]]:
    by_partition: dict[str, list[list[object]]] = defaultdict(list)
    for file in files:
        if file.rows:
            by_partition[json.dumps(file.partition)].append([file.path, file.size, file.rows])
    return dict(by_partition)


def _files_of(receipt: Receipt) -> list[TargetFile]:
    return [
        TargetFile(path, size, tuple(json.loads(partition)), rows)
        for partition, files in receipt.get("files", {}).items()
        for path, size, rows in files
    ]


def _listing(files: Iterable[TargetFile]) -> pl.DataFrame:
    lines = [(json.dumps(file.partition), file.path, file.size, file.rows) for file in files]
    return pl.DataFrame(lines, _LISTING, orient="row")


def _listed_files(listing: pl.DataFrame) -> list[TargetFile]:
    lines = listing.select(*_LISTING).iter_rows()
    return [TargetFile(path, size, tuple(json.loads(partition)), rows) for partition, path, size, rows in lines]


def _rows_by_partition(listing: pl.DataFrame) -> dict[str, int]:
    return dict(listing.group_by(KEY).agg(pl.col("rows").sum()).iter_rows())
