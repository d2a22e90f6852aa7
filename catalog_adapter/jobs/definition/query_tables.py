"""What a query does with each table that it reads. Names are in lower case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from dqdl.sql.functions.registry import AGGREGATES
from dqdl.sql.parser import parse_query, table_name

# These give one row's value, which a later delivery may well bring up to date.
_PICKING = {"max", "min", "max_by", "min_by", "first", "last", "first_value", "last_value", "any_value"}


class QueryTables:
    def __init__(self, query: str) -> None:
        self._tree = parse_query(query).tree
        self._defined = {each.alias.lower(): each.this for each in self._tree.find_all(exp.CTE)}

    def meetings(self) -> Iterator[set[str]]:
        """Find the tables that meet in each join, subquery, INTERSECT or EXCEPT. Those of a UNION never meet."""
        tree = self._tree
        meetings = [each.parent for each in tree.find_all(exp.Join)] + list(tree.find_all(exp.Intersect, exp.Except))
        for query in tree.find_all(exp.Select):
            clause = query.find_ancestor(exp.From, exp.CTE, exp.Select)
            meetings += [clause] if isinstance(clause, exp.Select) else []
        return map(self._tables_in, filter(None, meetings))

    def filters(self) -> tuple[set[str], list[tuple[set[str], bool]]]:
        """Return the tables that give rows, and those in which rows are only looked for, with whether to miss them."""
        tree = self._tree
        parts: list[tuple[exp.Expr, bool]] = [
            (join.this, join.kind == "ANTI") for join in tree.find_all(exp.Join) if join.kind in ("SEMI", "ANTI")
        ]
        parts += [(each.expression, isinstance(each, exp.Except)) for each in tree.find_all(exp.Intersect, exp.Except)]
        for test in tree.find_all(exp.In, exp.Exists):
            if query := test.args.get("query") if isinstance(test, exp.In) else test.this:
                is_negated = isinstance(test.find_ancestor(exp.Not, exp.Select), exp.Not)
                parts.append(
                    (query, is_negated or not isinstance(test.find_ancestor(exp.Where, exp.Select), exp.Where))
                )
        kept = self._tables_in(tree, [part for part, _ in parts])
        return kept, [(self._tables_in(part), is_negated) for part, is_negated in parts]

    def totalled(self) -> set[str]:
        """Return the tables whose rows are combined into a value of the result, as by a sum or a count."""
        found: set[str] = set()
        for call in self._tree.find_all(exp.Anonymous):
            if call.name.lower() in AGGREGATES.keys() - _PICKING and not call.find_ancestor(exp.Where, exp.Having):
                found |= self._tables_in(call.find_ancestor(exp.Select) or self._tree)
        return found

    def _tables_in(
        self, node: exp.Expr, without: Sequence[exp.Expr] = (), seen: frozenset[str] = frozenset()
    ) -> set[str]:
        def is_left_out(each: exp.Expr) -> bool:
            return isinstance(each, exp.With) or any(each is part for part in without)

        tables = (
            each for each in node.walk(prune=is_left_out) if isinstance(each, exp.Table) and not is_left_out(each)
        )
        names = {table_name(each).lower() for each in tables} - seen
        inner = (self._tables_in(self._defined[name], without, seen | names) for name in names if name in self._defined)
        return names.union(*inner)
