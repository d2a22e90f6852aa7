"""The ways to see a column that was read from text, besides as its type."""

from __future__ import annotations

import re
from collections.abc import Sequence

import polars as pl

from dqdl.sql.values.amendments import amendments, note
from dqdl.sql.values.casts import cast
from dqdl.sql.values.terms import ConstantTerm, Term, apply, constant, constant_value
from dqdl.sql.values.types import DOUBLE, STRING, Type

_WHOLE = "-?(?:0|[1-9][0-9]*)"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"


def key_pattern(kind: Type) -> str:
    """Return the regex of the keys that stand for values of the type. The others are odd values."""
    if kind.is_numeric:
        return _WHOLE + r"(?:\.[0-9]+)?" * (not kind.is_integral) + "(?:e[+-]?[0-2]?[0-9]{1,2})?" * kind.is_floating
    if kind.is_datetime:
        return _DAY + r"(?: [0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)?" * (kind.name == "timestamp")
    return "true|false"


def as_key(term: Term) -> Term:
    """Return the term for a test of null or of sameness, in which an odd value is a value."""
    if term.key is None:
        return term
    note(term, "key")
    return term.key


def as_keys(terms: Sequence[Term]) -> Sequence[Term]:
    """Return terms that are to be matched with each other, as text if each has odd values or is text."""
    if all(each.key or (each.type == STRING and not isinstance(each, ConstantTerm)) for each in terms):
        return list(map(as_key, terms))
    return terms


def as_common_key(term: Term, common: Type) -> Term:
    """Return text that is equal for values that are equal as `common`, and that keeps the odd values."""
    value = cast(term, common)
    if common.is_floating:
        value = apply(common, [value], lambda number: pl.when(number == 0).then(0.0).otherwise(number))  # not -0.0
    text = cast(value, STRING)
    return text if term.key is None else apply(STRING, [text, as_key(term)], pl.coalesce, "coalesce({}, {})")


def as_string(term: Term) -> Term:
    """Return what a cast to string gives, but with the odd values as they are."""
    note(term, "string")
    text = cast(term, STRING)
    return text if term.key is None else apply(STRING, [text, term.key], pl.coalesce, "coalesce({}, {})")


def as_written(term: Term) -> Term:
    """Return the characters of the file, where they are known, or else `as_string`."""
    if term.written is None:
        return as_string(term)
    note(term, "written")
    return term.written()


def respelled(text: Term, kind: Type) -> Term:
    """Return a literal such as '5/31/2021' as a standard date, if it is one in the order of the column's dates."""
    if not (kind.is_datetime and kind.standard_date and (written := _text_of(text))):
        return text
    if _is_read(text, kind) or (standard := kind.standard_date(written)) is None:
        return text
    if (node := amendments().nodes.get(text)) is not None:
        amendments().literals.append((node, standard))
    return constant(standard, STRING)


def beside_words(term: Term, others: Sequence[Term]) -> Term:
    """Return a column of a text file as a string if it is matched with a word, which Spark would make null."""
    if not (term.written or term.key):
        return term
    if any(_is_word(other, term) for other in others):
        return as_string(term)
    note(term, "value")
    return term


def _is_word(text: Term, term: Term) -> bool:
    if (written := _text_of(text)) is None:
        return False
    is_odd = term.key and term.type.odd_pattern and re.fullmatch(term.type.odd_pattern, written)
    return bool(is_odd) or not _is_read(text, DOUBLE if term.type.is_decimal else term.type)


def _is_read(text: Term, kind: Type) -> bool:
    return constant_value(cast(text, kind), "a literal") is not None


def _text_of(term: Term) -> str | None:
    return term.value if isinstance(term, ConstantTerm) and term.type == STRING else None
