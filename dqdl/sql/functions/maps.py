"""Maps. One is held as an array of entries, which these functions take apart."""

from __future__ import annotations

from dqdl.errors import RuleError
from dqdl.sql.functions.arrays import array, field_of, item_from_one, struct_of
from dqdl.sql.functions.lambdas import apply_lambda
from dqdl.sql.functions.registry import call, function
from dqdl.sql.values.coercion import coerced, unified
from dqdl.sql.values.terms import ConstantTerm, Term, apply, constant
from dqdl.sql.values.types import INT, map_of


@function("map")
def map_(*args: Term) -> Term:
    if not args or len(args) % 2:
        raise RuleError("map() takes keys and values in pairs")
    keys, values = unified(args[::2], "map()"), unified(args[1::2], "map()")
    distinct = {repr(key.value) for key in keys if isinstance(key, ConstantTerm) and key.value is not None}
    if len(distinct) < len(keys):
        raise RuleError("map() is supported with distinct constants as its keys")
    entries = array(*(struct_of(["key", "value"], pair) for pair in zip(keys, values, strict=True)))
    return apply(map_of(keys[0].type, values[0].type), [entries], lambda held: held)


@function("map_entries")
def map_entries(mapping: Term) -> Term:
    if mapping.type.name != "map" or mapping.type.held_as is None:
        raise RuleError(f"a map is needed, not {mapping.type}")
    return apply(mapping.type.held_as, [mapping], lambda held: held, "{}")


@function("map_keys")
def map_keys(mapping: Term) -> Term:
    return field_of(map_entries(mapping), "key")


function("map_values")(lambda mapping: field_of(map_entries(mapping), "value"))
function("map_contains_key")(lambda mapping, key: call("array_contains", map_keys(mapping), key))


def _value_at(mapping: Term, key: Term) -> Term:
    def has_key(entry: Term, index: Term) -> Term:
        stored = field_of(entry, "key")
        return call("=", stored, coerced(key, stored.type, "a map's key"))

    return field_of(call("get", apply_lambda("filter", map_entries(mapping), has_key), constant(0, INT)), "value")


def member(value: Term, key: Term) -> Term:
    """Return `value[key]` or `value.key`, of a map, a struct or an array."""
    if value.type.name == "map":
        return _value_at(value, key)
    if (
        isinstance(key, ConstantTerm)
        and isinstance(key.value, str)
        and not (value.type.element and key.value.isdecimal())
    ):
        return field_of(value, key.value)
    return call("get", value, key)


@function("element_at try_element_at")
def element_at(value: Term, key: Term) -> Term:
    return _value_at(value, key) if value.type.name == "map" else item_from_one(value, key)


@function("size cardinality")
def size(value: Term) -> Term:
    items = map_entries(value) if value.type.name == "map" else value
    return call("coalesce", call("array_size", items), constant(-1, INT))
