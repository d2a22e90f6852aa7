"""Rules on the form of text: the tightest regex that should hold for new values, or else case and trimmed ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dqdl.syntax.tree import Operator
from recommender.candidates import Brief, Candidate, Rank, with_room
from recommender.heuristics.placeholders import ban
from recommender.heuristics.value_sets import is_closed
from recommender.intervals import Prior
from recommender.nodes import real_values, values_rule
from recommender.records import ColumnRole, DataFinding
from recommender.survey import layouts
from recommender.survey.column import SurveyedColumn
from recommender.survey.placeholders import USUAL_WORDS
from recommender.survey.values import share_of_rows
from recommender.tiers import STRAY_SHARE, Stops

_PRIOR = Prior(between=0.2)
_FOR_NEW_FORMS = 0.003  # which a share of 1 would otherwise leave no room for
_STRAYS = 0.035  # of the rows, in a column that has exceptions or has not shown that it has none

_TRIMMED = r"(?s)\S(.*\S)?"


class _Case(NamedTuple):
    words: str
    regex: str
    trimmed: str  # the same, with no blank at an end


_SOME_SMALL = _Case("small letters", r"(?s).*\p{Ll}.*", r"(?s)(\S.*)?\p{Ll}(.*\S)?")
_NO_SMALL = _Case("no small letters", r"\P{Ll}*", r"[^\s\p{Ll}](\P{Ll}*[^\s\p{Ll}])?")
_NO_CAPITALS = _Case("no capitals", r"\P{Lu}*", r"[^\s\p{Lu}](\P{Lu}*[^\s\p{Lu}])?")


def candidates(brief: Brief) -> Iterator[Candidate]:
    for column in filter(_has_form, brief.columns):
        if fitted := layouts.fit(column):
            regex, share, is_sure, is_rigid = fitted
            layout = _matching(column, regex, share, "{} have this layout", is_sure=is_sure, is_layout=True)
            if layout.strict and brief.is_thin and column is not brief.key:
                layout = replace(layout, strict=with_room(layout.strict, column.usual_size))
            if is_rigid:
                yield replace(layout, flaw=partial(_strays, column.name))
            else:  # a list of the forms seen so far
                yield replace(layout, is_irregular=not is_sure)
        if not fitted or _admits_capitals(column, fitted.regex):
            yield from _case_and_ends(column)
        if column.is_text:
            rank = Rank.SPARE if fitted and fitted.is_sure and fitted.share == 1 else Rank.VALUES
            # Those who leave a field empty also type N/A in it.
            yield from ban(column, USUAL_WORDS, rank, Stops.IN_BULK if column.is_optional else Stops.ALWAYS)


def _has_form(column: SurveyedColumn) -> bool:
    """Whether the column needs a pattern: no list or type pins it down. A text file's dates may need one too."""
    if not column.is_text:
        return column.holds_text and column.is_temporal and not re.match(r"\s*\d{4}-", next(iter(column.texts), ""))
    is_number = column.is_numeric and column.kind is ColumnRole.MEASURE
    return column.kind not in (ColumnRole.EMPTY, ColumnRole.OTHER) and not (
        is_closed(column) or column.standard or is_number
    )


def _admits_capitals(column: SurveyedColumn, regex: str) -> bool:
    commonest = next(iter(column.real_texts))
    return commonest != commonest.upper() and bool(re.fullmatch(regex, commonest.upper()))


def _case_and_ends(column: SurveyedColumn) -> Iterator[Candidate]:
    texts = column.real_texts
    if not texts:
        return
    trimmed = share_of_rows(texts, lambda text: text == text.strip())
    small = share_of_rows(texts, lambda text: text != text.upper())
    capital = share_of_rows(texts, lambda text: text != text.lower())
    case, cased = (
        (_NO_CAPITALS, 1.0) if not capital else (_SOME_SMALL, small) if small > 0.5 else (_NO_SMALL, 1 - small)
    )
    # Text is tidy until one new name is not, so these rules are only for a change in many rows.
    if (small or capital) and min(trimmed, cased) >= 0.98:
        evidence = f"{{}} have {case.words} and no blank at an end"
        yield _matching(column, case.trimmed, trimmed * cased, evidence)
        return
    if trimmed > 0.9:
        yield _matching(column, _TRIMMED, trimmed, "{} have no blank at an end")
    if small or capital:
        yield _matching(column, case.regex, cased, f"{{}} have {case.words}")


def _matching(
    column: SurveyedColumn, regex: str, share: float, evidence: str, *, is_sure: bool = False, is_layout: bool = False
) -> Candidate:
    test = values_rule(column, Operator.MATCHES, regex, where=real_values(column))
    independent_rows = 2 * len(column.counts) if column.holds_events else column.usual_size
    scatter = _PRIOR.of_share(share, independent_rows)
    scatter = replace(scatter, between=scatter.between + _FOR_NEW_FORMS)
    if share < 1 or len(column.parts) < 3 or not is_layout:
        scatter = scatter.allowing(share, share * (1 - _STRAYS))
    strict = test if is_sure else None
    is_tidy = share >= 1 - STRAY_SHARE
    stops = Stops.ALWAYS if is_tidy and not is_layout else Stops.IN_BULK  # a bound on case is already beyond strays
    return Candidate(
        test,
        column,
        evidence,
        scatter=scatter,
        strict=strict,
        room="other forms",
        useless=0.1,
        stops=stops,
        reads_text=not column.is_text,
    )


def _strays(name: str, share: float) -> DataFinding | None:
    return DataFinding((name,), "a few values are not laid out like the rest") if 0.995 <= share < 1 else None
