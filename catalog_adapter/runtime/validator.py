"""Reads a document by a JSON Schema, of which it knows the keywords that our schemas use."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from catalog_adapter.runtime.document import DocumentNode, Mistakes, Place
from dqdl.common.names import listed, nearest

Schema = Mapping[str, Any]

_NULLS = ("", "~", "null", "Null", "NULL")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]{0,17})?\.[0-9]{1,18}")
_LONG = re.compile(r"[0-9]{19}")
_WORDS = {
    "object": "keys with values",
    "array": "a list",
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "null": "nothing",
}
_UNFIT = object()


class Section(dict[str, Any]):
    """Keys with their values, and where they were written."""

    def __init__(self, node: DocumentNode) -> None:
        self.place = node.key_place
        self._nodes: dict[str, DocumentNode] = node.value

    def at(self, key: str) -> Place:
        """Return the place of the key's value, or of the section if it lacks the key."""
        return self._nodes[key].place if key in self._nodes else self.place

    def key_at(self, key: str) -> Place:
        return self._nodes[key].key_place


def read_value(node: DocumentNode, schema: Schema, mistakes: Mistakes) -> Any:
    """Return the node as sections, lists and scalars. They are sound only if no mistake was added."""
    choices = schema.get("anyOf", [schema])
    for choice in choices:
        if choice["type"] == "object" and isinstance(node.value, dict):
            return _section(node, choice, mistakes)
        if choice["type"] == "array" and isinstance(node.value, list):
            if len(node.value) < choice.get("minItems", 0):
                mistakes.add(node.place, "this list is empty")
            return [read_value(item, choice["items"], mistakes) for item in node.value]
        if (value := _scalar(node, choice)) is not _UNFIT:
            _check_scalar(value, node.place, choice, mistakes)
            return value
    expected = " or ".join(dict.fromkeys(_WORDS[choice["type"]] for choice in choices))
    if node.is_bare and any(each["type"] in ("integer", "number") for each in choices) and _LONG.search(node.value):
        expected += ", of at most 18 digits"
    is_missing = node.is_bare and not node.value
    mistakes.add(node.key_place if is_missing else node.place, f"expected {expected}")
    return None


def suggestion(name: str, known: list[str], what: str) -> str | None:
    guess = nearest(name, known) or next((each for each in known if len(name) > 2 and name in each), None)
    return f'did you mean "{guess}"?' if guess else f"the {what} are {listed(known, most=30)}" if known else None


def _section(node: DocumentNode, schema: Schema, mistakes: Mistakes) -> Section:
    section, known, guessed = Section(node), schema.get("properties", {}), set()
    for key, entry in node.value.items():
        if inner := known.get(key) or schema["additionalProperties"]:
            if "propertyNames" in schema:
                _check_scalar(key, entry.key_place, schema["propertyNames"], mistakes)
            section[key] = read_value(entry, inner, mistakes)
            continue
        guessed.add(nearest(key, known))
        is_cut_text = entry.is_bare and not entry.value and not nearest(key, known)
        advice = "inside { }, text that holds a comma needs quotes" if is_cut_text else None
        mistakes.add(entry.key_place, f'unknown key "{key}"', advice or suggestion(key, list(known), "keys here"))
    for key in schema.get("required", ()):
        if key not in section and key not in guessed:
            mistakes.add(node.key_place, f'"{key}" is missing')
    if len(node.value) < schema.get("minProperties", 0):
        mistakes.add(node.place, "this needs at least one entry")
    return section


def _scalar(node: DocumentNode, schema: Schema) -> object:
    value, kind = node.value, schema["type"]
    if not node.is_bare:
        fitting = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float, Decimal)}
        is_function = callable(value) and schema.get("format") == "function"
        return (
            value if is_function or type(value) in fitting.get(kind, ()) or (kind, value) == ("null", None) else _UNFIT
        )
    if kind == "null" and value in _NULLS:
        return None
    if kind == "boolean" and (value.lower() in ("true", "false") or not schema.get("x-strict")):
        return _TRUTHS.get(value.lower(), _UNFIT)
    if kind in ("integer", "number") and _WHOLE.fullmatch(value):
        return int(value)
    if kind == "number" and _FRACTION.fullmatch(value):
        return Decimal(value)
    return value if kind == "string" and value else _UNFIT


def _check_scalar(value: Any, place: Place, schema: Schema, mistakes: Mistakes) -> None:
    if "enum" in schema and value not in schema["enum"]:
        mistakes.add(place, f'unknown choice "{value}"', suggestion(value, schema["enum"], "choices"))
    if "pattern" in schema and isinstance(value, str) and not re.fullmatch(schema["pattern"], value):
        mistakes.add(place, f"expected {schema['title']}")
    if "minimum" in schema and value < schema["minimum"]:
        mistakes.add(place, f"the least that this can be is {schema['minimum']}")
    if "maximum" in schema and value > schema["maximum"]:
        mistakes.add(place, f"the most that this can be is {schema['maximum']}")
