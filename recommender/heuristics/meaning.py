"""Rules on the real domain of a column whose meaning is known, such as a month or a currency."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from dqdl.common.numbers import counted
from dqdl.syntax.tree import Condition, ConstantUse, Operator, Text
from recommender.candidates import BreachCount, Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import real_values, rule, sql_list, sql_name, values_rule
from recommender.records import DataFinding
from recommender.round_numbers import percent
from recommender.survey.column import SurveyedColumn
from recommender.survey.domains import CodeList, Interval
from recommender.survey.values import share_of_rows
from recommender.tiers import Stops

_PRIOR = Prior(between=0.3, least=0.05)


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in brief.columns:
        if column.interval:
            yield _within(column, column.interval)
        elif column.standard:
            yield _standard(column, column.standard)


def _within(column: SurveyedColumn, interval: Interval) -> Candidate:
    meaning, low, high, is_whole, _ = interval
    if is_whole and low <= column.ends[0] <= column.ends[1] <= high:
        test = values_rule(column, Operator.BETWEEN, low - 1, high + 1, where=real_values(column))
        return Candidate(test, column, f"{meaning} is {low} to {high}", Rank.PRESENCE, stops=Stops.ALWAYS)
    # DQDL's own `between` leaves out its ends.
    outside = f"{sql_name(column)} not between {low} and {high}"
    if column.placeholders:
        outside += f" and {sql_name(column)} not in ({sql_list(sorted(column.placeholders))})"
    flaw, evidence = partial(_outside, column.name, interval), f"{meaning}; rows outside: {{}}"
    return BreachCount(rule("RowCount", where=outside), column, evidence, Rank.PRESENCE, flaw=flaw, stops=Stops.ALWAYS)


def _outside(name: str, interval: Interval, rows: float) -> DataFinding:
    meaning, low, high, _, _ = interval
    return DataFinding.measured((name,), f"not {meaning}, which is {low} to {high}", counted(int(rows), "value"))


def _standard(column: SurveyedColumn, standard: CodeList) -> Candidate:
    texts = tuple(map(Text, standard.codes))
    codes = Condition(Operator.IN, (ConstantUse(standard.constant, texts),) if standard.constant else texts)
    test = rule("ColumnValues", column, condition=codes, where=real_values(column))
    scatter = _PRIOR.of_share(share_of_rows(column.real_texts, set(standard.codes).__contains__), column.usual_size)
    flaw = partial(_unlisted, column.name, standard.meaning)
    return Candidate(test, column, f"{{}} are {standard.meaning}", Rank.PRESENCE, scatter, strict=test, flaw=flaw)


def _unlisted(name: str, meaning: str, share: float) -> DataFinding | None:
    return DataFinding.measured((name,), f"not {meaning}", f"{percent(1 - share)} of the values") if share < 1 else None
