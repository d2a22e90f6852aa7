"""Functions that make a row for each item of an array."""

from __future__ import annotations

from collections.abc import Sequence

from dqdl.errors import RuleError
from dqdl.sql.functions.arrays import element_type
from dqdl.sql.functions.maps import map_entries
from dqdl.sql.values.coercion import ARRAY, coerced
from dqdl.sql.values.terms import Term, apply
from dqdl.sql.values.types import INT, slot

GENERATORS = ("explode", "explode_outer", "inline", "inline_outer", "posexplode", "posexplode_outer")


def generate(name: str, args: Sequence[Term], *, outer: bool) -> dict[str, Term]:
    """The columns by their default names. If `outer`, an empty or null array gives one row of nulls."""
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
