"""Rules on what tells one row from another: a column, a few columns, or else all of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from recommender.candidates import Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import rule
from recommender.records import ColumnRole, DataFinding
from recommender.survey import combinations
from recommender.survey.column import SurveyedColumn
from recommender.survey.findings import near_key
from recommender.tiers import MANY_ROWS, Stops

_KEY_PRIOR = Prior(between=0.15, least=0.07)
_LUCKY_PRIOR = Prior(between=0.15)
_HARMLESS_DUPLICATES = 0.12  # of the rows; a tenth loaded twice gives 18%
_TELLING_UNIQUE = 200  # rows without a repeat, after which only strays are harmless
_MOST_COLUMNS = 40  # in the rule on whole rows
_FEWEST_ROWS, _TELLING_ROWS = 20, 1_000
_TELLING_REPEATS = 100  # pairs of rows that chance would have made alike


def candidates(brief: Brief) -> Iterator[Candidate]:
    singles = [column for column in brief.columns if combinations.is_key(column)]
    for column in singles[: None if brief.survey.usual_rows >= _FEWEST_ROWS else 1]:  # in a few rows, all ids differ
        # A table needs one key. Another column, such as the buyer's, can be unique by luck, above all in few rows.
        is_spare = column is not singles[0] and not singles[0].nulls and column.kind is ColumnRole.KEY
        is_lucky = (is_spare and column.rows < _TELLING_ROWS) or not combinations.is_made_unique(column)
        key = _uniqueness(brief, [column], is_sure=not is_lucky)
        yield replace(key, stops=Stops.IN_BULK) if is_spare and key.strict else key
    if any(column.nulls == 0 for column in singles) or brief.survey.usual_rows < _FEWEST_ROWS:
        return
    if composite := combinations.composite_key(brief.columns):
        by_chance = combinations.repeats_by_chance(composite) * (brief.survey.rows / brief.survey.sampled_rows) ** 2
        has_names = any(column.kind is ColumnRole.TEXT for column in composite)  # two people can have the same
        key = _uniqueness(brief, composite, is_sure=by_chance >= _TELLING_REPEATS and not has_names)
        # Columns that nobody declared a key can be unique by luck for a long while.
        yield replace(key, stops=Stops.IN_BULK) if key.strict else key
        return
    varied = [column for column in brief.columns if column.kind not in (ColumnRole.EMPTY, ColumnRole.OTHER)]
    telling = sorted(varied, key=lambda column: -len(column.counts))[:_MOST_COLUMNS]
    if len(telling) > 1:
        whole = [column for column in varied if column in telling]
        rows = _uniqueness(brief, whole, is_sure=False)
        yield replace(rows, evidence="no key was found; {} of rows have no duplicate", flaw=_duplicates)


def _uniqueness(brief: Brief, columns: Sequence[SurveyedColumn], *, is_sure: bool) -> Candidate:
    """Return a rule on uniqueness. Values unique by luck may repeat a little, but not as in a load that ran twice."""
    is_complete = not any(column.nulls for column in columns)
    strict = rule("IsPrimaryKey" if is_complete else "IsUnique", *columns) if is_sure else None
    prior = _KEY_PRIOR if is_sure else _LUCKY_PRIOR
    share = combinations.uniqueness(columns)
    scatter = prior.of_share(share, brief.survey.usual_rows)
    harmless = _HARMLESS_DUPLICATES if share < 1 or columns[0].rows < _TELLING_UNIQUE else 2 * MANY_ROWS
    scatter = scatter if is_sure else scatter.allowing(share, share * (1 - harmless))
    home = columns[0] if len(columns) == 1 else None
    flaw = partial(near_key, tuple(column.name for column in columns))
    evidence = "{} of rows are unique"
    test = rule("Uniqueness", *columns)
    return Candidate(
        test,
        home,
        evidence,
        Rank.TABLE,
        scatter,
        strict=strict,
        room="repeats",
        useless=0.01,
        flaw=flaw,
        stops=Stops.ALWAYS,
    )


def _duplicates(uniqueness: float) -> DataFinding | None:
    message = "a few rows have an exact duplicate; remove them if they were loaded twice"
    return DataFinding((), message) if 0.99 <= uniqueness < 1 else None
