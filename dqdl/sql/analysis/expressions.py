"""The term of an expression. Operators are functions under their symbols, so this only takes syntax apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from dqdl.errors import RuleError
from dqdl.sql.analysis import aggregation, guards, literals, subqueries
from dqdl.sql.analysis.constructs import unsupported
from dqdl.sql.analysis.quotes import refuse_quoted_column
from dqdl.sql.analysis.scope import Scope, ScopeField, name_parts
from dqdl.sql.columns import mention
from dqdl.sql.functions import call, check_name
from dqdl.sql.functions.arrays import struct_of
from dqdl.sql.functions.json_records import from_json
from dqdl.sql.functions.lambdas import HIGHER_ORDER, apply_lambda
from dqdl.sql.functions.logic import case, row_in
from dqdl.sql.functions.maps import member
from dqdl.sql.parser import parse_schema
from dqdl.sql.values.amendments import amendments, note
from dqdl.sql.values.coercion import explicit_cast
from dqdl.sql.values.terms import ConstantTerm, Term, constant, constant_value
from dqdl.sql.values.texts import as_key
from dqdl.sql.values.types import BINARY, BOOLEAN, NULL, STRING

_BINARY: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
    exp.RegexpLike: "rlike",
}
_CHAINS: dict[type[exp.Expr], str] = {exp.And: "and", exp.Or: "or", exp.DPipe: "concat"}
_KEYWORD_CALLS: dict[type[exp.Expr], tuple[str, ...]] = {  # the function, then the parts that are its arguments
    exp.Not: ("not", "this"),
    exp.BitwiseNot: ("~", "this"),
    exp.Substring: ("substring", "this", "start", "length"),
    exp.StrPosition: ("locate", "substr", "this", "position"),
    exp.Overlay: ("overlay", "this", "expression", "from_", "for_"),
}
_WITHOUT_PARENTHESES = ("current_date", "current_timestamp")
_NULL_TESTS = ("isnull", "isnotnull", "isnan")  # in a text file, NaN is an odd value
_UNIT_FIRST = ("timestampadd", "timestampdiff", "dateadd", "datediff", "date_add", "date_diff")


def analyse(node: exp.Expr, scope: Scope) -> Term:
    kind = type(node)
    if scope.groups and not isinstance(node, exp.Column) and (term := _grouping_key(node, scope)):
        if amendments().traces:  # Spark knows the key only if it is amended alike in each place
            analyse(node, replace(scope, groups=None))
            return term
    elif kind in _BINARY:
        left, right = analyse(node.this, scope), analyse(node.expression, scope)
        term = guards.of_operator(node, left, right, call(_BINARY[kind], left, right))
    elif kind in _CHAINS:
        term = call(_CHAINS[kind], *_each(_operands(node, scope), scope))
    elif kind in _KEYWORD_CALLS:
        name, *parts = _KEYWORD_CALLS[kind]
        term = call(name, *_each([node.args[part] for part in parts if node.args.get(part)], scope))
    elif aggregation.is_call(node):
        term = aggregation.analyse_call(node, scope, analyse)
    elif kind in _OTHERS:
        term = _OTHERS[kind](node, scope)
    else:
        raise unsupported(node)
    if (term.written or term.key) and kind not in (exp.Column, exp.Identifier, exp.Paren):
        note(term, "value")  # as when a date is cast to a date
        term = replace(mention(term), written=None)
    return _traced(term, node) if term.type == STRING else term


def _traced(text: Term, node: exp.Expr) -> Term:
    """Record the node of a text term, since an implicit cast of it may have to say where it is."""
    found = amendments()
    if found.traces and not isinstance(text, ConstantTerm):
        text = mention(text)
    if found.traces or found.is_strict:
        found.nodes[text] = node
    return text


def condition(node: exp.Expr, scope: Scope) -> Term:
    term = analyse(node, scope)
    if term.type != BOOLEAN:
        raise RuleError(f"{scope.clause} needs a condition, not a value of type {term.type}")
    return term


def default_name(node: exp.Expr) -> str | None:
    """Return the name that Spark gives to a selected expression, where it is more than the expression's text."""
    while isinstance(node, exp.Cast | exp.Paren):
        node = node.this
    return node.output_name if isinstance(node, exp.Alias | exp.Column | exp.Dot) else None


def _each(nodes: Sequence[exp.Expr], scope: Scope) -> list[Term]:
    return [analyse(node, scope) for node in nodes]


