"""Rules on numbers and dates that are stored as text, as all are in a CSV file."""

from __future__ import annotations

from collections.abc import Iterator

from dqdl.syntax.tree import Operator
from dqdl.vocabulary import types
from recommender.candidates import Brief, Candidate
from recommender.intervals import Prior
from recommender.nodes import condition, rule, unless_null
from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn
from recommender.tiers import Stops

_PRIOR = Prior(between=0.3)


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if column.holds_text and column.kind is not ColumnRole.CATEGORY and (name := _type_name(column)):
            test = rule("ColumnDataType", column, condition=condition(Operator.EQUAL, name), where=unless_null(column))
            scatter = _PRIOR.of_share(len(column.ordered) / column.size, column.usual_size)
            yield Candidate(
                test,
                column,
                "{} of the text reads so",
                scatter=scatter,
                strict=test,
                useless=0.5,
                stops=Stops.ALWAYS,
                reads_text=not _follows_from_values(column, name),
            )


def _follows_from_values(column: SurveyedColumn, name: str) -> bool:
    """Whether the text is of the named type just where its value is. 1e3 is no INTEGER, and 1e999 no DOUBLE."""
    if not all(part.is_standard for part in column.parts) or not column.totals:
        return False
    if name == "DOUBLE":
        return column.totals.size == sum(column.filled)
    return column.is_temporal or column.type.kind is types.Kind.INTEGER


def _type_name(column: SurveyedColumn) -> str | None:
    if not len(column.ordered):
        return None
    if column.is_temporal:
        is_date = column.type.kind is not types.Kind.TIMESTAMP and column.is_in_days
        return "DATE" if is_date else "TIMESTAMP"
    is_integer = all(part.type.kind is types.Kind.INTEGER and part.is_standard for part in column.parts)
    if not is_integer and (not column.is_whole or any("." in text for text in column.texts)):
        return "DOUBLE"
    return "INTEGER" if max(map(abs, column.ends)) < 10**7 else "LONG"
