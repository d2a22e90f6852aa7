"""Where Spark's meaning lets a rule pass over bad data, a query that counts that data.

The queries are Spark SQL made of the statement's own parts, so every engine answers them as it does the statement.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dqdl.common.names import find_column, listed
from dqdl.sources.table import Table
from dqdl.sql.analysis.aggregation import has_aggregate
from dqdl.sql.analysis.constructs import spelling
from dqdl.sql.analysis.scope import ScopeValue
from dqdl.sql.analysis.subqueries import is_negated
from dqdl.sql.counts import plain_filter
from dqdl.sql.parser import Statement
from dqdl.sql.values.amendments import Amendments
from dqdl.sql.values.types import BOOLEAN, STRING, Type
from dqdl.vocabulary.expressions import PRIMARY, IsTrue, SqlCondition
from dqdl.vocabulary.probes import Counting, SqlProbe
from dqdl.vocabulary.requests import Count, QueryRows

Selected = Callable[[str], dict[str, ScopeValue] | None]
"""Analyses a query, and returns its columns by name, or None if it is faulty."""

_PICKING_A_VALUE = ("min", "max", "first", "last", "first_value", "last_value", "any_value", "lag", "lead", "mode")
_TESTING_FOR_NULL = ("isnull", "isnotnull", "nvl2", "count")
_LONGEST_QUOTE = 60


class _Rows(NamedTuple):
    """What stands after FROM, and the WITH that it needs."""

    definitions: str
    source: str
    is_primary: bool = False

    def select(self, items: str) -> str:
        return f"{self.definitions}select {items} from {self.source}"

    def counting(self, condition: str) -> Counting:
        if self.is_primary:  # a plain count shares a scan, and its state can be kept
            return Count(where=IsTrue(SqlCondition(condition)))
        return QueryRows(f"{self.select('count(*)')} where {condition}", limit=1)


class Prober:
    def __init__(self, statement: Statement, selected: Selected, *, is_condition: bool) -> None:
        self._statement, self._selected, self._is_condition = statement, selected, is_condition

    def casts(self, found: Amendments) -> Iterator[SqlProbe]:
        """Yield the probes for text that a cast makes null or cuts, less the nulls that the statement looks for."""
        tested = [each for each in self._statement.tree.find_all(exp.TryCast) if _is_tested_for_null(each)]
        looked_for: list[tuple[exp.Expr, exp.Expr]] = [(each, each.this) for each in tested]
        looked_for += [(each.node, each.operand) for each in found.casts if _is_tested_for_null(each.node)]
        implicit = [(each.node, each.type, None) for each in (*found.coercions, *found.key_coercions)]
        explicit = [(each.operand, each.type, each.node) for each in found.casts]
        for text, kind, cast in (*implicit, *explicit):
            unread = [node for node, operand in looked_for if operand.unnest() == text.unnest()]
            if (kind.is_numeric or kind.is_datetime or kind == BOOLEAN) and cast not in unread:
                yield from self._of_cast(text.unnest(), kind, cast, unread)

    def _of_cast(self, text: exp.Expr, kind: Type, cast: exp.Expr | None, unread: list[exp.Expr]) -> Iterator[SqlProbe]:
        """`cast` is None where Spark puts one in. Where one of `unread` is null, the statement knows of the value."""
        if not (picked := _picked_from(text)).find(exp.Identifier):  # it reads no data
            return
        name = f'"{(picked.name if isinstance(picked, exp.Column) else spelling(picked))[:_LONGEST_QUOTE]}"'
        wanted = "a number" if kind.is_decimal or kind.is_floating else f"{'an' if str(kind) == 'int' else 'a'} {kind}"
        lost = f"SQL reads as null {{}} of {name} that it cannot cast to {wanted}"
        cut = f"SQL cuts the fraction off {{}} of {name}, which it casts to {kind}; cast it to double"
        may_cut = cast is None and kind.is_integral
        if (place := self._rows_with(picked)) is None:
            yield from (SqlProbe(None, "value", note) for note in (lost, cut)[: 1 + may_cut])
            return
        rows, texts = place
        if not texts:  # it is made of numbers or dates, as by date_format
            return

        def written(node: exp.Expr) -> str:
            return spelling(node.transform(lambda part: picked.copy() if part == text else part))

        value = spelling(picked)
        result = f"cast({value} as {kind})" if cast is None else written(cast)
        is_lost = [f"trim({value}) != ''", f"{result} is null", *(f"{written(each)} is not null" for each in unread)]
        guards = [f"({spelling(each)})" for each in _guards(text)]
        yield SqlProbe(rows.counting(" and ".join([*guards, *is_lost])), "value", lost)
        if may_cut:
            yield SqlProbe(rows.counting(" and ".join([*guards, f"{result} != cast({value} as double)"])), "value", cut)

    def _rows_with(self, value: exp.Expr) -> tuple[_Rows, list[ScopeValue]] | None:
        """Return the nearest rows that each give the value, and those of its columns that may hold text."""
        if value.find_ancestor(exp.Lambda) or value.find(exp.Window) or has_aggregate(value):
            return None
        columns = [each for each in value.find_all(exp.Column) if each.parent_select is value.parent_select]
        items = ", ".join(map(spelling, [value, *columns]))
        for rows in self._sources(value):
            found = list((self._selected(rows.select(items)) or {}).values())
            if found and found[0].carried.type == STRING:
                read = found if value.find(exp.Query) else found[1:]
                return rows, [each for each in read if each.carried.type == STRING or each.carried.type.is_nested]
        return None

    def _sources(self, node: exp.Expr) -> Iterator[_Rows]:
        """Yield what a name here may come from, innermost first. A table comes before its joins, which drop rows."""
        select = node.parent_select
        while select:
            if first := select.args.get("from_"):
                definitions, joins = _definitions(first), select.args.get("joins") or []
                for item in (first.this, *(join.this for join in joins)):
                    source = spelling(item)
                    yield _Rows(definitions, source, is_primary=source.lower() == PRIMARY and not definitions)
                if rest := [*joins, *(select.args.get("laterals") or [])]:
                    yield _Rows(definitions, " ".join(map(spelling, [first.this, *rest])))
            select = select.parent_select
        if self._is_condition:
            yield _Rows("", PRIMARY, is_primary=True)

    def nulls_under_not_in(self) -> Iterator[SqlProbe]:
        """Yield a probe for each subquery of NOT IN that can be run alone, and that may return a null."""
        note = "NOT IN passes over rows because of {} in its subquery; leave nulls out of it, or use NOT EXISTS"
        for node in self._statement.tree.find_all(exp.In):
            if (query := node.args.get("query")) and is_negated(node) and not _leaves_nulls_out(query.unnest()):
                names = [
                    f"c{at}" for at in range(len(node.this.expressions) if isinstance(node.this, exp.Tuple) else 1)
                ]
                rows = _Rows(_definitions(node), f"({spelling(query.this)}) as q({', '.join(names)})")
                if self._selected(rows.select("1")):
                    yield SqlProbe(rows.counting(" or ".join(f"{name} is null" for name in names)), "null", note)

    def shared_values(self, query: str, table: Table) -> Iterator[SqlProbe]:
        """Yield a probe for the rows that a query does not return, and that match one which it does."""
        if plain_filter(query, table.columns) or not (selected := self._selected(query)):
            return
        names = list(filter(None, (find_column(name, table.columns) for name in selected)))
        tree = self._statement.tree
        if PRIMARY not in self._statement.tables or not self._tells_apart(names, table):
            return
        keys = ", ".join(f"k{at}" for at in range(len(names)))
        columns = ", ".join(spelling(exp.column(name, quoted=True)) for name in names)
        repeated = f"select count(*) from (select {columns} from primary group by {columns} having count(*) > 1)"
        ours, theirs = f"select {columns}, 1 from primary", f"select {keys}, -1 from ({spelling(tree)}) as q({keys})"
        surplus = (
            f"select sum(n) as n from ({ours} union all {theirs}) as u({keys}, n) group by {keys} having min(n) < 0"
        )
        yield SqlProbe(
            QueryRows(f"select sum(n) from ({surplus}) where n > 0", limit=1),
            "row",
            f"{{}} passed only for sharing {listed(names)} with a row that the query returns; select a key, or *",
            only_if=QueryRows(repeated, limit=1),
        )

    def _tells_apart(self, names: Sequence[str], table: Table) -> bool:
        """Return whether the query may return one row and not another that has the same values in these columns."""
        tree = self._statement.tree
        by_place = tree.find(exp.Window, exp.Limit, exp.Offset, exp.Except, exp.Intersect)
        return bool(by_place) or not set(self._statement.columns_among(table.columns)) <= set(names)


def _guards(text: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the tests of the text's characters that must hold for its cast to matter, as `x != 'n/a'` and `x < 0`."""
    columns, node = set(text.find_all(exp.Column)), text
    while (outer := node.parent) and not isinstance(outer, exp.Query):
        is_branch = isinstance(outer, exp.If) and node.arg_key == "true" and not _has_subject(outer.parent)
        if isinstance(outer, exp.And) or is_branch:
            other = outer.expression if node.arg_key == "this" else outer.this
            for test in other.flatten() if isinstance(other, exp.And) else [other]:
                literals = list(test.find_all(exp.Literal, exp.RawString))
                is_on_characters = literals and not any(each.is_number for each in literals)
                if is_on_characters and set(test.find_all(exp.Column)) <= columns and not has_aggregate(test):
                    yield test
        node = outer


