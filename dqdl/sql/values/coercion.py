"""The casts that Spark inserts by itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dqdl.errors import RuleError
from dqdl.sql.values.amendments import Coercion, amendments
from dqdl.sql.values.casts import cast
from dqdl.sql.values.losses import read_strictly, without_fraction
from dqdl.sql.values.terms import ConstantTerm, Term
from dqdl.sql.values.texts import as_string, as_written
from dqdl.sql.values.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INT,
    MICROS,
    MONTHS,
    NULL,
    SMALLINT,
    STRING,
    TIMESTAMP,
    TINYINT,
    Type,
    array_of,
    as_decimal,
    decimal,
)

# What a function can ask for besides one exact type.
ANY = Type("any")
NUMBER = Type("number")
ARRAY = Type("array")

_ANY_NUMBER = decimal(38, 12)
_WIDTHS = [TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE]


def wider(left: Type, right: Type) -> Type | None:
    """Return the type that holds both, as in CASE, IN, coalesce and UNION."""
    if left == right:
        return left if left.misreading or left.has_numbers > right.has_numbers else right
    if NULL in (left, right):
        return right if left == NULL else left
    if left.is_numeric and right.is_numeric:
        return _wider_number(left, right)
    if left.is_datetime and right.is_datetime:
        return TIMESTAMP
    if STRING in (left, right):
        text, other = (left, right) if left == STRING else (right, left)
        return text if other.is_numeric or other.is_datetime else None
    if left.is_interval and right.is_interval:
        for sizes in (MICROS, MONTHS):
            if left.unit in sizes and right.unit in sizes:
                return left if sizes[left.unit] < sizes[right.unit] else right
    if left.element and right.element and (element := wider(left.element, right.element)):
        return array_of(element)
    return _wider_struct(left, right) if left.fields and len(left.fields) == len(right.fields) else None


def _wider_number(left: Type, right: Type) -> Type:
    if not (left.is_decimal or right.is_decimal):
        return max(left, right, key=_WIDTHS.index)
    if left.is_floating or right.is_floating:
        return DOUBLE
    left, right = as_decimal(left), as_decimal(right)
    scale = max(left.scale, right.scale)
    return decimal(max(left.precision - left.scale, right.precision - right.scale) + scale, scale)


def _wider_struct(left: Type, right: Type) -> Type | None:
    fields = []
    for (name, ours), (_, theirs) in zip(left.fields, right.fields, strict=True):
        if (kind := wider(ours, theirs)) is None:
            return None
        fields.append((name, kind))
    return replace(left, fields=tuple(fields))


def common_type(kinds: Sequence[Type], what: str) -> Type:
    common = NULL
    for kind in sorted(kinds, key=lambda kind: kind != STRING):  # text first: it can join types that share nothing
        if (widened := wider(common, kind)) is None:
            raise RuleError(f"{what} cannot mix {common} and {kind}")
        common = widened
    return common


def unified(terms: Sequence[Term], what: str) -> list[Term]:
    common = common_type([term.type for term in terms], what)
    if common.misreading and any(term.type not in (STRING, NULL) for term in terms):
        raise RuleError(common.misreading)
    return [as_string(term) if term.key and common == STRING else cast(term, common) for term in terms]


def comparable(left: Term, right: Term, *, for_equality: bool) -> list[Term]:
    """Return the operands of a comparison. Text takes the other side's type, so `'1.5' = 1` holds."""
    for one, other in ((left.type, right.type), (right.type, left.type)):
        text_gives_way = one == STRING and other != NULL and not other.is_nested
        if text_gives_way or (for_equality and one == BOOLEAN and other.is_numeric):
            target = DOUBLE if text_gives_way and other.is_decimal else other
            if text_gives_way and other != STRING:
                target = _coercion(left if left.type == STRING else right, target)
                left, right = without_fraction(left, target), without_fraction(right, target)
            return [cast(left, target), cast(right, target)]
    return unified([left, right], "a comparison")


def _coercion(text: Term, target: Type) -> Type:
    """Return the type that compared text is cast to. Spark would read `-0.5` as 0, but inferred text is widened."""
    is_widened = text.type.has_numbers and target.is_integral
    target = _ANY_NUMBER if is_widened else target
    if not isinstance(text, ConstantTerm) and (node := amendments().nodes.get(text)) is not None:
        amendments().coercions.append(Coercion(node, target, is_widened))
    return target


def explicit_cast(term: Term, target: Type, *, checked: bool = False) -> Term:
    """Apply a cast that the user wrote. To a string, it gives a text file's value as it is there."""
    return as_written(term) if (term.written or term.key) and target == STRING else cast(term, target, checked=checked)


def coerced(term: Term, wanted: Type, what: str) -> Term:
    """Return an argument as the type that a function asks for."""
    kind = term.type
    if (term.written or term.key) and wanted in (STRING, BINARY):
        return cast(as_written(term), wanted)
    if wanted in (ANY, kind) or (wanted == ARRAY and kind.element) or (wanted == NUMBER and kind.is_numeric):
        return term
    if wanted == NUMBER and kind in (STRING, NULL):
        return read_strictly(term, cast(term, DOUBLE))
    if wanted == ARRAY and kind == NULL:
        return cast(term, array_of(NULL))
    if (
        kind == NULL
        or (wanted == STRING and not kind.is_nested)
        or (wanted.is_numeric and (kind.is_numeric or kind == STRING))
        or (wanted.is_datetime and (kind.is_datetime or kind == STRING))
        or (wanted == BINARY and kind == STRING)
    ):
        return cast(term, wanted) if wanted in (STRING, BINARY) else read_strictly(term, cast(term, wanted))
    raise RuleError(f"{what} needs {wanted}, not {kind}")


def sortable(key: Term) -> Term:
    if key.type.is_nested:  # DuckDB ranks the nulls inside them differently
        raise RuleError(f"ordering by {key.type.name}s is not supported")
    if key.type.misreading:  # as text, it would be in the wrong order
        raise RuleError(key.type.misreading)
    refuse_mixed_order(key)
    return key


def refuse_mixed_order(*terms: Term) -> None:
    """Raise if a field that holds numbers among words would be ordered as text, where 10 comes before 9."""
    if all(term.type == STRING for term in terms):
        for name in filter(None, (term.type.mixed_field for term in terms)):
            raise RuleError(
                f'the values of "{name}" differ in type, so SQL would order them as text; '
                "say how to order them with try_cast(... as double) or upper(...)"
            )
