"""Guarded Spark SQL on the tables of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import polars as pl
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import types as st

from dqdl.engines.spark.faults import as_rule_error
from dqdl.engines.spark.literals import quoted
from dqdl.engines.spark.nested_values import holds
from dqdl.engines.spark.settings import DATE_POLICY, is_remote
from dqdl.engines.spark.sql import regex_guard, remote
from dqdl.engines.spark.sql.amending import WRITTEN
from dqdl.engines.spark.sql.empty_tables import Shell
from dqdl.engines.spark.sql.settings import analysing_session, moved
from dqdl.engines.spark.sql.text import rewritten
from dqdl.engines.spark.tables import SparkTable
from dqdl.errors import RuleError
from dqdl.sources.inference.inferred_columns import InferredColumn
from dqdl.sql.counts import PlainFilter, plain_filter
from dqdl.sql.parameters import Parameters, bound
from dqdl.sql.parser import Statement, parse_predicate, parse_query, parse_statement
from dqdl.sql.session import Outline, SqlSession
from dqdl.vocabulary.expressions import PRIMARY, Field, View
from dqdl.vocabulary.probes import SqlProbe, SqlRole
from dqdl.vocabulary.types import DataType

_Reading = dict[str, list[Field]]  # what a statement reads of each table


class SparkSqlSession:
    """Spark's counterpart of `SqlSession`. What is wrong with the SQL itself is a RuleError, with no data value in it.

    The frames are lazy and belong to the tables' session; `as_rule_error` words what goes wrong as they are run.
    """

    def __init__(self, tables: Mapping[str, SparkTable], now: datetime) -> None:
        self._tables, self._now = tables, now.astimezone(UTC)
        self._spark = next(iter(tables.values())).spark
        self._conditions: dict[str, tuple[str, _Reading, Outline]] = {}
        self.odd_columns: dict[str, list[tuple[str, str]]] = {}  # as `SqlSession` gives them, for each text
        self.seconds_allowed: dict[str, float] = {}  # for the SQL with a regex that may yet run away
        self._types: dict[tuple[str, str], st.DataType] = {}

    def query(self, text: str, parameters: Parameters | None = None) -> DataFrame:
        """`:name` in the text stands for a parameter. A table's timestamps come back as instants, read as UTC."""
        return self._run(text, parameters or {}, as_step=False)[0]

    def step(self, text: str, parameters: Parameters) -> tuple[DataFrame, dict[str, InferredColumn]]:
        """As `SqlSession.step`: the rows, and how to read those columns that are a text file's own characters."""
        return self._run(text, parameters, as_step=True)

    def _run(self, text: str, parameters: Parameters, *, as_step: bool) -> tuple[DataFrame, dict[str, InferredColumn]]:
        sql, reading, outline = self._vetted(text, parse_query(text), parameters, is_condition=False, as_step=as_step)
        frame = self._analysed(f"({sql})", reading, {})
        names = frame.columns
        shown = [at for at, name in enumerate(names) if not name.startswith(WRITTEN)]
        picked, copies = [], {name: each for name, each in outline.copies.items() if each.dtype == pl.String}
        if len(shown) == len(names):
            return frame, copies
        for at, name in zip(shown, outline.names, strict=True):
            texts = [place for place, each in enumerate(names) if each.lower() == WRITTEN + names[at].lower()]
            is_copy = name in outline.copies and len(texts) == 1 and names.count(names[at]) == 1
            picked.append(f"c{texts[0] if is_copy else at}")
            copies |= {name: outline.copies[name]} if is_copy else {}
        numbered = frame.toDF(*(f"c{at}" for at in range(len(names))))
        return numbered.select(*picked).toDF(*(names[at] for at in shown)), copies

    def row_filter(self, text: str) -> PlainFilter | None:
        """The query as a sound `plain_filter`, whose rows need not be joined back."""
        if kept := plain_filter(text, self._tables[PRIMARY].columns):
            with suppress(RuleError):  # the query will say what is wrong
                self.fields_of(kept.condition)
                self.odd_columns[text] = self.odd_columns[kept.condition]
                return kept
        return None

    def fields_of(self, condition: str) -> list[Field]:
        """Those of primary that `with_conditions` needs in its frame."""
        if condition not in self._conditions:
            self._conditions[condition] = self._vetted(condition, parse_predicate(condition), {}, is_condition=True)
        return self._conditions[condition][1][PRIMARY]

    def is_of_its_row(self, condition: str) -> bool:
        with suppress(RuleError):
            self.fields_of(condition)
            return not (self.joins(condition) or self._conditions[condition][2].amendments.reads_clock)
        return False

    def probes(self, text: str, role: SqlRole) -> list[SqlProbe]:
        statement = parse_statement(text, is_condition=role == "condition")
        read = self._columns_read(statement, with_primary=role == "condition")
        return SqlSession(self._shells(read), self._now).probes(text, role)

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
        self, text: str, statement: Statement, parameters: Parameters, *, is_condition: bool, as_step: bool = False
    ) -> tuple[str, _Reading, Outline]:
        """The SQL for Spark, what it reads, and what it gives."""
        read = self._columns_read(statement, with_primary=is_condition)
        shells = self._shells(read)
        analyser = SqlSession(shells, self._now)
        outline = analyser.vet(text, parameters, is_condition=is_condition, as_step=as_step)
        self.odd_columns[text] = analyser.odd_columns(text)
        if is_remote(self._spark):
            types: dict[str, set[DataType]] = {}
            for alias, names in read.items():
                for name in names:
                    types.setdefault(name.lower(), set()).add(self._tables[alias].data_type(name))
            remote.require_same_meaning(self._spark, statement, types)
        tables = [self._tables[alias] for alias in read]
        with_values = bound(statement, parameters)
        if seconds := regex_guard.screen_regexes(with_values, tables):
            self.seconds_allowed[text] = seconds
        reading = {alias: [_carried(self._tables[alias], name) for name in names] for alias, names in read.items()}
        texts = ((alias, name) for table, name in outline.amendments.texts for alias in read if shells[alias] is table)
        has_text = self._add_texts(statement, list(dict.fromkeys(texts)), reading)
        columns = [name for names in read.values() for name in names]
        times = {
            name.lower()
            for alias, names in read.items()
            for name in names
            if self._tables[alias].usual_data_type(name).is_time
        }
        policy = str(self._spark.conf.get(DATE_POLICY)).upper()
        sql = rewritten(text, statement, self._now, columns, times, outline.amendments, has_text, parameters, policy)
        return sql, reading, outline

    def _columns_read(self, statement: Statement, *, with_primary: bool) -> dict[str, list[str]]:
        named = statement.tables | ({PRIMARY} if with_primary else set())
        tables = self._tables.items()
        return {alias: statement.columns_among(table.columns) for alias, table in tables if alias.lower() in named}

    def _shells(self, read: Mapping[str, list[str]]) -> dict[str, Shell]:
        return {alias: self._shell(alias, read.get(alias, [])) for alias in self._tables}

    def _add_texts(self, statement: Statement, wanted: list[tuple[str, str]], reading: _Reading) -> bool:
        """String functions see a text file's own characters, which takes a second column. False if it cannot be had."""
        if statement.tolerates_extra_columns:
            for alias, name in wanted:
                reading[alias].append(Field(name, view=View.WRITTEN))
            return True
        for alias, name in wanted:
            if _is_respelled(self._tables[alias], name):
                raise RuleError(f'on Spark, SQL that reads "{name}" as text must name its columns, and not select *')
        return False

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
    """Whether Spark would write any of its values otherwise than the file does."""
    rows = table.scan([Field(name, view=View.USUAL), Field(name, view=View.WRITTEN)])
    return not rows.where(table.column(name, View.USUAL).cast("string") != table.column(name, View.WRITTEN)).isEmpty()


def _carried(table: SparkTable, name: str) -> Field:
    return Field(name, view=View.KEY if table.is_mixed(name) else View.VALUE)


def _name_in_sql(field: Field) -> str:
    return quoted(WRITTEN + field.column if field.view is View.WRITTEN else field.column)


def _unformatted(sql: str) -> str:
    """pyspark fills in frames as `str.format` would."""
    return sql.replace("{", "{{").replace("}", "}}")


@contextmanager
def _as_rule_errors() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        raise as_rule_error(error) from error
