"""What a dialect must say, and the standard SQL that it starts from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

from dqdl.errors import RuleError
from dqdl.regexes.automata import Syntax
from dqdl.sources.databases import SERVERS
from dqdl.sources.databases.table import DatabaseTable


class Unpushable(RuleError):
    """The server might not give our meaning. The message names what is to blame, and holds no data value."""


# A dialect adds these: guard, the casts to integer, double, text and timestamp, same_key, truncate, matches,
# remove_match, trim, days_between, days_later, microseconds_later, the periods' starts, decimal_quotient, random and
# the hashes, which take a seed. One that lacks a template has that operation run on Polars.
STANDARD = {
    "boolean": "{0}",
    "date": "CAST({0} AS DATE)",
    "decimal": "CAST({0} AS DECIMAL(65, {1}))",
    "text literal": "{0}",
    "join key": "{0}",
    "IS NOT DISTINCT FROM": "({0} IS NOT DISTINCT FROM {1})",
    "order": "{0} {1} NULLS {2}",
    "concat": "({0} || {1})",
    "contains": "(position({1} IN {0}) > 0)",
    "startswith": "(left({0}, char_length({1})) = {1})",
    "endswith": "(right({0}, char_length({1})) = {1})",
    "left": "left({0}, {1})",
    "right": "right({0}, {1})",
    "length": "char_length({0})",
    **{unit: f"extract({unit} FROM {{0}})" for unit in ("year", "quarter", "month", "day", "hour", "minute")},
}


class Dialect(NamedTuple):
    templates: Mapping[str, str]  # `{0}` and `{1}` are the operands
    quote_text: Callable[[str], str]
    write_double: Callable[[float], str]
    regex: Syntax
    is_quadratic: Callable[[DatabaseTable, str], bool]  # whether it would run a query with a scan for each row
    has_nan: bool = True  # and the infinities
    backtracks: bool = False  # in matching a regex
    most_places: int = 1_000  # of an exact number
    longest_sorted_text: int | None = None  # in characters
    before_joins: tuple[str, ...] = ()
    before_random: tuple[str, ...] = ()

    def __call__(self, name: str, *operands: object) -> str:
        if name not in self.templates:
            raise Unpushable(f"the operation {name}")
        return self.templates[name].format(*operands)


def dialect_of(table: DatabaseTable) -> Dialect:
    dialect: Dialect = import_module(f"{__package__}.dialects.{SERVERS[table.address.scheme]}").DIALECT
    return dialect
