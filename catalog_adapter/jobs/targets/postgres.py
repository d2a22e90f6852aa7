"""A PostgreSQL table. The marker is a row of `dqdl_commits`, written in the same transaction as the rows.

A load that appends or overwrites the table is found again by its transaction, whose id the server keeps in each row's
`xmin`. The id is in `dqdl_commits` too, as the number of the job JOB@LOAD. Other loads are in the journal.
A claim is the row of the job JOB@claim-TOKEN, while its number is 1.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import summarised
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.targets.base import JOURNALED, ROWS_FILE, Address, Claim, Held, Load, Receipt, Store, Write
from catalog_adapter.jobs.targets.erasure import forget_rows
from catalog_adapter.jobs.targets.journal import staged_entries
from catalog_adapter.jobs.targets.receipts import (
    changed_since,
    is_overwritten,
    overwriting,
    receipt_for,
    require_same_manner,
    shrunk,
    superseded,
)
from catalog_adapter.jobs.targets.replay import KEY, given_rows, replay_rows, stacked
from catalog_adapter.jobs.targets.row_search import by_content, key_of, picked, unpicked
from catalog_adapter.jobs.targets.staged_files import partition_keys, stage_whole, staged_rows
from catalog_adapter.jobs.targets.versions import newest
from catalog_adapter.runtime.errors import JobError, RefusalError
from dqdl.common.imports import needs_extra
from dqdl.common.names import find_column, listed
from dqdl.frames.columns import column
from dqdl.sources.databases.address import DatabaseAddress as Server
from dqdl.sources.databases.casts import ANY_DECIMAL, cast_columns
from dqdl.sources.reader import read
from dqdl.sources.table import Table

with needs_extra("postgres", "Writing to PostgreSQL"):
    from catalog_adapter.jobs.targets.postgres_journal import TableJournal
    from catalog_adapter.jobs.targets.postgres_table import NUMBER, SESSION, ServerTable, explained, identifier
    from catalog_adapter.jobs.targets.postgres_values import has_many_spellings, require_unchanged, respelled
    from dqdl.sources.databases.postgres import column_type, connect

_LONGEST_NAME = 63  # the server would cut a longer one short, perhaps to another table's
_KEYS_FILE = "keys.parquet"  # beside the staged rows of a replayed load: the keys or partitions to delete
_CHANGED_FILE = "changed.parquet"  # and the rows to write then
_CLAIM = "@claim-"
_SCHEMA_AND_NAME = """
    SELECT relnamespace::regnamespace::text, relname::text FROM pg_class WHERE oid = to_regclass(%s)
"""
_EDITS = """
    SELECT string_agg(concat_ws(' ', pg_relation_filenode(relid), n_tup_upd, n_tup_del), ' ' ORDER BY relid)
        || ' ' || (SELECT count(*) FROM pg_attribute WHERE attrelid = found AND attisdropped)
    FROM to_regclass(%s) AS found, pg_stat_all_tables
    WHERE current_setting('track_counts')::boolean
        AND (relid = found OR relid IN (SELECT tree.relid FROM pg_partition_tree(found) AS tree))
    GROUP BY found
"""
_PLACE = """
    SELECT extract(epoch FROM pg_postmaster_start_time())::text, current_database(),
        coalesce((SELECT nspname FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace
            WHERE pg_class.oid = to_regclass(%s)), %s, current_schema())
