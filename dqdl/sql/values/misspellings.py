"""Text that was meant for a date or a number, and is neither. Spark makes it null, so that no row matches."""

from __future__ import annotations

import re
from collections.abc import Sequence

import polars as pl

from dqdl.errors import RuleError
from dqdl.sources.inference.date_formats import is_date, shape_of
from dqdl.sql.values.amendments import clock_unnoted
from dqdl.sql.values.casts import converted
from dqdl.sql.values.terms import ConstantTerm, Term
from dqdl.sql.values.types import DOUBLE, STRING

# Words, blanks and fillers such as 0000-00-00 are not among these: a rule may look for them in a column that has none.
_TEMPLATE = r"[${}%]|^[:@]\w"
_UNFILLED = r"[{}]|^[:@$][A-Za-z_]"
_LIKE_A_DATE = re.compile(rf"{_TEMPLATE}|[1-8]")
_LIKE_A_NUMBER = re.compile(rf"{_TEMPLATE}|^\W*\d[\W\d]*$")


def refuse_misspelled(value: Term, others: Sequence[Term], *, may_be_odd: bool = True) -> None:
    """Refuse a date or number that cannot be read. `others` are what `value` is compared with."""
    texts = [other.value or "" for other in others if isinstance(other, ConstantTerm) and other.type == STRING]
    if (shapes := value.type.date_shapes) and any(is_date(text) and shape_of(text) not in shapes for text in texts):
        raise RuleError(str(value.type.misreading))  # as text, `3/4/2021` would miss `03/04/2021`
    kind = DOUBLE if value.type.is_decimal else value.type
    if isinstance(value, ConstantTerm) or not (kind.is_numeric or kind.is_datetime):
        return
    look = _LIKE_A_NUMBER if kind.is_numeric else _LIKE_A_DATE
    if not (suspects := list(filter(look.search, texts))):
        return
    with clock_unnoted():
        unread = pl.DataFrame({"text": suspects}).filter(converted(pl.col("text"), STRING, kind).is_null())
    for text in unread["text"]:
        if not (value.key and may_be_odd) or re.search(
            _UNFILLED, text
        ):  # a rule may look for one of a column's odd values
            advice = "write it as yyyy-MM-dd" if kind.is_datetime else "write it as a plain number"
            if re.search(_TEMPLATE, text):
                advice = "is it a template that was not filled in?"
            raise RuleError(f'"{text[:60]}" is compared with a value of type {value.type}, but is not one; {advice}')
