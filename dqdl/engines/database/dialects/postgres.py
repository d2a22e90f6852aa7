"""PostgreSQL. Its floats and dates are ours, and so is its text under the collation "C"."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import psycopg.sql

from dqdl.engines.database.dialect import STANDARD, Dialect
from dqdl.regexes.automata import Syntax
from dqdl.sources.databases.table import DatabaseTable

_TEXT = '(CAST({0} AS text) COLLATE "C")'
_MOST_SCANS, _LEAST_COST = 1_000, 1e7


def _is_quadratic(table: DatabaseTable, query: str) -> bool:
    def leaves(node: Any) -> Iterator[float]:
        if "Relation Name" in node:
            yield node["Plan Rows"] * 0.01 if node["Node Type"] == "Seq Scan" else 0.0
        for child in node.get("Plans", ()):
            yield from leaves(child)

    (((explained,),),) = table.query(f"EXPLAIN (FORMAT JSON) {query}")
    return bool(explained["Plan"]["Total Cost"] > max(_LEAST_COST, _MOST_SCANS * sum(leaves(explained["Plan"]))))


DIALECT = Dialect(
    STANDARD
    | {
        "guard": "CASE WHEN 1 / CASE WHEN {0} THEN 0 ELSE 1 END = 1 THEN {1} END",
        "boolean": "CAST({0} AS boolean)",
        "integer": "CAST({0} AS bigint)",
        "decimal": "CAST({0} AS numeric)",
        "double": "CAST({0} AS float8)",
        "single": "CAST(CAST({0} AS float4) AS float8)",
        "text": _TEXT,
        "text literal": _TEXT,
        "timestamp": "CAST({0} AS timestamp)",
        "truncate": "trunc({0})",
        # Unlike IS NOT DISTINCT FROM, this can be hashed.
        "same_key": "coalesce({0}, {2}) = coalesce({1}, {2}) AND ({0} IS NULL) = ({1} IS NULL)",
        "matches": "({0} ~ {1})",
        "remove_match": "regexp_replace({0}, {1}, '')",
        "trim": "btrim({0}, {1})",
        "days_between": "({0} - {1})",
        "days_later": "({0} + CAST({1} AS int))",
        "microseconds_later": "({0} + INTERVAL '{1} microseconds')",
        **{
            f"{period} start": f"CAST(date_trunc('{period}', CAST({{0}} AS timestamp)) AS date)"
            for period in ("week", "month", "quarter", "year")
        },
        "decimal_quotient": "round({0}, 100) / {1}",
        "covariance": "covar_pop({0}, {1})",
        "random": "random()",
        "hash": """coalesce(hashtextextended(CAST({0} AS text) COLLATE "C", {1}), {1})""",
        "integer hash": "coalesce(hashint8extended(CAST({0} AS int8), {1}), {1})",
        "time hash": "coalesce(timestamp_hash_extended(CAST({0} AS timestamp), {1}), {1})",
    },
    quote_text=lambda text: psycopg.sql.quote(text).strip(),
    write_double=lambda number: f"CAST('{number!r}' AS float8)",
    regex=Syntax(r"\U{:08x}", r"\Z", (r"\y", r"\Y"), most_repeats=255, looks_ahead=True),
    is_quadratic=_is_quadratic,
    before_joins=("SET LOCAL enable_nestloop = off",),  # it takes a key and its null test to match almost no row
    before_random=("SELECT setseed(0)",),
)
