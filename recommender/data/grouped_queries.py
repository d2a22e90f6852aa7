"""Answers the recommender's own grouped queries for all batches in one pass, where SQL would run each on each."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple, Protocol

import polars as pl

from dqdl.errors import RuleError
from dqdl.frames.columns import column
from dqdl.frames.dtypes import from_polars
from dqdl.sources.table import Table
from dqdl.sql.session import SqlSession
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.types import Kind

BATCH, ROWS = "batch_number", "row_count"
_WIDEST_DECIMAL = 28  # digits; SQL's mean of a wider one may overflow

Function = Literal["count", "mean", "mean size"]
Filter = Callable[[pl.DataFrame, str], pl.DataFrame]  # keeps the rows that meet a condition in SQL

_FUNCTIONS: dict[Function, Callable[[pl.Expr], pl.Expr]] = {
    "count": lambda value: value.count(),
    "mean": lambda value: value.cast(pl.Float64).mean(),
    "mean size": lambda value: value.abs().cast(pl.Float64).mean(),
}


class Aggregate(NamedTuple):
    function: Function
    column: str


class GroupedQuery(Protocol):
    """A query for one number that follows from a table's groups."""

    @property
    def sql(self) -> str: ...

    @property
    def keys(self) -> tuple[str, ...]: ...

    @property
    def aggregates(self) -> Sequence[Aggregate]: ...

    def amounts(self, groups: pl.DataFrame, where: Filter) -> pl.DataFrame:
        """Return pairs of a batch and an amount, which add up to each batch's answer.

        The groups have their `BATCH`, each `key`, their `ROWS`, and last the aggregates.
        """


def key(place: int) -> str:
    return f"key_{place}"


def answers(queries: Iterable[GroupedQuery], now: datetime, table: Table, by: str | None) -> dict[str, Counter[int]]:
    """Return each batch's answer, by the query's SQL. A query that might mean something else here is left out.

    The column `by` has the number of each row's batch. Without one, all are of batch 0.
    """
    alike: defaultdict[tuple[str, ...], list[GroupedQuery]] = defaultdict(list)
    for query in queries:
        if _is_plain(query, table, now):
            alike[query.keys].append(query)
    found = {}
    for keys, sharers in alike.items():
        aggregates = dict.fromkeys(each for query in sharers for each in query.aggregates)
        names = {each: f"aggregate_{place}" for place, each in enumerate(aggregates)}
        # The engine will say what is wrong.
        with suppress(RuleError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
            groups = _groups(table, by, keys, names)
            for query in sharers:
                own = groups.select(pl.exclude(names.values()), *(names[each] for each in query.aggregates))
                totals = query.amounts(own, partial(_where, now)).group_by(BATCH).sum()
                found[query.sql] = Counter(dict(totals.iter_rows()))
    return found


def _is_plain(query: GroupedQuery, table: Table, now: datetime) -> bool:
    """Whether the SQL is sound, and sees each column just as its values."""
    try:
        SqlSession({PRIMARY: table}, now).vet(query.sql, {}, is_condition=False)
    except RuleError:
        return False
    names = (*query.keys, *(each.column for each in query.aggregates))
    return all(
        name in table.stored_schema and not table.is_mixed(name) and _is_simple(table.dtype(name)) for name in names
    )


def _is_simple(dtype: pl.DataType) -> bool:
    is_too_fine = getattr(dtype, "time_unit", None) == "ns" or getattr(dtype, "precision", 0) > _WIDEST_DECIMAL
    return not is_too_fine and from_polars(dtype).kind is not Kind.OTHER


def _groups(table: Table, by: str | None, keys: Sequence[str], names: Mapping[Aggregate, str]) -> pl.DataFrame:
    values = {BATCH: column(by)} if by else {}
    values |= {key(place): table.value(name) for place, name in enumerate(keys)}
    read = {name: table.value(each.column) for each, name in names.items()}
    aggregates = (_FUNCTIONS[each.function](pl.col(name)) for each, name in names.items())
    grouped = table.frame.select(**values, **read).group_by(list(values))
    groups = grouped.agg(pl.len().alias(ROWS), *aggregates).collect(engine="streaming")
    return groups if by else groups.with_columns(**{BATCH: 0})


def _where(now: datetime, rows: pl.DataFrame, condition: str) -> pl.DataFrame:
    return rows.filter(SqlSession({PRIMARY: Table("groups", rows.lazy())}, now).predicate(condition))
