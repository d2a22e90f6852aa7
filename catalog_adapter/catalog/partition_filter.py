"""A condition on a table's partition keys: Spark SQL, or `key=value/key=value` as the folders have it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime

import polars as pl

from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.records import TableRecord, Values
from dqdl.common.names import listed
from dqdl.common.times import run_time
from dqdl.errors import RuleError, SourceError, UsageError
from dqdl.sources.table import Table
from dqdl.sql.session import SqlSession
from dqdl.storage.partitions import partition_of
from dqdl.vocabulary.expressions import PRIMARY

_PAIR = r"""(\w+)=([^\s'"`\\/,=()]+)"""


def select_partitions(
    table: TableRecord, present: Iterable[Values], condition: str, now: datetime | None
) -> set[Values]:
    """Return the partitions that meet the condition. Raises if none does, since a check of no rows could pass."""
    partitions = list(dict.fromkeys(present))
    names = [key.name for key in table.partition_keys]
    frame = pl.DataFrame(partitions, dict.fromkeys(names, pl.String), orient="row")
    keys = with_types(Table(str(table.name), frame.lazy(), frozenset(names)), table.partition_keys)
    selected = set(frame.filter(as_expression(table, keys, condition, now)).iter_rows())
    if not selected:
        examples = [
            "/".join(f"{key}={value or 'NULL'}" for key, value in zip(names, each, strict=True)) for each in partitions
        ]
        raise none_selected(table, condition, f"; it has {listed(examples[::-1], most=3)}" if examples else "")
    return selected


def as_expression(table: TableRecord, data: Table, condition: str, now: datetime | None) -> pl.Expr | pl.Series:
    """Return the condition as a filter of `data`, which has the partition keys and no other column."""
    if not table.partition_keys:
        raise UsageError(f"{table.name} has no partition keys, so it takes no partition filter")
    sql = condition
    if re.fullmatch(rf"{_PAIR}(?:[/,]{_PAIR})*/?", condition):
        pairs = (partition_of(f"{key}={value}/").popitem() for key, value in re.findall(_PAIR, condition))
        sql = " and ".join(f"`{key}` <=> {_literal(value)}" for key, value in pairs)
    try:
        return SqlSession({PRIMARY: data}, run_time(now)).predicate(sql)
    except RuleError as error:
        keys = listed([key.name for key in table.partition_keys])
        raise UsageError(f"cannot use the partition filter, which may name {keys}: {error}") from None


def _literal(value: str | None) -> str:
    return "null" if value is None else "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"


def none_selected(table: TableRecord, condition: str, advice: str = "") -> SourceError:
    return SourceError(f"no partition of {table.name} matches {condition}{advice}")
