"""What a query does with each table that it reads. Names are in lower case."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dqdl.sql.functions.registry import AGGREGATES
from dqdl.sql.parser import parse_query, table_name

# These give one row's value, which a later delivery may well bring up to date.
_PICKING = {"max", "min", "max_by", "min_by", "first", "last", "first_value", "last_value", "any_value"}
_NO_TOTALS = (exp.Where, exp.Having, exp.Window)  # which leave each row a row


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

    def totalled(self) -> set[str]:
        """Return the tables whose rows are combined into a value of the result, as by a sum or a count."""
        found: set[str] = set()
        for call in self._tree.find_all(exp.Anonymous):
            if call.name.lower() in AGGREGATES.keys() - _PICKING and not call.find_ancestor(*_NO_TOTALS):
                select = call.find_ancestor(exp.Select) or self._tree
                owners = {each.table.lower() for each in call.find_all(exp.Column)}
                sources = [each for each in select.find_all(exp.Table) if each.alias_or_name.lower() in owners]
                is_named = 0 < len(owners) == len(sources)  # as in sum(l.amount), which totals only the rows of l
                found = found.union(*map(self._tables_in, sources if is_named else [select]))
        return found

    def _tables_in(self, node: exp.Expr, seen: frozenset[str] = frozenset()) -> set[str]:
        tables = (
            each for each in node.walk(prune=lambda each: isinstance(each, exp.With)) if isinstance(each, exp.Table)
        )
        names = {table_name(each).lower() for each in tables} - seen
        return names.union(
            *(self._tables_in(self._defined[name], seen | names) for name in names if name in self._defined)
        )
