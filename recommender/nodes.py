"""Shorthand for the tree nodes that heuristics build."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from dqdl.syntax import strings, tree
from dqdl.syntax.tree import Condition, Operator, Rule
from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn


def can_be_named(column: SurveyedColumn) -> bool:
    """Whether DQDL can write the name. It cannot write a control character, or a backslash before the closing quote."""
    name = column.name
    return bool(name.strip()) and name.isprintable() and not name.endswith("\\") and '\\"' not in name


def rule(
    type: str, *parameters: SurveyedColumn | str, condition: Condition | None = None, where: str | None = None
) -> Rule:
    named = tuple(tree.Parameter(each if isinstance(each, str) else _name(each)) for each in parameters)
    return Rule(type, named, condition, None if where is None else tree.Text(where))


def _name(column: SurveyedColumn) -> str:
    """Return a column's name for a rule.

    Glue refuses one that looks like a date or a time, unless it is in backticks.
    """
    return f"`{column.name}`" if strings.is_moment(column.name) else column.name


def condition(operator: Operator, *values: object) -> Condition:
    return Condition(operator, tuple(map(_operand, values)))


def _operand(value: object) -> tree.Operand:
    match value:
        case None:
            return tree.Keyword("NULL")
        case "":
            return tree.Keyword("EMPTY")
        case bool():
            return tree.Text(str(value).lower())
        case str():
            return tree.Text(value)
        case date():
            return tree.Date(value, value.isoformat())
        case tree.Duration() | tree.Arithmetic():
            return value
    return tree.Number(_decimal(value))


def _decimal(number: object) -> Decimal:
    exact = Decimal(str(number))
    return Decimal(int(exact)) if exact == int(exact) else exact


def values_rule(column: SurveyedColumn, operator: Operator, *values: object, where: str | None = None) -> Rule:
    """Return a test of each value that is not null, and that `where` keeps."""
    return rule("ColumnValues", column, condition=condition(operator, *values), where=where or unless_null(column))


def unless_null(column: SurveyedColumn) -> str | None:
    """Return a filter that leaves nulls to the rule on completeness, since they would fail a rule on values."""
    return f"{sql_name(column)} is not null" if column.may_be_null else None


def real_values(column: SurveyedColumn) -> str | None:
    """Return the filter that leaves out placeholders, which have a rule of their own, as well as nulls."""
    if column.is_text and column.kind is ColumnRole.MEASURE and len(column.ordered) < column.size:
        return f"try_cast({sql_name(column)} as double) is not null"  # other text is the rule on type's business
    if not column.type.is_time and (skipped := sorted(filter(can_be_listed, column.placeholders))):
        return f"{sql_name(column)} not in ({sql_list(skipped)})"
    return unless_null(column)


def sql_name(column: SurveyedColumn) -> str:
    return ".".join(map(sql_word, column.path))


def sql_word(word: str) -> str:
    """Return a name for SQL, in backticks unless an underscore inside shows that it is no keyword."""
    is_plain = word.isascii() and word.isidentifier() and "_" in word.strip("_")
    is_plain &= not word.lower().startswith(("current_", "session_"))
    return word if is_plain else f"`{word.replace('`', '``')}`"


def can_be_listed(value: object) -> bool:
    if isinstance(value, str):
        return value.isprintable() and "\\" not in value and len(value) <= 100
    return isinstance(value, bool) or Decimal(str(value)).is_finite()


def sql_list(values: Iterable[object]) -> str:
    return ", ".join(map(_sql_value, values))


def _sql_value(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "\\'") + "'"
    return str(value).lower() if isinstance(value, bool) else f"{_decimal(value):f}"