"""


class PostgresStore(Store):
    takes_new_columns = False

    def __init__(self, address: Address, job_name: str) -> None:
        self._uri = address.location
        self._server = Server.parse("postgresql", self._uri[self._uri.index(":/") + 1 :])
        if not self._server.table:
            raise RefusalError("the URI must name a table, with ?table=NAME")
        _require_short(self._server.table_parts)
        super().__init__(replace(address, location=str(self._server), format="postgresql"), job_name)
        self._table = self._server.quoted_table('"')
        self._pending: Any = None  # a connection whose transaction holds the rows

    @cached_property
    def place(self) -> str:
        """The table's one name, which only the server knows. If it cannot be asked, nothing can be written either."""
        try:
            with self._connected() as connection:
                started, database, schema, name = self._place_parts(connection)
        except JobError:
            return self.address.location
        return f"postgresql://{started}/{database}?table={identifier(schema)}.{identifier(name)}"

    def _place_parts(self, connection: Any) -> tuple[str, str, str, str]:
        """Return the server's start, and the database, schema and name that the table has or would have."""
        *schema, name = self._server.table_parts
        parts = connection.execute(_PLACE, [self._table, schema[-1] if schema else None]).fetchone()
        return parts[0], parts[1], parts[2] or "", name

    def last_commit(self) -> int | None:
        with self._connected() as connection:
            return self._marked(connection)

    def revision(self) -> object:
        return self._marks("job NOT LIKE '%%@%%'")

    def claims(self) -> list[Claim]:
        names = (name.partition(_CLAIM) for name, _ in self._marks(f"job LIKE '%%{_CLAIM}%%' AND number = 1"))
        return [Claim(job, int(token)) for job, _, token in names]

    def add_claim(self, claim: Claim, folder: Path) -> None:
        with self._connected() as connection:
            self._create(connection, folder)
            self._mark(connection, _claim_name(claim), 1)

    def drop_claim(self, claim: Claim) -> None:
        """The row stays, since a user who loads may have no right to delete it."""
        if claim in self.claims():
            with self._connected() as connection:
                self._mark(connection, _claim_name(claim), 0)

    def claim_title(self, claim: Claim) -> str:
        return f"the rows of dqdl_commits whose job is '{_claim_name(claim)}'"

    def _marks(self, condition: str) -> list[tuple[str, int]]:
        with self._connected() as connection:
            if not (self._schema_and_name(connection) and self._has_markers(connection)):
                return []
            query = f"SELECT job, number FROM {self._markers(connection)} WHERE target = %s AND {condition}"
            return sorted(connection.execute(query, [self._target(connection)]))

    def columns(self) -> Held | None:
        with self._connected() as connection:
            if not self._schema_and_name(connection):
                return None
            declared, held = self._types(connection), ServerTable(connection, self._table).columns
        # The server reads text for these by itself, and `stage` sees that it changes no value.
        return {
            name: None if dtype is ANY_DECIMAL or held[name].kind in ("time", "interval") else dtype
            for name, dtype in declared.items()
        }

    def has_rows(self) -> bool:
        with self._connected() as connection:
            query = f"SELECT EXISTS (SELECT FROM {self._table})"
            return bool(self._schema_and_name(connection) and connection.execute(query).fetchone()[0])

    def optional_columns(self) -> set[str]:
        with self._connected() as connection:
            return {name for name, each in ServerTable(connection, self._table).columns.items() if each.is_self_filled}

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        return pl.Datetime("us", dtype.time_zone) if isinstance(dtype, pl.Datetime) else super().storable(dtype)

    def as_stored(self, table: Table, key: Sequence[str]) -> Table:
        schema = table.stored_schema
        with self._trial(schema) as held:
            if not any(has_many_spellings(held.columns[name], schema[name]) for name in key):
                return table
            return replace(table, frame=respelled(held, table.frame, key, as_loaded=self.address.mode != "merge"))

    def read(self, engine: RowEngine) -> Table | None:
        return read(self._uri) if self.columns() is not None else None

    def holding(
        self, engine: RowEngine, new: Table, key: Sequence[str], replaced: Sequence[Receipt] = ()
    ) -> Table | None:
        """Only the new rows' keys are looked up, if the server reads them as they are here."""
        if replaced:
            return self._without(engine, replaced)
        with self._connected() as connection:
            if not self._schema_and_name(connection):
                return None
            table, types = ServerTable(connection, self._table), self._types(connection)
            pairs = {ours: find_column(ours, types) or "" for ours in key}
            kinds = [_sought_as(table, types, theirs, new.stored_schema[ours]) for ours, theirs in pairs.items()]
            if not all(kinds):
                return read(self._uri)
            keys = summarised(new, list(map(column, key)), lambda rows: rows.drop_nulls().unique())
            tests = table.among(list(pairs.values()), kinds, keys)
            texts = pl.concat(table.select(_as_read(table), f"FROM {self._table} WHERE {test}") for test in tests)
        return Table(self.address.location, cast_columns(texts, types)[0])

    def given(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        return self._rows_by_load(receipts, are_theirs=True)

    def _without(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        return self._rows_by_load(receipts, are_theirs=False)

    def _rows_by_load(self, receipts: Sequence[Receipt], *, are_theirs: bool) -> Table | None:
        with self._connected() as connection:
            if not self._schema_and_name(connection):
                return None
            table, types = ServerTable(connection, self._table), self._types(connection)
            values = _as_read(table)
            if journaled := [receipt for receipt in receipts if receipt["mode"] in JOURNALED]:
                sought = given_rows(self._journal(connection), journaled)
                raw = {f"\0{name}": identifier(name) for name in sought.collect_schema() if name in values}
                both = table.select(values | raw, f"FROM {self._table}")
                compared = both.select(column(name).alias(name[1:]) for name in raw)
                places, _ = by_content([compared], sought.select(column(name[1:]) for name in raw))
                at = places.get(0, pl.Series(dtype=pl.UInt32))
                texts = (picked if are_theirs else unpicked)(both.select(map(column, values)), at)
            else:
                theirs = self._written_by(connection, receipts)
                texts = table.select(values, f"FROM {self._table} WHERE {'' if are_theirs else 'NOT'} ({theirs})")
        return Table(self.address.location, cast_columns(texts, types)[0])

    def _restorable(self, engine: RowEngine, new: Table, load: Load) -> Sequence[Table]:
        require_same_manner(self.address, load)
        key = partition_keys(self.address, new.stored_schema)
        with self._trial(new.stored_schema) as table:
            types = {name: dtype for name, dtype in self._types(table.connection).items() if name in new.columns}
            nothing = _keyed(table, list(types), "new", key, f"FROM {table.name} AS new LIMIT 0")
            lookup = partial(_holding, table, list(types), key)
            change = replay_rows(self.address, load, nothing, self._journal(table.connection), lookup)
        return [Table(self.address.location, cast_columns(change.arriving.lazy().select(map(column, types)), types)[0])]

    def edit_stamp(self) -> list[str] | None:
        """The server's statistics spare a scan. An edit shows in them within seconds."""
        with self._connected() as connection:
            found = connection.execute(_EDITS, [self._table]).fetchone()
        return [str(found[0])] if found else None

    def forget_erased(self, receipts: Sequence[Receipt]) -> int:
        with self._connected() as connection:
            if not self._schema_and_name(connection):
                *_, schema, name = self._place_parts(connection)
                TableJournal(connection, identifier(schema), name, self.job_name).clear()
                return 0
            table, journal = ServerTable(connection, self._table), self._journal(connection)
            journal.keep_only({each["load"] for each in receipts})
            named = self.address.key if self.address.mode == "merge" else self.address.partition_by
            key = [find_column(name, table.columns) or name for name in named]

            def lookup(rows: pl.DataFrame) -> pl.DataFrame:
                names = [name for name in rows.columns if name in table.columns]
                return _holding(table, names, key, rows.select(KEY).unique())

            return forget_rows(self.address, journal, receipts, lookup)

    def stage(self, table: Table, folder: Path, load: Load) -> Write:
        require_same_manner(self.address, load)
        if is_overwritten(self.address, load):
            return superseded(self.address, load, folder.name, table.count())
        write = stage_whole(self.address, table.frame, folder)
        write = replace(write, place=self.place, receipt=receipt_for(self.address, load, write.rows))
        mode, rows = self.address.mode, staged_rows(folder)
        with self._trial(table.stored_schema) as held:
            require_unchanged(held, rows)
            if mode == "overwrite" and not load.is_release:
                return overwriting(write, load, held.count(f"FROM {held.name}"))
            if mode not in JOURNALED:
                removed = self._require_all(held, load.replaces) if load.replaces else 0
                return replace(
                    write, address=replace(self.address, mode="append"), removed=removed, withdrawn=load.replaces
                )
            if mode == "merge":
                key = [column_named(table, name) for name in self.address.key]
            else:
                key = partition_keys(self.address, table.stored_schema)
            if mode == "merge" or load.is_replaceable or load.replaces or load.is_release or load.later:
                return self._replay(held, write, key, folder, load)
            counts = _partition_sizes(held, rows, key)
            return replace(write, removed=sum(old for old, _ in counts), shrunk=shrunk(counts))

    def _replay(self, table: ServerTable, write: Write, key: Sequence[str], folder: Path, load: Load) -> Write:
        """Rows are compared and kept as the server's text, which it reads back exactly whatever the type."""
        is_merge, names = self.address.mode == "merge", list(write.columns)
        journal, new = self._journal(table.connection), table.beside(staged_rows(folder))
        rows = _keyed(table, names, "new", key, f"FROM {new.name} AS new")
        newer_by = self.address.newer_by and column_named(Table("", rows.lazy()), self.address.newer_by)
        wanted = [name for name, each in table.columns.items() if not each.is_generated]  # for rows that come back
        if is_merge and load.replaces:
            written = given_rows(journal, load.replaces).collect_schema()
            if lacking := [name for name in wanted if name in written and name not in names]:
                raise RefusalError(f"the correction lacks {listed(lacking)}, whose replaced values would stay")
        rows = newest(rows, KEY, newer_by) if is_merge else rows
        change = replay_rows(self.address, load, rows, journal, partial(_holding, table, wanted, key))
        change.stage_entries(folder, load, rows)
        gone = change.leaving.group_by(KEY).len()
        if is_merge:  # a key's only row is updated where it is
            in_place = gone.filter(pl.col("len") == 1).join(change.arriving, on=KEY, how="semi")
            gone = gone.join(in_place, on=KEY, how="anti")
        changing = names if is_merge else wanted  # a merge leaves a row's other columns alone
        stored = change.arriving.select(column(name) for name in change.arriving.columns if name in changing)
        for name, frame in ((_CHANGED_FILE, stored), (_KEYS_FILE, _key_columns(gone, key))):
            frame.lazy().sink_parquet(folder / name, compression="lz4", statistics=False, sync_on_close="all")
        counts = change.counts(load, write.rows, is_merge=is_merge)
        shrinking = [] if is_merge else change.shrunk(load, pl.len())
        expired = journal.expired(load) if load.is_replaceable else []
        return replace(write, **counts._asdict(), shrunk=shrinking, expired=expired)

    def prepare(self, write: Write, folder: Path, number: int) -> None:
        """The rows go in, and the transaction stays open, so a broken constraint shows before anything is decided."""
        rows = staged_rows(folder) if (folder / ROWS_FILE).exists() else None
        with self._connected() as connection:
            self._create(connection, folder)
        with explained():
            connection = self._pending = connect(self._server)
            connection.execute(SESSION)
            if self._marked(connection) == number:
                return
            if rows is not None:
                self._change(ServerTable(connection, self._table), write, rows, folder)
                self._journal(connection).publish(write, folder)
            connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
            self._mark(connection, self.job_name, number)
            if write.receipt and write.receipt["mode"] not in JOURNALED:
                transaction = connection.execute("SELECT txid_current()").fetchone()[0]
                self._mark(connection, self._entry(write.receipt), transaction)

    def _change(self, table: ServerTable, write: Write, rows: pl.LazyFrame, folder: Path) -> None:
        mode, connection, schema = self.address.mode, table.connection, rows.collect_schema()
        if mode == "overwrite":
            connection.execute(f"DELETE FROM {self._table}")
            table.require_none(f"FROM {self._table}")
        elif write.withdrawn:
            self._require_all(table, write.withdrawn)
            theirs = f"FROM {self._table} WHERE {self._written_by(connection, write.withdrawn)}"
            connection.execute(f"DELETE {theirs}")
            table.require_none(theirs)
            forget = f"DELETE FROM {self._markers(connection)} WHERE job = ANY(%s) AND target = %s"
            connection.execute(forget, [list(map(self._entry, write.withdrawn)), self._target(connection)])
        elif (folder / _KEYS_FILE).exists():
            table.delete(staged_rows(folder, _KEYS_FILE).collect())
            rows = staged_rows(folder, _CHANGED_FILE)
        elif mode == "overwrite_partitions":
            table.delete(rows.select(map(column, partition_keys(self.address, schema))).unique().collect())
        if mode == "merge":
            table.upsert(rows, [find_column(name, schema) or name for name in self.address.key])
        else:
            _copy(table, rows, write.columns)

    def publish(self, write: Write, folder: Path, number: int) -> None:
        if self._pending is None:
            self.prepare(write, folder, number)
        with explained():
            self._pending.commit()

    def close(self) -> None:
        if self._pending is not None:
            self._pending.close()
            self._pending = None

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with explained(), connect(self._server) as connection:
            connection.execute(SESSION)
            yield connection

    @contextmanager
    def _trial(self, schema: pl.Schema) -> Iterator[ServerTable]:
        """The table, in a transaction that is undone. If there is none yet, the one that these rows would make."""
        _require_short(schema)
        with self._connected() as connection:
            exists = self._schema_and_name(connection)
            yield (
                ServerTable(connection, self._table) if exists else ServerTable.create(connection, self._table, schema)
            )
            connection.rollback()

    def _types(self, connection: Any) -> dict[str, pl.DataType]:
        described = connection.execute(f"SELECT * FROM {self._table} LIMIT 0").description
        return {each.name: column_type(each) for each in described}

    def _schema_and_name(self, connection: Any) -> tuple[str, str] | None:
        """The schema is quoted. None if there is no such table."""
        found = connection.execute(_SCHEMA_AND_NAME, [self._table]).fetchone()
        return (found[0], found[1]) if found else None

    def _target(self, connection: Any) -> str:
        return (self._schema_and_name(connection) or ("", ""))[1]

    def _markers(self, connection: Any) -> str:
        """The table of markers, for a statement that has parameters."""
        return f"{(self._schema_and_name(connection) or ('', ''))[0].replace('%', '%%')}.dqdl_commits"

    def _has_markers(self, connection: Any) -> bool:
        name = self._markers(connection).replace("%%", "%")
        return connection.execute("SELECT to_regclass(%s)", [name]).fetchone()[0] is not None

    def _journal(self, connection: Any) -> TableJournal:
        return TableJournal(connection, *self._schema_and_name(connection) or ("", ""), self.job_name)

    def _entry(self, receipt: Receipt) -> str:
        return f"{self.job_name}@{receipt['load']}"

    def _numbers(self, connection: Any, jobs: Sequence[str]) -> list[int]:
        if not self._has_markers(connection):
            return []
        query = f"SELECT number FROM {self._markers(connection)} WHERE job = ANY(%s) AND target = %s"
        return [number for (number,) in connection.execute(query, [list(jobs), self._target(connection)])]

    def _marked(self, connection: Any) -> int | None:
        """The lock makes it wait for a killed run's transaction, which the server may still be committing."""
        if not (found := self._schema_and_name(connection)):
            return None
        lock = f"{found[0]}.dqdl_commits {found[1]} {self.job_name}"
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [lock])
        return next(iter(self._numbers(connection, [self.job_name])), None)

    def _mark(self, connection: Any, job: str, number: int) -> None:
        upsert = "VALUES (%s, %s, %s) ON CONFLICT (job, target) DO UPDATE SET number = excluded.number"
        connection.execute(f"INSERT INTO {self._markers(connection)} {upsert}", [job, self._target(connection), number])

    def _written_by(self, connection: Any, receipts: Sequence[Receipt]) -> str:
        """A condition on the table's rows. A row keeps only the low 32 bits of its transaction's id."""
        numbers = self._numbers(connection, list(map(self._entry, receipts)))
        return f"xmin = ANY('{{{','.join(str(number % 2**32) for number in numbers)}}}'::xid[])"

    def _require_all(self, table: ServerTable, receipts: Sequence[Receipt]) -> int:
        """The number of the loads' rows, if the table has them all as they were written."""
        found = table.count(f"FROM {self._table} WHERE {self._written_by(table.connection, receipts)}")
        if found != sum(receipt["rows"] for receipt in receipts):
            raise changed_since()
        return found

    def _create(self, connection: Any, folder: Path) -> None:
        """Create only the tables that are missing, so that a user who may create none can still load."""
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('dqdl_commits', 0))")
        if is_new := not self._schema_and_name(connection):
            if not (folder / ROWS_FILE).exists():
                raise changed_since()
            ServerTable.create(connection, self._table, staged_rows(folder).collect_schema())
        markers = self._markers(connection)
        if not self._has_markers(connection):
            columns = "job text, target text, number bigint, PRIMARY KEY (job, target)"
            connection.execute(f"CREATE TABLE {markers} ({columns})", [])
        elif is_new:  # what is left of a table that has been dropped
            connection.execute(f"DELETE FROM {markers} WHERE target = %s", [self._target(connection)])
            self._journal(connection).clear()
        if staged_entries(folder):
            self._journal(connection).create()


