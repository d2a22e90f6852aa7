"""Tables with a planted fault, for both engines."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl

from dqdl.syntax.strings import quote_plain
from tests.helpers import run

RULE = 'IsComplete "checked"'
AWKWARD_VALUES = {
    "quotes": ('it\'s "so"', "plain"),
    "backslash": ("c:\\new\\", "plain"),
    "invisible": ("a\r\n\t\x00\u200b\U000e0001é", "plain"),
    "template": ("${day} {{ ds }} %(a)s", "plain"),
    "empty": ("", " "),
    "null": (None, "null"),
    "nan": (math.nan, 1.5),
    "infinity": (-math.inf, 0.0),
    "tiny": (1e-300, 0.0),
    "inexact": (0.1 + 0.2, 0.3),
    "huge": (2**63 - 1, 2**63 - 2),
    "lowest": (-(2**63), 0),
    "decimal": (Decimal("-0.000000001"), Decimal("0.000000000")),
    "flag": (False, True),
    "day": (date(2024, 2, 29), date(2024, 3, 1)),
    "time": (datetime(2024, 3, 10, 2, 30, 0, 1), datetime(2024, 3, 10, 2, 30)),
    "zoned": (datetime(2024, 3, 10, 2, 30, tzinfo=UTC), datetime(2024, 3, 10, 3, 30, tzinfo=UTC)),
    "field": ({"a b": "x"}, {"a b": "y"}),
}
AWKWARD_NAMES = ["two words", "a.b", "back`tick", 'say "hi"', "select", "current_date", "2024", "größe", "^a.*$", "end"]


def flights(rows=2_000, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "carrier": rng.choice(["AA", "UA", "DL", "B6", "WN"], rows),
            "origin": rng.choice(["EWR", "JFK", "LGA"], rows),
            "gate": rng.integers(1, 400, rows),
            "fare": rng.lognormal(5, 0.5, rows).round(2),
            "left_at": [datetime(2025, 3, 1) + timedelta(minutes=int(each)) for each in rng.integers(0, 14_400, rows)],
        }
    )


def failing(frame, segment, inside=1.0, outside=0.0):
    draws = pl.lit(pl.Series(np.random.default_rng(99).random(frame.height)))
    return frame.with_columns(checked=pl.when(draws >= pl.when(segment).then(inside).otherwise(outside)).then(1))


def every_third(name, bad, good, dtype=None):
    column = pl.Series(name, [bad, good, good] * 20, dtype=dtype)
    return pl.DataFrame([column, pl.Series("checked", [None, 1, 1] * 20)])


def explain(data, rule=RULE, against=None, **options):
    (explanation,) = run(data, rule, **options).explain(against=against)
    return explanation


def wheres(explanation):
    return [segment.where for segment in explanation.segments]


def recount(data, segment, **options):
    """Return the rows and failures of a rule that has the segment's condition pasted into it."""
    (rule,) = run(data, f"{RULE} where {quote_plain(segment.where)}", **options).rules
    return rule.evidence.checked, rule.evidence.failed
