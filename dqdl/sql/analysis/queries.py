"""Whole queries: tables, WITH, joins and set operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial

from sqlglot import exp

from dqdl.common.immutables import frozen
from dqdl.common.names import unknown
from dqdl.errors import RuleError
from dqdl.sources.table import Table
from dqdl.sql.analysis import selects
from dqdl.sql.analysis.constructs import unsupported
from dqdl.sql.analysis.expressions import analyse
from dqdl.sql.analysis.joins import join
from dqdl.sql.analysis.scope import Relation, Scope, ScopeField, ScopeValue
from dqdl.sql.columns import SqlColumn
from dqdl.sql.parser import is_range, table_name
from dqdl.sql.plan import QueryPlan, TableRead
from dqdl.sql.values.coercion import coerced, unified
from dqdl.sql.values.terms import Term, constant_value
from dqdl.sql.values.types import BIGINT


@frozen
class Queries:
    """Turns queries into relations of one plan, with these tables and WITH definitions in sight."""

    plan: QueryPlan
    tables: Mapping[str, Table]
    defined: Mapping[str, Callable[[], Relation]] = field(default_factory=dict)

    def query(self, node: exp.Expr, outer: Scope | None = None) -> Relation:
        queries = self._with(node.args["with_"].expressions, outer) if node.args.get("with_") else self
        if isinstance(node, exp.Select):
            source = queries._from(node, outer)
            return selects.select(node, source, queries.scope(source.fields if source else [], outer), self.plan)
        if isinstance(node, exp.SetOperation):
            relation = queries._set_operation(node, outer)
        elif isinstance(node, exp.Subquery):
            relation = queries.query(node.this, outer)
        elif isinstance(node, exp.Values):
            relation = queries._values(node)
        else:
            raise unsupported(node)
        if not any(node.args.get(part) for part in ("order", "limit", "offset")):
            return relation
        ordering = selects.ordering(node, relation.fields, queries.scope(relation.fields, outer), self.plan)
        return selects.project(relation.fields, [lambda: f"FROM ({relation.sql()}) AS q", *ordering], self.plan)

    def scope(self, fields: Sequence[ScopeField], outer: Scope | None = None) -> Scope:
        return Scope(fields, outer, subquery=self.query)

    def scanned(self, scan: TableRead, table: Table, alias: str) -> Relation:
        def load(name: str) -> ScopeValue:
            column = SqlColumn(table, name)
            return ScopeValue(column.read(partial(self.plan.column, scan, name)), column)

        qualifier = tuple(alias.lower().split("."))
        return Relation(
            [ScopeField.lazy(name, partial(load, name), qualifier) for name in table.columns], lambda: scan.name
        )

    def _with(self, definitions: Sequence[exp.CTE], outer: Scope | None) -> Queries:
        queries = self
        for cte in definitions:
            define = partial(queries._definition, cte, outer)
            queries = replace(queries, defined={**queries.defined, cte.alias.lower(): define})
        return queries

    def _definition(self, cte: exp.CTE, outer: Scope | None) -> Relation:
        return _aliased(_nested(self.query(cte.this, outer), self.plan), cte)

    def _from(self, node: exp.Select, outer: Scope | None) -> Relation | None:
        first_scan = len(self.plan.scans)
        source = self.item(node.args["from_"].this, outer) if node.args.get("from_") else None
        if source:
            source = self._joined(source, node, outer, first_scan)
        for view in node.args.get("laterals") or []:
            source = self._lateral_view(source or Relation([], lambda: "(SELECT 1)"), view, outer)
        return source

    def _joined(self, left: Relation, node: exp.Expr, outer: Scope | None, first_scan: int) -> Relation:
        for step in node.args.get("joins") or []:
            middle = len(self.plan.scans)
            if isinstance(step.this, exp.Lateral) and isinstance(step.this.this, exp.Subquery):
                right = _aliased(self.item(step.this.this, self.scope(left.fields, outer)), step.this)
            else:
                right = self.item(step.this, outer)
            padded = {"LEFT": slice(middle, None), "RIGHT": slice(first_scan, middle), "FULL": slice(first_scan, None)}
            for scan in self.plan.scans[padded.get(step.side, slice(0))]:
                scan.is_padded = True
            left = join(left, right, step, self.scope([], outer), self.plan)
        return left

    def item(self, node: exp.Expr, outer: Scope | None) -> Relation:
        """Return what stands after FROM or JOIN."""
        first_scan = len(self.plan.scans)
        if isinstance(node, exp.Table):
            relation = self._range(node.this.expressions) if is_range(node) else self._table(table_name(node))
        elif isinstance(node, exp.Subquery) and _holds_join(node):
            relation = self.item(node.this, outer)
        else:
            relation = _nested(self.query(node, outer), self.plan)
        return self._joined(_aliased(relation, node), node, outer, first_scan)

    def _table(self, name: str) -> Relation:
        if define := self.defined.get(name.lower()):
            return define()
        aliases = [name] if name in self.tables else [alias for alias in self.tables if alias.lower() == name.lower()]
        if len(aliases) != 1:
            raise RuleError(unknown("table", name, [*self.tables, *self.defined]))
        table = self.tables[aliases[0]]
        return self.scanned(self.plan.scan(table.frame, table.name), table, name)

    def _range(self, args: Sequence[exp.Expr]) -> Relation:
        terms = [coerced(analyse(arg, Scope(clause="range()")), BIGINT, "range()") for arg in args]
        bounds = [constant_value(term, "an argument of range()") for term in terms]
        if not 1 <= len(bounds) <= 3 or None in bounds or bounds[2:] == [0]:
            raise RuleError("range() takes an end, or a start, an end and perhaps a step that is not 0")
        numbers = f"FROM range({', '.join(map(str, bounds))})"
        return _nested(self._by_position([("id", ScopeValue(Term(BIGINT)))], lambda: numbers), self.plan)

    def _lateral_view(self, source: Relation, view: exp.Lateral, outer: Scope | None) -> Relation:
        scope = replace(self.scope(source.fields, outer), clause="LATERAL VIEW")
        columns = selects.generated(view.this, view.alias_column_names, scope, outer=bool(view.args.get("outer")))
        rows = _aliased(_nested(selects.project(columns, [], self.plan, eager=True), self.plan), view)
        return Relation([*source.fields, *rows.fields], lambda: f"({source.sql()} CROSS JOIN {rows.sql()})")

    def _values(self, node: exp.Values) -> Relation:
        rows = [
            [analyse(item, Scope(clause="VALUES")) for item in row.expressions or [row]] for row in node.expressions
        ]
        if len({len(row) for row in rows}) != 1:
            raise RuleError("the rows of VALUES differ in length")
        columns = [unified(column, "VALUES") for column in zip(*rows, strict=True)]
        fields = [(f"col{place}", ScopeValue(column[0])) for place, column in enumerate(columns, 1)]

        def sql() -> str:
            return "VALUES " + ", ".join(
                f"({', '.join(map(self.plan.sql, row))})" for row in zip(*columns, strict=True)
            )

        return self._by_position(fields, sql)

    def _set_operation(self, node: exp.SetOperation, outer: Scope | None) -> Relation:
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        sides = [self.query(node.this, outer), self.query(node.expression, outer)]
        if len(sides[0].fields) != len(sides[1].fields):
            raise RuleError(f"the two sides of {operator} select different numbers of columns")
        pairs = [_alike(left, right, operator) for left, right in zip(*(s.fields for s in sides), strict=True)]

        def side_sql(index: int) -> str:
            selected = ", ".join(self.plan.sql(pair[index].carried) for pair in pairs)
            return f"SELECT {selected} FROM ({sides[index].sql()}) AS q"

        fields = [(column.name, pair[0]) for column, pair in zip(sides[0].fields, pairs, strict=True)]
        return self._by_position(fields, lambda: f"{side_sql(0)} {operator} {side_sql(1)}")

    def _by_position(self, columns: Sequence[tuple[str, ScopeValue]], sql: Callable[[], str]) -> Relation:
        """Return a query whose columns are like these, and have no names in its text."""
        alias, names = self.plan.fresh_name(), [self.plan.fresh_name() for _ in columns]
        fields = [
            ScopeField.lazy(
                label,
                partial(ScopeValue, Term(value.carried.type, sql=name.format, operation=("standard",)), value.origin),
            )
            for name, (label, value) in zip(names, columns, strict=True)
        ]
        return Relation(fields, lambda: f"SELECT * FROM ({sql()}) AS {alias}({', '.join(names)})")


def _alike(first: ScopeField, second: ScopeField, operator: str) -> list[ScopeValue]:
    left, right = first.load(), second.load()
    ours, theirs = left.origin, right.origin
    if ours and theirs and (ours.dtype, ours.usual_type) == (theirs.dtype, theirs.usual_type):
        return [left, right]
    return [ScopeValue(term) for term in unified([left.at(first.item), right.at(second.item)], operator)]


def _holds_join(node: exp.Expr) -> bool:
    """Whether these parentheses are round tables, not round a query."""
    inner = node.this
    return isinstance(inner, exp.Table) or (
        isinstance(inner, exp.Subquery) and bool(inner.args.get("joins") or _holds_join(inner))
    )


def _nested(query: Relation, plan: QueryPlan) -> Relation:
    alias = plan.fresh_name()
    return Relation(query.fields, lambda: f"({query.sql()}) AS {alias}")


def _aliased(relation: Relation, node: exp.Expr) -> Relation:
    if not node.args.get("alias"):
        return relation
    fields = [each for each in relation.fields if not each.is_hidden]
    names = node.alias_column_names or [each.name for each in fields]
    if len(names) != len(fields):
        raise RuleError(f'"{node.alias}" has {len(fields)} columns, but {len(names)} are named')
    qualifier = tuple(node.alias.lower().split("."))
    return Relation(
        [replace(f, name=name, qualifier=qualifier) for f, name in zip(fields, names, strict=True)], relation.sql
    )
