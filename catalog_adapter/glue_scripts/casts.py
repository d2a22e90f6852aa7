"""Casts that Glue lets lose a value without a word."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DecimalType, IntegralType, StringType

from catalog_adapter.glue_scripts.environment import current
from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import UsageError

_NO_VALUE = r"(?i)^\s*(null|\\N)?\s*$"  # Glue reads CSV as text, so these stand for null
_FLOAT_ERROR = 1e-12


class Cast(NamedTuple):
    field: str
    before: Column | None  # None if the frame lacks the field
    after: Column


def require_fit(step: str, frame: DataFrame, casts: Sequence[Cast], most: int | None = None) -> None:
    """Refuse to lose values, unless the user allows it or the script does in at `most` so many rows.

    `most` is None for a step that takes no threshold, and 0 if it was given none.
    """
    tests = [(each, test) for each in casts if (test := _is_lost(frame, each)) is not None]
    if not tests or not frame.columns:
        return
    every = [reduce(or_, (test for _, test in tests)), *(test for _, test in tests)]
    rows, *counts = frame.select(*(F.count(F.when(test, 1)) for test in every)).collect()[0]
    if not rows:
        return
    lossy = [each for (each, _), count in zip(tests, counts, strict=True) if count]
    unfit, absent = ([each.field for each in lossy if (each.before is None) == wanted] for wanted in (False, True))
    causes = [f"values of {listed(unfit)} do not fit their new type"] if unfit else []
    causes += [f"the frame lacks {listed(absent)}"] if absent else []
    loss = f"values in {counted(rows, 'row')}: {' and '.join(causes)}"
    if most and rows > most:
        raise UsageError(f"{step} would lose {loss}. That is over its threshold")
    if not most and current().error_rows != "skip":
        threshold = "" if most is None else ", give the step a stageThreshold"
        raise UsageError(
            f"{step} would lose {loss}. Mend the data or the step{threshold}, "
            f"or go on as Glue does with {Option('error_rows', 'skip')}"
        )
    print(f"warning: {step} lost {loss}", file=sys.stderr)


def _is_lost(frame: DataFrame, cast: Cast) -> Column | None:
    """Return a test for the rows whose value becomes null or is cut short; None if there can be none."""
    if cast.before is None:
        return F.lit(True)
    held, wanted = (_type_of(frame, each) for each in (cast.before, cast.after))
    if held == wanted or isinstance(wanted, StringType):
        return None
    if not isinstance(held, StringType):  # a script that makes a double whole means to
        return cast.before.isNotNull() & cast.after.isNull()
    is_lost = cast.after.isNull()
    if isinstance(wanted, IntegralType | DecimalType):
        number = cast.before.try_cast("double")
        is_lost |= F.abs(number - cast.after.cast("double")) > F.abs(number) * _FLOAT_ERROR
    return ~cast.before.rlike(_NO_VALUE) & is_lost


def _type_of(frame: DataFrame, value: Column) -> DataType:
    return frame.select(value).schema[0].dataType
