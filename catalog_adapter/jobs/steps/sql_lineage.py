"""Follows a column through a query. Whatever cannot be followed counts as a use of its values."""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp
from sqlglot.errors import OptimizeError
from sqlglot.optimizer.scope import Scope, traverse_scope

from dqdl.sql.parser import parse_query, table_name

# These give a value back, mended or as it was, so what counts is the use of their result.
_MENDING = {"replace", "regexp_replace", "translate", "trim", "ltrim", "rtrim", "nullif", "coalesce", "nvl", "ifnull"}
_ON_TEXT = {"contains", "startswith", "endswith", "length", "rlike", "regexp_like", "isnull", "isnotnull"}


def names_through(query: str, table: str, column: str) -> set[str] | None:
    """Return the names under which the query gives the table's column, or None if it uses it. All are in lower case."""
    tree = parse_query(query).tree.copy()
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    given: dict[int, set[str]] = {}
    outputs: set[str] | None = set()
    for scope in traverse_scope(tree):  # each after those that it reads
        try:
            sources = {alias: source for alias, (_, source) in scope.selected_sources.items()}
        except OptimizeError:
            return None
        held = {
            alias: given.get(id(source), {column}) if isinstance(source, Scope) else {column}
            for alias, source in sources.items()
            if isinstance(source, Scope) or table_name(source) == table
        }
        if isinstance(scope.expression, exp.SetOperation):
            outputs = _of_stack(scope.expression, [given[id(each)] for each in scope.set_operation_scopes])
        elif not isinstance(scope.expression, exp.Subquery):  # parentheses give what is in them
            outer = {column}.union(*given.values()) if scope.can_be_correlated or scope.is_udtf else set()
            outputs = _of_select(scope, {alias: held.get(alias, set()) for alias in sources}, outer)
        if outputs is None or (outputs and (scope.is_subquery or scope.outer_columns or _sorts_by(scope, outputs))):
            return None
        given[id(scope)] = outputs
    return outputs


def _of_stack(query: exp.SetOperation, arms: list[set[str]]) -> set[str] | None:
    """Return the column's names in a set operation, which pairs by position and takes the first arm's names."""
    first, second = arms
    if (first or second) and not isinstance(query, exp.Union):
        return None
    ours, theirs = ([each.output_name for each in arm.selects] for arm in (query.left, query.right))
    if "*" in (*ours, *theirs):
        return first | second if ours == theirs or not second else None
    outputs = first | {name for name, other in zip(ours, theirs, strict=False) if other in second}
    return None if "" in outputs else outputs


def _of_select(scope: Scope, held: Mapping[str, set[str]], outer: set[str]) -> set[str] | None:
    query, inner = scope.expression, set[str]().union(*held.values())
    if inner and not isinstance(query, exp.Select):
        return None
    for join in query.args.get("joins") or ():
        if inner.intersection(each.name for each in join.args.get("using") or ()) or (inner and join.method):
            return None
    if any(held.get(each.alias) and each.alias_column_names for each in scope.tables):
        return None
    selected = query.expressions if isinstance(query, exp.Select) else []
    aliases = {each.alias for each in selected}
    outputs: set[str] = set()
    for each in selected:
        if isinstance(each, exp.Star | exp.Column) and each.is_star:
            outputs |= held.get(each.text("table"), inner)
    for node in scope.walk():
        if not isinstance(node, exp.Column) or node.name not in held.get(node.table, inner | outer | outputs):
            continue
        is_sort_key = isinstance(node.parent, exp.Ordered) and node.parent.parent is query.args.get("order")
        if is_sort_key and not node.table and node.name in aliases:
            continue
        value: exp.Expr = node
        while (around := value.parent) and (isinstance(around, exp.Paren | exp.Alias) or _function(around) in _MENDING):
            value = around
        if any(value is each for each in selected):
            if not value.output_name:
                return None
            outputs.add(value.output_name)
        elif not _takes_any_value(value.parent):
            return None
    return outputs


def _sorts_by(scope: Scope, outputs: set[str]) -> bool:
    """Whether the query sorts by one of these outputs: by name, by position, or by all."""
    order = scope.expression.args.get("order")
    keys = [each.this for each in order.expressions] if order else []
    return any(isinstance(key, exp.Literal) or key.name.lower() in {*outputs, "all"} for key in keys)


def _takes_any_value(node: exp.Expr | None) -> bool:
    """Whether this expression can take an odd value. With try_cast, the job asks for null."""
    if isinstance(node, exp.Cast):
        return bool(node.args.get("safe")) or node.to.is_type(*exp.DataType.TEXT_TYPES)
    if isinstance(node, exp.Like | exp.ILike | exp.RegexpLike) or _function(node) in _ON_TEXT:
        return True
    if isinstance(node, exp.EQ | exp.NEQ | exp.In):  # with words alone, as in `price != 'n/a'`
        others = [each for each in node.iter_expressions() if not isinstance(each, exp.Column)]
        return len(others) == len(list(node.iter_expressions())) - 1 and all(map(_is_word, others))
    return (isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)) or _function(node) == "count"


def _is_word(node: exp.Expr) -> bool:
    return node.is_string and not any(map(str.isdigit, node.name))


def _function(node: exp.Expr | None) -> str:
    return "trim" if isinstance(node, exp.Trim) else node.name.lower() if isinstance(node, exp.Anonymous) else ""