def _operands(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """Return the operands of a chain such as `a or b or c`, without recursion as it can be long."""
    operands, waiting = [], [node]
    while waiting:
        part = unwrapped(waiting.pop())
        if type(part) is type(node) and (part is node or not (scope.groups and _grouping_key(part, scope))):
            waiting += [part.expression, part.this]
        else:
            operands.append(part)
    return operands


def unwrapped(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _grouping_key(node: exp.Expr, scope: Scope) -> Term | None:
    assert scope.groups is not None
    if all(callable(key) for key in scope.groups):  # all are plain columns
        return None
    key = scope.groups.get(scope.identity(node))
    return key.term if key else None


def _column(node: exp.Column, scope: Scope) -> Term:
    if node.is_star:
        raise unsupported(node)
    parts = name_parts(node)
    if len(parts) == 1 and parts[0].lower() in _WITHOUT_PARENTHESES and not scope.find(parts):
        return call(parts[0].lower())
    if scope.groups and len(parts) > 1 and (key := _grouping_key(node, scope)):
        return key
    column, rest = scope.resolve(parts)
    term = column.load().at(node)
    for name in rest:
        term = member(term, constant(name, STRING))
    return term


def _variable(node: exp.Identifier, scope: Scope) -> Term:
    return scope.resolve([node.name])[0].load().term


def _literal(node: exp.Literal, scope: Scope) -> Term:
    refuse_quoted_column(node, scope)
    return constant(node.name, STRING) if node.is_string else literals.number(node.name)


def _negation(node: exp.Neg, scope: Scope) -> Term:
    if isinstance(node.this, exp.Literal) and not node.this.is_string:
        return literals.number(f"-{node.this.name}")
    return call("negative", analyse(node.this, scope))


def _cast(node: exp.Cast, scope: Scope) -> Term:
    value, is_try = analyse(node.this, scope), bool(node.args.get("safe"))
    term = explicit_cast(value, literals.data_type(node.to), checked=is_try)
    is_typed_literal = type(node) is exp.Cast  # as in date '2025-03-09'
    if is_typed_literal and isinstance(term, ConstantTerm) and term.value is None:
        raise RuleError(f'"{node.this.name}" is not a valid {term.type}')
    return term if is_try or is_typed_literal else guards.of_cast(node, node.this, value, term)


def _is(node: exp.Is, scope: Scope) -> Term:
    if isinstance(node.expression, exp.Null):
        return call("isnull", as_key(analyse(node.this, scope)))
    if isinstance(node.expression, exp.Boolean):
        return call("<=>", analyse(node.this, scope), analyse(node.expression, scope))
    raise unsupported(node)


def _between(node: exp.Between, scope: Scope) -> Term:
    value, low, high = _each([node.this, node.args["low"], node.args["high"]], scope)
    return call("and", call(">=", value, low), call("<=", value, high))


def _in(node: exp.In, scope: Scope) -> Term:
    is_row = isinstance(node.this, exp.Tuple)
    values = _each(node.this.expressions if is_row else [node.this], scope)
    if node.args.get("query"):
        return subqueries.contains(node, values, scope)
    if not node.expressions:
        raise RuleError("IN needs at least one value")
    if is_row:
        return row_in(values, [_each(row.expressions, scope) for row in node.expressions])
    return call("in", *values, *_each(node.expressions, scope))


def _like(node: exp.Expr, scope: Scope, *escape: Term) -> Term:
    if not isinstance(node, exp.Like | exp.ILike):
        raise unsupported(node)
    patterns, joiner = [node.expression], "and"
    if isinstance(quantified := node.expression, exp.Any | exp.All):
        patterns = quantified.this.expressions if isinstance(quantified.this, exp.Tuple) else [quantified.this]
        joiner = "or" if isinstance(quantified, exp.Any) else "and"
    elif isinstance(quantified, exp.Anonymous) and quantified.name.lower() == "some":
        patterns, joiner = quantified.expressions, "or"
    text = analyse(node.this, scope)
    tests = [call(node.key, text, pattern, *escape) for pattern in _each(patterns, scope)]
    return call(joiner, *(call("not", test) if node.args.get("negate") else test for test in tests))


def _case(node: exp.Case, scope: Scope) -> Term:
    tests = _each([branch.this for branch in node.args["ifs"]], scope)
    if node.this:
        subject = analyse(node.this, scope)
        tests = [call("=", subject, test) for test in tests]
    results = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default") or exp.Null()]
    return case(tests, _each(results, scope), "CASE")


def _trim(node: exp.Trim, scope: Scope) -> Term:
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.text("position").upper(), "trim")
    return call(name, *_each([part for part in (node.expression, node.this) if part], scope))


def _bracket(node: exp.Bracket, scope: Scope) -> Term:
    return member(analyse(node.this, scope), analyse(node.expressions[0], scope))


def _dot(node: exp.Dot, scope: Scope) -> Term:
    if not isinstance(node.expression, exp.Identifier):
        raise unsupported(node)
    return member(analyse(node.this, scope), constant(node.name, STRING))


def _struct(node: exp.Expr, scope: Scope) -> Term:
    parts = _arguments(node, scope)
    names = [default_name(part) or f"col{place}" for place, part in enumerate(parts, 1)]
    return struct_of(names, _each([part.unalias() for part in parts], scope))


def _from_json(args: Sequence[exp.Expr], scope: Scope) -> Term:
    if len(args) != 2:
        raise RuleError("from_json() is supported with a text and a schema, but no options")
    text, schema = _each(args, scope)
    return from_json(text, literals.data_type(parse_schema(str(constant_value(schema, "the schema of from_json()")))))


def _arguments(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """Return a call's arguments, with `*` spelled out as the columns that it stands for."""
    args: list[exp.Expr] = []
    for arg in node.expressions:
        if isinstance(arg, exp.Star | exp.Column) and arg.is_star:
            qualifier = name_parts(arg)[:-1] if isinstance(arg, exp.Column) else []
            columns = [each for each in scope.fields if each.is_under(qualifier)]
            args += [exp.column(each.name, ".".join(each.qualifier) or None) for each in columns] or [arg]
        else:
            args.append(arg)
    return args


def _call(node: exp.Anonymous, scope: Scope) -> Term:
    name, args = node.name.lower(), _arguments(node, scope)
    if name == "struct":
        return _struct(node, scope)
    if name == "from_json":
        return _from_json(args, scope)
    if name in _UNIT_FIRST and len(args) == 3:
        name = "timestampadd" if name.endswith("add") else "timestampdiff"
        return call(name, constant(args[0].name, STRING), *_each(args[1:], scope))
    if name in HIGHER_ORDER and len(args) == 2 and isinstance(function := args[1], exp.Lambda):

        def body(*values: Term) -> Term:
            variables = [
                ScopeField.of(each.name, value) for each, value in zip(function.expressions, values, strict=False)
            ]
            return analyse(function.this, replace(scope, shadowing=[*scope.shadowing, *variables]))

        return apply_lambda(name, analyse(args[0], scope), body)
    check_name(name)
    terms = _each(args, scope)
    return guards.of_call(node, terms, call(name, *(map(as_key, terms) if name in _NULL_TESTS else terms)))


_OTHERS: dict[type[exp.Expr], Callable[[Any, Scope], Term]] = {
    exp.Column: _column,
    exp.Identifier: _variable,
    exp.Literal: _literal,
    exp.RawString: lambda node, scope: constant(node.name, STRING),
    exp.Concat: lambda node, scope: call("concat", *_each(node.expressions, scope)),  # 'adjacent' 'strings'
    exp.HexString: lambda node, scope: constant(bytes.fromhex(node.name.zfill(-(-len(node.name) // 2) * 2)), BINARY),
    exp.Boolean: lambda node, scope: constant(node.this, BOOLEAN),
    exp.Null: lambda node, scope: constant(None, NULL),
    exp.Interval: lambda node, scope: literals.interval(node),
    exp.Paren: lambda node, scope: analyse(unwrapped(node), scope),
    exp.Neg: _negation,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Is: _is,
    exp.NullSafeNEQ: lambda node, scope: call("not", call("<=>", *_each([node.this, node.expression], scope))),
    exp.Between: _between,
    exp.In: _in,
    exp.Like: _like,
    exp.ILike: _like,
    exp.Escape: lambda node, scope: _like(node.this, scope, analyse(node.expression, scope)),
    exp.Case: _case,
    exp.Trim: _trim,
    exp.Extract: lambda node, scope: call("date_part", constant(node.name, STRING), analyse(node.expression, scope)),
    exp.Bracket: _bracket,
    exp.Dot: _dot,
    exp.Tuple: _struct,
    exp.Anonymous: _call,
    exp.Subquery: subqueries.scalar,
    exp.Exists: subqueries.exists,
}
