"""Arrays and structs."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from dqdl.common.names import unknown
from dqdl.errors import RuleError
from dqdl.sql.functions.registry import call, function, kernel
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, ARRAY, coerced, common_type, unified
from dqdl.sql.values.terms import Term, apply, constant, constant_value, refusing, rowwise
from dqdl.sql.values.types import BIGINT, BOOLEAN, INT, MICROS, NULL, STRING, Type, array_of, slot

_MAX_SEQUENCE = 10_000_000

kernel("array_size", ARRAY, returns=INT)(lambda array: array.list.len())


def element_type(array: Term) -> Type:
    assert array.type.element is not None
    return array.type.element


@function("array")
def array(*items: Term) -> Term:
    if not items:
        return constant([], array_of(NULL))
    terms = unified(items, "array()")
    # Wrapped in structs, since Polars would run arrays together.
    return apply(
        array_of(terms[0].type),
        terms,
        lambda *values: pl.concat_list(pl.struct(it=value) for value in values).list.eval(pl.element().struct[0]),
    )


def struct_of(names: Sequence[str], parts: Sequence[Term]) -> Term:
    if not parts:
        raise RuleError("an empty struct is not supported")
    kind = Type("struct", fields=tuple((name, part.type) for name, part in zip(names, parts, strict=True)))
    return apply(kind, parts, lambda *values: pl.struct(value.alias(slot(at)) for at, value in enumerate(values)))


@function("named_struct")
def named_struct(*args: Term) -> Term:
    if len(args) % 2:
        raise RuleError("named_struct() takes names and values in pairs")
    return struct_of([str(constant_value(name, "a field's name")) for name in args[::2]], args[1::2])


def field_of(value: Term, name: str) -> Term:
    """Return a struct's field, or that field of every struct in an array."""
    fields = (value.type.element or value.type).fields
    if not fields:
        raise RuleError(f'{value.type} has no fields, so none named "{name}"')
    places = [at for at, (known, _) in enumerate(fields) if known.lower() == name.lower()]
    if len(places) > 1:
        raise RuleError(f'the field name "{name}" is ambiguous')
    if not places:
        raise RuleError(unknown("field", name, (known for known, _ in fields)))
    stored, kind = slot(places[0]), fields[places[0]][1]
    if value.type.element:
        return apply(array_of(kind), [value], lambda items: items.list.eval(pl.element().struct.field(stored)))
    return apply(kind, [value], lambda struct: struct.struct.field(stored))


@function("get", ARRAY, INT)
def get(items: Term, index: Term) -> Term:
    return apply(
        element_type(items), [items, index], lambda a, at: a.list.get(pl.when(at >= 0).then(at), null_on_oob=True)
    )


def item_from_one(items: Term, place: Term) -> Term:
    items, place = coerced(items, ARRAY, "element_at()"), coerced(place, INT, "element_at()")
    kind = element_type(items)

    def pick(values: pl.Expr, at: pl.Expr) -> pl.Expr:
        found = values.list.get(at - (at > 0), null_on_oob=True)
        return refusing(found, values.is_not_null() & (at == 0), kind, "element_at() counts from 1, not 0")

    return apply(kind, [items, place], pick, refuses=True)


def _with_item(items: Term, item: Term, what: str) -> list[Term]:
    kinds = {element_type(items), item.type} - {NULL}
    if STRING in kinds and len(kinds) > 1:
        raise RuleError(f"{what} cannot look for {item.type} in {items.type}")
    kind = common_type([element_type(items), item.type], what)
    return [cast(items, array_of(kind)), cast(item, kind)]


def _has_null(items: pl.Expr) -> pl.Expr:
    return items.list.drop_nulls().list.len() < items.list.len()


@function("array_contains", ARRAY, ANY)
def array_contains(items: Term, item: Term) -> Term:
    def test(values: pl.Expr, value: pl.Expr) -> pl.Expr:
        found = values.list.contains(value)
        return pl.when(value.is_not_null() & (found | ~_has_null(values))).then(found)

    return apply(BOOLEAN, _with_item(items, item, "array_contains()"), test)


def _same(left: object, right: object) -> bool:
    return left == right or (left != left and right != right)  # NaN equals NaN


@function("array_position", ARRAY, ANY)
def array_position(items: Term, item: Term) -> Term:
    find = rowwise(
        lambda values, value: next((at for at, each in enumerate(values, 1) if _same(each, value)), 0), BIGINT
    )
    return apply(BIGINT, _with_item(items, item, "array_position()"), find)


@function("array_remove", ARRAY, ANY)
def array_remove(items: Term, item: Term) -> Term:
    items, item = _with_item(items, item, "array_remove()")
    without = rowwise(lambda values, value: [each for each in values if not _same(each, value)], items.type)
    return apply(items.type, [items, item], without)


@function("array_append", ARRAY, ANY)
def array_append(items: Term, item: Term) -> Term:
    items, item = _with_item(items, item, "array_append()")
    return call("concat", items, array(item))


@function("array_distinct", ARRAY)
def array_distinct(items: Term) -> Term:
    return apply(items.type, [items], lambda values: values.list.unique(maintain_order=True))


@function("array_compact", ARRAY)
def array_compact(items: Term) -> Term:
    return apply(items.type, [items], lambda values: values.list.drop_nulls())


