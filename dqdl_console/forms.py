"""The form of a job's node, drawn from the job's JSON Schema."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from catalog_adapter.jobs.definition.schema import JOB, TRANSFORMS
from dqdl.errors import UsageError
from dqdl_console.job_drafts import DraftNode, JobDraft, as_line, inline, parsed

Schema = Mapping[str, Any]

_FIRST = ("path", "table", "bookmark", "input", "inputs", "mode", "key", "format")
_HINTS = {"list": "Several have commas between them", "pairs": "One on each line, as name: value"}


class FormField(NamedTuple):
    name: str  # with a dot after the key that holds it
    kind: str  # text, number, flag, choice, list or pairs
    help: str
    choices: Sequence[str]
    value: str
    is_usual: bool


def _ways(schema: Schema) -> list[Schema]:
    return list(schema.get("anyOf", [schema]))


def _properties(schema: Schema) -> Schema:
    return next((each["properties"] for each in _ways(schema) if "properties" in each), {})


def fields(draft: JobDraft, node: DraftNode) -> list[FormField]:
    known = _properties(
        next(each for each in _ways(JOB["properties"][node.section]) if each["type"] == "object")[
            "additionalProperties"
        ]
    )
    if node.section == "steps":
        inputs = () if node.kind == "sql" else ("inputs",) if "inputs" in draft.settings(node.name) else ("input",)
        more = ("row_by_row",) if node.kind == "python" else ()
        known = {key: known[key] for key in (*inputs, node.kind, *more) if key in known}
    outputs = [output for each in draft.nodes if each.name != node.name for output in each.outputs]
    return list(_fields(known, draft.settings(node.name), outputs, is_step=node.section == "steps"))


def _fields(
    known: Schema, settings: Any, outputs: Sequence[str], *, is_step: bool, above: str = ""
) -> Iterator[FormField]:
    for key, schema in known.items():
        value = settings.get(key)
        if key in TRANSFORMS and not above and is_step and (inner := _properties(schema)):
            yield from _fields(inner, _expanded(value, inner), outputs, is_step=True, above=f"{key}.")
            continue
        kind, choices = _kind(schema, value)
        if key == "input" and not isinstance(value, list):
            kind, choices = "choice", list(dict.fromkeys([*outputs, *map(str, filter(None, [value]))]))
        told = ". ".join(filter(None, [schema.get("description"), _HINTS.get(kind)]))
        yield FormField(
            above + key, kind, told, choices, _shown(value, kind), is_step or key in _FIRST or value is not None
        )


def _expanded(value: Any, inner: Schema) -> Any:
    """Text alone stands for the first key."""
    return (
        value
        if isinstance(value, dict)
        else inline({next(iter(inner)): value} if isinstance(value, str) and value else {})
    )


def _kind(schema: Schema, value: Any) -> tuple[str, Sequence[str]]:
    types = {each["type"] for each in _ways(schema)}
    if "enum" in schema:
        return "choice", schema["enum"]
    if types == {"boolean"}:
        return "flag", ("true", "false")
    if isinstance(value, dict) or types == {"object"}:
        return "pairs", ()
    return "list" if "array" in types else "number" if types & {"integer", "number"} else "text", ()


def _shown(value: Any, kind: str) -> str:
    if isinstance(value, dict):
        return "".join(f"{as_line(key)}: {as_line(each)}\n" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value) if isinstance(value, str) else as_line(value)


def apply(draft: JobDraft, node: DraftNode, given: Mapping[str, str]) -> None:
    """Set the fields whose text has changed. One that is left empty is taken out."""
    others = draft.others(node.name)
    for field in fields(draft, node):
        if (text := given.get(field.name, field.value).replace("\r\n", "\n").strip()) == field.value.strip():
            continue
        holder, (outer, _, key) = draft.settings(node.name), field.name.rpartition(".")
        if outer:
            holder[outer] = _expanded(holder.get(outer), _properties(TRANSFORMS[outer]))
            holder = holder[outer]
        if text or (key == node.kind and not outer):
            _set(holder, key, _value(text, field))
        else:
            holder.pop(key, None)
    if draft.others(node.name) != others:
        raise UsageError(f'another node shares this setting of "{node.name}" through an alias; change it in the YAML')


def _set(holder: Any, key: str, value: Any) -> None:
    """A mapping is changed in place, so that it keeps its layout and comments."""
    if not (isinstance(held := holder.get(key), dict) and isinstance(value, dict) and value):
        holder[key] = inline(value)
        return
    for name in [name for name in held if name not in value]:
        del held[name]
    for name, each in value.items():
        if name not in held or held[name] != each:
            held[name] = inline(each)
        held.move_to_end(name)  # type: ignore[attr-defined]


def _value(text: str, field: FormField) -> Any:
    if field.kind == "pairs":
        if not isinstance(pairs := parsed(text) or {}, dict):
            raise UsageError(f"{field.name} takes lines of name: value")
        return pairs
    if field.kind == "list" and "," in text:
        return [each.strip() for each in text.split(",") if each.strip()]
    is_flag = text in ("true", "false") and (field.kind == "flag" or field.name == "drop_duplicates")
    return parsed(text) if is_flag or (field.kind == "number" and text.replace(".", "", 1).isdigit()) else text
