"""Runs a step by the name of its transform."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from catalog_adapter.jobs.definition.model import Step
from catalog_adapter.jobs.steps import columns, functions, queries, sets
from catalog_adapter.jobs.steps.base import StepContext
from dqdl.sources.table import Table

# Each takes its settings, the context and its inputs, whose types are confirmed. Those here give one row for each
# row, from that row alone.
KEEPING_ROWS: dict[str, Callable[..., Table]] = {
    "apply_mapping": columns.apply_mapping,
    "select": columns.select,
    "drop": columns.drop,
    "rename": columns.rename,
    "add_timestamp": columns.add_timestamp,
    "fill_nulls": columns.fill_nulls,
}
_TRANSFORMS: dict[str, Callable[..., Table]] = {
    **KEEPING_ROWS,
    "filter": queries.filter_rows,
    "derive": queries.derive,
    "aggregate": queries.aggregate,
    "union": sets.union,
    "drop_duplicates": sets.drop_duplicates,
    "python": functions.python,
}


def transform(step: Step, context: StepContext, inputs: Sequence[Table]) -> list[Table]:
    """Run a step, and return a table for each of its outputs."""
    if step.transform == "route":
        conditions = queries.route_conditions(step.settings).values()
        return [queries.filter_rows(condition, context, inputs[0]) for condition in conditions]
    if step.transform == "sql":
        return [context.query(step.settings, dict(zip(step.inputs, inputs, strict=True)))]
    if step.transform == "join":
        return [queries.join(step.settings, context, inputs[0], inputs[1], prefix=step.inputs[1].replace(".", "_"))]
    return [_TRANSFORMS[step.transform](step.settings, context, *inputs)]
