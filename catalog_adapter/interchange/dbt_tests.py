"""What each of dbt's generic tests counts as its failures."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from catalog_adapter.interchange import translations as sql
from catalog_adapter.interchange.constructs import trimmed
from catalog_adapter.interchange.translations import NotCarried, both, literal, number
from catalog_adapter.interchange.warehouse_sql import dialect_name, in_spark_sql, quoted
from dqdl.syntax.strings import quote_plain, quote_value

_CALL = r"""(ref|source)\(\s*(?:['"]([^'"]+)['"]\s*,\s*)?['"]([^'"]+)['"]\s*\)"""
_RELATION = re.compile(rf"\s*(?:\{{\{{)?\s*{_CALL}\s*(?:\}}\}})?\s*")
_PLAIN_WORD = re.compile(r"(?!(?:true|false|null|nan|inf|infinity|[tfyn]|yes|no)$)[^\W\d][\w -]*(?<! )", re.IGNORECASE)
_PERIODS = ("minute", "hour", "day", "week", "month", "year")


class DbtRelation(NamedTuple):
    """A table, as `ref()` or `source()` names it."""

    kind: str  # "ref" or "source"
    owner: str  # the source, or the project if one is named
    name: str


Locate = Callable[[DbtRelation], str]  # to its name in rules


def relations_in(settings: object) -> Iterator[DbtRelation]:
    """Yield the tables that the settings name, at any depth."""
    if isinstance(settings, dict | list):
        for each in settings.values() if isinstance(settings, dict) else settings:
            yield from relations_in(each)
    elif found := _RELATION.fullmatch(str(settings)):
        yield DbtRelation(*found.groups(""))


class FailureCount(NamedTuple):
    """`counter` is a rule that lacks its condition. `plain` say more simply that there are none."""

    counter: str | None
    where: str | None = None  # of that rule
    plain: Sequence[str] = ()


class Test:
    """One use of a test. An argument that no translation takes is one that we do not know."""

    def __init__(self, arguments: Mapping[str, Any], where: str | None, dialect: str, locate: Locate) -> None:
        self.untaken, self.dialect, self._locate = dict(arguments), dialect, locate
        self._column = self.take("column_name", None)
        self.guards: list[str] = []  # conditions, for the rows on which the test's SQL would be an error
        self.where: str | None = None
        for condition in filter(None, [where, self.take("row_condition", None)]):
            self.where = both(self.where, self.sql(condition))

    def take(self, name: str, *default: Any) -> Any:
        value = self.untaken.pop(name, *default)
        if name not in ("to", "compare_model") and re.search(r"\{[{%]", str(value)):
            raise NotCarried(f"its {name} has Jinja in it")
        return value

    def sql(self, text: object) -> str:
        written = in_spark_sql(str(text).lower() if isinstance(text, bool) else text, self.dialect)
        self.guards += [both(self.where, each) for each in written.guards]
        return written.text

    def terms(self, name: str) -> list[str]:
        is_quoted = self.take("quote_columns", False)
        return [self.term(quoted(each, self.dialect) if is_quoted else each) for each in self.take(name)]

    def term(self, text: object) -> str:
        """Return a column or an expression. Spark reserves other words than a warehouse does, so names are quoted."""
        written = str(text)
        return (
            sql.name(written)
            if re.fullmatch(r"[^\W\d]\w*", written) and not written.lower().startswith("current_")
            else f"({self.sql(text)})"
        )

    def bound(self, value: object) -> str:
        return (
            number(value) if isinstance(value, int | float) and not isinstance(value, bool) else f"({self.sql(value)})"
        )

    @property
    def has_column(self) -> bool:
        return self._column is not None

    @property
    def column(self) -> str:
        if self._column is None:
            raise NotCarried("it names no column")
        return self.term(self._column)

    @property
    def parameter(self) -> str | None:
        """The column as a rule names it, unless it is an expression."""
        found = re.fullmatch(r"`([^`]+)`|\(`([^`]+)`\)", self.column)
        return quote_plain(found[1] or found[2]) if found else None

    def table(self, name: str) -> str:
        if not (found := _RELATION.fullmatch(str(self.take(name)))):
            raise NotCarried(f"its {name} is no plain ref() or source()")
        return self._locate(DbtRelation(*found.groups("")))

    def failing(self, condition: str, plain: str | None = None) -> FailureCount:
        """Return the rows that meet a condition. `plain` has {} for the column."""
        simple = [sql.filtered(plain.format(self.parameter), self.where)] if plain and self.parameter else []
        return FailureCount("RowCount", both(self.where, condition), simple)

    def unless(self, measure: str, holds: str) -> FailureCount:
        """Return one failure if a measure of the table, `v`, is not null and does not hold."""
        return FailureCount(
            sql.query(f"select count(*) from (select {measure} as v {sql.rows(self.where)}) where not ({holds})")
        )

    def limits(self, value: str, *, is_strict: bool) -> str:
        ends = ((self.take("min_value", None), ">"), (self.take("max_value", None), "<"))
        tests = [f"{value} {sign}{'=' * (not is_strict)} {self.bound(end)}" for end, sign in ends if end is not None]
        if not tests:
            raise NotCarried("it has no bound")
        return " and ".join(tests)

    def listed(self, name: str, quotes: str) -> tuple[list[Any], str]:
        values, is_quoted = self.take(name), self.take(quotes, True)
        if not isinstance(values, list) or not values or (is_quoted and any("'" in str(each) for each in values)):
            raise NotCarried(f"its {name} are no plain list")
        is_quoted = is_quoted and not all(isinstance(each, bool) for each in values)  # a warehouse casts 'True' back
        return values, ", ".join(
            literal(str(each)) if is_quoted else "null" if each is None else self.sql(each) for each in values
        )


def _unique(test: Test) -> FailureCount:
    filled = both(test.where, f"{test.column} is not null")
    count = sql.query(sql.repeated_keys([test.column], filled))
    return FailureCount(count, None, [sql.filtered(f"IsUnique {test.parameter}", filled)] if test.parameter else ())


def _accepted(test: Test) -> FailureCount:
    is_quoted = test.untaken.get("quote", True)
    values, listed = test.listed("values", "quote")
    outside = both(test.where, f"{test.column} not in ({listed})")
    plain = sql.filtered("RowCount = 0", outside)
    if is_quoted and test.parameter and all(_PLAIN_WORD.fullmatch(str(each)) for each in values):
        allowed = f"ColumnValues {test.parameter} in [{','.join(quote_value(str(each)) for each in values)}]"
        plain = sql.filtered(allowed, both(test.where, f"{test.column} is not null"))
    return FailureCount(sql.query(f"select count(distinct {test.column}) {sql.rows(outside)}"), None, [plain])


def _not_accepted(test: Test) -> FailureCount:
    inside = both(test.where, f"{test.column} in ({test.listed('values', 'quote')[1]})")
    count = sql.query(f"select count(distinct {test.column}) {sql.rows(inside)}")
    return FailureCount(count, None, [sql.filtered("RowCount = 0", inside)])


def _relationships(test: Test) -> FailureCount:
    before = len(test.guards)
    theirs = (condition := test.take("to_condition", None)) and test.sql(condition)
    field = test.term(test.take("field"))
    if len(test.guards) > before:
        raise NotCarried("its SQL on the other table has a cast or a division, whose error would become a null unseen")
    ours = (condition := test.take("from_condition", None)) and test.sql(condition)
    return FailureCount(sql.orphans([test.column], test.table("to"), [field], both(test.where, ours), theirs))


def _proportion(test: Test) -> FailureCount:
    least, most = number(test.take("at_least")), number(test.take("at_most", 1))
    found = test.unless(f"count({test.column}) / nullif(count(*), 0)", f"v >= {least} and v <= {most}")
    is_plain = test.parameter and float(most) == 1 and float(least) > 0
    return found._replace(
        plain=[sql.filtered(f"Completeness {test.parameter} >= {least}", test.where)] if is_plain else ()
    )


def _combination(test: Test) -> FailureCount:
    return FailureCount(sql.query(sql.repeated_keys(test.terms("combination_of_columns"), test.where)))


def _compound(test: Test) -> FailureCount:
    columns = test.terms("column_list")
    word = {"all_values_are_missing": " or ", "any_value_is_missing": " and "}[
        test.take("ignore_row_if", "all_values_are_missing")
    ]
    return FailureCount(
        sql.query(sql.repeated_keys(columns, both(test.where, word.join(f"{each} is not null" for each in columns))))
    )


def _expression(test: Test) -> FailureCount:
    start = f"{test._column} " if test.has_column else ""
    return test.failing(f"not ({test.sql(start + str(test.take('expression')))})")


def _row_counts(test: Test, holds: str) -> FailureCount:
    other = ".".join(map(sql.name, test.table("compare_model").split(".")))
    counts = f"select (select count(*) {sql.rows(test.where)}) as v, (select count(*) from {other}) as w"
    return FailureCount(None, None, [f"{sql.query(f'select count(*) from ({counts}) where not (v {holds} w)')} = 0"])


def _recency(test: Test) -> FailureCount:
    field, period, count = test.term(test.take("field")), str(test.take("datepart")).lower(), int(test.take("interval"))
    if period not in _PERIODS:
        raise NotCarried(f"its datepart {period} is not known")
    since = f"current_timestamp() - interval {count} {period}s"
    recent = (
        f"to_date({field}) >= to_date({since})" if test.take("ignore_time_component", False) else f"{field} >= {since}"
    )
    return FailureCount(None, None, [sql.filtered("RowCount > 0", both(test.where, recent))])


def _between(test: Test, value: str = "{}") -> FailureCount:
    return test.failing(f"not ({test.limits(value.format(test.column), is_strict=test.take('strictly', False))})")


def _aggregate(measure: str, test: Test) -> FailureCount:
    written = measure.format(test.column) if "{" in measure else measure
    return test.unless(written, test.limits("v", is_strict=test.take("strictly", False)))


def _matches(test: Test, fails_if: str) -> FailureCount:
    test.take("is_raw", False)
    return test.failing(f"{test.column} {fails_if} {sql.regex(test.take('regex'))}")


def _like(test: Test, fails_if: str) -> FailureCount:
    if "\\" in str(pattern := test.take("like_pattern")):
        raise NotCarried("its like_pattern has a backslash, which warehouses read in different ways")
    return test.failing(f"{test.column} {fails_if} {literal(pattern)}")


def _not_empty(test: Test) -> FailureCount:
    value = trimmed(test.column, dialect_name(test.dialect)) if test.take("trim_whitespace", True) else test.column
    return test.failing(f"{value} = ''")


def _pair(test: Test, sign: str) -> FailureCount:
    sign += "=" * bool(sign == ">" and test.take("or_equal", False))
    return test.failing(f"not ({test.term(test.take('column_A'))} {sign} {test.term(test.take('column_B'))})")


def _schema(rule: str) -> FailureCount:
    return FailureCount(None, None, [rule])


Translator = Callable[[Test], FailureCount]

BUILT_IN: dict[str, Translator] = {
    "not_null": lambda test: test.failing(f"{test.column} is null", "IsComplete {}"),
    "unique": _unique,
    "accepted_values": _accepted,
    "relationships": _relationships,
}
UTILS: dict[str, Translator] = {
    "accepted_range": lambda test: test.failing(
        f"not ({test.limits(test.column, is_strict=not test.take('inclusive', True))})"
    ),
    "at_least_one": lambda test: test.unless(f"count({test.column})", "v > 0"),
    "equal_rowcount": partial(_row_counts, holds="="),
    "expression_is_true": _expression,
    "fewer_rows_than": partial(_row_counts, holds="<"),
    "not_accepted_values": _not_accepted,
    "not_constant": lambda test: test.unless(f"count(distinct {test.column})", "v != 1"),
    "not_empty_string": _not_empty,
    "not_null_proportion": _proportion,
    "recency": _recency,
    "relationships_where": _relationships,
    "unique_combination_of_columns": _combination,
}
_MEASURES = {
    "column_mean": "avg({})",
    "column_sum": "sum({})",
    "column_min": "min({})",
    "column_max": "max({})",
    "column_median": "percentile({}, 0.5)",
    "column_stdev": "stddev_samp({})",
    "column_unique_value_count": "count(distinct {})",
    "column_proportion_of_unique_values": "count(distinct {0}) / nullif(count({0}), 0)",
    "table_row_count": "count(*)",
}
_VALUES: dict[str, Translator] = {
    "not_be_null": BUILT_IN["not_null"],
    "be_null": lambda test: test.failing(f"{test.column} is not null"),
    "be_unique": _unique,
    "be_between": _between,
    "be_in_set": lambda test: test.failing(
        f"not coalesce({test.column} in ({test.listed('value_set', 'quote_values')[1]}), false)"
    ),
    "not_be_in_set": lambda test: test.failing(f"{test.column} in ({test.listed('value_set', 'quote_values')[1]})"),
    "match_regex": partial(_matches, fails_if="not rlike"),
    "not_match_regex": partial(_matches, fails_if="rlike"),
    "match_like_pattern": partial(_like, fails_if="not like"),
    "not_match_like_pattern": partial(_like, fails_if="like"),
}
EXPECTATIONS: dict[str, Translator] = {
    **{f"expect_column_values_to_{name}": each for name, each in _VALUES.items()},
    **{f"expect_{name}_to_be_between": partial(_aggregate, measure) for name, measure in _MEASURES.items()},
    "expect_column_value_lengths_to_be_between": partial(_between, value="length({})"),
    "expect_column_value_lengths_to_equal": lambda test: test.failing(
        f"length({test.column}) != {number(test.take('value'))}"
    ),
    "expect_column_distinct_count_to_equal": lambda test: test.unless(
        f"count(distinct {test.column})", f"v = {number(test.take('value'))}"
    ),
    "expect_table_row_count_to_equal": lambda test: test.unless("count(*)", f"v = {number(test.take('value'))}"),
    "expect_table_row_count_to_equal_other_table": partial(_row_counts, holds="="),
    "expect_compound_columns_to_be_unique": _compound,
    "expect_column_pair_values_A_to_be_greater_than_B": partial(_pair, sign=">"),
    "expect_column_pair_values_to_be_equal": partial(_pair, sign="="),
    "expect_column_to_exist": lambda test: _schema(f"ColumnExists {test.parameter}"),
    "expect_table_column_count_to_equal": lambda test: _schema(f"ColumnCount = {number(test.take('value'))}"),
}
TRANSLATORS = {
    **BUILT_IN,
    **{f"dbt_utils.{name}": each for name, each in UTILS.items()},
    **{f"dbt_expectations.{name}": each for name, each in EXPECTATIONS.items()},
}
