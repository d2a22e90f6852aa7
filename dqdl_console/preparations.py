"""What a column's menu can do. Each action is an ordinary step of the job."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from catalog_adapter.interchange.translations import literal, name


class Preparation(NamedTuple):
    title: str
    asks: Sequence[str]
    transform: Callable[..., dict[str, Any]]  # from the column and the answers


def _split(column: str, separator: str, parts: str) -> dict[str, Any]:
    names = [each.strip() for each in parts.split(",") if each.strip()]
    return {
        "derive": {
            each: f"split_part({name(column)}, {literal(separator)}, {at})" for at, each in enumerate(names, start=1)
        }
    }


PREPARATIONS = {
    "filter": Preparation(
        "Filter", ["Keep the rows where it is, such as > 0"], lambda c, test: {"filter": f"{name(c)} {test}"}
    ),
    "rename": Preparation("Rename", ["New name"], lambda c, new: {"rename": {c: new}}),
    "cast": Preparation(
        "Cast", ["Type, such as bigint or date"], lambda c, to: {"derive": {c: f"cast({name(c)} as {to})"}}
    ),
    "trim": Preparation("Trim", [], lambda c: {"derive": {c: f"trim({name(c)})"}}),
    "replace": Preparation(
        "Replace",
        ["Text", "With"],
        lambda c, old, new: {"derive": {c: f"replace({name(c)}, {literal(old)}, {literal(new)})"}},
    ),
    "split": Preparation("Split", ["Separator", "New columns, with commas between"], _split),
    "derive": Preparation("Derive", ["New column", "Spark SQL expression"], lambda c, new, sql: {"derive": {new: sql}}),
    "fill": Preparation("Fill nulls", ["Value"], lambda c, value: {"fill_nulls": {c: value}}),
    "deduplicate": Preparation("Remove duplicates", [], lambda c: {"drop_duplicates": [c]}),
}