def _claim_name(claim: Claim) -> str:
    return f"{claim.job}{_CLAIM}{claim.token}"


def _require_short(names: Iterable[str]) -> None:
    for name in names:
        if len(name.encode()) > _LONGEST_NAME:
            raise RefusalError(f'the name "{name}" is longer than the {_LONGEST_NAME} bytes that PostgreSQL keeps')


def _as_read(table: ServerTable) -> dict[str, str]:
    casts = {"money": "::numeric", "bpchar": "::text"}
    return {name: identifier(name) + casts.get(each.kind, "") for name, each in table.columns.items()}


def _sought_as(table: ServerTable, types: Mapping[str, pl.DataType], name: str, ours: pl.DataType) -> str:
    """Return the server's type for our keys in this column, or nothing if there is none that surely holds them."""
    if not name or table.columns[name].kind.startswith("_"):
        return ""
    if ours.is_signed_integer() and ours != pl.Int128 and types[name].is_integer():
        return "bigint"
    is_number = types[name].is_decimal() and (ours.is_decimal() or ours.is_integer())
    return table.columns[name].unbounded if is_number or ours == types[name] else ""


def _copy(table: ServerTable, rows: pl.LazyFrame, given: Collection[str]) -> None:
    """The server fills in the columns that are not `given`, except in rows that come back with what it once filled."""
    if others := [name for name in rows.collect_schema() if name not in given]:
        is_new = pl.all_horizontal(column(name).is_null() for name in others)
        table.insert(rows.filter(~is_new))
        rows = rows.filter(is_new).drop(pl.selectors.by_name(others))
    table.insert(rows)


