"""Queries that only sum up one table's rows in one value, and so can be answered by requests in the shared scan."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl
from sqlglot import exp

from dqdl.sql.analysis.aggregation import has_aggregate
from dqdl.sql.analysis.expressions import analyse, condition
from dqdl.sql.analysis.queries import Queries
from dqdl.sql.analysis.scope import Scope, name_parts
from dqdl.sql.parser import has_only
from dqdl.sql.plan import QueryPlan
from dqdl.sql.values.terms import Term, to_polars
from dqdl.sql.values.types import DOUBLE
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import TRUE, Expr, IsNull, IsTrue

Lift = Callable[[pl.Expr], Expr]
"""Makes an expression of the vocabulary from one over the table's frame."""


class ScanAggregate(NamedTuple):
    request: rq.Request[Any]
    value: Callable[[Any], object]  # from the request's answer


class QuerySummary(NamedTuple):
    """Requests, and what makes the query's one value of their answers, in order."""

    requests: Sequence[rq.Request[Any]]
    value: Callable[[Sequence[object]], object]


def summary_of(tree: exp.Expr, queries: Queries, lift: Lift) -> QuerySummary | None:
    """Return the summary that a sound query asks for, or None if it takes more than requests can give."""
    if not (_selects(tree, "where") and len(tree.expressions) == 1 and has_aggregate(tree.expressions[0])):
        return None
    item, source = tree.expressions[0].unalias(), tree.args["from_"].this
    if isinstance(source, exp.Subquery):
        is_plain_count = _is_row_count(item) and not tree.args.get("where") and has_only(source, "this", "alias")
        return _repeated_keys(source.this, queries, lift) if is_plain_count else None
    if (rows := _Rows.of(tree, queries, lift)) is None:
        return None
    term = analyse(item, replace(rows.scope, groups={}, windows={}, clause="SELECT"))
    found = {part: aggregate for part in term.inputs() if (aggregate := rows.aggregate(part))}
    if not term.type.is_numeric or not found or len(found) < len(term.inputs()):
        return None
    return QuerySummary([each.request for each in found.values()], partial(_value, term, found))


def _value(term: Term, aggregates: Mapping[Term, ScanAggregate], answers: Sequence[object]) -> object:
    values = pl.DataFrame(
        pl.Series(str(at), [aggregate.value(answer)], part.type.polars)
        for at, ((part, aggregate), answer) in enumerate(zip(aggregates.items(), answers, strict=True))
    )
    return values.select(to_polars(term, {part: pl.col(str(at)) for at, part in enumerate(aggregates)})).item()


def _repeated_keys(grouping: exp.Expr, queries: Queries, lift: Lift) -> QuerySummary | None:
    """Count the rows of `select ... group by KEYS having count(*) > 1`, the usual search for duplicates."""
    group, having = grouping.args.get("group"), grouping.args.get("having")
    if not (group and having and _selects(grouping, "where", "group", "having") and has_only(group, "expressions")):
        return None
    test, items = having.this, [item.unalias() for item in grouping.expressions]
    if not (isinstance(test, exp.GT) and _is_row_count(test.this) and test.expression == exp.Literal.number(1)):
        return None
    if not all(type(item) is exp.Column or _is_row_count(item) for item in items):
        return None
    if (rows := _Rows.of(grouping, queries, lift)) is None:
        return None
    keys = []
    for key in group.expressions:
        found = rows.scope.find(name_parts(key)) if isinstance(key, exp.Column) else None
        if not found or found[2] or (value := rows.value(found[0].load().carried)) is None:
            return None
        keys.append(value)
    request = rq.Frequencies(tuple(keys), where=rows.kept, table=rows.table)
    return QuerySummary([request], lambda answers: sum(map(_repeated, answers)))


def _repeated(repeats: Any) -> int:
    return int(repeats.distinct - repeats.once)


class _Rows(NamedTuple):
    """The rows of one table that pass a query's WHERE."""

    table: str
    scope: Scope
    plan: QueryPlan
    lift: Lift
    kept: Expr = TRUE

    @classmethod
    def of(cls, select: exp.Expr, queries: Queries, lift: Lift) -> _Rows | None:
        source = select.args["from_"].this
        if not (isinstance(source, exp.Table) and source.name in queries.tables and has_only(source, "this", "alias")):
            return None
        if not queries.tables[source.name].columns or any(part is not select for part in select.find_all(exp.Query)):
            return None
        rows = cls(source.name, queries.scope(queries.item(source, None).fields), queries.plan, lift)
        where = select.args.get("where")
        return rows.meeting(condition(where.this, replace(rows.scope, clause="WHERE"))) if where else rows

    def meeting(self, test: Term) -> _Rows | None:
        truth = self.value(test)
        return None if truth is None else self._replace(kept=self.kept & IsTrue(truth))

    def value(self, term: Term) -> Expr | None:
        found = None if term.type.is_nested or term.type.held_as else self.plan.in_scan(term)
        return None if found is None else self.lift(found)

    def aggregate(self, term: Term) -> ScanAggregate | None:
        if term.operation[:1] != ("aggregate",):
            return None
        _, name, is_distinct, is_filtered = term.operation
        rows = self.meeting(term.args[-1]) if is_filtered else self
        if rows is None or len(term.args) != 1 + is_filtered or (value := rows.value(term.args[0])) is None:
            return None
        kind = term.args[0].type
        among: dict[str, Any] = {"where": rows.kept & ~IsNull(value), "table": self.table}
        match name, is_distinct:
            case "count", False:
                return ScanAggregate(rq.Count(**among), int)
            case "count", True:
                return ScanAggregate(rq.Frequencies((value,), **among), lambda repeats: repeats.distinct)
            case "sum", False if kind.is_numeric:
                return ScanAggregate(rq.Total(value, **among), lambda sums: sums.total if sums.values else None)
            case "avg", False if kind == DOUBLE:
                return ScanAggregate(
                    rq.Total(value, **among), lambda sums: sums.total / sums.values if sums.values else None
                )
            case (("min" | "max"), _) if kind.is_numeric:
                return ScanAggregate(rq.Extremes(value, **among), lambda ends: ends and ends[name == "max"])
        return None


def _selects(node: exp.Expr, *clauses: str) -> bool:
    """Whether it is a SELECT with a FROM, and with no other clause but these."""
    return (
        isinstance(node, exp.Select)
        and bool(node.args.get("from_"))
        and has_only(node, "expressions", "from_", *clauses)
    )


def _is_row_count(node: exp.Expr) -> bool:
    is_count = isinstance(node, exp.Anonymous) and node.name.lower() == "count"
    return is_count and node.expressions in ([exp.Star()], [exp.Literal.number(1)])