@function("array_union", ARRAY)
def array_union(left: Term, right: Term) -> Term:
    return array_distinct(call("concat", left, right))


def _filtered_by(left: Term, right: Term, what: str, *, keep_shared: bool) -> Term:
    def kept(ours: list[object], theirs: list[object]) -> list[object]:
        return [item for item in ours if any(_same(item, other) for other in theirs) == keep_shared]

    terms = unified([left, right], what)
    return array_distinct(apply(terms[0].type, terms, rowwise(kept, terms[0].type)))


function("array_intersect", ARRAY)(lambda left, right: _filtered_by(left, right, "array_intersect()", keep_shared=True))
function("array_except", ARRAY)(lambda left, right: _filtered_by(left, right, "array_except()", keep_shared=False))


@function("arrays_overlap", ARRAY)
def arrays_overlap(left: Term, right: Term) -> Term:
    def overlap(ours: list[object], theirs: list[object]) -> bool | None:
        if any(item is not None and _same(item, other) for item in ours for other in theirs):
            return True
        return None if ours and theirs and None in [*ours, *theirs] else False

    return apply(BOOLEAN, unified([left, right], "arrays_overlap()"), rowwise(overlap, BOOLEAN))


def _sorted(items: Term, *, descending: bool, nulls_last: bool) -> Term:
    return apply(items.type, [items], lambda values: values.list.sort(descending=descending, nulls_last=nulls_last))


@function("sort_array", ARRAY, BOOLEAN)
def sort_array(items: Term, ascending: Term | None = None) -> Term:
    descending = ascending is not None and not constant_value(ascending, "the order of sort_array()")
    return _sorted(items, descending=descending, nulls_last=descending)


@function("array_sort", ARRAY)
def array_sort(items: Term) -> Term:
    return _sorted(items, descending=False, nulls_last=True)


function("array_min", ARRAY)(lambda items: get(array_sort(items), constant(0, INT)))
function("array_max", ARRAY)(lambda items: get(_sorted(items, descending=True, nulls_last=True), constant(0, INT)))


@function("array_join", ARRAY, STRING)
def array_join(items: Term, separator: Term, for_null: Term | None = None) -> Term:
    if element_type(items).is_nested:
        raise RuleError(f"array_join() cannot take {items.type}")
    texts = cast(items, array_of(STRING))
    if for_null is None:
        return apply(STRING, [texts, separator], lambda values, between: values.list.join(between))
    join = rowwise(lambda values, between, gap: between.join(gap if each is None else each for each in values), STRING)
    return apply(STRING, [texts, separator, for_null], join)


@function("slice", ARRAY, INT)
def slice_(items: Term, start: Term, count: Term) -> Term:
    def cut(values: list[object], first: int, size: int) -> list[object]:
        if first == 0 or size < 0:
            raise RuleError("slice() counts from 1, and its length cannot be negative")
        index = first - 1 if first > 0 else len(values) + first
        return values[index : index + size] if index >= 0 else []

    return apply(items.type, [items, start, count], rowwise(cut, items.type), refuses=True)


@function("array_repeat", ANY, INT)
def array_repeat(item: Term, count: Term) -> Term:
    def repeated(once: list[object], times: int) -> list[object]:
        if times > _MAX_SEQUENCE:
            raise RuleError(f"array_repeat() can make at most {_MAX_SEQUENCE:,} values")
        return once * times

    return apply(array_of(item.type), [array(item), count], rowwise(repeated, array_of(item.type)))


@function("flatten", ARRAY)
def flatten(arrays: Term) -> Term:
    kind = element_type(arrays)
    if not kind.element:
        raise RuleError(f"flatten() needs an array of arrays, not {arrays.type}")
    joined = rowwise(lambda parts: None if None in parts else [item for part in parts for item in part], kind)
    return apply(kind, [arrays], joined)


@function("sequence")
def sequence(start: Term, stop: Term, step: Term | None = None) -> Term:
    start, stop = unified([start, stop], "sequence()")
    kind = start.type
    if (
        kind.is_datetime
        and (step is None or step.type.unit in MICROS)
        and (kind.name != "date" or not step or step.type.unit == "day")
    ):
        unit = MICROS["day"] if kind.name == "date" else 1
        default = MICROS["day"] // unit
    elif kind.is_integral and (step is None or step.type.is_integral):
        unit = default = 1
    else:
        raise RuleError("sequence() is supported for integers, for dates by days, and for timestamps by days or less")
    counts = array_of(BIGINT)

    def steps(first: int, last: int, by: int | None = None) -> list[int]:
        by = (default if last >= first else -default) if by is None else by // unit
        if first != last and by * (last - first) <= 0:
            raise RuleError("the step of sequence() does not lead from its start to its stop")
        values = range(first, last + (1 if by >= 0 else -1), by or 1)
        if len(values) > _MAX_SEQUENCE:
            raise RuleError(f"sequence() can make at most {_MAX_SEQUENCE:,} values")
        return list(values)

    def build(*args: pl.Expr) -> pl.Expr:
        return rowwise(steps, counts)(*(arg.to_physical() for arg in args))

    return apply(array_of(kind), [start, stop, *filter(None, [step])], build, refuses=True)
