"""What is wrong with a rule's SQL, as far as it shows without the data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dqdl.errors import RuleError
from dqdl.rules.signature import Mistake
from dqdl.syntax.tree import Node, Ruleset
from dqdl.validation.statements import sql_in

if TYPE_CHECKING:
    from dqdl.sql.parser import Statement


def invalid_sql(ruleset: Ruleset) -> Iterator[Mistake]:
    return (Mistake(node, str(parsed)) for node, parsed in _statements(ruleset) if isinstance(parsed, RuleError))


def idle_comparisons(ruleset: Ruleset) -> Iterator[Mistake]:
    """Yield the comparisons that are the same in every row, so that a count of bad rows is always 0."""
    for node, parsed in _statements(ruleset):
        if not isinstance(parsed, RuleError):
            yield from _idle_comparisons(node, parsed)


def _idle_comparisons(node: Node, statement: Statement) -> Iterator[Mistake]:
    from sqlglot import exp

    for test in statement.tree.find_all(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In):
        operands = list(test.iter_expressions())
        if any(isinstance(each, exp.Null) for each in operands):
            yield Mistake(node, "a comparison with null is never true", "write IS NULL or IS NOT NULL")
        elif test.this.is_string and all(each.is_string or each.is_number for each in operands):
            yield Mistake(node, f'this compares the text "{test.this.name}", not a column', _backticks(test.this.name))
    for test in statement.tree.find_all(exp.Is):
        if test.this.is_string:
            yield Mistake(node, f'this tests the text "{test.this.name}", not a column', _backticks(test.this.name))


def _backticks(name: str) -> str:
    return f"in Spark SQL both kinds of quote make text; a column is written `{name}`"


def _statements(ruleset: Ruleset) -> Iterator[tuple[Node, Statement | RuleError]]:
    for rule in ruleset.leaves():
        for sql in sql_in(rule):
            from dqdl.sql.analysis.impossible_comparisons import refuse_impossible_comparisons
            from dqdl.sql.parser import parse_statement

            try:
                statement = parse_statement(sql.value, is_condition=sql is rule.where)
                refuse_impossible_comparisons(statement.tree)
                yield sql, statement
            except RuleError as error:
                yield sql, error
