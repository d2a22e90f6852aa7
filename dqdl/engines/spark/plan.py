"""A scan of a table, with a join for each expression that looks beyond its own row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as st

from dqdl.engines.pushdown.passes import own_parts
from dqdl.engines.spark.expressions import clock_in_utc, translate
from dqdl.engines.spark.literals import text
from dqdl.engines.spark.nested_values import comparable
from dqdl.engines.spark.tables import ROW, SparkTable
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import TRUE, Expr, Field, View

if TYPE_CHECKING:
    from dqdl.engines.spark.sql.session import SparkSqlSession

ORDER = "_dqdl_order"
_JOINED = (ex.InTable, ex.Repeated, ex.InQuery)


class PlanLookups(Protocol):
    """What a plan needs of its run. `SparkLookups` says what each returns."""

    @property
    def sql(self) -> SparkSqlSession: ...

    def plan(self, table: str, expressions: Iterable[Expr]) -> SparkPlan: ...

    def simplified(self, expression: Expr) -> Expr: ...

    def fields_of(self, expression: Expr) -> list[Field]: ...

    def returned(self, query: str) -> DataFrame: ...


class SparkPlan:
    """A scan that serves these `expressions` and their parts. `ORDER` rises with a row's place in the table."""

    def __init__(self, table: SparkTable, expressions: Iterable[Expr], lookups: PlanLookups) -> None:
        self.table, self._lookups = table, lookups
        parts = dict.fromkeys(own_parts(expressions))
        fields = list(dict.fromkeys(field for part in parts for field in lookups.fields_of(part)))
        self._names: dict[Expr, str] = {}
        self._is_numbered = ex.RowNumber() in parts
        scan = table.scan(fields, numbered=self._is_numbered)
        columns = [_column(table, scan, field).alias(self.name(field)) for field in fields]
        self._nanoseconds = {}
        for field in fields:
            if field == Field(field.column) and (finer := table.nanoseconds(field.column)) is not None:
                self._nanoseconds[field] = f"{self.name(field)}_ns"
                columns.append(finer.alias(self._nanoseconds[field]))
        if ex.RowDraw() in parts:
            columns.append(F.rand(0).alias(self.name(ex.RowDraw())))
        self._scan = scan.select(*columns, *([ROW] if self._is_numbered else []))
        self._types = {field.name: field.dataType for field in self._scan.schema.fields}

    def name(self, expression: Expr) -> str:
        """Return the name of the column that holds a field as it is stored, or what was looked up."""
        return self._names.setdefault(expression, f"_dqdl_{len(self._names)}")

    def sql(self, expression: Expr) -> str:
        return translate(expression, self._look_up)

    def keys(self, expressions: Sequence[Expr]) -> list[str]:
        """Return what to group by: one for each expression, and then what tells apart times within a microsecond."""
        finer = [
            self._nanoseconds[each] for each in expressions if isinstance(each, Field) and each in self._nanoseconds
        ]
        return [*map(self._key, expressions), *finer]

    def frame(self, expressions: Iterable[Expr], *, ordered: bool = False) -> DataFrame:
        """Return every row, with what `sql` needs for these expressions."""
        frame = self._scan
        if ordered:
            frame = frame.selectExpr("*", f"{ROW if self._is_numbered else 'monotonically_increasing_id()'} AS {ORDER}")
        parts = dict.fromkeys(map(self._lookups.simplified, own_parts(expressions)))
        if conditions := {self.name(part): part.text for part in parts if isinstance(part, ex.SqlCondition)}:
            frame = self._lookups.sql.with_conditions(frame, conditions, self.name)
        for part in parts:
            if isinstance(part, _JOINED):
                frame = self._join(frame, part)
        return frame

    def rows(self, where: Expr, expressions: Iterable[Expr] = (), *, ordered: bool = False) -> DataFrame:
        """Parquet's statistics leave NaN out, so the test is kept from being pushed down to them."""
        frame = self.frame([where, *expressions], ordered=ordered)
        return frame if where == TRUE else frame.where(self.sql(ex.IsTrue(where)))

    def loses_order(self, expressions: Iterable[Expr]) -> bool:
        parts = map(self._lookups.simplified, own_parts(expressions))
        return any(
            isinstance(part, _JOINED) or (isinstance(part, ex.SqlCondition) and self._lookups.sql.joins(part.text))
            for part in parts
        )

    def _look_up(self, expression: Expr) -> str:
        match part := self._lookups.simplified(expression):
            case ex.Field():
                name = self.name(part)
                return clock_in_utc(name) if isinstance(self._types[name], st.TimestampType) else name
            case ex.Nanoseconds(field):
                return f"CAST(coalesce({self._nanoseconds.get(field, 0)}, 0) AS INT)"
            case ex.RowNumber():
                return ROW
            case ex.RowDraw():
                return self.name(part)
            case ex.SqlCondition():
                return self.name(part) if part == expression else f"coalesce({self.name(part)}, false)"
            case ex.QueryKey():
                fields = self._lookups.fields_of(part)
                named = ", ".join(f"{text(field.column)}, {self._key(field)}" for field in fields)
                return f"named_struct({named})" if len(fields) > 1 else self._key(fields[0])
            case ex.Repeated(_, among):
                return f"({self.name(part)} IS NOT NULL AND {self.sql(ex.IsTrue(among))})"
            case ex.InTable() | ex.InQuery():
                return f"({self.name(part)} IS NOT NULL)"
        return self.sql(part)

    def _key(self, expression: Expr) -> str:
        value = self.sql(expression)
        return comparable(value, self._types[self.name(expression)]) if isinstance(expression, Field) else value

    def _join(self, frame: DataFrame, part: ex.InTable | ex.Repeated | ex.InQuery) -> DataFrame:
        match part:
            case ex.Repeated(keys, among):
                ours = self.keys(keys)
                members = counted(self.rows(among, keys), ours).where(f"{COUNT} > 1").drop(COUNT)
            case ex.InTable(keys, table, theirs):
                ours, plan = list(map(self._key, keys)), self._lookups.plan(table, theirs)
                members = counted(plan.frame(theirs), list(map(plan._key, theirs))).drop(COUNT)
            case ex.InQuery(query):
                fields = self._lookups.fields_of(part)
                ours = list(map(self._key, fields))
                members = _as_keys(self._lookups.returned(query), [self._types[self.name(each)] for each in fields])
        name = self.name(part)
        renamed = members.selectExpr(*(f"k{at} AS {name}_{at}" for at in range(len(ours))), f"true AS {name}")
        return frame.join(
            renamed, F.expr(" AND ".join(f"{key} <=> {name}_{at}" for at, key in enumerate(ours))), "left"
        )


