"""What every kind of target does in a commit."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.definition.model import Mode
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.targets.keys import outside_partitions, typed_like
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column
from dqdl.frames.columns import column
from dqdl.sources.table import Table

Held = Mapping[str, pl.DataType | None]
"""A target's columns, with None where it takes any type."""

ANY_TIMESTAMP = pl.Datetime("us")  # known by identity: Hive's type does not say whether it has a zone
JOURNALED = ("merge", "overwrite_partitions")
ROWS_FILE = "rows.parquet"  # what is staged for a target that writes its own files
_BLANKS: Mapping[pl.DataType, str | bytes] = {pl.String(): "", pl.Binary(): b""}


@frozen
class Address:
    """A destination with nothing left open. It is stored in a commit's intent, so it holds no password."""

    location: str
    format: str  # parquet, csv, jsonl, delta or postgresql
    compression: str | None = None
    partition_by: Sequence[str] = ()
    mode: Mode = "append"
    table: str | None = None  # in the catalog
    connection: str | None = None  # by which the catalog reaches it
    connected_table: str | None = None  # its name in that database
    key: Sequence[str] = ()  # of a merge
    newer_by: str | None = None

    @property
    def is_journaled(self) -> bool:
        return self.mode in JOURNALED


Receipt = dict[str, Any]
"""What a store needs to find one load's rows again: small, plain JSON. Only the store that gave it reads it."""


class Claim(NamedTuple):
    """The sign, in a target, that a job has a commit under way there."""

    job: str
    token: int  # of its workspace


@frozen
class Load:
    """The place of one commit's rows among the loads that a target has taken from this job."""

    id: str  # in the form of a run's id; no other load has it
    is_replaceable: bool = False  # so it needs a receipt
    replaces: Sequence[Receipt] = ()  # the loads whose rows go out in the same commit, oldest first
    joins: Sequence[Receipt] | None = None  # for released rows, their delivery's loads, which no overwrite removes
    later: Sequence[Receipt] = ()  # the loads of deliveries that came after this one's, in the deliveries' order

    @property
    def is_release(self) -> bool:
        return self.joins is not None


@frozen
class Write:
    """One target's share of a commit: enough to publish it with no other knowledge."""

    address: Address
    folder: str  # in the staging folder
    rows: int
    columns: dict[str, str]  # with their Hive types
    files: dict[str, str] = field(default_factory=dict)  # staged files, with their paths in the target
    replaced: list[str] = field(default_factory=list)  # the paths of the files that go
    updated: int = 0  # of `rows`, those that took the place of a row with their key
    superseded: int = 0  # of `rows`, those left out since the target has a newer version, or a later delivery's
    removed: int = 0  # of the target's rows, other than those updated
    receipt: Receipt | None = None
    empties: bool = False  # it would leave no row in a target that has some
    shrunk: list[list[int]] = field(default_factory=list)  # rows removed and written, where over twice as many go
    restored: int = 0  # rows that a replaced load had overwritten, and that come back
    contested: int = 0  # of a merge's `rows`, those whose key another load has given too
    vacated: list[str] = field(default_factory=list)  # the partitions' folders that are left with no file
    archived: dict[str, str] = field(default_factory=dict)  # names in the journal, for the paths of files that go
    expired: list[str] = field(default_factory=list)  # the names that leave the journal
    place: str | None = None  # of its store
    withdrawn: Sequence[Receipt] = ()  # loads whose rows a database finds and deletes as it commits
    claim: Claim | None = None  # that the commit holds in the target

    @property
    def inserted(self) -> int:
        return self.rows - self.updated - self.superseded


