"""Guarded Spark SQL on the tables of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import types as st

from dqdl.engines.spark.faults import as_rule_error
from dqdl.engines.spark.literals import quoted
from dqdl.engines.spark.nesting import holds
from dqdl.engines.spark.settings import DATE_POLICY, is_remote
from dqdl.engines.spark.sql import remote, screening, uses
from dqdl.engines.spark.sql.settings import analysing_session, moved
from dqdl.engines.spark.sql.shells import Shell
from dqdl.engines.spark.sql.text import rewritten
from dqdl.engines.spark.tables import SparkTable
from dqdl.errors import RuleError
from dqdl.sql.parameters import Parameters, bound
from dqdl.sql.parsing import Statement, filter_of, parse_predicate, parse_query
from dqdl.sql.session import SqlSession
from dqdl.vocabulary.expressions import PRIMARY, Field, View
from dqdl.vocabulary.types import DataType

_Reading = dict[str, list[Field]]  # what a statement reads of each table


class SparkSqlSession:
    """The twin of `SqlSession`. What is wrong with the SQL itself is a RuleError, with no data value in it.

    The frames are lazy and belong to the tables' session; `as_rule_error` words what goes wrong as they are run.
    """

    def __init__(self, tables: Mapping[str, SparkTable], now: datetime) -> None:
        self._tables, self._now = tables, now.astimezone(UTC)
        self._spark = next(iter(tables.values())).spark
        self._conditions: dict[str, tuple[str, _Reading]] = {}
        self.seconds_allowed: dict[str, float] = {}  # for the SQL with a regex that may yet run away
        self._types: dict[tuple[str, str], st.DataType] = {}

    def query(self, text: str, parameters: Parameters | None = None) -> DataFrame:
        """`:name` in the text stands for a parameter. A table's timestamps come back as instants, read as UTC."""
        sql, reading = self._vetted(text, parse_query(text), parameters or {}, is_condition=False)
        return self._analysed(f"({sql})", reading, {})

    def row_filter(self, text: str) -> str | None:
        """The condition of `select * from primary where ...`, which spares joining the rows back."""
        if condition := filter_of(text):
            with suppress(RuleError):  # more than a condition follows, or the query will say what is wrong
                self.fields_of(condition)
                return condition
        return None

    def fields_of(self, condition: str) -> list[Field]:
        """Those of primary that `with_conditions` needs in its frame."""
        if condition not in self._conditions:
            self._conditions[condition] = self._vetted(condition, parse_predicate(condition), {}, is_condition=True)
        return self._conditions[condition][1][PRIMARY]

    def joins(self, condition: str) -> bool:
        return parse_predicate(condition).has_subquery

    def with_conditions(
        self, rows: DataFrame, conditions: Mapping[str, str], name: Callable[[Field], str]
    ) -> DataFrame:
        """Primary's `rows` with a column for each of these conditions. `name` gives a field's column in them."""
        fields = dict.fromkeys(field for condition in conditions.values() for field in self.fields_of(condition))
        reading: _Reading = {}
        for condition in filter(self.joins, conditions.values()):
            for alias, read in self._conditions[condition][1].items():
                reading[alias] = list(dict.fromkeys([*reading.get(alias, ()), *read]))
        shown = ", ".join(["*", *(self._shown(PRIMARY, field, name(field)) for field in fields)])
        tests = (f"({self._conditions[condition][0]}) AS {column}" for column, condition in conditions.items())
        selected = _unformatted(f"SELECT {', '.join([*rows.columns, *tests])} FROM (SELECT {shown}")
        return self._analysed(
            f"{selected} FROM {{rows}}) AS {quoted(PRIMARY)}", reading, {"rows": rows}, is_template=True
        )

    def _vetted(
        self, text: str, statement: Statement, parameters: Parameters, *, is_condition: bool
    ) -> tuple[str, _Reading]:
        """The SQL for Spark, and what it reads."""
        named = statement.tables | ({PRIMARY} if is_condition else set())
        read = {
            alias: statement.columns_among(table.columns)
            for alias, table in self._tables.items()
            if alias.lower() in named
        }
        shells = {alias: self._shell(alias, read.get(alias, [])) for alias in self._tables}
        SqlSession(shells, self._now).vet(text, parameters, is_condition=is_condition)
        if is_remote(self._spark):
            types: dict[str, set[DataType]] = {}
            for alias, names in read.items():
                for name in names:
                    types.setdefault(name.lower(), set()).add(self._tables[alias].dtype(name))
            remote.require_same_meaning(self._spark, statement, types)
        tables = [self._tables[alias] for alias in read]
        with_values = bound(statement, parameters)
        if seconds := screening.screen_regexes(with_values, tables):
            self.seconds_allowed[text] = seconds
        reading = {alias: list(map(Field, names)) for alias, names in read.items()}
        renamed = self._spelled_dates(with_values, reading)
        columns = [name for names in read.values() for name in names]
        times = {
            name.lower() for alias, names in read.items() for name in names if self._tables[alias].dtype(name).is_time
        }
        policy = str(self._spark.conf.get(DATE_POLICY)).upper()
        return rewritten(text, statement, self._now, columns, times, renamed, parameters, policy), reading

    def _spelled_dates(self, statement: Statement, reading: _Reading) -> dict[int, str]:
        """String functions see a CSV's dates as the file has them, which takes a second column."""
        renamed = {}
        for alias, fields in reading.items():
            table = self._tables[alias]
            spelled = {
                each.column.lower(): each.column
                for each in fields
                if each.column in table.text_columns and table.dtype(each.column).is_time
            }
            for name, column in spelled.items():
                aliases = uses.other_names(statement, name)
                if uses.as_text(statement, aliases, self._now) and _is_respelled(table, column):
                    raise RuleError(f'on Spark, SQL that reads the dates of "{column}" as text cannot rename it first')
            for node in uses.as_text(statement, spelled, self._now):
                if statement.reads_every_column:
                    raise RuleError(f'on Spark, SQL that reads the dates of "{node.name}" as text cannot also select *')
                written = Field(spelled[node.name.lower()], view=View.WRITTEN)
                fields += [written] if written not in fields else []
                renamed[node.this.meta["start"]] = _name_in_sql(written)
        return renamed

    def _shell(self, alias: str, names: list[str]) -> Shell:
        table = self._tables[alias]
        table.confirm(names)
        if unknown := [name for name in names if (alias, name) not in self._types]:
            fields = table.scan(map(Field, unknown)).select(*map(table.column, unknown)).schema.fields
            self._types |= {(alias, name): field.dataType for name, field in zip(unknown, fields, strict=True)}
        return Shell.of(table, {name: self._types[alias, name] for name in names})

    def _shown(self, alias: str, field: Field, column: str) -> str:
        match self._types[alias, field.column] if field.view is View.VALUE else None:
            case st.TimestampNTZType():
                column = f"CAST({column} AS TIMESTAMP)"
            # These change no value. They keep filters from Parquet's statistics, which leave NaN out.
            case st.FloatType() | st.DoubleType():
                column = f"nanvl({column}, CAST('NaN' AS FLOAT))"
            case st.StructType() as held if holds(held, lambda each: isinstance(each, st.FloatType | st.DoubleType)):
                column = f"IF({column} IS NULL, NULL, {column})"
        return f"{column} AS {_name_in_sql(field)}"

    def _analysed(
        self, sql: str, reading: _Reading, frames: dict[str, DataFrame], *, is_template: bool = False
    ) -> DataFrame:
        """Each table is defined by WITH, so no name in the SQL reaches the catalog."""
        definitions = []
        for place, (alias, fields) in enumerate(reading.items()):
            table = self._tables[alias]
            columns = (table.column(field.column, field.view).alias(f"c{at}") for at, field in enumerate(fields))
            frames[f"t{place}"] = table.scan(fields).select(*columns)
            shown = ", ".join(self._shown(alias, field, f"c{at}") for at, field in enumerate(fields)) or "true"
            definitions.append(_unformatted(f"{quoted(alias)} AS (SELECT {shown}") + f" FROM {{t{place}}})")
        template = sql if is_template or not frames else _unformatted(sql)
        with _as_rule_errors():
            analyser = analysing_session(self._spark)
            frames = {name: moved(frame, analyser) for name, frame in frames.items()}
            result = analyser.sql(
                f"WITH {', '.join(definitions)} {template}" if definitions else template, None, **frames
            )
            return moved(result, self._spark)


def _is_respelled(table: SparkTable, name: str) -> bool:
    """Whether Spark would write any of its times otherwise than the file does."""
    rows = table.scan([Field(name), Field(name, view=View.WRITTEN)])
    return not rows.where(table.column(name).cast("string") != table.column(name, View.WRITTEN)).isEmpty()


def _name_in_sql(field: Field) -> str:
    return quoted(field.column if field.view is View.VALUE else f"_dqdl_written {field.column}")


def _unformatted(sql: str) -> str:
    """pyspark fills in frames as `str.format` would."""
    return sql.replace("{", "{{").replace("}", "}}")


@contextmanager
def _as_rule_errors() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        raise as_rule_error(error) from error
