"""MySQL and MariaDB. Text has a binary collation that keeps trailing spaces, and there is no NaN or infinity."""

from __future__ import annotations

import math

import pymysql.converters

from dqdl.engines.database.dialect import STANDARD, Dialect
from dqdl.regexes.automata import Syntax
from dqdl.sources.databases.mysql import LONGEST_SORTED_TEXT
from dqdl.sources.databases.table import DatabaseTable

_MOST_PAIRS = 10**8


def _is_quadratic(table: DatabaseTable, query: str) -> bool:
    sizes, rescanned = [0], [0]
    for step in table.query(f"EXPLAIN {query}", is_strict=False):
        sizes.append(max((int(cell) for cell in step[6:-1] if isinstance(cell, int) or str(cell).isdigit()), default=0))
        if {"ALL", "index"} & {*step[3:5]} and ("DEPENDENT" in step[1] or "join buffer" in (step[-1] or "")):
            rescanned.append(sizes[-1])
    return max(sizes) * max(rescanned) > _MOST_PAIRS


DIALECT = Dialect(
    STANDARD
    | {
        "guard": "CASE WHEN exp(CASE WHEN {0} THEN 1000 ELSE 0 END) = 1 THEN {1} END",  # 1 / 0 only warns
        "integer": "CAST({0} AS SIGNED)",
        "double": "CAST({0} AS DOUBLE)",
        "text": "CAST({0} AS CHAR)",
        "timestamp": "CAST({0} AS DATETIME(6))",
        "truncate": "truncate({0}, 0)",
        "IS NOT DISTINCT FROM": "({0} <=> {1})",
        "same_key": "{0} <=> {1}",
        "join key": "CAST(unhex(sha2({0}, 256)) AS BINARY(32))",  # a join makes no index on long text
        "order": "{0} IS NULL {3}, {0} {1}",
        "concat": "concat({0}, {1})",
        "matches": "({0} REGEXP {1})",
        "remove_match": "regexp_replace({0}, {1}, '')",
        "trim": r"regexp_replace({0}, concat('\\A[', {1}, ']++|(?<![', {1}, '])[', {1}, ']++\\z'), '')",
        "days_between": "datediff({0}, {1})",
        "days_later": "({0} + INTERVAL {1} DAY)",
        "microseconds_later": "({0} + INTERVAL {1} MICROSECOND)",
        "week start": "({0} - INTERVAL weekday({0}) DAY)",
        "month start": "({0} - INTERVAL day({0}) - 1 DAY)",
        "quarter start": "({0} - INTERVAL day({0}) - 1 DAY - INTERVAL mod(month({0}) - 1, 3) MONTH)",
        "year start": "({0} - INTERVAL dayofyear({0}) - 1 DAY)",
        "decimal_quotient": "{0} / {1}",
        "random": "rand(0)",
        **dict.fromkeys(("hash", "integer hash", "time hash"), "crc32(concat_ws(',', CAST({0} AS BINARY), {1}))"),
    },
    quote_text=lambda text: f"'{pymysql.converters.escape_string(text)}'",
    # A query that comes to need an infinity fails, and runs on Polars.
    write_double=lambda number: f"({number:.17e})" if math.isfinite(number) else "exp(1000)",
    regex=Syntax(r"\x{{{:x}}}", r"\z", (r"\b", r"\B"), most_repeats=1_000, looks_ahead=True),
    is_quadratic=_is_quadratic,
    has_nan=False,
    backtracks=True,
    most_places=30,
    longest_sorted_text=LONGEST_SORTED_TEXT,
)
