"""Evaluate Spark SQL on the tables of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import Generic, NamedTuple, TypeVar

import polars as pl

from dqdl.common.names import distinct, unknown
from dqdl.errors import RuleError
from dqdl.frames.columns import column
from dqdl.sources.inference.inferred_columns import InferredColumn
from dqdl.sources.table import Table
from dqdl.sql.analysis import constructs
from dqdl.sql.analysis.expressions import condition
from dqdl.sql.analysis.impossible_comparisons import refuse_impossible_comparisons
from dqdl.sql.analysis.queries import Queries
from dqdl.sql.analysis.scope import Relation, Scope, ScopeField, ScopeValue
from dqdl.sql.columns import SqlColumn, presented
from dqdl.sql.counts import plain_filter
from dqdl.sql.functions.generators import GENERATORS
from dqdl.sql.functions.lambdas import HIGHER_ORDER
from dqdl.sql.functions.registry import check_name, known_names
from dqdl.sql.parameters import Parameters, bound
from dqdl.sql.parser import Statement, bounded_depth, parse_predicate, parse_query, parse_statement
from dqdl.sql.plan import QueryPlan, TableRead
from dqdl.sql.probes import Prober
from dqdl.sql.summaries import Lift, QuerySummary, summary_of
from dqdl.sql.values.amendments import AMENDMENTS, Amendments, Use
from dqdl.sql.values.terms import NOW, ConstantTerm, Term, to_polars
from dqdl.sql.values.types import BIGINT, Type
from dqdl.storage.failures import without_plan
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.probes import SqlProbe, SqlRole

_SPECIAL_FORMS = (*GENERATORS, *HIGHER_ORDER, "from_json", "grouping", "grouping_id", "range", "struct")
T = TypeVar("T")


class Outline(NamedTuple):
    """What a query gives, and what an engine that runs it must know of it."""

    amendments: Amendments
    names: list[str]
    copies: dict[str, InferredColumn]  # the columns that come as a text file has them, each with how it is read


class Parts(NamedTuple, Generic[T]):
    parts: list[T]
    copies: dict[str, InferredColumn]


class SqlSession:
    """Runs SQL on the tables of one run.

    `tables` holds "primary" and the references by alias. Every failure of the SQL itself is a RuleError.
    """

    def __init__(self, tables: Mapping[str, Table], now: datetime) -> None:
        self._tables = tables
        self._now = now.astimezone(UTC)
        self._odd_uses: dict[str, list[Use]] = {}

    def prepare(self, texts: Iterable[str]) -> None:
        """Settle the types of all columns that these predicates and queries may read, in one pass per table."""
        readers: list[tuple[Statement, frozenset[str]]] = []
        for text in texts:
            with suppress(RuleError):
                readers.append(((query := parse_query(text)), query.tables))
                continue
            with suppress(RuleError):
                readers.append(((predicate := parse_predicate(text)), predicate.tables | {PRIMARY}))
        for alias, table in self._tables.items():
            statements = [statement for statement, tables in readers if alias.lower() in tables]
            table.confirm({name for statement in statements for name in statement.columns_among(table.columns)})

    def predicate(self, text: str) -> pl.Expr | pl.Series:
        """Return an elementwise expression over primary's frame or, given a subquery, a value for each of its rows."""
        statement = parse_predicate(text)
        self.prepare([text])
        with self._analysing(text, statement):
            if statement.has_subquery:
                return _with_plan(partial(self._predicate_values, statement)).to_series()
            return self._predicate_expr(statement)

    def is_of_its_row(self, text: str) -> bool:
        """Return whether the text is a sound predicate that has no subquery and does not read the clock."""
        with suppress(RuleError):
            if not parse_predicate(text).has_subquery:
                return not self.vet(text, {}, is_condition=True).amendments.reads_clock
        return False

    def row_filter(self, text: str) -> tuple[list[str], pl.Expr | pl.Series] | None:
        """Return the columns and the predicate of a `plain_filter`, whose rows need not be joined back."""
        if kept := plain_filter(text, self._tables[PRIMARY].columns):
            with suppress(RuleError):  # the query will say what is wrong
                test = self.predicate(kept.condition).fill_null(value=False)
                self._odd_uses[text] = self._odd_uses[kept.condition]
                return kept.columns, test
        return None

    def query(
        self, text: str, limit: int | None = None, read: Mapping[str, pl.LazyFrame] | None = None
    ) -> pl.DataFrame:
        """Run a query and return at most `limit` rows. A table's column keeps its own name and type.

        `read` has, by name, the columns of those of its `scans` that the caller has made already.
        """
        statement = parse_query(text)
        self.prepare([text])
        with self._analysing(text, statement):
            return _with_plan(partial(self._query_rows, statement, limit, read or {}))

    def scans(self, text: str) -> list[TableRead]:
        """Return what a query would read, so that another pass can read it. A faulty one reads nothing."""
        plan = QueryPlan(cautious=False)
        with suppress(RuleError), self._analysing(text, statement := parse_query(text)):
            self._planned(statement, plan)
            return plan.scans
        return []

    def summary(self, text: str, lift: Lift) -> QuerySummary | None:
        """Return the requests that answer a query which only aggregates one table. A faulty one has none."""
        with suppress(RuleError), self._analysing(text, statement := parse_query(text)):
            self._planned(statement, QueryPlan(cautious=False))
            return summary_of(statement.tree, Queries(QueryPlan(cautious=False), self._tables), lift)
        return None

    def query_in_parts(self, text: str, parameters: Parameters, keep: Callable[[pl.DataFrame], T]) -> list[T]:
        """Run a query of any size, and return what `keep` makes of each part. `:name` stands for a parameter."""
        return self._in_parts(text, parameters, keep, as_step=False).parts

    def step(self, text: str, parameters: Parameters, keep: Callable[[pl.DataFrame], T]) -> Parts[T]:
        """Run a query as `query_in_parts` does, for rows that will be stored.

        A cast or a sum that would lose a value raises, and a text file's column that is only handed on stays text.
        """
        return self._in_parts(text, parameters, keep, as_step=True)

    def _in_parts(
        self, text: str, parameters: Parameters, keep: Callable[[pl.DataFrame], T], *, as_step: bool
    ) -> Parts[T]:
        from dqdl.sql.database import run_in_parts

        def evaluate(plan: QueryPlan) -> Parts[T]:
            sql, columns, copies = self._planned(statement, plan, copying=as_step)
            return Parts(run_in_parts(plan, sql, lambda part: keep(part.select(_named(columns)))), copies)

        statement = bound(parse_query(text), parameters)
        self.prepare([text])
        with self._analysing(text, statement, Amendments(is_strict=as_step)):
            return _with_plan(evaluate)

    def vet(self, text: str, parameters: Parameters, *, is_condition: bool, as_step: bool = False) -> Outline:
        """Raise what analysis finds wrong, for an engine that runs the SQL itself.

        That engine may also look at parts whose values nothing uses, which analysis passes over.
        """
        statement = bound(parse_statement(text, is_condition=is_condition), parameters)
        outline = Outline(Amendments(is_strict=as_step, traces=True), [], {})
        with self._analysing(text, statement, outline.amendments):
            if not is_condition:
                _, columns, copies = self._planned(statement, QueryPlan(cautious=False), copying=as_step)
                outline = outline._replace(names=list(columns), copies=copies)
            elif statement.has_subquery:
                self._predicate_query(statement, QueryPlan(cautious=False))
            else:
                self._predicate_expr(statement)
        for name in statement.tables.difference(map(str.lower, self._tables)):
            raise RuleError(unknown("table", name, self._tables))
        for name in statement.functions.difference(known_names(), _SPECIAL_FORMS):
            check_name(name)
        return outline

    def odd_columns(self, text: str) -> list[tuple[str, str]]:
        """Return each table and column whose odd values were null to this SQL, which has been run or vetted."""
        uses = self._odd_uses.get(text, ())
        found = ((alias, use.name) for use in uses for alias, table in self._tables.items() if table is use.table)
        return list(dict.fromkeys(found))

    def probes(self, text: str, role: SqlRole) -> list[SqlProbe]:
        """Return the counts that would show what this SQL passes over in silence. Faulty SQL has none."""
        is_condition = role == "condition"
        with suppress(RuleError):
            statement = parse_statement(text, is_condition=is_condition)
            found = Amendments()
            if self._reads_text(statement):
                found = self.vet(text, {}, is_condition=is_condition).amendments
            prober = Prober(statement, cache(self._selected), is_condition=is_condition)
            shared = prober.shared_values(text, self._tables[PRIMARY]) if role == "rows" else ()
            return list(dict.fromkeys([*prober.casts(found), *prober.nulls_under_not_in(), *shared]))
        return []

    def _reads_text(self, statement: Statement) -> bool:
        """Return whether a column that the statement names may hold text. It spares the others a second analysis."""
        tables = (each for alias, each in self._tables.items() if alias == PRIMARY or alias.lower() in statement.tables)
        dtypes = (table.dtype(name) for table in tables for name in statement.columns_among(table.columns))
        return not all(dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean for dtype in dtypes)

    def _selected(self, query: str) -> dict[str, ScopeValue] | None:
        with suppress(RuleError):
            return self.analysed(query, QueryPlan(cautious=False), is_condition=False)[1]
        return None

    def analysed(self, text: str, plan: QueryPlan, *, is_condition: bool) -> tuple[Relation, dict[str, ScopeValue]]:
        """Return a query's relation with its columns by name, or the primary table with a condition's one value.

        It is for a plan that writes the SQL of another system.
        """
        statement = parse_statement(text, is_condition=is_condition)
        with self._analysing(text, statement):
            queries = Queries(plan, self._tables)
            if is_condition:
                table = self._tables[PRIMARY]
                rows = queries.scanned(plan.scan(table.frame, table.name), table, PRIMARY)
                return rows, {"": ScopeValue(condition(statement.tree, queries.scope(rows.fields)))}
            relation = queries.query(statement.tree)
            names = distinct([field.name for field in relation.fields], blank="", copy="{} ({})")
            return relation, {name: field.load() for name, field in zip(names, relation.fields, strict=True)}

    def _query_rows(
        self, statement: Statement, limit: int | None, read: Mapping[str, pl.LazyFrame], plan: QueryPlan
    ) -> pl.DataFrame:
        sql, columns, _ = self._planned(statement, plan)
        for scan in plan.scans:
            if scan.name in read and not plan.is_cautious:
                scan.frame, scan.columns = read[scan.name], {name: pl.col(name) for name in scan.columns}
        return _run(plan, f"{sql} LIMIT {'ALL' if limit is None else limit}").select(_named(columns))

    def _planned(
        self, statement: Statement, plan: QueryPlan, *, copying: bool = False
    ) -> tuple[str, dict[str, pl.Expr], dict[str, InferredColumn]]:
        """Return DuckDB's query, expressions that restore its columns' names and types, and the copied columns."""
        relation = Queries(plan, self._tables).query(statement.tree)
        # Spark lets a name repeat, but a frame does not. A copy named `id_2` could be taken for a column of the table.
        names = distinct([field.name for field in relation.fields], blank="", copy="{} ({})")
        copying &= statement.tolerates_extra_columns
        terms, columns, copies = [], {}, {}
        for at, (name, value) in enumerate(zip(names, [field.load() for field in relation.fields], strict=True)):
            origin, written = value.origin, value.carried.written
            if copying and origin and origin.name in origin.table.text_columns and (written or origin.is_text):
                terms.append(written() if written else value.carried)
                columns[name], copies[name] = pl.nth(at), origin.table.reading(origin.name)
            else:
                terms.append(value.carried)
                columns[name] = _restored(pl.nth(at), value)
        selected = ", ".join(f"{plan.sql(term)} AS r{index}" for index, term in enumerate(terms))
        return f"SELECT {selected} FROM ({relation.sql()}) AS q", columns, copies

    def _predicate_expr(self, statement: Statement) -> pl.Expr:
        table = self._tables[PRIMARY]

        def load(name: str) -> ScopeValue:
            source = SqlColumn(table, name)
            return ScopeValue(source.read(_leaf), source)

        fields = [ScopeField.lazy(name, partial(load, name), (PRIMARY,)) for name in table.columns]
        term = condition(statement.tree, Scope(fields))
        truth = to_polars(term)
        if isinstance(term, ConstantTerm) and table.columns:  # a literal alone would count as one row
            return pl.when(column(table.columns[0]).is_null()).then(truth).otherwise(truth)
        return truth

    def _predicate_values(self, statement: Statement, plan: QueryPlan) -> pl.DataFrame:
        return _run(plan, self._predicate_query(statement, plan))

    def _predicate_query(self, statement: Statement, plan: QueryPlan) -> str:
        table = self._tables[PRIMARY]
        index_name = distinct([*table.columns, "row"])[-1]
        scan = plan.scan(table.frame.with_row_index(index_name), table.name)
        index = plan.column(scan, index_name, pl.col(index_name).cast(pl.Int64), BIGINT)
        queries = Queries(plan, self._tables)
        truth = condition(statement.tree, queries.scope(queries.scanned(scan, table, PRIMARY).fields))
        return f"SELECT {plan.sql(truth)} AS kept FROM {scan.name} ORDER BY {plan.sql(index)}"

    @contextmanager
    def _analysing(self, text: str, statement: Statement, found: Amendments | None = None) -> Iterator[None]:
        constructs.check(statement.tree)
        refuse_impossible_comparisons(statement.tree)
        found = found or Amendments()
        tokens = NOW.set(self._now), AMENDMENTS.set(found)
        try:
            with bounded_depth():
                yield
        except RuleError as error:
            raise RuleError(without_plan(error), error.values or found.lost) from error.__cause__
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise RuleError("the SQL cannot be evaluated on these values") from error  # Polars would quote them
        finally:
            NOW.reset(tokens[0])
            AMENDMENTS.reset(tokens[1])
        self._odd_uses[text] = [use for use in found.uses.values() if use.is_mixed and use.needs_value]


def _named(columns: Mapping[str, pl.Expr]) -> list[pl.Expr]:
    return [value.alias(name) for name, value in columns.items()]


def _leaf(value: pl.Expr, kind: Type, written: Callable[[], Term] | None = None) -> Term:
    return Term(kind, kernel=lambda: value, written=written)


def _with_plan(evaluate: Callable[[QueryPlan], T]) -> T:
    plan = QueryPlan(cautious=False)
    try:
        return evaluate(plan)
    except RuleError:
        if not plan.took_risks:
            raise
    return evaluate(QueryPlan(cautious=True))


def _run(plan: QueryPlan, sql: str) -> pl.DataFrame:
    from dqdl.sql.database import run

    return run(plan, sql)


def _restored(result: pl.Expr, value: ScopeValue) -> pl.Expr:
    return value.origin.restore(result) if value.origin else presented(result, value.carried.type)
