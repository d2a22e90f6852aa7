"""Values inside JSON text."""

from __future__ import annotations

import json
import re

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import function, per_row
from dqdl.sql.values import numbers
from dqdl.sql.values.terms import Term, apply, constant, constant_value, rowwise
from dqdl.sql.values.types import INT, STRING, array_of

_STEP = re.compile(r"\.([^.\[]+)|\['([^'?]+)'\]|\[([0-9]{1,19})\]")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'""", re.DOTALL)
_INVALID = object()


class Members(list[tuple[str, object]]):
    """An object's members in order, since a key can repeat."""


def _not_json(word: str) -> object:
    raise ValueError(word)


_DECODER = json.JSONDecoder(object_pairs_hook=Members, parse_constant=_not_json, strict=False)
_RECORD_DECODER = json.JSONDecoder(object_pairs_hook=Members)


def parse(text: str, *, as_record: bool = False) -> object:
    """Parse JSON as Spark does, which takes single quotes too and ignores what follows the first value.

    A record can hold NaN, but no raw control character; elsewhere it is the other way round.
    """
    if "'" in text:
        text = _STRING.sub(_double_quoted, text)
    try:
        return (_RECORD_DECODER if as_record else _DECODER).raw_decode(text.lstrip(" \t\r\n"))[0]
    except (ValueError, RecursionError):
        return _INVALID


def _double_quoted(string: re.Match[str]) -> str:
    if string[1] is None:
        return string[0]
    return '"' + re.sub(r"""\\.|["]""", lambda part: {"\\'": "'", '"': '\\"'}.get(part[0], part[0]), string[1]) + '"'


def _write(value: object) -> str:
    if isinstance(value, Members):
        return "{" + ",".join(f"{_write(key)}:{_write(member)}" for key, member in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_write, value)) + "]"
    if isinstance(value, float):
        return repr(value) if value == 0 or 1e-3 <= abs(value) < 1e7 else numbers.scientific(repr(value))
    return json.dumps(value, ensure_ascii=False)


def unquoted(value: object) -> str:
    return value if isinstance(value, str) else _write(value)


def _follow(value: object, steps: list[str | int]) -> str | None:
    if not steps:
        return unquoted(value)
    step, *rest = steps
    if isinstance(value, Members):
        found = (_follow(member, rest) for key, member in value if key == step and member is not None)
        return next((text for text in found if text is not None), None)
    if isinstance(value, list) and isinstance(step, int) and step < len(value):
        return _follow(value[step], rest)
    return None


@function("get_json_object", STRING)
def get_json_object(document: Term, path: Term) -> Term:
    written = constant_value(path, "the path of get_json_object()")
    if written is not None and "*" in written:
        raise RuleError("get_json_object() with * in its path is not supported")
    if written is None or _STEP.sub("", written) != "$" or not written.startswith("$"):
        return constant(None, STRING)
    steps = [name or quoted or int(index) for name, quoted, index in _STEP.findall(written)]

    def find(text: str) -> str | None:
        value = parse(text)
        return None if value is _INVALID else _follow(value, steps)

    return apply(STRING, [document], rowwise(find, STRING))


def json_member(document: Term, key: Term) -> Term:
    """Return a member as json_tuple() finds it: where a key repeats, the last value that is not null."""

    def find(text: str, name: str) -> str | None:
        value = parse(text)
        return _follow(Members(reversed(value)), [name]) if isinstance(value, Members) else None

    return apply(STRING, [document, key], rowwise(find, STRING))


@per_row("json_array_length", STRING, returns=INT)
def json_array_length(text: str) -> int | None:
    value = parse(text)
    return len(value) if isinstance(value, list) and not isinstance(value, Members) else None


@per_row("json_object_keys", STRING, returns=array_of(STRING))
def json_object_keys(text: str) -> list[str] | None:
    value = parse(text)
    return [key for key, _ in value] if isinstance(value, Members) else None