def _keyed(table: ServerTable, names: Sequence[str], alias: str, key: Sequence[str], rest: str) -> pl.DataFrame:
    """Return these columns of the rows `alias`, with the KEY of the rows `new`."""
    parts = {f"\0{at}": table.spelled(name, "new") for at, name in enumerate(key)}
    rows = table.select({**{name: f"{alias}.{identifier(name)}" for name in names}, **parts}, rest)
    return rows.with_columns(key_of(list(parts))).drop(*parts).collect()


def _key_columns(keys: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    return keys[KEY].struct.rename_fields(list(key)).struct.unnest()


def _holding(table: ServerTable, names: Sequence[str], key: Sequence[str], keys: pl.DataFrame) -> pl.DataFrame:
    new = table.beside((parts := _key_columns(keys, key)).lazy())
    joins = (f"FROM {table.name} AS old JOIN {new.name} AS new ON {each}" for each in table.matches(parts) or ["false"])
    return stacked([_keyed(table, names, "old", key, join) for join in joins])


def _partition_sizes(table: ServerTable, rows: pl.LazyFrame, key: Sequence[str]) -> list[tuple[int, int]]:
    """The rows held and the rows to write, of each partition that has both."""
    written = rows.group_by(list(map(column, key))).len(NUMBER).collect()
    new = table.beside(written.lazy())
    query = f"SELECT count(*), min(new.{identifier(NUMBER)}) FROM {table.name} AS old JOIN {new.name} AS new ON"
    matches = table.matches(written.drop(NUMBER))
    return sorted(each for match in matches for each in table.connection.execute(f"{query} {match} GROUP BY new.ctid"))
