"""Functions that make a row for each item of an array."""

from __future__ import annotations

from collections.abc import Sequence

from dqdl.errors import RuleError
from dqdl.sql.functions.arrays import array, element_type, struct_of
from dqdl.sql.functions.json_text import json_member
from dqdl.sql.functions.maps import map_entries
from dqdl.sql.values.coercion import ARRAY, coerced
from dqdl.sql.values.terms import Term, apply, constant, constant_value
from dqdl.sql.values.types import INT, NULL, STRING, slot

_OF_ARRAYS = ("explode", "explode_outer", "inline", "inline_outer", "posexplode", "posexplode_outer")
GENERATORS = (*_OF_ARRAYS, "json_tuple", "stack")


def generate(name: str, args: Sequence[Term], *, outer: bool) -> dict[str, Term]:
    """Return the columns by their default names. If `outer`, an empty or null array gives one row of nulls."""
    if name not in _OF_ARRAYS:
        if len(args) < 2:
            raise RuleError(f"{name}() takes 2 or more arguments, not {len(args)}")
        rows = _stacked(*args) if name == "stack" else [_json_members(*args)]
        return generate("inline", [array(*rows)], outer=outer)
    if len(args) != 1:
        raise RuleError(f"{name}() takes 1 argument, not {len(args)}")
    is_map = args[0].type.name == "map"
    items = map_entries(args[0]) if is_map else coerced(args[0], ARRAY, f"{name}()")
    kind = element_type(items)

    def unnested(values: str) -> str:
        is_padded = outer or name.endswith("_outer")
        return f"unnest(CASE WHEN len({{0}}) > 0 THEN {values} ELSE [NULL] END)" if is_padded else f"unnest({values})"

    columns = {"col": apply(kind, [items], sql=unnested("{0}"))}
    if is_map or name.startswith("inline"):
        if not kind.fields:
            raise RuleError(f"{name}() needs an array of structs, not {items.type}")
        entry = columns.pop("col")
        columns = {label: apply(part, [entry], sql=f"{{}}.{slot(at)}") for at, (label, part) in enumerate(kind.fields)}
    position = apply(INT, [items], sql=f"CAST({unnested('range(len({0}))')} AS INTEGER)")
    return {"pos": position, **columns} if name.startswith("pos") else columns


def _stacked(count: Term, *values: Term) -> list[Term]:
    height = constant_value(count, "the first argument of stack()")
    if count.type != INT or height is None or not 0 < height <= len(values):
        raise RuleError("stack() needs a number of rows from 1 to the number of its values")
    width = -(-len(values) // height)
    cells = [*values, *[constant(None, NULL)] * (width * height - len(values))]
    names = [f"col{at}" for at in range(width)]
    return [struct_of(names, cells[start : start + width]) for start in range(0, len(cells), width)]


def _json_members(document: Term, *keys: Term) -> Term:
    members = [json_member(coerced(document, STRING, "json_tuple()"), key) for key in keys]
    return struct_of([f"c{at}" for at in range(len(keys))], members)
