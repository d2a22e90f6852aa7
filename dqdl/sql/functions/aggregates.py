"""Aggregates, which also serve as window functions. DuckDB gathers the rows; Spark's edge cases are added here."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.arithmetic import divide_decimals
from dqdl.sql.functions.arrays import struct_of
from dqdl.sql.functions.registry import AGGREGATES, Over, call, function
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, NUMBER, coerced, sortable
from dqdl.sql.values.terms import Term, apply, constant, constant_value
from dqdl.sql.values.types import BIGINT, BOOLEAN, DOUBLE, INT, MAX_PRECISION, NULL, array_of, as_decimal, decimal

aggregate = partial(function, among=AGGREGATES)


def where(over: Over, test: Term) -> Over:
    return replace(over, only=call("and", over.only, test) if over.only else test)


def present(*values: Term) -> Term:
    return call("and", *(call("isnotnull", value) for value in values))


@aggregate("count")
def count(over: Over, first: Term, *rest: Term) -> Term:
    if not rest:
        return over("count", BIGINT, first)
    values = [first, *rest]
    return where(over, present(*values))("count", BIGINT, struct_of([""] * len(values), values))


@aggregate("count_if", BOOLEAN)
def count_if(over: Over, test: Term) -> Term:
    return count(over, call("nullif", test, constant(False, BOOLEAN)))


def _extreme(name: str) -> None:
    def build(over: Over, value: Term) -> Term:
        if value.type.is_nested:  # DuckDB ranks the nulls inside them differently
            return call(f"array_{name}", collect_list(over, value))
        return over(name, value.type, sortable(value))

    aggregate(name)(build)
    aggregate(f"{name}_by")(lambda over, value, key: over(f"arg_{name}_null", value.type, value, sortable(key)))


_extreme("min")
_extreme("max")
aggregate("bool_and every", BOOLEAN)(lambda over, test: over("bool_and", BOOLEAN, test))
aggregate("bool_or any some", BOOLEAN)(lambda over, test: over("bool_or", BOOLEAN, test))


def _bitwise(name: str) -> Callable[[Over, Term], Term]:
    def build(over: Over, value: Term) -> Term:
        if not value.type.is_integral:
            raise RuleError(f"{name}() needs integers, not {value.type}")
        return over(name, value.type, value)

    return build


for _name in ("bit_and", "bit_or", "bit_xor"):
    aggregate(_name)(_bitwise(_name))


@aggregate("sum")
def total(over: Over, value: Term) -> Term:
    if value.type.is_interval:
        return over("sum", value.type, value)
    value = coerced(value, NUMBER, "sum()")
    if value.type.is_floating:
        return over("sum", DOUBLE, cast(value, DOUBLE))
    kind = decimal(value.type.precision + 10, value.type.scale) if value.type.is_decimal else BIGINT
    return cast(over("sum", decimal(MAX_PRECISION, value.type.scale), value), kind)


@aggregate("try_sum", NUMBER)
def try_total(over: Over, value: Term) -> Term:
    if value.type.is_integral:
        return cast(over("sum", decimal(MAX_PRECISION, 0), value), BIGINT, checked=True)
    return total(over, value)


@aggregate("avg mean try_avg")
def mean(over: Over, value: Term) -> Term:
    if value.type.is_interval:
        return call("/", total(over, value), call("nullif", count(over, value), constant(0, INT)))
    value = coerced(value, NUMBER, "avg()")
    if not value.type.is_decimal:
        return over("avg", DOUBLE, cast(value, DOUBLE))
    kind = decimal(value.type.precision + 4, value.type.scale + 4)
    return divide_decimals(total(over, value), cast(count(over, value), as_decimal(BIGINT)), kind)


def _end(name: str) -> Callable[..., Term]:
    def build(over: Over, value: Term, ignore_nulls: Term | None = None) -> Term:
        skips = over.ignore_nulls or (ignore_nulls and constant_value(ignore_nulls, f"the last argument of {name}()"))
        if over.window:
            return over(f"{name}_value", value.type, value, suffix="IGNORE NULLS" if skips else "")
        return (where(over, present(value)) if skips else over)(name, value.type, value)

    return build


aggregate("first first_value any_value", ANY, BOOLEAN)(_end("first"))
aggregate("last last_value", ANY, BOOLEAN)(_end("last"))


@aggregate("collect_list array_agg")
def collect_list(over: Over, value: Term) -> Term:
    kind = array_of(value.type)
    return call("coalesce", where(over, present(value))("list", kind, value), constant([], kind))


@aggregate("collect_set")
def collect_set(over: Over, value: Term) -> Term:
    return collect_list(replace(over, distinct=True), value)


aggregate("mode")(lambda over, value: over("mode", value.type, value))


def moment(name: str, fewest: int) -> Callable[..., Term]:
    """Build a statistical aggregate that gives NaN for NaN or infinity, as Spark does. DuckDB would stop."""

    def build(over: Over, *values: Term) -> Term:
        finite = call(
            "and",
            *(apply(BOOLEAN, [value], pl.Expr.is_finite, "isfinite({})", operation=("isfinite",)) for value in values),
        )
        rows = where(over, present(*values))
        tamed = [call("if", finite, value, constant(0.0, DOUBLE)) for value in values]
        result = call("if", rows("bool_and", BOOLEAN, finite), rows(name, DOUBLE, *tamed), constant(math.nan, DOUBLE))
        enough = call(">=", rows("count", BIGINT, values[0]), constant(fewest, BIGINT))
        return call("if", enough, result, constant(None, NULL))

    return build


def _of_one(names: str, fewest: int) -> None:
    build = moment(names.split()[0], fewest)
    aggregate(names, DOUBLE)(lambda over, value: build(over, value))


_of_one("stddev_samp stddev std", 2)
_of_one("stddev_pop", 1)
_of_one("var_samp variance", 2)
_of_one("var_pop", 1)
aggregate("covar_samp", DOUBLE)(lambda over, x, y: moment("covar_samp", 2)(over, x, y))
aggregate("covar_pop", DOUBLE)(lambda over, x, y: moment("covar_pop", 1)(over, x, y))


@aggregate("corr", DOUBLE)
def corr(over: Over, x: Term, y: Term) -> Term:
    rows = where(over, present(x, y))
    spread = call("sqrt", call("*", *(moment("var_pop", 2)(rows, value) for value in (x, y))))
    return call("/", moment("covar_pop", 2)(rows, x, y), spread)


def _shape(name: str, measure: pl.Expr) -> None:
    varies = (pl.element().n_unique() > 1) | ~pl.element().is_finite().all()

    def build(over: Over, value: Term) -> Term:
        if over.window:  # each row would get a copy of its whole window
            raise RuleError(f"{name}() over a window is not supported")
        return apply(DOUBLE, [collect_list(over, value)], lambda values: values.list.agg(pl.when(varies).then(measure)))

    aggregate(name, DOUBLE)(build)


_shape("skewness", pl.element().skew())
_shape("kurtosis", pl.element().kurtosis())
