"""Rules on foreign keys, of one column or several, into other tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import can_be_named, condition, rule, sql_name, sql_word
from recommender.records import ColumnRole, DataFinding
from recommender.round_numbers import percent
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.survey.combinations import uniqueness
from recommender.survey.table import Survey

_PRIOR = Prior(between=0.2)
_MOST_ORPHANS = 0.2
_FEWEST_UNNAMED = 10  # distinct values, for a match that the names do not suggest
_MOST_LINKS, _MOST_IN_KEY = 8, 4
_NEARLY_UNIQUE = 0.999


class _Link(NamedTuple):
    ours: SurveyedColumn
    theirs: SurveyedColumn


def candidates(brief: Brief) -> Iterator[Candidate | DataFinding]:
    for alias, table in {**brief.neighbours, **brief.references}.items():
        is_asked = alias in brief.references
        found = list(_single(brief, alias, table, is_asked=is_asked)) or list(_composite(brief, table))
        found = [links for links in found if links[0].ours.kind is not ColumnRole.TEXT] or found  # a name beside its id
        yield from (_foreign_key(alias, links) for links in found)
        if is_asked and not found:
            yield DataFinding((), f"no column was found to be a foreign key into {alias}")


def _single(brief: Brief, alias: str, table: Survey, *, is_asked: bool) -> Iterator[Sequence[_Link]]:
    """Unless the user named the table, the names must agree, and a table with our own key is taken for a copy."""
    keys = [key for key in table.columns if key.counts and key.is_unique and _can_join(key) and not key.is_temporal]
    for column in filter(_can_join, brief.columns):
        links = [_Link(column, key) for key in keys if _are_alike(column, key) and _is_likely(alias, column, key)]
        if not is_asked:
            links = [each for each in links if names.may_refer(column.name, alias, each.theirs.name)]
        if links and (is_asked or not column.is_unique):
            yield [max(links, key=lambda each: _overlap([each]))]


def _composite(brief: Brief, table: Survey) -> Iterator[Sequence[_Link]]:
    """Yield the fewest columns that are a key there, and that we have under their names or with their words."""

    def is_counterpart(ours: SurveyedColumn, theirs: SurveyedColumn) -> bool:
        if not _are_alike(ours, theirs):
            return False
        one, other = names.words(ours.name), names.words(theirs.name)
        is_named = one[-len(other) :] == other or other[-len(one) :] == one
        return is_named or (ours.is_text and _overlap([_Link(ours, theirs)]) >= 1 - _MOST_ORPHANS)

    parts = [each for each in table.columns if _can_join(each) and not each.nulls and len(each.counts) > 1]
    ours = list(filter(_can_join, brief.columns))
    links = [_Link(one, other) for other in parts for one in ours if is_counterpart(one, other)]
    links = sorted(links, key=lambda each: each.ours.name != each.theirs.name)[:_MOST_LINKS]
    for size in range(2, _MOST_IN_KEY + 1):
        for group in combinations(links, size):
            mine, theirs = zip(*group, strict=True)
            is_key = len({*mine}) == len({*theirs}) == size and uniqueness(theirs) >= _NEARLY_UNIQUE
            if is_key and not any(each.is_unique for each in theirs) and _is_mostly_found(group):
                yield group
                return


def _can_join(column: SurveyedColumn) -> bool:
    """Whether a rule can name the column, given that it puts commas between columns and a dot after an alias."""
    is_plain = can_be_named(column) and column.name == column.name.strip() and not set(column.name) & set(",.{}")
    is_exact = column.is_text or column.is_whole or column.type.is_time
    return is_plain and column.kind not in (ColumnRole.EMPTY, ColumnRole.OTHER) and is_exact


def _are_alike(ours: SurveyedColumn, theirs: SurveyedColumn) -> bool:
    return ours.type.kind is theirs.type.kind or (ours.type.is_number and theirs.type.is_number)


def _keys(columns: Sequence[SurveyedColumn]) -> list[tuple[Any, ...]]:
    batches = zip(*(each.batch_values for each in columns), strict=True)
    return [key for batch in batches for key in zip(*batch, strict=True) if None not in key]


def _overlap(links: Sequence[_Link]) -> float:
    """Return the share of rows found, scaled up if only a sample of the key is at hand."""
    ours, theirs = zip(*links, strict=True)
    if len(links) == 1:
        found = sum(rows for value, rows in ours[0].counts.items() if value in theirs[0].counts) / ours[0].size
    else:
        known, keys = set(_keys(theirs)), _keys(ours)
        found = sum(key in known for key in keys) / max(1, len(keys))
    return float(found * sum(theirs[0].filled) / theirs[0].size)


def _is_mostly_found(links: Sequence[_Link]) -> bool:
    key = links[0].theirs
    return _overlap(links) >= (1 - _MOST_ORPHANS if key.size == sum(key.filled) else 0.5)


def _is_likely(alias: str, column: SurveyedColumn, key: SurveyedColumn) -> bool:
    """Whether the column likely refers to the key.

    Small numbers need the names to agree, or gaps that they never hit.
    """
    if not _is_mostly_found([_Link(column, key)]):
        return False
    if names.may_refer(column.name, alias, key.name):
        return True
    if len(column.counts) < _FEWEST_UNNAMED:
        return column.is_text and len(column.counts) > 1
    low, high = (0, 0) if column.is_text else column.ends
    return (
        column.is_text
        or sum(low <= value <= high for value in key.counts) * sum(key.filled) / key.size < (high - low) / 2
    )


def _foreign_key(alias: str, links: Sequence[_Link]) -> Candidate:
    ours, theirs = zip(*links, strict=True)
    key = ", ".join(each.name for each in theirs)
    test = rule(
        "ReferentialIntegrity", ", ".join(each.name for each in ours), f"{alias}.{f'{{{key}}}' if links[1:] else key}"
    )
    if any(each.nulls for each in ours):  # which would fail ReferentialIntegrity, and in Glue it takes no filter
        matched = " and ".join(f"p.{sql_name(one)} = r.{sql_name(other)}" for one, other in links)
        filled = " and ".join(f"p.{sql_name(each)} is not null" for each in ours)
        join = f"primary p left join {'.'.join(map(sql_word, alias.split('.')))} r on {matched} where {filled}"
        test = rule("CustomSql", f"select coalesce(count(r.{sql_name(theirs[0])}) / count(*), 1) from {join}")
    scatter = _PRIOR.of_share(min(1, _overlap(links)), ours[0].usual_size)
    strict = replace(test, condition=condition(Operator.EQUAL, 1))
    evidence, flaw = f"{{}} of the values are in {alias}", partial(_orphans, tuple(each.name for each in ours), alias)
    return Candidate(
        test, ours[0], evidence, Rank.PRESENCE, scatter, strict=strict, useless=0.5, flaw=flaw, reference=alias
    )


def _orphans(columns: tuple[str, ...], alias: str, share: float) -> DataFinding | None:
    return DataFinding(columns, f"{percent(1 - share)} of the values are not in {alias}") if 0.5 < share < 1 else None
