"""What a crawl is told, what it finds, and what it reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Partition
from dqdl.common.immutables import frozen
from dqdl.sources.options import ReadOptions

Schema = tuple[tuple[str, str], ...]
"""Names with Hive types."""

NO_TYPE = "void"  # of a column whose values tell nothing


class Classifier(NamedTuple):
    """Reading options for the files that match a pattern, which is relative to the place crawled."""

    options: ReadOptions
    pattern: str = "**"


class FileSummary(NamedTuple):
    """What one file holds. An empty file has no format."""

    format: str | None = None
    columns: Schema = ()
    parameters: tuple[tuple[str, str], ...] = ()  # how it is written, in Glue's words
    is_headerless: bool = False


class Problem(NamedTuple):
    location: str
    message: str
    detail: str = ""  # whatever may quote the data


@frozen
class FoundTable:
    name: str  # before it is made legal and unique
    location: str
    format: str
    reason: str  # why it is one table
    columns: Schema
    partition_keys: Schema = ()
    partitions: tuple[Partition, ...] = ()
    options: ReadOptions | None = None  # None where the crawl brought none, so that the table keeps its own
    exclusions: tuple[str, ...] = ()  # besides the table's own
    connection: str | None = None
    parameters: tuple[tuple[str, str], ...] = ()
    files: int = 0
    unlisted: tuple[str, ...] = ()  # folders and links that may hide more of its partitions


@dataclass
class CrawlSurvey:
    tables: list[FoundTable] = field(default_factory=list)
    gone: list[TableName] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: int = 0
    files_read: int = 0


class TableChange(NamedTuple):
    name: TableName
    status: Literal["created", "updated", "unchanged", "vanished"]
    found: FoundTable | None = None
    differences: tuple[str, ...] = ()


class CrawlReport(NamedTuple):
    tables: list[TableChange]
    problems: list[Problem]  # files that cannot be read, or do not fit their table
    notes: list[str]
    files: int
    files_read: int  # the others had not changed
