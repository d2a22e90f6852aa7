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


@dataclass(frozen=True)
class Write:
    """One target's share of a commit: enough to publish it with no other knowledge."""

    address: Address
    folder: str  # in the staging folder
    rows: int
    columns: dict[str, str]  # with their Hive types
    files: dict[str, str] = field(default_factory=dict)  # staged files, with their paths in the target
    replaced: list[str] = field(default_factory=list)  # the paths that an overwrite removes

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

    @abstractmethod
    def stage(self, table: Table, folder: Path, run_id: str) -> Write:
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
