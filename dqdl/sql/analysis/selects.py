"""One SELECT: its columns, grouping and order."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, product

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis.aggregation import direction, has_aggregate
from dqdl.sql.analysis.constructs import spelling
from dqdl.sql.analysis.expressions import analyse, condition, default_name, unwrapped
from dqdl.sql.analysis.scope import Relation, Scope, ScopeField, ScopeValue, name_parts
from dqdl.sql.functions import call
from dqdl.sql.functions.arrays import field_of
from dqdl.sql.functions.generators import GENERATORS, generate
from dqdl.sql.plan import QueryPlan
from dqdl.sql.values.amendments import amendments
from dqdl.sql.values.coercion import sortable
from dqdl.sql.values.terms import ConstantTerm, Term, apply, constant, constant_value
from dqdl.sql.values.types import BOOLEAN

Clause = Callable[[], str]
_MAX_GROUPING_SETS = 512  # Spark allows 4,096, for which DuckDB takes 9 GB even on a small table


def select(node: exp.Select, source: Relation | None, scope: Scope, plan: QueryPlan) -> Relation:
    """Analyse a SELECT. `scope` holds the fields of `source`."""
    if not node.expressions:
        raise RuleError("SELECT needs something to select")
    clauses: list[Clause] = [lambda: f"FROM {source.sql()}"] if source else []
    if where := node.args.get("where"):
        kept = condition(where.this, replace(scope, clause="WHERE"))
        clauses.append(lambda: f"WHERE {plan.filter(kept)}")
    if node.args.get("group") or node.args.get("having") or any(map(has_aggregate, node.expressions)):
        scope, group_by = _grouped(node, scope, plan)
        clauses.append(group_by)
    windows = {window.name.lower(): window for window in node.args.get("windows") or []}
    scope = replace(scope, windows=windows, clause="SELECT")
    outputs = _outputs(node.expressions, scope)
    if scope.groups is not None:
        passed = _having(node, outputs, scope)
        clauses.append(lambda: f"HAVING {plan.sql(passed)}")
    clauses += ordering(node, outputs, scope, plan)
    is_distinct = bool(node.args.get("distinct"))
    shapes_rows = is_distinct or any(_is_generator(item.unalias()) for item in node.expressions)
    return project(outputs, clauses, plan, distinct=is_distinct, eager=shapes_rows)


def project(
    outputs: Sequence[ScopeField],
    clauses: Sequence[Clause],
    plan: QueryPlan,
    *,
    distinct: bool = False,
    eager: bool = False,
) -> Relation:
    """Return a query that selects those outputs that its reader uses, or all of them if `eager`."""
    used: dict[str, Term] = {}

    def selected(term: Term, output: ScopeField) -> Term:
        name, written = plan.fresh_name(), term.written
        used[name] = term

        @cache
        def text() -> Term:
            assert written
            if output.item is not None and (origin := output.load().origin) and origin.has_text:
                amendments().carried.append((output.item, output.name))
            return selected(written(), output)

        return Term(
            term.type, sql=lambda: name, written=text if written and not distinct else None, operation=("standard",)
        )

    def exposed(output: ScopeField) -> ScopeField:
        field = ScopeField.lazy(
            output.name, lambda: ScopeValue(selected(output.load().carried, output), output.load().origin)
        )
        return replace(field, item=output.item)

    def sql() -> str:
        items = ", ".join(f"{plan.sql(term)} AS {name}" for name, term in used.items()) or "1"
        return " ".join(["SELECT DISTINCT" if distinct else "SELECT", items, *(clause() for clause in clauses)])

    fields = [exposed(output) for output in outputs]
    for field in fields if eager else []:
        field.load()
    return Relation(fields, sql)


def ordering(node: exp.Expr, outputs: Sequence[ScopeField], scope: Scope, plan: QueryPlan) -> list[Clause]:
    """Return the clauses for ORDER BY, LIMIT and OFFSET."""
    scope = replace(scope, shadowing=outputs, clause="ORDER BY")
    keys: list[tuple[Term, str]] = []
    for key in node.args["order"].expressions if node.args.get("order") else []:
        if _is_all(key.this):
            terms = [output.load().term for output in outputs]
        elif (place := _ordinal(key.this, len(outputs), "ORDER BY")) is not None:
            terms = [outputs[place].load().term]
        elif isinstance(node, exp.Select) and node.args.get("distinct") and not _is_selected(key.this, node, scope):
            terms = [analyse(key.this, Scope(outputs, clause="ORDER BY after DISTINCT"))]
        else:
            terms = [analyse(key.this, scope)]
        keys += [(sortable(term), direction(key)) for term in terms if not isinstance(term, ConstantTerm)]
    clauses: list[Clause] = []
    if keys:
        clauses.append(lambda: "ORDER BY " + ", ".join(plan.order(term, how) for term, how in keys))
    counts = [
        f"{word.upper()} {_row_count(clause.expression, word.upper())}"
        for word in ("limit", "offset")
        if (clause := node.args.get(word)) and not _is_all(clause.expression)
    ]
    return [*clauses, lambda: " ".join(counts)]


def _is_selected(key: exp.Expr, node: exp.Select, scope: Scope) -> bool:
    scope = replace(scope, shadowing=())
    return node.is_star or scope.identity(key) in {scope.identity(item.unalias()) for item in node.expressions}


def generated(node: exp.Expr, names: Sequence[str], scope: Scope, *, outer: bool = False) -> list[ScopeField]:
    """Return the columns of explode() and its like."""
    if not _is_generator(node):
        raise RuleError(f'"{node.name}" is not a supported generator; there are {", ".join(GENERATORS)}')
    columns = generate(node.name.lower(), [analyse(arg, scope) for arg in node.expressions], outer=outer)
    if names and len(names) != len(columns):
        raise RuleError(f"{node.name.lower()}() gives {len(columns)} columns, but {len(names)} are named")
    return [ScopeField.of(name, term) for name, term in zip(names or columns, columns.values(), strict=True)]


def _outputs(items: Sequence[exp.Expr], scope: Scope) -> list[ScopeField]:
    outputs: list[ScopeField] = []
    aliases: list[ScopeField] = []
    if sum(_is_generator(item.unalias()) for item in items) > 1:
        raise RuleError("SELECT can have only one generator, such as explode()")
    for item in items:
        body, here = item.unalias(), replace(scope, fallback=tuple(aliases))
        if isinstance(item, exp.Aliases):
            outputs += generated(item.this, [name.name for name in item.expressions], here)
        elif _is_generator(body):
            outputs += generated(body, [item.alias] if item.alias else [], here)
        elif isinstance(body, exp.Star | exp.Column) and body.is_star:
            outputs += _star(body, scope)
        else:
            name, value = _output(body, here)
            outputs.append(
                ScopeField(item.alias or name, _loader(value), item=unwrapped(body) if value.origin else None)
            )
            aliases += outputs[-1:] if item.alias else []
    return outputs


def _loader(value: ScopeValue) -> Callable[[], ScopeValue]:
    return lambda: value


def _output(node: exp.Expr, scope: Scope) -> tuple[str, ScopeValue]:
    node = unwrapped(node)
    if isinstance(node, exp.Column) and (found := scope.find(name_parts(node))) and not found[2]:
        column, _ = scope.resolve(name_parts(node))
        return column.name, column.load()
    value = ScopeValue(analyse(node, scope))
    return default_name(node) or spelling(node), value


def _star(node: exp.Expr, scope: Scope) -> list[ScopeField]:
    qualifier = name_parts(node)[:-1] if isinstance(node, exp.Column) else []
    if columns := [each for each in scope.fields if each.is_under(qualifier)]:
        return [replace(scope.visible(each), qualifier=(), is_hidden=False, item=None) for each in columns]
    if not qualifier:
        raise RuleError("SELECT * needs a table with columns")
    struct = analyse(exp.column(*reversed(qualifier)), scope)
    if not struct.type.fields:
        raise RuleError(f'"{".".join(qualifier)}" is not a table or a struct')
    return [ScopeField.of(name, field_of(struct, name)) for name, _ in struct.type.fields]


def _grouped(node: exp.Select, scope: Scope, plan: QueryPlan) -> tuple[Scope, Clause]:
    groups: dict[Hashable, ScopeValue] = {}
    scope = replace(scope, clause="GROUP BY")

    def key(item: exp.Expr) -> Term:
        item = _selected(item, node.expressions, scope)
        if (identity := scope.identity(item)) not in groups:
            _, value = _output(item, scope)
            # Without a kernel, the key is not merged into a function that is applied to it.
            # The cast keeps DuckDB from merging `a AND b` into a longer chain.
            kind = value.carried.type
            groups[identity] = ScopeValue(
                apply(kind, [value.carried], sql=f"CAST({{}} AS {kind.duckdb})", operation=("key",)), value.origin
            )
        return groups[identity].carried

    sets = [[key(item) for item in items] for items in _grouping_sets(node)]

    def sql() -> str:
        written = [", ".join(map(plan.sql, dict.fromkeys(keys))) for keys in sets]
        if len(written) == 1:
            return written[0] and f"GROUP BY {written[0]}"
        return f"GROUP BY GROUPING SETS ({', '.join(f'({keys})' for keys in written)})"

    return replace(scope, groups=groups), sql


def _having(node: exp.Select, outputs: Sequence[ScopeField], scope: Scope) -> Term:
    groups = scope.groups or {}
    keys = {each.name.lower() for each in scope.fields if each.load in groups}  # these win over aliases
    aliases = [each for each in outputs if each.name.lower() not in keys]
    scope = replace(scope, shadowing=aliases, windows=None, clause="HAVING")
    tests = [condition(having.this, scope)] if (having := node.args.get("having")) else []
    # On no rows, Spark's ROLLUP has no grand total. With no keys, the count makes one row even if no other is used.
    tests.append(Term(BOOLEAN, sql=lambda: f"count(*) >= {int(bool(groups))}", operation=("standard",)))
    return call("and", constant(True, BOOLEAN), *tests)


def _grouping_sets(node: exp.Select) -> list[list[exp.Expr]]:
    group = node.args.get("group") or exp.Group()
    if group.args.get("all"):
        return [[item.unalias() for item in node.expressions if not has_aggregate(item) and item.find(exp.Column)]]
    items = group.expressions
    if trailing := [part for key in ("rollup", "cube", "grouping_sets") for part in group.args.get(key) or []]:
        return _sets_of(trailing[0], trailing[0].expressions or items)  # as in `group by a, b with rollup`
    choices, count = [], 1
    for item in items:
        choices.append(_sets_of(item, item.expressions))
        _require_few(count := count * len(choices[-1]))
    return [[key for keys in choice for key in keys] for choice in product(*choices)]


def _require_few(sets: int) -> None:
    if sets > _MAX_GROUPING_SETS:
        raise RuleError(f"GROUP BY can make at most {_MAX_GROUPING_SETS:,} grouping sets")


def _sets_of(node: exp.Expr, parts: Sequence[exp.Expr]) -> list[list[exp.Expr]]:
    if isinstance(node, exp.GroupingSets):
        sets: list[list[exp.Expr]] = []
        for part in parts:
            sets += _sets_of(part, part.expressions)
            _require_few(len(sets))
        return sets
    if isinstance(node, exp.Rollup):
        _require_few(len(parts) + 1)
        chosen = [tuple(parts[:size]) for size in range(len(parts), -1, -1)]
    elif isinstance(node, exp.Cube):
        _require_few(2 ** len(parts))
        chosen = [some for size in range(len(parts), -1, -1) for some in combinations(parts, size)]
    else:
        chosen = [(node,)]
    return [
        [key for part in some for key in (part.expressions if isinstance(part, exp.Tuple) else [part])]
        for some in chosen
    ]


def _selected(key: exp.Expr, items: Sequence[exp.Expr], scope: Scope) -> exp.Expr:
    """Return the expression that a grouping key stands for, if it is a position or an alias."""
    if (place := _ordinal(key, len(items), "GROUP BY")) is not None:
        return items[place].unalias()
    if isinstance(key, exp.Column) and not key.table and not scope.find([key.name]):
        return next((item.unalias() for item in items if item.alias.lower() == key.name.lower()), key)
    return key


def _ordinal(node: exp.Expr, count: int, clause: str) -> int | None:
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= count:
        raise RuleError(f"{clause} {node.name} is not the position of a selected column")
    return int(node.name) - 1


def _row_count(node: exp.Expr, clause: str) -> int:
    term = analyse(node, Scope(clause=clause))
    count: int | None = constant_value(term, clause)
    if not term.type.is_integral or count is None or count < 0:
        raise RuleError(f"{clause} needs a whole number that is not negative")
    return count


def _is_all(node: exp.Expr) -> bool:
    return isinstance(node, exp.Var) and node.name.upper() == "ALL"


def _is_generator(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in GENERATORS
