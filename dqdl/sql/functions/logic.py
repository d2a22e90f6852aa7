"""Comparisons, three-valued logic, conditionals and nulls. Both engines rank NaN highest, as Spark does."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.encodings import decode_bytes
from dqdl.sql.functions.registry import call, function, kernel
from dqdl.sql.values import types
from dqdl.sql.values.coercion import ANY, coerced, comparable, explicit_cast, refuse_mixed_order, sortable, unified
from dqdl.sql.values.misspellings import refuse_misspelled
from dqdl.sql.values.terms import ConstantTerm, Kernel, Term, apply, constant, only_where
from dqdl.sql.values.texts import as_keys, beside_words, respelled
from dqdl.sql.values.types import BOOLEAN, DOUBLE, NULL, STRING

_COMPARISONS: dict[str, tuple[Kernel, str]] = {
    "=": (operator.eq, "="),
    "!=": (operator.ne, "<>"),
    "<=> equal_null": (pl.Expr.eq_missing, "IS NOT DISTINCT FROM"),
    "<": (operator.lt, "<"),
    "<=": (operator.le, "<="),
    ">": (operator.gt, ">"),
    ">=": (operator.ge, ">="),
}


def _comparison(test: Kernel, symbol: str) -> Callable[[Term, Term], Term]:
    for_equality = test in (operator.eq, operator.ne, pl.Expr.eq_missing)

    def compare(left: Term, right: Term) -> Term:
        if not for_equality and (misreading := left.type.misreading or right.type.misreading):
            raise RuleError(misreading)  # as text, it would be in the wrong order
        left, right = respelled(left, right.type), respelled(right, left.type)
        refuse_misspelled(left, [right], may_be_odd=for_equality)
        refuse_misspelled(right, [left], may_be_odd=for_equality)
        if for_equality:
            left, right = as_keys([left, right])
            left, right = beside_words(left, [right]), beside_words(right, [left])
        elif any(a.type.is_datetime and beside_words(a, [b]) is not a for a, b in ((left, right), (right, left))):
            raise RuleError(f"{symbol} needs the date written as yyyy-MM-dd")
        if not for_equality:
            refuse_mixed_order(left, right)
        operands = comparable(left, right, for_equality=for_equality)
        if not operands[0].type.is_nested:
            return apply(BOOLEAN, operands, test, f"{{}} {symbol} {{}}", operation=("compare", symbol))
        if not for_equality or operands[0].type.held_as:
            raise RuleError(f"{symbol} on {operands[0].type.name}s is not supported")
        return apply(BOOLEAN, operands, test)  # DuckDB treats the nulls inside them differently

    return compare


for _names, _meaning in _COMPARISONS.items():
    function(_names)(_comparison(*_meaning))

kernel("not", BOOLEAN, returns=BOOLEAN, sql="NOT {}")(lambda truth: ~truth)
kernel("isnull", ANY, returns=BOOLEAN, sql="{} IS NULL")(lambda value: value.is_null())
kernel("isnotnull", ANY, returns=BOOLEAN, sql="{} IS NOT NULL")(lambda value: value.is_not_null())
kernel("isnan", DOUBLE, returns=BOOLEAN, sql="coalesce(isnan({}), false)")(lambda x: x.is_nan().fill_null(False))


@function("and", BOOLEAN)
def all_of(first: Term, *rest: Term) -> Term:
    return _connect([first, *rest], operator.and_, "AND", decisive=False)


@function("or", BOOLEAN)
def any_of(first: Term, *rest: Term) -> Term:
    return _connect([first, *rest], operator.or_, "OR", decisive=True)


def _connect(terms: Sequence[Term], combine: Kernel, word: str, *, decisive: bool) -> Term:
    """Join conditions in a balanced tree, so that a long chain stays shallow."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    left, right = (_connect(part, combine, word, decisive=decisive) for part in (terms[:half], terms[half:]))
    right = only_where(right, lambda: _is_not(left, decisive))
    return apply(BOOLEAN, [left, right], combine, f"{{}} {word} {{}}", operation=("connect", word))


def _is_not(truth: Term, value: bool) -> Term:
    return call("not", call("<=>", truth, constant(value, BOOLEAN)))


@function("in")
def is_in(value: Term, first: Term, *rest: Term) -> Term:
    choices = [respelled(choice, value.type) for choice in (first, *rest)]
    refuse_misspelled(value, choices)
    for choice in choices:
        refuse_misspelled(choice, [value])
    value, *choices = unified(as_keys([value, *choices]), "IN")
    fixed = [choice.series for choice in choices if isinstance(choice, ConstantTerm)]
    if len(fixed) < len(choices) or value.type.is_nested:
        return any_of(*(call("=", value, choice) for choice in choices))
    members = pl.concat(fixed, rechunk=True)

    def test(column: pl.Expr) -> pl.Expr:
        found = column.is_in(members.drop_nulls().implode())
        return pl.when(found).then(True) if members.has_nulls() else found

    return apply(BOOLEAN, [value], test, operation=("in", members))