def _has_subject(case: exp.Expr | None) -> bool:
    return isinstance(case, exp.Case) and case.this is not None


def _is_tested_for_null(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    if isinstance(test := node.parent, exp.Anonymous):
        return test.name.lower() in _TESTING_FOR_NULL and test.expressions[0] is node
    return isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)


def _picked_from(node: exp.Expr) -> exp.Expr:
    """Return `x` for `max(x)` and the like, whose result is one of the values of `x`."""
    call = node.this if isinstance(node, exp.Window) else node
    is_pick = isinstance(call, exp.Anonymous) and call.name.lower() in _PICKING_A_VALUE
    return _picked_from(call.expressions[0].unnest()) if is_pick else node


def _definitions(node: exp.Expr) -> str:
    """Return a WITH of the definitions that are in sight of the node."""
    found: list[exp.Expr] = []
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.With):
            found[:0] = parent.expressions[: node.index]
        elif (clause := parent.args.get("with_")) and clause is not node:
            found[:0] = clause.expressions
        node = parent
    return f"with {', '.join(map(spelling, found))} " if found else ""


def _leaves_nulls_out(query: exp.Expr) -> bool:
    if not (isinstance(query, exp.Select) and (where := query.args.get("where"))):
        return False
    tests = list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]
    return all(item.unalias().is_(exp.Null()).not_() in tests for item in query.expressions)
