"""Rules written in Spark SQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal

from dqdl.common.numbers import Number
from dqdl.errors import RuleError
from dqdl.rules.base import DATASET, EVERYTHING, Analysis, Check, Dimension, Finding, RowTest, RuleType, tidy_sql
from dqdl.rules.compliance import compliance, gather
from dqdl.rules.context import Context
from dqdl.rules.signature import NUMERIC, Mistake, Role, Signature, Slot
from dqdl.rules.wording import how_many, predicate, share_of
from dqdl.syntax.tree import Condition, Rule
from dqdl.vocabulary.expressions import TRUE, InQuery, QueryKey
from dqdl.vocabulary.requests import QueryRows

_FILTER_ONLY = re.compile(r"(?i)select (?:(?P<count>count ?\([*1]\))|[\w*, ]+) from primary where (?P<filter>.+?);?")
_MORE_THAN_A_FILTER = re.compile(r"(?i)\b(?:select|group|having|order|limit|union|except|intersect)\b")
_ORDERS = re.compile(r"(?i)\b(?:(?:min|max|least|greatest)\s*\(|order\s+by\b)")


class CustomSql(RuleType):
    """A Spark SQL query on the table `primary` and the references.

    With a condition, the query returns one number. Without one, the rows that it returns pass and the rest fail.
    Returned rows are matched to the table by the columns that the query selects, so select a key. A note counts the
    rows that pass only because they share those values with a returned row.
    The failing rows of `"select count(*) from primary where P" = 0` are those that meet P.
    """

    name = "CustomSql"
    signature = Signature(
        (Slot("query", Role.SQL),),
        NUMERIC,
        condition_optional=True,
        threshold=True,
        row_outcomes=True,
        counts_rows=True,
    )
    example = 'CustomSql "select count(*) from primary where shipped < placed" = 0'
    dimension = Dimension.CONSISTENCY

    def subject(self, rule: Rule) -> str:
        return "result of a custom query"

    def sentence(self, rule: Rule) -> str:
        simple = _FILTER_ONLY.fullmatch(tidy_sql(rule.arguments[0]))
        if simple is None or _MORE_THAN_A_FILTER.search(simple["filter"]):
            if rule.condition:
                return super().sentence(rule)
            return share_of(rule.threshold, "row", "passes a custom query", "pass a custom query")
        where = predicate(simple["filter"])
        if rule.condition is None:
            return share_of(rule.threshold, "row", f"is one where {where}", f"are ones where {where}")
        if simple["count"]:
            return f"The table has {how_many(rule.condition, 'row')} where {where}"
        return super().sentence(rule)

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        if rule.condition and rule.threshold:
            advice = "a condition judges the one number that a query returns, a threshold the share of rows returned"
            yield Mistake(rule.threshold, "CustomSql takes a condition or a threshold, not both", advice)

    def expectation(self, rule: Rule) -> Condition:
        return rule.condition or rule.threshold or EVERYTHING

    def plan(self, rule: Rule, context: Context) -> Check:
        return self._plan_number(rule, context) if rule.condition else self._plan_rows(rule, context)

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        find = self._plan_number(rule, context).find
        return lambda: find().metrics

    def _plan_number(self, rule: Rule, context: Context) -> Check:
        (query,) = rule.arguments
        rows = context.ask(QueryRows(query, limit=2))

        def find() -> Finding:
            metric = self.metric(rule, DATASET, _the_number(rows()), tidy_sql(query), name="CustomSQL")
            if isinstance(rows()[0][0], str) and _ORDERS.search(query):
                return Finding(metric, note="the query returns text, which SQL orders by characters, so 9 is above 10")
            return Finding(metric)

        return Check(find)

    def _plan_rows(self, rule: Rule, context: Context) -> Check:
        (query,) = rule.arguments
        test = RowTest(InQuery(query), TRUE)
        gathered = gather(context, test, [QueryKey(query)])

        def find() -> Finding:
            name, evidence = f"{DATASET}.CustomSQL.Compliance", gathered()
            finding = compliance(rule, name, evidence, "not returned by the query", tidy_sql(query))
            if 2 * evidence.failed < evidence.checked:
                return finding
            hint = 'the rows that a query returns pass; if it selects the bad rows, write "select count(*) ..." = 0'
            return finding._replace(hints=[hint])

        return Check(find, test)


def _the_number(rows: Sequence[Sequence[object]]) -> Number:
    if len(rows) != 1:
        raise RuleError(f"the query must return one number, and it returns {'several rows' if rows else 'no row'}")
    if len(rows[0]) != 1:
        raise RuleError(f"the query must return one number, and it returns {len(rows[0])} columns")
    value = rows[0][0]
    if value is None:
        raise RuleError("the query returns null, as an aggregate over no values does; coalesce(..., 0) makes that 0")
    if isinstance(value, int | Decimal | float) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and value.isascii() and "_" not in value:
        with suppress(ValueError):
            return int(value)
        with suppress(ValueError):
            return float(value)
    raise RuleError("the query returns a value that is not a number", [(value, 1)])
