"""What every kind of target does in a commit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from catalog_adapter.jobs.definition.model import Mode
from catalog_adapter.jobs.engines.base import RowEngine
from dqdl.sources.table import Table

Held = Mapping[str, pl.DataType | None]
"""A target's columns, with None where it takes any type."""

ANY_TIMESTAMP = pl.Datetime("us")  # known by identity: Hive's type does not say whether it has a zone
ROWS_FILE = "rows.parquet"  # what is staged for a target that writes its own files


@dataclass(frozen=True)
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


Receipt = dict[str, Any]
"""What a store needs to find one load's rows again: small, plain JSON. Only the store that gave it reads it."""


@dataclass(frozen=True)
class Load:
    """The place of one commit's rows among the loads that a target has taken from this job."""

    id: str  # in the form of a run's id; no other load has it
    is_replaceable: bool = False  # so it needs a receipt
    replaces: Sequence[Receipt] = ()  # the loads whose rows go out in the same commit, oldest first
    joins: Sequence[Receipt] | None = None  # for released rows, their delivery's loads, which no overwrite removes
    later: Sequence[Receipt] = ()  # the loads of deliveries that came after this one's, oldest first


@dataclass(frozen=True)
class Write:
    """One target's share of a commit: enough to publish it with no other knowledge."""

    address: Address
    folder: str  # in the staging folder
    rows: int
    columns: dict[str, str]  # with their Hive types
    files: dict[str, str] = field(default_factory=dict)  # staged files, with their paths in the target
    replaced: list[str] = field(default_factory=list)  # the paths that an overwrite removes
    updated: int = 0  # of `rows`, those that took the place of a row with their key
    superseded: int = 0  # of `rows`, those left out since the target has the same or a newer version
    removed: int = 0  # of the target's rows, other than those updated
    receipt: Receipt | None = None
    empties: bool = False  # it would leave no row in a target that has some
    shrunk: list[list[int]] = field(default_factory=list)  # rows removed and written, where over twice as many go

    @property
    def inserted(self) -> int:
        return self.rows - self.updated - self.superseded

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Write:
        return replace(cls(**content), address=Address(**content["address"]))


class Store(ABC):
    """A target as one job sees it. Only `publish` changes what readers see."""

    takes_new_columns = True

    def __init__(self, address: Address, job_name: str) -> None:
        self.address, self.job_name = address, job_name.lower()

    def at(self, address: Address) -> Self:
        """The same location, with other settings."""
        store = copy(self)
        store.address = address
        return store

    @abstractmethod
    def last_commit(self) -> int | None:
        """The number of the job's last commit, from the marker in the target itself."""

    @abstractmethod
    def columns(self) -> Held | None:
        """None if there is no table yet. Refuses a target that is not what the address says."""

    def optional_columns(self) -> set[str]:
        """Those that the target fills in by itself."""
        return set()

    def storable(self, dtype: pl.DataType) -> pl.DataType:
        """The type that a new column gets."""
        return pl.String() if dtype in (pl.Null, pl.Categorical, pl.Enum) else dtype

    @abstractmethod
    def read(self, engine: RowEngine) -> Table | None:
        """The table as it stands, if there is one."""

    def remaining(self, engine: RowEngine, load: Load) -> Table | None:
        """The table without the rows of the loads that this one replaces."""
        return self.read(engine)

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
