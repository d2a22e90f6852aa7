"""What a name means at one place in a statement."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from sqlglot import exp

from dqdl.common.immutables import frozen
from dqdl.common.names import unknown
from dqdl.errors import RuleError
from dqdl.sql.columns import SqlColumn
from dqdl.sql.values.terms import Term


@frozen
class ScopeValue:
    carried: Term
    origin: SqlColumn | None = None  # set while it is a table's column, unchanged

    @property
    def term(self) -> Term:
        return self.at(None)

    def at(self, node: exp.Expr | None) -> Term:
        """Return the term, for the place where the statement names it."""
        return self.origin.as_spark(self.carried, node) if self.origin else self.carried


@frozen(eq=False)
class ScopeField:
    """A named column. Its value is loaded on first use, so a column that nothing uses is never read."""

    name: str
    load: Callable[[], ScopeValue]
    qualifier: tuple[str, ...] = ()  # in lower case
    is_hidden: bool = False  # reached only with its qualifier, like the two sides of USING
    item: exp.Expr | None = None  # the column in the SELECT list that gives it, if it is one

    @staticmethod
    def lazy(name: str, load: Callable[[], ScopeValue], qualifier: tuple[str, ...] = ()) -> ScopeField:
        return ScopeField(name, cache(load), qualifier)

    @staticmethod
    def of(name: str, term: Term) -> ScopeField:
        value = ScopeValue(term)
        return ScopeField(name, lambda: value)

    def is_under(self, qualifier: Sequence[str]) -> bool:
        if not qualifier:
            return not self.is_hidden
        wanted = tuple(".".join(qualifier).lower().split("."))
        return self.qualifier[-len(wanted) :] == wanted


@frozen
class Relation:
    """A query or an item after FROM. Its text is written last, once it is known which fields are used."""

    fields: list[ScopeField]
    sql: Callable[[], str]


@frozen
class Scope:
    fields: Sequence[ScopeField] = ()
    outer: Scope | None = None
    subquery: Callable[[exp.Expr, Scope], Relation] | None = None
    shadowing: Sequence[ScopeField] = ()  # aliases and lambda variables that win over columns
    fallback: Sequence[ScopeField] = ()  # aliases that give way to columns
    groups: Mapping[Hashable, ScopeValue] | None = None  # the grouping keys by `identity`, in a query that aggregates
    windows: Mapping[str, exp.Window] | None = None  # the named windows, where window functions are allowed
    clause: str = "where"  # for messages

    def ungrouped(self) -> Scope:
        """Return the scope of an aggregate's arguments."""
        return replace(self, groups=None, windows=None, shadowing=(), fallback=(), clause="an aggregate")

    def find(self, parts: Sequence[str]) -> tuple[ScopeField, Scope | None, Sequence[str]] | None:
        """Return the field that a dotted name starts with, the scope whose column it is, and the rest of the name."""
        for candidates in (self.shadowing, self.fields, self.fallback):
            for split in reversed(range(len(parts))):
                name = parts[split].lower()
                found = {
                    each.load: each for each in candidates if each.name.lower() == name and each.is_under(parts[:split])
                }
                if len(found) > 1:
                    raise RuleError(f'the column name "{".".join(parts[: split + 1])}" is ambiguous')
                if found:
                    return found.popitem()[1], self if candidates is self.fields else None, parts[split + 1 :]
        return self.outer.find(parts) if self.outer else None

    def resolve(self, parts: Sequence[str]) -> tuple[ScopeField, Sequence[str]]:
        if (found := self.find(parts)) is None:
            raise self._unknown(parts)
        column, owner, rest = found
        return owner.visible(column) if owner else column, rest

    def visible(self, column: ScopeField) -> ScopeField:
        """Return one of this scope's columns, as it is after any grouping."""
        if self.groups is None:
            return column
        if (key := self.groups.get(column.load)) is None:
            raise RuleError(f'the column "{column.name}" must be in GROUP BY or inside an aggregate')
        return replace(column, load=lambda: key)

    def identity(self, node: object) -> Hashable:
        """Return a key that is equal for expressions that differ only in case, qualifiers and parentheses."""
        if isinstance(node, list):
            return tuple(map(self.identity, node))
        if isinstance(node, exp.Paren):
            return self.identity(node.this)
        if isinstance(node, exp.Column) and (found := self.find(name_parts(node))):
            column, _, rest = found
            return (column.load, ".".join(rest).lower()) if rest else column.load
        if isinstance(node, exp.Anonymous):
            return node.name.lower(), self.identity(node.expressions)
        if isinstance(node, exp.Expr):
            return node.key, frozenset((key, self.identity(value)) for key, value in node.args.items() if value)
        return str(node)

    def _unknown(self, parts: Sequence[str]) -> RuleError:
        *qualifier, name = parts
        if known := [each.name for each in self.fields if each.is_under(qualifier)]:
            return RuleError(unknown("column", name, known))
        return RuleError(unknown("column", ".".join(parts), (each.name for each in self.fields)))


def name_parts(node: exp.Column) -> list[str]:
    return [part.name for part in node.parts]
