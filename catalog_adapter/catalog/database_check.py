"""Checks every table of a database that has a ruleset, side by side."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import dqdl
from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.check import CheckSpec, OpenCheck, problem_of, run_check
from catalog_adapter.catalog.errors import NotFoundError
from catalog_adapter.catalog.locator import Location, Locator
from catalog_adapter.catalog.mentions import named_records
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.rulesets import load_saved
from dqdl.common.names import unknown
from dqdl.common.options import Argument, spelled_as_here
from dqdl.common.times import run_time
from dqdl.history.records import branch
from dqdl.results.database_result import DatabaseResult, TableResult
from dqdl.sources.table import Table
from dqdl.validation import as_ruleset

MEMORY = 2**31  # bytes, by default
_EXPANSION = 4  # what a check may hold, for each byte of its files
_MOST_AT_ONCE = 8


class _Item(NamedTuple):
    table: TableName
    title: str
    rules: Path | None = None
    ruleset_name: str | None = None


def check_database(
    catalog: Catalog,
    database: str,
    rules: str | os.PathLike[str] | None = None,
    *,
    memory: int = MEMORY,
    now: datetime | None = None,
    **options: Any,
) -> DatabaseResult:
    """Check and record each table that has rules. One that cannot be checked is told in the result.

    Args:
        catalog: What `open_catalog` returns.
        database: Its name.
        rules: A folder of TABLE.dqdl files. By default, each table's saved rulesets.
        memory: The bytes that checks which run together may need, going by their files. A larger one runs alone.
        now: The time that the rules see.
        **options: The other options of `dqdl.evaluate`.
    """
    started, now = time.perf_counter(), run_time(now)
    names = [record.name for record in catalog.tables(database)]
    if not names and database.lower() not in (known := [each.name for each in catalog.databases()]):
        raise NotFoundError(f"there is {unknown('database', database, known)}")
    items = list(_saved(catalog, names) if rules is None else _in_folder(database, Path(rules)))
    if not items:
        advice = f"save some with dqdl recommend-rules TABLE --save, or give {Argument('rules', 'FOLDER')}"
        raise dqdl.UsageError(f"no table of {database} has rules; {advice}")
    shared = _shared_references(catalog, items, memory // 2, now)
    budget = _Budget(memory - sum(map(_need, shared.values())))

    def check(item: _Item) -> TableResult:
        spec = CheckSpec(Location(item.table), item.rules, item.ruleset_name, catalog=catalog, now=now, options=options)
        return _checked(item.title, replace(spec, opened=shared, is_expected=True), budget)

    with ThreadPoolExecutor(min(_MOST_AT_ONCE, 2 * (os.cpu_count() or 1))) as pool:
        try:
            results = list(pool.map(spelled_as_here(check), items))
        finally:
            pool.shutdown(cancel_futures=True)
    without = [str(name) for name in names if all(name != item.table for item in items)]
    return DatabaseResult(database, results, without, time.perf_counter() - started)


def _saved(catalog: Catalog, tables: Sequence[TableName]) -> Iterator[_Item]:
    for table in tables:
        saved = catalog.rulesets(table)
        for each in saved:
            is_apart = len(saved) > 1 and each.name != str(table)
            yield _Item(table, branch(str(table), each.name) if is_apart else str(table), None, each.name)


def _in_folder(database: str, folder: Path) -> Iterator[_Item]:
    """A file whose table is missing is kept, so that it fails."""
    if not folder.is_dir():
        raise dqdl.UsageError(f"the rules of a database are a folder of TABLE.dqdl files, and {folder} is no folder")
    for file in sorted(each for each in folder.iterdir() if each.suffix.lower() == ".dqdl" and each.name[0] != "."):
        table = TableName(database.lower(), file.stem.lower().removeprefix(f"{database.lower()}."))
        yield _Item(table, str(table), file)


def _shared_references(catalog: Catalog, items: Sequence[_Item], room: int, now: datetime) -> dict[TableName, Table]:
    """Return, in memory, the tables that several rulesets name, as far as there is room."""
    uses: Counter[TableName] = Counter()
    for item in items:
        with suppress(dqdl.DqdlError, OSError):  # the table's own check tells of it
            ruleset = as_ruleset(item.rules) if item.rules else load_saved(catalog, item.table, item.ruleset_name)
            uses.update(record.name for record in named_records(ruleset, {}, lambda: catalog))
    held, locator = {}, Locator(catalog, now=now)
    for name in (name for name, count in uses.most_common() if count > 1):
        with suppress(Exception):  # whatever is wrong with it, each check that reads it says so
            if isinstance(table := locator.read(Location(name)), Table) and _need(table) <= room:
                held[name], room = replace(table, frame=table.frame.collect().lazy()), room - _need(table)
    return held


def _need(table: object) -> int:
    return _EXPANSION * sum(file.size for file in table.files) if isinstance(table, Table) else 0


class _Budget:
    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._changed = threading.Condition()

    @contextmanager
    def holding(self, need: int) -> Iterator[None]:
        need = min(need, self._size)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= need)
            self._free -= need
        try:
            yield
        finally:
            with self._changed:
                self._free += need
                self._changed.notify_all()


def _checked(title: str, spec: CheckSpec, budget: _Budget) -> TableResult:
    with ExitStack() as held:

        def wait_for_room(check: OpenCheck) -> None:
            unshared = (table for alias, table in check.references.items() if alias not in map(str, spec.opened))
            held.enter_context(budget.holding(sum(map(_need, [check.table, *unshared]))))

        try:
            return TableResult(title, run_check(spec, before=wait_for_room).detached())
        except Exception as error:
            return TableResult(title, None, problem_of(error))
