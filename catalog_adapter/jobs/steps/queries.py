"""Transforms that are Spark SQL, and so have its meaning: null keys never join, and a sum of nulls is null."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from catalog_adapter.jobs.definition.model import DEFAULT_GROUP
from catalog_adapter.jobs.identifiers import column_named, enclosed, identifier, require_distinct
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column, listed
from dqdl.sources.table import Table

_JOINS = {"outer": "full", "semi": "left semi", "anti": "left anti"}


def filter_rows(condition: str, context: StepContext, table: Table) -> Table:
    """Keep the rows that meet a condition. Without the alias, Spark reads `t where (flag)` as a table named where."""
    return context.query(f"select * from t as t where {enclosed(condition)}", {"t": table})


def route_conditions(groups: Mapping[str, str]) -> dict[str, str]:
    """Return each group's condition. A row goes to every group that it meets, or else to the default one."""
    unmatched = " and ".join(f"not coalesce({enclosed(condition)}, false)" for condition in groups.values())
    return {**groups, DEFAULT_GROUP: unmatched}


def derive(expressions: Mapping[str, str], context: StepContext, table: Table) -> Table:
    """Add or replace columns. Each expression sees the input's columns, and a replaced column keeps its place."""
    selected = {name: identifier(name) for name in table.columns}
    selected |= {find_column(name, table.columns) or name: enclosed(text) for name, text in expressions.items()}
    return context.query(f"select {_select_list(selected.items())} from t", {"t": table})


def aggregate(settings: Mapping[str, Any], context: StepContext, table: Table) -> Table:
    keys = [column_named(table, name) for name in names(settings.get("group_by"))]
    selected = [(key, identifier(key)) for key in keys]
    selected += [(name, enclosed(text)) for name, text in settings["columns"].items()]
    places = ", ".join(str(place) for place in range(1, len(keys) + 1))
    grouping = f" group by {places} order by {places}" if keys else ""
    return context.query(f"select {_select_list(selected)} from t{grouping}", {"t": table})


def join(settings: Mapping[str, Any], context: StepContext, left: Table, right: Table, *, prefix: str) -> Table:
    """Join two tables.

    Keys of one name become one column, and another right column with a taken name gets the prefix.
    """
    on, how = settings["on"], settings.get("how", "inner")
    written = on.items() if isinstance(on, Mapping) else [(name, name) for name in names(on)]
    pairs = [(column_named(left, ours), column_named(right, theirs)) for ours, theirs in written]
    shared = {ours: theirs for ours, theirs in pairs if ours.lower() == theirs.lower()}
    selected = []
    for name in left.columns:
        value = f"l.{identifier(name)}"
        is_merged = name in shared and how in ("right", "outer")
        selected.append((name, f"coalesce({value}, r.{identifier(shared[name])})" if is_merged else value))
    taken = {name.lower() for name in left.columns}
    for name in () if how in ("semi", "anti") else right.columns:
        if name not in shared.values():
            selected.append((f"{prefix}_{name}" if name.lower() in taken else name, f"r.{identifier(name)}"))
    if how == "right":
        _require_one_spelling(context, right, left, [pair[::-1] for pair in pairs])
    elif how not in ("semi", "anti"):
        _require_one_spelling(context, left, right, pairs)
    query = f"select {_select_list(selected)} from l {_JOINS.get(how, how)} join r on {_matching(pairs)}"
    return context.query(query, {"l": left, "r": right})


def _matching(pairs: Iterable[tuple[str, str]]) -> str:
    return " and ".join(f"l.{identifier(ours)} = r.{identifier(theirs)}" for ours, theirs in pairs)


def _require_one_spelling(context: StepContext, rows: Table, lookup: Table, pairs: Sequence[tuple[str, str]]) -> None:
    """Text is cast to match a number, so 7 would find both "007" and "7" in the lookup, and its row be doubled."""
    texts = [theirs for ours, theirs in pairs if lookup.dtype(theirs) == pl.String and rows.dtype(ours).is_numeric()]
    if not texts:
        return
    groups = [f"l.{identifier(ours)}" for ours, _ in pairs]
    ours, theirs = (", ".join(map(identifier, dict.fromkeys(side))) for side in zip(*pairs, strict=True))
    keys = f"(select distinct {ours} from l) l join (select distinct {theirs} from r) r on {_matching(pairs)}"
    query = f"select 1 as n from {keys} group by {', '.join(groups)} having count(*) > 1 limit 1"
    if context.query(query, {"l": rows, "r": lookup}).count():
        raise RefusalError(
            f"a number matches several texts of {listed(texts)}, as 7 does 007 and 7, so its row would be doubled; "
            "give both keys one type in their sources' types"
        )


def _select_list(selected: Iterable[tuple[str, str]]) -> str:
    pairs = list(selected)
    require_distinct(name for name, _ in pairs)
    return ", ".join(f"{value} as {identifier(name)}" for name, value in pairs)
