"""Rules on foreign keys into the reference tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import can_be_named, condition, rule, sql_name, sql_word
from recommender.records import ColumnRole, DataFinding
from recommender.round_numbers import percent
from recommender.survey import names
from recommender.survey.column import SurveyedColumn

_PRIOR = Prior(between=0.2)
_MOST_ORPHANS = 0.2
_FEWEST_UNNAMED = 10  # distinct values, for a match that the names do not suggest


def candidates(brief: Brief) -> Iterator[Candidate | DataFinding]:
    for alias, reference in brief.references.items():
        keys = [key for key in reference.columns if key.counts and key.is_unique and _can_join(key)]
        found = [
            _foreign_key(column, alias, max(likely, key=partial(_overlap, column)))
            for column in filter(_can_join, brief.columns)
            if (likely := [key for key in keys if key.is_text == column.is_text and _is_likely(column, alias, key)])
        ]
        yield from found
        if not found:
            yield DataFinding((), f"no column was found to be a foreign key into {alias}")


def _can_join(column: SurveyedColumn) -> bool:
    """Whether a rule can name the column, given that it puts commas between columns and a dot after an alias."""
    is_plain = can_be_named(column) and column.name == column.name.strip() and not set(column.name) & set(",.{}")
    return is_plain and column.kind not in (ColumnRole.EMPTY, ColumnRole.OTHER) and (column.is_text or column.is_whole)


def _overlap(column: SurveyedColumn, key: SurveyedColumn) -> float:
    """Return the share of rows found, scaled up if only a sample of the key is at hand."""
    found = sum(rows for value, rows in column.counts.items() if value in key.counts)
    return found / column.size * sum(key.filled) / key.size


def _is_likely(column: SurveyedColumn, alias: str, key: SurveyedColumn) -> bool:
    """Whether the column likely refers to the key.

    Small numbers need the names to agree, or gaps that they never hit.
    """
    if _overlap(column, key) < (1 - _MOST_ORPHANS if key.size == sum(key.filled) else 0.5):
        return False
    ours, theirs = ("".join(names.words(each.name)) for each in (column, key))
    stem = "".join(names.words(alias.rpartition(".")[2])).removesuffix("s")[:4]
    if (ours == theirs and ours not in ("", "id")) or (stem and stem in ours):
        return True
    if len(column.counts) < _FEWEST_UNNAMED:
        return column.is_text and len(column.counts) > 1
    low, high = (0, 0) if column.is_text else column.ends
    return (
        column.is_text
        or sum(low <= value <= high for value in key.counts) * sum(key.filled) / key.size < (high - low) / 2
    )


def _foreign_key(column: SurveyedColumn, alias: str, key: SurveyedColumn) -> Candidate:
    test = rule("ReferentialIntegrity", column.name, f"{alias}.{key.name}")
    if column.nulls:  # which would fail ReferentialIntegrity, and it takes no filter
        ours, theirs = f"p.{sql_name(column)}", f"r.{sql_name(key)}"
        join = f"primary p left join {sql_word(alias)} r on {ours} = {theirs} where {ours} is not null"
        test = rule("CustomSql", f"select coalesce(count({theirs}) / count(*), 1) from {join}")
    scatter = _PRIOR.of_share(min(1, _overlap(column, key)), column.usual_size)
    strict = replace(test, condition=condition(Operator.EQUAL, 1))
    evidence, flaw = f"{{}} of the values are in {alias}", partial(_orphans, column.name, alias)
    return Candidate(
        test, column, evidence, Rank.PRESENCE, scatter, strict=strict, useless=0.5, flaw=flaw, reference=alias
    )


def _orphans(name: str, alias: str, share: float) -> DataFinding | None:
    return DataFinding((name,), f"{percent(1 - share)} of the values are not in {alias}") if 0.5 < share < 1 else None
