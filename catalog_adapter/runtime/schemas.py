"""The parts of JSON Schema that the files of jobs and workflows share, and the keys that both have."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from catalog_adapter.runtime.document import Mistakes
from catalog_adapter.runtime.validator import Schema, Section
from dqdl.errors import DqdlError
from dqdl.sources.options import ReadOptions

DIALECT = "https://json-schema.org/draft/2020-12/schema"

TEXT: Schema = {"type": "string"}
TRUTH: Schema = {"type": "boolean"}
COUNT: Schema = {"type": "integer", "minimum": 0}
NAMES: Schema = {"anyOf": [{"type": "array", "items": TEXT, "minItems": 1}, TEXT]}
DURATION: Schema = {
    "anyOf": [
        {"type": "number", "minimum": 0},
        {"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)? ?[smhd]$", "title": "a time such as 90s, 30m, 2h or 7d"},
    ]
}
_NAME: Schema = {"pattern": r"^\w[\w-]{0,63}$", "title": "a name of at most 64 letters, digits, _ and -"}
VALUE: Schema = {"anyOf": [{"type": "null"}, {**TRUTH, "x-strict": True}, {"type": "number"}, TEXT]}


def about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


def choice(*words: str) -> Schema:
    return {"type": "string", "enum": list(words)}


def keys(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def each(value: Schema, *, named: bool = False) -> Schema:
    return {"type": "object", "additionalProperties": value, "minProperties": 1} | (
        {"propertyNames": _NAME} if named else {}
    )


def either(*schemas: Schema) -> Schema:
    return {"anyOf": [choice for schema in schemas for choice in schema.get("anyOf", [schema])]}


def _reading_option(annotation: Any) -> Schema:
    kinds = {bool | None: TRUTH, int | None: COUNT, tuple[str, ...]: NAMES}
    return kinds.get(annotation, TEXT)


READING = {field.name: _reading_option(field.type) for field in fields(ReadOptions)}

COMMON: dict[str, Schema] = {
    "name": about(
        "Bookmarks and runs are kept under it (default: the file's name)",
        {**TEXT, "pattern": r"^\w[\w.-]{0,63}$", "title": "a name of at most 64 letters, digits, _ . and -"},
    ),
    "description": TEXT,
    "parameters": about("Names with their defaults; null for one that must be given", each(VALUE, named=True)),
    "keep_runs": about("Delete the records of all but so many runs", {**COUNT, "minimum": 1}),
    "catalog": about("embedded, glue or glue:CATALOG_ID", TEXT),
}


def read_options(section: Section, mistakes: Mistakes) -> dict[str, Any]:
    """Return the section's options for reading files."""
    options = {key: section[key] for key in READING if key in section}
    if options.get("separator") in ("tab", r"\t"):
        options["separator"] = "\t"
    try:
        ReadOptions(**options)
    except DqdlError as error:
        mistakes.add(section.place, str(error))
    return options


def name_of(document: Mapping[str, Any], path: Path) -> str:
    """Return the name that a job or workflow gives itself, or else one made from its file's."""
    return document.get("name") or re.sub(r"\W", "_", path.stem)[:64]
