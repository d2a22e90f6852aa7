"""Percentiles, interpolated or by rank."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dqdl.errors import RuleError
from dqdl.sql.functions.aggregates import aggregate, count
from dqdl.sql.functions.registry import Over, call
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, NUMBER, coerced
from dqdl.sql.values.terms import Term, apply, constant, constant_value
from dqdl.sql.values.types import BIGINT, BOOLEAN, DOUBLE, NULL, array_of

_NUDGE = 1e-13  # more than a rounding error, and less than one rank


def _at_shares(shares: Term, what: str, pick: Callable[[float], Term]) -> Term:
    """Return the percentile at a share, or an array of them for an array of shares."""
    is_array = shares.type.element is not None
    wanted = constant_value(cast(shares, array_of(DOUBLE) if is_array else DOUBLE), f"the percentage of {what}")
    listed = wanted if is_array and wanted is not None else [wanted]
    if not listed or not all(share is not None and 0 <= share <= 1 for share in listed):
        raise RuleError(f"the percentage of {what} must be from 0 to 1")
    found = [pick(share) for share in listed]
    if not is_array:
        return found[0]
    return call("if", call("isnull", found[0]), constant(None, NULL), call("array", *found))


def _ascending(build: Callable[[Over, Term, Term], Term], over: Over, value: Term, shares: Term) -> Term:
    return call("negative", build(replace(over, descending=False), call("negative", value), shares))


@aggregate("percentile percentile_cont", DOUBLE, ANY)
def percentile(over: Over, value: Term, shares: Term) -> Term:
    if over.descending:
        return _ascending(percentile, over, value, shares)
    return _at_shares(shares, "percentile()", lambda it: over("quantile_cont", DOUBLE, value, constant(it, DOUBLE)))


aggregate("median", DOUBLE)(lambda over, value: percentile(over, value, constant(0.5, DOUBLE)))


def _by_rank(over: Over, value: Term, share: float) -> Term:
    """Return the value at rank ceil(n * share), worked out in floating point, where 100 * 0.07 is just over 7.

    DuckDB rounds in its own way, so it is asked on both sides of the share. They differ only next to a whole rank.
    """
    sides = [constant(it, DOUBLE) for it in (max(share - _NUDGE, 0), min(share + _NUDGE, 1))]
    rank = call("*", count(over, value), constant(share, DOUBLE))
    is_just_below = apply(BOOLEAN, [rank], sql="ceil({0}) - {0} < 0.5")
    return call("if", is_just_below, *(over("quantile_disc", value.type, value, side) for side in sides))


@aggregate("percentile_disc", DOUBLE, DOUBLE)
def percentile_disc(over: Over, value: Term, share: Term) -> Term:
    if over.descending:
        return _ascending(percentile_disc, over, value, share)
    return _at_shares(share, "percentile_disc()", lambda it: _by_rank(over, value, it))


@aggregate("approx_percentile percentile_approx", ANY, ANY, BIGINT)
def approx_percentile(over: Over, value: Term, shares: Term, accuracy: Term | None = None) -> Term:
    """Return the value that Spark's sketch aims at, and finds while it has fewer values than half its accuracy."""
    value = value if value.type.is_datetime else coerced(value, NUMBER, "approx_percentile()")
    precision = constant_value(accuracy, "the accuracy of approx_percentile()") if accuracy else 10_000
    if precision is None or precision <= 0:
        raise RuleError("the accuracy of approx_percentile() must be above 0")

    def pick(share: float) -> Term:
        return _by_rank(over, value, 0.0 if share <= 1 / precision else 1.0 if share >= 1 - 1 / precision else share)

    return _at_shares(shares, "approx_percentile()", pick)
