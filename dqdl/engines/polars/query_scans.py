"""What CustomSql queries read of a table that is slow to read, gathered in the shared scan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dqdl.engines.polars.accumulator import Accumulate, Accumulator
from dqdl.engines.polars.plan import Native
from dqdl.sources.table import Table
from dqdl.storage.listing import is_s3
from dqdl.storage.temporary import TemporaryFolder
from dqdl.vocabulary.requests import Request

if TYPE_CHECKING:
    from dqdl.sql.plan import TableRead

_BYTES_WORTH_A_COPY = 2**23


class QueryScans:
    """The columns lie in temporary files until `close`."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._slow = {alias: table for alias, table in tables.items() if _is_slow(table)}
        self._requests: dict[tuple[str, str], Accumulate] = {}
        self._folder: TemporaryFolder | None = None

    @property
    def is_worthwhile(self) -> bool:
        return bool(self._slow)

    def requests(self, query: str, scans: Sequence[TableRead]) -> Iterator[Accumulate]:
        """Yield a request for each of the query's scans that is of such a table."""
        for scan in scans:
            alias = next((alias for alias, table in self._slow.items() if table.frame is scan.frame), None)
            if alias and scan.columns:
                self._folder = self._folder or TemporaryFolder()
                start = partial(_Copier, list(scan.columns), self._folder.path / str(len(self._requests)))
                request = Accumulate(tuple(map(Native, scan.columns.values())), start, table=alias)
                self._requests[query, scan.name] = request
                yield request

    def read(self, query: str, answers: Mapping[Request[Any], object]) -> dict[str, pl.LazyFrame]:
        """Return the query's columns by scan. One that failed is left out, so that the query says what is wrong."""
        found = ((name, answers.get(each)) for (text, name), each in self._requests.items() if text == query)
        return {name: rows for name, rows in found if isinstance(rows, pl.LazyFrame)}

    def close(self) -> None:
        if self._folder:
            self._folder.remove()


def _is_slow(table: Table) -> bool:
    """Return whether it costs more to read again than a copy does. Columns on disk and in memory do not."""
    is_far_or_text = table.options.format == "csv" or any(is_s3(file.uri) for file in table.files)
    return is_far_or_text and sum(file.size for file in table.files) >= _BYTES_WORTH_A_COPY


class _Copier(Accumulator):
    def __init__(self, names: Sequence[str], stem: Path) -> None:
        self._names, self._stem = names, stem
        self._paths: list[Path] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        self._paths.append(self._stem.with_suffix(f".{len(self._paths)}"))
        pl.DataFrame(dict(zip(self._names, values, strict=True))).write_ipc(self._paths[-1])

    def answer(self) -> pl.LazyFrame | None:
        return pl.scan_ipc(self._paths, glob=False) if self._paths else None
