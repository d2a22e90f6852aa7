"""from_json(): JSON text as a value of a declared type."""

from __future__ import annotations

from functools import partial

from dqdl.errors import RuleError
from dqdl.sql.functions.json_text import Members, parse, unquoted
from dqdl.sql.values.coercion import coerced
from dqdl.sql.values.terms import Term, apply, rowwise
from dqdl.sql.values.types import BOOLEAN, STRING, Type, slot

_NOT_FINITE = {"NaN": "nan", "Infinity": "inf", "+Infinity": "inf", "+INF": "inf", "-Infinity": "-inf", "-INF": "-inf"}


class _MisfitError(Exception):
    """A value is not of its declared type."""


def from_json(text: Term, kind: Type) -> Term:
    if not kind.is_nested:
        raise RuleError(f"from_json() needs a struct, an array or a map, not {kind}")
    _check(kind)
    return apply(kind, [coerced(text, STRING, "from_json()")], rowwise(partial(_document, kind), kind), refuses=True)


def _check(kind: Type) -> None:
    parts = [part for part in (kind.held_as, kind.element, *(part for _, part in kind.fields)) if part]
    if not (parts or kind.is_integral or kind.is_floating or kind in (STRING, BOOLEAN)):
        raise RuleError(f"from_json() with {kind} is not supported; read it as a string and cast that")
    for part in parts:
        _check(part)


def _document(kind: Type, text: str) -> object:
    """Parse a document for from_json. Text that is not JSON gives a struct of nulls, or else null."""
    if not text.strip(" \t\r\n"):
        return None
    value = parse(text, as_record=True)
    if kind.element and kind.element.fields and isinstance(value, Members):
        value = [value]
    if kind.fields and not isinstance(value, Members):
        value = Members()
    try:
        return _read(value, kind)
    except _MisfitError:
        return None


def _read(value: object, kind: Type) -> object:
    if value is None:
        return None
    if kind == STRING:
        return unquoted(value)
    if isinstance(value, Members):
        if kind.fields:
            members = dict(value)
            return {slot(at): _member(members.get(name), part) for at, (name, part) in enumerate(kind.fields)}
        if kind.held_as and kind.held_as.element:
            _, (_, part) = kind.held_as.element.fields
            return [{slot(0): key, slot(1): _item(member, part)} for key, member in value]
    elif isinstance(value, list):
        if kind.element:
            return [_item(item, kind.element) for item in value]
    elif isinstance(value, bool):
        if kind == BOOLEAN:
            return value
    elif kind.is_floating and (isinstance(value, int | float) or value in _NOT_FINITE):
        return float(_NOT_FINITE.get(str(value), str(value)))
    elif kind.is_integral and isinstance(value, int) and -(2 ** (kind.bits - 1)) <= value < 2 ** (kind.bits - 1):
        return value
    raise _MisfitError


def _member(value: object, kind: Type) -> object:
    try:
        return _read(value, kind)
    except _MisfitError:
        return None


def _item(value: object, kind: Type) -> object:
    try:
        return _read(value, kind)
    except _MisfitError:  # Spark's parser loses its place, and what it makes of the rest depends on the text
        raise RuleError(f"from_json() met an item of an array or map that is not {kind}") from None
