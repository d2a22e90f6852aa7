"""The least-squares line of y on x, over the rows that have both."""

from __future__ import annotations

from collections.abc import Callable

from dqdl.sql.functions.aggregates import aggregate, corr, count, mean, moment, present, where
from dqdl.sql.functions.registry import Over, call
from dqdl.sql.values.coercion import NUMBER
from dqdl.sql.values.terms import Term, constant
from dqdl.sql.values.types import DOUBLE, Type

_Measure = Callable[[Over, Term, Term], Term]
_variance = moment("var_pop", 1)
_covariance = moment("covar_pop", 1)


def _of_pairs(name: str, takes: Type, measure: _Measure) -> None:
    aggregate(name, takes)(lambda over, y, x: measure(where(over, present(y, x)), y, x))


def _slope(rows: Over, y: Term, x: Term) -> Term:
    return call("/", _covariance(rows, y, x), _variance(rows, x))


def _intercept(rows: Over, y: Term, x: Term) -> Term:
    return call("-", mean(rows, y), call("*", _slope(rows, y, x), mean(rows, x)))


def _r_squared(rows: Over, y: Term, x: Term) -> Term:
    zero, one, two = (constant(number, DOUBLE) for number in (0.0, 1.0, 2.0))
    is_level = call("and", call("=", _variance(rows, y), zero), call("!=", _variance(rows, x), zero))
    return call("if", is_level, one, call("pow", corr(rows, y, x), two))


_of_pairs("regr_count", NUMBER, lambda rows, y, x: count(rows, x))
_of_pairs("regr_avgx", NUMBER, lambda rows, y, x: mean(rows, x))
_of_pairs("regr_avgy", NUMBER, lambda rows, y, x: mean(rows, y))
_of_pairs("regr_sxx", DOUBLE, lambda rows, y, x: call("*", count(rows, x), _variance(rows, x)))
_of_pairs("regr_syy", DOUBLE, lambda rows, y, x: call("*", count(rows, x), _variance(rows, y)))
_of_pairs("regr_sxy", DOUBLE, lambda rows, y, x: call("*", count(rows, x), _covariance(rows, y, x)))
_of_pairs("regr_slope", DOUBLE, _slope)
_of_pairs("regr_intercept", DOUBLE, _intercept)
_of_pairs("regr_r2", DOUBLE, _r_squared)