COUNT = "n"


def counted(rows: DataFrame, keys: Sequence[str]) -> DataFrame:
    """Return the distinct keys, as k0, k1 and so on, with their `COUNT`."""
    keyed = rows.selectExpr(*(f"{key} AS k{at}" for at, key in enumerate(keys)))
    return keyed.groupBy(*(f"k{at}" for at in range(len(keys)))).agg(F.expr(f"count(1) AS {COUNT}"))


def _as_keys(returned: DataFrame, types: Sequence[st.DataType]) -> DataFrame:
    """Return what a query returns, in the types of the table. A value that its column cannot hold matches no row."""
    returned = returned.toDF(*(f"r{at}" for at in range(len(types))))
    keys, fitting = [], ["true"]
    for field, ours in zip(returned.schema.fields, types, strict=True):
        value = clock_in_utc(field.name) if isinstance(field.dataType, st.TimestampType) else field.name
        theirs, wanted = (
            each.simpleString() if each != st.TimestampType() else "timestamp_ntz" for each in (field.dataType, ours)
        )
        if theirs != wanted and isinstance(ours, st.AtomicType):
            fitting.append(
                "true" if theirs == "void" else f"try_cast(try_cast({value} AS {wanted}) AS {theirs}) <=> {value}"
            )
            value = f"try_cast({value} AS {wanted})"
        keys.append(comparable(value, ours))
    return counted(returned.where(" AND ".join(fitting)), keys).drop(COUNT)


def _column(table: SparkTable, scan: DataFrame, field: Field) -> Column:
    column = table.column(field.column, field.view)
    if not field.path or field.view is not View.VALUE:
        return column
    held = scan.select(column).schema.fields[0].dataType
    for name in field.path:
        assert isinstance(held, st.StructType)
        names, inner = held.fieldNames(), held[name].dataType
        if sum(other.lower() == name.lower() for other in names) > 1:  # Spark would not know which is meant
            column = column.cast(
                st.StructType([st.StructField(f"f{at}", each.dataType) for at, each in enumerate(held)])
            )
            name = f"f{names.index(name)}"
        column, held = column.getField(name), inner
    return column.cast("string") if isinstance(held, st.NullType) else column