def row_in(values: Sequence[Term], rows: Sequence[Sequence[Term]]) -> Term:
    """Return the term for `(a, b) in ((1, 2), ...)`. Spark compares them as structs, in which null equals null."""
    if any(len(row) != len(values) for row in rows):
        raise RuleError("IN cannot mix rows of different lengths")
    rows = [[respelled(choice, value.type) for value, choice in zip(values, row, strict=True)] for row in rows]
    for value, *choices in zip(values, *rows, strict=True):
        refuse_misspelled(value, choices)
    columns = [unified(column, "IN") for column in zip(values, *rows, strict=True)]
    return any_of(*(all_of(*(call("<=>", each[0], each[at]) for each in columns)) for at in range(1, len(rows) + 1)))


def case(tests: Sequence[Term], results: Sequence[Term], what: str) -> Term:
    """Return the term for CASE. `results` has one for each test, and then the one for ELSE."""
    tests, results = [coerced(test, BOOLEAN, what) for test in tests], unified(results, what)

    def reached(branch: int) -> Term:
        return all_of(constant(True, BOOLEAN), *(_is_not(test, True) for test in tests[:branch]))

    def chosen(branch: int) -> Term:
        return all_of(reached(branch), *tests[branch : branch + 1])

    for branch, test in enumerate(tests):
        tests[branch] = only_where(test, partial(reached, branch))
    results = [only_where(result, partial(chosen, branch)) for branch, result in enumerate(results)]
    args = [term for pair in zip(tests, results, strict=False) for term in pair]
    sql = f"CASE {'WHEN {} THEN {} ' * len(tests)}ELSE {{}} END"
    return apply(results[0].type, [*args, results[-1]], _choose, sql, operation=("case",))


def _choose(*args: pl.Expr) -> pl.Expr:
    if len(args) == 3:
        return pl.when(args[0]).then(args[1]).otherwise(args[2])
    split = len(args) // 4 * 2  # halving keeps a CASE with hundreds of branches shallow
    in_first_half = pl.any_horizontal(args[:split:2])
    first_half = _choose(*args[: split - 2], args[split - 1]) if split > 2 else args[1]
    return pl.when(in_first_half).then(first_half).otherwise(_choose(*args[split:]))


@function("if")
def if_(test: Term, then: Term, otherwise: Term) -> Term:
    return case([test], [then, otherwise], "if()")


@function("coalesce")
def coalesce(first: Term, *rest: Term) -> Term:
    terms = unified([first, *rest], "coalesce()")
    for place in range(1, len(terms)):
        terms[place] = only_where(terms[place], partial(_all_null, terms[:place]))
    return apply(terms[0].type, terms, pl.coalesce, _variadic("coalesce"), operation=("coalesce",))


def _all_null(terms: Sequence[Term]) -> Term:
    return all_of(*(call("isnull", term) for term in terms))


def _variadic(name: str) -> Callable[..., str]:
    return lambda *args: f"{name}({', '.join(args)})"


@function("nvl ifnull")
def nvl(value: Term, default: Term) -> Term:
    return coalesce(value, default)


@function("nvl2")
def nvl2(value: Term, then: Term, otherwise: Term) -> Term:
    return case([call("isnotnull", value)], [then, otherwise], "nvl2()")


@function("nullif")
def nullif(value: Term, other: Term) -> Term:
    return case([call("=", value, other)], [constant(None, NULL), value], "nullif()")


@function("nanvl")
def nanvl(value: Term, default: Term) -> Term:
    if not value.type == default.type == types.FLOAT:
        value, default = (coerced(term, DOUBLE, "nanvl()") for term in (value, default))
    return case([call("isnan", value)], [default, value], "nanvl()")


@function("decode")
def decode(value: Term, first: Term, *rest: Term) -> Term:
    if not rest:
        return decode_bytes(value, first)
    args = [first, *rest] if len(rest) % 2 == 0 else [first, *rest, constant(None, STRING)]
    return case([call("<=>", value, key) for key in args[:-1:2]], [*args[1::2], args[-1]], "decode()")


def _extreme(name: str, *, largest: bool) -> Callable[..., Term]:
    def choose(*values: pl.Expr) -> pl.Expr:
        has_nan = pl.any_horizontal(value.is_nan() for value in values)
        return pl.when(has_nan).then(math.nan).otherwise(pl.max_horizontal(values))

    def build(first: Term, second: Term, *rest: Term) -> Term:
        kinds = {term.type for term in (first, second, *rest)} - {NULL}
        if (STRING in kinds and len(kinds) > 1) or any(kind.is_nested for kind in kinds):
            raise RuleError(f"{name}() cannot take {' and '.join(sorted(map(str, kinds)))}")
        terms = list(map(sortable, unified([first, second, *rest], f"{name}()")))
        kind = terms[0].type
        greatest = choose if kind.is_floating else pl.max_horizontal  # that passes over NaN
        return apply(kind, terms, greatest if largest else pl.min_horizontal, _variadic(name))

    return build


function("greatest")(_extreme("greatest", largest=True))
function("least")(_extreme("least", largest=False))


@function("typeof")
def typeof(value: Term) -> Term:
    if "interval" in str(value.type) or "map" in str(value.type):
        raise RuleError(f"typeof() is not supported for {value.type}")
    return constant(str(value.type), STRING)


def _cast_to(kind: types.Type) -> Callable[[Term], Term]:
    return lambda value: explicit_cast(value, kind)


for _kind in (*types.NAMED, types.decimal(10, 0)):
    function(_kind.name)(_cast_to(_kind))
