"""What a lazy frame's plan tells of its rows."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NoReturn

import polars as pl

_STEADY_STEPS = {"Scan", "DataFrameScan", "Filter", "Select", "SimpleProjection", "HStack", "Slice", "Union", "HConcat"}
_STEADY_STEPS |= {"MapFunction", "Cache"}
_UNSTEADY_FUNCTIONS = {"shuffle", "sample", "unique", "unique_counts", "value_counts", "mode", "rank", "top_k"}
_OPERANDS = {
    "Column": (),
    "Literal": (),
    "Len": (),
    "Cast": ("expr",),
    "BinaryExpr": ("left", "right"),
    "Ternary": ("predicate", "truthy", "falsy"),
}


def is_steady(frame: pl.LazyFrame) -> bool:
    """Return whether the frame is known to give the same rows in the same order each time that it is collected.

    Polars shows the plan as it does to its GPU engine, and the query is stopped before it starts.
    """
    verdicts = []

    def inspect(plan: Any, *_: object) -> NoReturn:
        verdicts.append(_has_only_steady_steps(plan))
        raise pl.exceptions.ComputeError

    with suppress(pl.exceptions.PolarsError):
        frame.collect(post_opt_callback=inspect)  # type: ignore[call-overload]
    return verdicts == [True]


def _has_only_steady_steps(plan: Any) -> bool:
    """A join, a grouping or any step not listed here is unsteady."""

    def expression(node: int) -> bool:
        found: Any = plan.view_expression(node)
        if (kind := type(found).__name__) == "Function":
            return found.function_data[0] not in _UNSTEADY_FUNCTIONS and all(map(expression, found.input))
        return kind in _OPERANDS and all(expression(getattr(found, name)) for name in _OPERANDS[kind])

    def step(node: int) -> bool:
        plan.set_node(node)
        is_listed = type(plan.view_current_node()).__name__ in _STEADY_STEPS
        return (
            is_listed and all(expression(each.node) for each in plan.get_exprs()) and all(map(step, plan.get_inputs()))
        )

    try:
        return step(plan.get_node())
    except (NotImplementedError, RecursionError):  # what Polars does not show, such as a Python function
        return False
