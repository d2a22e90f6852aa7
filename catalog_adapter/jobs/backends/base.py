"""The few things that a job does with rows and that differ by engine. `rowwise` has those that do not."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

import polars as pl

from catalog_adapter.jobs.definition.model import EngineName
from catalog_adapter.runtime.parameters import Value
from dqdl.results.result import Result
from dqdl.sources.contents import Cluster
from dqdl.sources.table import Table
from dqdl.storage.listing import StoredFile, each_file

Reader = Callable[[Cluster | None], Table]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class RowEngine(ABC):
    """What a job's steps need of an engine.

    Every table that it gives has the same rows each time that it is read.
    """

    name: EngineName

    @abstractmethod
    def open(self, read: Reader) -> Table:
        """Read a source. `read` is given the cluster that is to read the files, if there is one."""

    def each_file(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], files: Sequence[StoredFile]
    ) -> list[Outcome]:
        """Return what the work makes of each file's item, wherever this engine reads files."""
        return each_file(work, items, files)

    @abstractmethod
    def filter(self, table: Table, condition: pl.Expr) -> Table:
        """Return the stored rows that meet a condition, which must need nothing but its own row."""

    @abstractmethod
    def query(self, text: str, tables: Mapping[str, Table], now: datetime, parameters: Mapping[str, Value]) -> Table:
        """Run Spark SQL, with ANSI mode off and in UTC."""

    @abstractmethod
    def stack(self, tables: Sequence[Table]) -> Table:
        """Stack tables. Stored columns pair by name, and types widen as they do among the files of a folder."""

    @abstractmethod
    def first_of_each(self, table: Table, keys: Sequence[str]) -> Table:
        """Return the first stored row for each key."""

    @abstractmethod
    def for_rules(self, table: Table) -> object:
        """Return the table as `dqdl.evaluate` takes it."""

    @abstractmethod
    def split(self, table: Table, result: Result) -> tuple[Table, Table]:
        """Return the rows to load, read as the table's are, and those to quarantine with their failed rules."""

    @abstractmethod
    def frame(self, table: Table) -> Any:
        """Return the typed rows, as the engine's own kind of frame."""

    @abstractmethod
    def settled(self, frame: Any) -> Table:
        """Compute a frame's rows once and keep them, so that a gate and a target cannot see different ones."""
