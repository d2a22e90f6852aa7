"""Makes a column comparable with one of another table, whose type may differ."""

from __future__ import annotations

from dqdl.errors import RuleError
from dqdl.rules.columns import Column
from dqdl.vocabulary.expressions import Choose, Constant, Convert, Expr, Matches, convert
from dqdl.vocabulary.types import DOUBLE, MAX_DECIMAL_DIGITS, STRING, DataType, Kind, decimal


def comparable(ours: Column, theirs: Column) -> tuple[Expr, Expr]:
    """Both values in one type. Text that is not of that type becomes null."""
    pair = (ours, theirs)
    kinds = {ours.type.kind, theirs.type.kind}
    is_number = any(column.type.is_number for column in pair)
    if kinds <= {Kind.DATE, Kind.TIMESTAMP, Kind.TEXT} and kinds != {Kind.TEXT}:
        if ours.is_written and theirs.is_written and any(column.ambiguity for column in pair):
            return ours.stored, theirs.stored
        return ours.instant(), theirs.instant()
    if ours.type == theirs.type:
        return ours.value(), theirs.value()
    if kinds == {Kind.TEXT, Kind.INTEGER} and ours.is_written and theirs.is_written:
        return ours.stored, theirs.stored  # between two files, 00501 is not 501
    if is_number and all(column.type.is_number or column.type.kind is Kind.TEXT for column in pair):
        shared = _shared_number_type(ours.type, theirs.type)
        return _number_as(ours, shared), _number_as(theirs, shared)
    if kinds == {Kind.TEXT, Kind.BOOLEAN}:
        return convert(ours.value(), ours.type, STRING), convert(theirs.value(), theirs.type, STRING)
    raise RuleError(
        f'column "{ours.name}" ({ours.type.name}) cannot be compared with "{theirs.name}" ({theirs.type.name})'
    )


def _shared_number_type(ours: DataType, theirs: DataType) -> DataType:
    if Kind.FLOAT in (ours.kind, theirs.kind):
        floats = [held for held in (ours, theirs) if held.kind is Kind.FLOAT]
        return floats[0] if Kind.INTEGER not in (ours.kind, theirs.kind) and len(floats) == 1 else DOUBLE
    for wide, narrow in ((ours, theirs), (theirs, ours)):
        if wide.kind is narrow.kind is Kind.INTEGER and wide.lowest <= narrow.lowest <= narrow.highest <= wide.highest:
            return wide
    return decimal(MAX_DECIMAL_DIGITS, max(ours.scale, theirs.scale))


def _number_as(column: Column, shared: DataType) -> Expr:
    if column.type.is_number:
        return convert(column.value(), column.type, shared)
    text = column.plain("numbers")
    if not shared.is_exact:
        return Convert(text, STRING, shared)
    unrounded = Matches(text, rf"[+-]?\d*(\.\d{{0,{shared.scale}}}0*)?")
    return Choose(unrounded, Convert(text, STRING, shared), Constant(None, shared))
