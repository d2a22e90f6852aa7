"""Run a plan on a DuckDB that can reach nothing but the plan's tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from inspect import Parameter, Signature
from itertools import chain
from typing import TypeVar

import duckdb
import polars as pl
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from dqdl.errors import RuleError
from dqdl.frames.columns import column
from dqdl.frames.scans import scan_batches
from dqdl.sql.connections import borrowed_connection
from dqdl.sql.plan import LentKernel, QueryPlan, TableRead
from dqdl.sql.values.terms import aligned
from dqdl.storage.failures import reading

T = TypeVar("T")

_PART_ROWS = 250_000
_BATCH_ROWS = 100_000  # threads race for batches, so a small table must be one for `first` to mean its first row
_POLL_SECONDS = 0.05

# DuckDB's own messages can quote data, so none is passed on.
_EXPLANATIONS = {
    "More than one row returned by a subquery": "a subquery used as a value returned more than one row",
    "Out of Memory": "the query ran out of memory",
    "[Oo]verflow|[Oo]ut of [Rr]ange": "a value in the query is too large for its type",
    "expression depth|[Rr]ecursion|memory exhausted": "the SQL is nested too deeply",
    "correlated|LATERAL": "this form of correlated subquery is not supported",
}


def run(plan: QueryPlan, sql: str) -> pl.DataFrame:
    return _run(plan, lambda connection: pl.DataFrame(connection.sql(sql).to_arrow_table()), [])


def run_in_parts(plan: QueryPlan, sql: str, keep: Callable[[pl.DataFrame], T]) -> list[T]:
    """Run a query, and return what `keep` makes of each part of the result. There is always one part at least."""
    failures: list[BaseException] = []

    def fetch(connection: duckdb.DuckDBPyConnection) -> list[T]:
        parts, kept = connection.sql(sql).to_arrow_reader(_PART_ROWS), []
        for part in chain([parts.schema.empty_table()], parts):
            with _recording(failures):
                kept.append(keep(pl.DataFrame(part)))
        return kept

    return _run(plan, fetch, failures)


def _run(plan: QueryPlan, fetch: Callable[[duckdb.DuckDBPyConnection], T], failures: list[BaseException]) -> T:
    """Run a query, and leave nothing behind for the next.

    `failures` gathers what our callbacks raise, of which DuckDB would keep only the text.
    """
    with borrowed_connection() as connection:
        try:
            for scan in plan.scans:
                connection.register(scan.name, _Stream(scan, failures))
            for kernel in plan.kernels:
                _lend(connection, kernel, failures)
            result = _fetch(connection, fetch)
            for scan in plan.scans:
                connection.unregister(scan.name)
            for kernel in plan.kernels:
                connection.remove_function(kernel.name)
            return result
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if failures:
                raise failures[0] from None
            raise RuleError(_explain(str(error))) from error


def _fetch(connection: duckdb.DuckDBPyConnection, fetch: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
    """Fetch on another thread, since a thread that is inside DuckDB does not notice Ctrl-C."""
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(fetch, connection)
        try:
            while not result.done():
                wait([result], timeout=_POLL_SECONDS)  # with Polars' signal handler, Ctrl-C does not end a wait
            return result.result()
        finally:
            while not result.done():
                connection.interrupt()
                wait([result], timeout=_POLL_SECONDS)


def _explain(message: str) -> str:
    found = (plain for sign, plain in _EXPLANATIONS.items() if re.search(sign, message.partition("\n")[0]))
    return next(found, "this form of query is not supported")


@contextmanager
def _recording(failures: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except GeneratorExit:
        raise
    except BaseException as error:
        failures.append(error)
        raise


class _Stream:
    """A scan that starts anew each time it is read. DuckDB pushes no filter into it, so NaN keeps its order."""

    def __init__(self, scan: TableRead, failures: list[BaseException]) -> None:
        self._frame = _in_small_batches(scan.frame.select(**scan.columns)) if scan.columns else _rows_only(scan.frame)
        self._schema = pl.DataFrame(schema=self._frame.collect_schema()).to_arrow().schema
        self._scan = scan
        self._failures = failures

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        with _recording(self._failures):
            try:
                for batch in scan_batches(self._frame, _BATCH_ROWS):
                    yield from batch.rechunk().to_arrow().to_batches()
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                self._check_source()
                raise

    def _check_source(self) -> None:
        """Tell a table that cannot be read from a kernel that failed on it."""
        names = {name for value in self._scan.columns.values() for name in value.meta.root_names()}
        with reading(self._scan.source):
            for _ in scan_batches(self._scan.frame.select(map(column, names) if names else pl.len())):
                pass


def _in_small_batches(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Make Polars give small batches. It queues some thirty for a slow reader, and they would be whole row groups."""
    return frame.with_columns(unused=pl.first().is_null())


def _rows_only(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Return as many rows as the frame has, without reading a column."""
    return frame.select(present=pl.repeat(True, pl.len()))


def _lend(connection: duckdb.DuckDBPyConnection, kernel: LentKernel, failures: list[BaseException]) -> None:
    def call(*arrays: pa.ChunkedArray) -> pa.Array:
        with _recording(failures):
            frame = aligned([pl.Series(array) for array in arrays])
            return frame.with_columns(result=kernel.body)["result"].to_arrow()

    # DuckDB counts a function's parameters by its signature.
    parameters = [Parameter(f"p{index}", Parameter.POSITIONAL_ONLY) for index in range(len(kernel.parameters))]
    function: Callable[..., pa.Array] = call
    function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    connection.create_function(
        kernel.name,
        function,
        [connection.sqltype(kind.duckdb) for kind in kernel.parameters],
        connection.sqltype(kernel.result.duckdb),
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
    )
