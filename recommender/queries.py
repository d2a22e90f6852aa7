"""The grouped queries that rules hold. Each is SQL for its rule, and can also be answered for all batches at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from dqdl.common.immutables import frozen
from recommender.data.grouped_queries import BATCH, ROWS, Aggregate, Filter, Function, key
from recommender.nodes import sql_name
from recommender.survey.column import SurveyedColumn
from recommender.survey.segments import FEWEST_ROWS

_FUNCTIONS: dict[Function, str] = {"count": "count({})", "mean": "avg({})", "mean size": "avg(abs({}))"}


def _names(columns: Sequence[SurveyedColumn]) -> str:
    return ", ".join(map(sql_name, columns))


def _known(columns: Sequence[SurveyedColumn]) -> str:
    return f"from primary where {' and '.join(f'{sql_name(each)} is not null' for each in columns)}"


@frozen(eq=False)
class _Dependency:
    left: Sequence[SurveyedColumn]
    rights: Sequence[SurveyedColumn]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(each.name for each in (*self.left, *self.rights))

    @property
    def aggregates(self) -> Sequence[Aggregate]:
        return ()

    def _for_each_left(self, groups: pl.DataFrame, amount: pl.Expr) -> pl.DataFrame:
        left = list(map(key, range(len(self.left))))
        return groups.drop_nulls(left).group_by(BATCH, *left).agg(amount=amount).select(BATCH, "amount")


class Versions(_Dependency):
    """How many more versions of the right sides there are than values of the left."""

    @property
    def sql(self) -> str:
        versions = f"select distinct {_names([*self.left, *self.rights])} {_known(self.left)}"
        return f"select count(*) - count(distinct {_names(self.left)}) from ({versions})"

    def amounts(self, groups: pl.DataFrame, where: Filter) -> pl.DataFrame:
        return self._for_each_left(groups, pl.len() - 1)


class OddRows(_Dependency):
    """The number of rows that differ from most of those with their left side."""

    @property
    def sql(self) -> str:
        keys = [f"k{at}" for at in range(1, len(self.left) + 1)]
        named = ", ".join(f"{sql_name(each)} as {name}" for each, name in zip(self.left, keys, strict=True))
        sizes = f"select {named}, count(*) as n {_known(self.left)} group by {_names([*self.left, *self.rights])}"
        odd = f"select sum(n) - max(n) as odd from ({sizes}) group by {', '.join(keys)}"
        return f"select coalesce(sum(odd), 0) from ({odd})"

    def amounts(self, groups: pl.DataFrame, where: Filter) -> pl.DataFrame:
        return self._for_each_left(groups, pl.col(ROWS).sum() - pl.col(ROWS).max())


class SegmentTest(NamedTuple):
    """Tells an odd segment by an aggregate of a column."""

    function: Function
    column: SurveyedColumn
    condition: Callable[[str, str], str]  # SQL, from that of the aggregate and of the segment's value


@frozen(eq=False)
class OddSegments:
    """The number of segments, small ones aside, that any of the tests finds odd."""

    by: SurveyedColumn
    tests: Sequence[SegmentTest]

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.by.name,)

    @property
    def aggregates(self) -> Sequence[Aggregate]:
        return [Aggregate(each.function, each.column.name) for each in self.tests]

    @property
    def sql(self) -> str:
        name = sql_name(self.by)
        aggregates = [_FUNCTIONS[each.function].format(sql_name(each.column)) for each in self.tests]
        odd = f"select {name} {_known([self.by])} group by {name} having {self._is_odd(name, 'count(*)', aggregates)}"
        return f"select count(*) from ({odd})"

    def amounts(self, groups: pl.DataFrame, where: Filter) -> pl.DataFrame:
        is_odd = self._is_odd(key(0), ROWS, groups.columns[-len(self.tests) :])
        return where(groups.drop_nulls(key(0)), is_odd).with_columns(amount=1).select(BATCH, "amount")

    def _is_odd(self, segment: str, rows: str, aggregates: Sequence[str]) -> str:
        tests = (test.condition(each, segment) for test, each in zip(self.tests, aggregates, strict=True))
        return f"{rows} >= {FEWEST_ROWS} and ({' or '.join(tests)})"
