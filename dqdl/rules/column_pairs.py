"""Makes a column comparable with one of another table, whose type may differ."""

from __future__ import annotations

from dqdl.errors import RuleError
from dqdl.rules.columns import RuleColumn
from dqdl.vocabulary.expressions import (
    TRUE,
    Choose,
    ConstantValue,
    Convert,
    Expr,
    Field,
    Matches,
    Nanoseconds,
    Replace,
    convert,
    survives,
)
from dqdl.vocabulary.types import DOUBLE, INT, MAX_DECIMAL_DIGITS, STRING, DataType, Kind, decimal


def comparable(ours: RuleColumn, theirs: RuleColumn) -> tuple[Expr, Expr]:
    """Return both values in one type. Text that is not of that type becomes null."""
    if ours.is_mixed and theirs.is_mixed:
        return ours.key(), theirs.key()
    pair = ours, theirs = ours.usual(), theirs.usual()
    kinds = {ours.type.kind, theirs.type.kind}
    if Kind.TEXT in kinds and ours.holds_text and theirs.holds_text and not _may_be_respelled(ours, theirs):
        return ours.stored, theirs.stored
    if kinds <= {Kind.DATE, Kind.TIMESTAMP, Kind.TEXT}:
        return ours.instant(), theirs.instant()
    if ours.type == theirs.type:
        return ours.value(), theirs.value()
    if all(column.type.is_number or column.type.kind is Kind.TEXT for column in pair):
        shared = _shared_number_type(ours.type, theirs.type)
        return _number_as(ours, shared, theirs), _number_as(theirs, shared, ours)
    if kinds == {Kind.TEXT, Kind.BOOLEAN}:
        return convert(ours.value(), ours.type, STRING), convert(theirs.value(), theirs.type, STRING)
    raise RuleError(
        f'column "{ours.name}" ({ours.type.name}) cannot be compared with "{theirs.name}" ({theirs.type.name})'
    )


def finer_parts(ours: RuleColumn, theirs: RuleColumn) -> list[tuple[Expr, Expr]]:
    """Return what else has to be equal, since `comparable` gives times only to the microsecond."""
    if not any(each.type.kind is Kind.TIMESTAMP and not each.is_written for each in (ours, theirs)):
        return []
    return [(_nanoseconds(ours.usual()), _nanoseconds(theirs.usual()))]


def _nanoseconds(column: RuleColumn) -> Expr:
    if column.type.kind is not Kind.TEXT:
        return Nanoseconds(Field(column.column, column.path))
    digits = Replace(column.stored, r"(?s)\A(?:.*:\d+[.,]\d{6}(\d*))?.*\z", "$1000")
    return Choose(column.is_null, ConstantValue(0, INT), Convert(Replace(digits, r"\A(\d{3})\d*", "$1"), STRING, INT))


def _may_be_respelled(ours: RuleColumn, theirs: RuleColumn) -> bool:
    """Two files may write one date or fraction in two ways, and a stray in one must not spoil its other rows."""
    pair = (ours, theirs)
    in_files = all(column.is_written and not column.ambiguity for column in pair)
    return in_files and any(column.type.is_time or column.type.kind in (Kind.FLOAT, Kind.DECIMAL) for column in pair)


def _shared_number_type(ours: DataType, theirs: DataType) -> DataType:
    if Kind.FLOAT in (ours.kind, theirs.kind):
        floats = [held for held in (ours, theirs) if held.kind is Kind.FLOAT]
        return floats[0] if Kind.INTEGER not in (ours.kind, theirs.kind) and len(floats) == 1 else DOUBLE
    for wide, narrow in ((ours, theirs), (theirs, ours)):
        if wide.kind is narrow.kind is Kind.INTEGER and wide.lowest <= narrow.lowest <= narrow.highest <= wide.highest:
            return wide
    return decimal(MAX_DECIMAL_DIGITS, max(ours.scale, theirs.scale))


def _number_as(column: RuleColumn, shared: DataType, other: RuleColumn) -> Expr:
    """Return the number in the shared type.

    Null where the shared type would round it. Between two files, a code such as 00501 is no number.
    """
    if column.type.is_number:
        value = convert(column.value(), column.type, shared)
        if shared.is_exact or not column.type.is_exact:
            return value
        return Choose(survives(column.value(), column.type, shared), value, ConstantValue(None, shared))
    text = column.plain("numbers")
    fits = Matches(text, rf"[+-]?\d*(\.\d{{0,{shared.scale}}}0*)?") if shared.is_exact else TRUE
    if other.is_written:
        fits &= ~Matches(text, r"0\d.*")
    return Choose(fits, Convert(text, STRING, shared), ConstantValue(None, shared))
