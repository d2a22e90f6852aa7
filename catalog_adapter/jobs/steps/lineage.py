"""What a step does with a column: computes with its values, or only hands them on, perhaps under other names."""

from __future__ import annotations

from collections.abc import Mapping

from catalog_adapter.jobs.definition.model import Step
from catalog_adapter.jobs.identifiers import enclosed, identifier
from catalog_adapter.runtime.parameters import names


def names_after(step: Step, place: int, column: str) -> set[str] | None:
    """Return the names, in lower case, under which a column of the input at `place` may come out.

    None if it is used.
    """
    settings, column = step.settings, column.lower()
    keys: tuple[str, ...] = ()
    match step.transform:
        case "sql":
            return _through(settings, step.inputs[place].lower(), column)
        case "filter" | "route":
            conditions = [settings] if step.transform == "filter" else settings.values()
            return _through(f"select * from t as t where {' and '.join(map(enclosed, conditions))}", "t", column)
        case "derive":
            kept = set() if column in map(str.lower, settings) else {column}
            made = _through(_selecting(settings), "t", column)
            return None if made is None else made | kept
        case "aggregate":
            is_key = column in map(str.lower, names(settings.get("group_by")))
            return None if is_key else _through(_selecting(settings["columns"]), "t", column)
        case "rename":
            return {new.lower() for old, new in settings.items() if old.lower() == column} or {column}
        case "apply_mapping":  # its casts tell of what they would lose
            fields = (field for old, field in settings.items() if old.lower() == column)
            given = (field if isinstance(field, Mapping) else {"to": field} for field in fields)
            return {(field.get("to") or column).lower() for field in given if "type" not in field}
        case "join":
            on = settings["on"]
            keys = tuple(on.values() if place else on) if isinstance(on, Mapping) else names(on)
        case "drop_duplicates" if not isinstance(settings, bool):
            keys = names(settings)
    if column in map(str.lower, keys):
        return None
    is_right = step.transform == "join" and place
    return {column, f"{step.inputs[1].replace('.', '_').lower()}_{column}"} if is_right else {column}


def _selecting(expressions: Mapping[str, str]) -> str:
    return f"select {', '.join(f'{enclosed(text)} as {identifier(name)}' for name, text in expressions.items())} from t"


def _through(query: str, table: str, column: str) -> set[str] | None:
    from catalog_adapter.jobs.steps.sql_lineage import names_through

    return names_through(query, table, column)