class Store(ABC):
    """A target as one job sees it. Only `publish` changes what readers see."""

    takes_new_columns = True
    key_index: Path | None = None  # where a run that holds the job's lock may cache hashes of the keys

    def __init__(self, address: Address, job_name: str) -> None:
        self.address, self.job_name = address, job_name.lower()

    @cached_property
    def place(self) -> str:
        """The same for every way of naming this target, at least for as long as its server stays up."""
        return identity(self.address.location)

    def at(self, address: Address) -> Self:
        """The same location, with other settings."""
        store = copy(self)
        store.address = address
        return store

    @abstractmethod
    def last_commit(self) -> int | None:
        """The number of the job's last commit, from the marker in the target itself."""

    @abstractmethod
    def revision(self) -> object:
        """Return a value that every job's commit changes."""

    def has_commits_since(self, revision: object) -> bool:
        return self.revision() != revision

    @abstractmethod
    def claims(self) -> list[Claim]: ...

    @abstractmethod
    def add_claim(self, claim: Claim, folder: Path) -> None:
        """`folder` holds the staged rows."""

    @abstractmethod
    def drop_claim(self, claim: Claim) -> None:
        """Drop it, if it is there."""

    @abstractmethod
    def claim_title(self, claim: Claim) -> str:
        """Say where a person finds it."""

    @abstractmethod
    def columns(self) -> Held | None:
        """Return the columns, or None before there is a table. Refuses a target that is not what the address says."""

    @abstractmethod
    def has_rows(self) -> bool:
        """Return whether the table exists, and holds any row."""

    def optional_columns(self) -> set[str]:
        """Return the columns that the target fills in by itself."""
        return set()

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        """The type that a new column gets."""
        return pl.String() if dtype in (pl.Null, pl.Categorical, pl.Enum) else dtype

    @abstractmethod
    def read(self, engine: RowEngine) -> Table | None:
        """The table as it stands, if there is one."""

    @abstractmethod
    def holding(
        self, engine: RowEngine, new: Table, key: Sequence[str], replaced: Sequence[Receipt] = ()
    ) -> Table | None:
        """The table less the replaced loads' rows, and perhaps less those whose keys are not among the new ones."""

    def remaining(self, engine: RowEngine, load: Load) -> Table | None:
        """The table without the rows of the loads that this one replaces. It may be None if no row is left."""
        return self._without(engine, load.replaces) if load.replaces else self.read(engine)

    @abstractmethod
    def given(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        """The rows that these loads put there and that are still there. It may be None if there are none."""

    @abstractmethod
    def _without(self, engine: RowEngine, receipts: Sequence[Receipt]) -> Table | None:
        """Return all rows but the `given` ones."""

    def as_stored(self, table: Table, key: Sequence[str]) -> Table:
        """The rows with their key spelled as the target will spell it, so that equal keys are seen to be equal."""
        parts = [find_column(name, table.columns) for name in self._partition_columns()]
        blank_is_null = key if self.address.format == "csv" else filter(None, parts)
        blanks = {name: _BLANKS.get(table.stored_schema[name]) for name in blank_is_null}
        values = {
            name: pl.when(column(name) != blank).then(column(name))
            for name, blank in blanks.items()
            if blank is not None
        }
        return table.with_columns(values) if values else table

    def _partition_columns(self) -> Sequence[str]:
        """Return the table's own partition columns, which a job need not name."""
        return self.address.partition_by

    def kept(self, engine: RowEngine, new: Table, load: Load, key: Sequence[str]) -> Table | None:
        """The target's keys that those of the new rows must not clash with, in the same types."""
        mode = self.address.mode
        if mode == "merge":  # only a delivery's own rows are neither older nor newer than its released ones
            rows = self.given(engine, load.joins) if load.joins and not self.address.newer_by else None
        elif mode == "overwrite":
            rows = self.remaining(engine, load) if load.is_release and not load.later else None
        else:
            rows = self.holding(engine, new, key, load.replaces)
        if mode != "overwrite_partitions" or load.is_release:
            return rows and typed_like(rows, new, key)
        parts = [column_named(new, name) for name in self.address.partition_by]
        tables = filter(None, [rows, *(self._restorable(engine, new, load) if load.replaces else ())])
        alike = [typed_like(each, new, list(dict.fromkeys([*key, *parts]))) for each in tables]
        if not alike:
            return None
        return outside_partitions(engine, engine.stack(alike) if len(alike) > 1 else alike[0], new, parts)

    @abstractmethod
    def _restorable(self, engine: RowEngine, new: Table, load: Load) -> Sequence[Table]:
        """The rows that come back to the replaced loads' partitions, where this one does not write them again."""

    @abstractmethod
    def edit_stamp(self) -> list[str] | None:
        """Return cheap marks, of which one goes when anything deletes or edits rows, or None if there are none."""

    @abstractmethod
    def forget_erased(self, receipts: Sequence[Receipt]) -> int:
        """Leave in the journal only these loads, less the keys or partitions whose rows something else has erased.

        The loads are in the deliveries' order. Returns the number of such keys or partitions.
        """

    @abstractmethod
    def stage(self, table: Table, folder: Path, load: Load) -> Write:
        """Write the rows to a folder of the workspace, and count what was written."""

    def prepare(self, write: Write, folder: Path, number: int) -> None:  # noqa: B027
        """Do, unseen, all that is likely to fail. It is not called again after a kill."""

    @abstractmethod
    def publish(self, write: Write, folder: Path, number: int) -> None:
        """Set the marker no later than any row shows. Cut short at any point and called again, it ends the same."""

    def close(self) -> None:  # noqa: B027
        """Let go of what `prepare` holds open, as a kill would."""

    def discard(self) -> None:  # noqa: B027
        """Remove what `prepare` has left behind, in this process or in one that was killed."""


def identity(location: str) -> str:
    """The same for every path to one folder."""
    return location if "://" in location else os.path.realpath(location)
