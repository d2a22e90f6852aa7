"""What looks wrong in the data. Rules drawn from it have to let it pass, so it must be said."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher, get_close_matches
from typing import Any

import numpy as np

from dqdl.common.numbers import counted, format_share
from dqdl.common.options import Option
from dqdl.vocabulary import types
from recommender.data.batch import Floats
from recommender.records import ColumnRole, DataFinding, ValueCount
from recommender.round_numbers import percent
from recommender.survey import combinations, names
from recommender.survey.column import SurveyedColumn
from recommender.survey.orderings import orderings
from recommender.survey.table import Survey
from recommender.survey.tallies import TEXT

_MOST_SHOWN = 5
_MOST_DATES = 10
_TIMES_COMMONER = 30
_MOST_SLIPS = 2  # characters; long values that differ by more differ by a word
_FEWEST_FOR_OUTLIERS = 100
_GULF = 30  # times as far from the median as the next value
_TRAITS: tuple[Callable[[str], object], ...] = (str.islower, str.isupper, len)


def findings(survey: Survey) -> Iterator[DataFinding]:
    if not survey.rows:
        yield DataFinding((), "there are no rows")
    for name in dict.fromkeys(name for batch in survey.batches for name in batch.columns):
        if missing := sum(name not in batch.columns for batch in survey.batches):
            yield DataFinding((name,), f"the column is missing from {missing:,} of {len(survey.batches):,} batches")
    for column in survey.columns if survey.rows else ():
        for check in (_emptiness, _types, _placeholders, _spellings, _not_finite, _signs, _outliers, _repeats):
            yield from check(column)
    yield from _years_apart(survey)
    for lower, upper, compared, broken, _ in orderings(survey.columns):
        if broken:
            yield DataFinding(
                (upper.name, lower.name), f"the first is the later, but for {format_share(broken, compared)} of rows"
            )


def near_key(columns: tuple[str, ...], uniqueness: float) -> DataFinding | None:
    if not 0.96 <= uniqueness < 1:
        return None
    amount = f"{percent(1 - uniqueness)} of rows share theirs with another row"
    return DataFinding.measured(columns, "nearly a key", amount)


def _years_apart(survey: Survey) -> Iterator[DataFinding]:
    """Yield each column of years that is mostly, but not always, the year of one of the dates."""
    dates = [column for column in survey.columns if column.type.kind is types.Kind.DATE][:_MOST_DATES]
    for column in survey.columns if dates else ():
        if column.is_whole and names.words(column.name)[-1] == "year":
            ours = column.pooled
            apart = {date: np.abs(ours - _years(date)) >= 1 for date in dates}
            date = min(dates, key=lambda each: np.count_nonzero(apart[each]))
            if 0 < (rows := int(np.count_nonzero(apart[date]))) < len(ours) / 2:
                values = Counter(ours[apart[date]].astype(int).tolist()).most_common(_MOST_SHOWN)
                message = f"the year is not that of the date: {counted(rows, 'row')} ({format_share(rows, len(ours))})"
                yield DataFinding((column.name, date.name), message, tuple(ValueCount(*each) for each in values))


def _years(dates: SurveyedColumn) -> Floats:
    seconds = dates.pooled
    years = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[Y]").astype(float) + 1970
    return np.where(np.isnan(seconds), np.nan, years)


def _about(column: SurveyedColumn, what: str, values: Counter[Any]) -> Iterator[DataFinding]:
    if values:
        shown = tuple(ValueCount(column.shown(value), rows) for value, rows in values.most_common(_MOST_SHOWN))
        amount = f"{counted(values.total(), 'value')} ({format_share(values.total(), column.size)})"
        sampled = " of the sample" if column.size < column.rows - column.nulls else ""
        yield DataFinding.measured((column.name,), what, f"{amount}{sampled}", shown)


def _emptiness(column: SurveyedColumn) -> Iterator[DataFinding]:
    if column.kind is ColumnRole.EMPTY:
        yield DataFinding((column.name,), "every value is null")
    elif blank := column.filled.count(0):
        batches = f"{blank:,} of {len(column.parts):,} batches"
        yield DataFinding((column.name,), f"every value is null in {batches}, so no rule can ask for any")


def _types(column: SurveyedColumn) -> Iterator[DataFinding]:
    held = {part.type.kind: part.type for part, filled in zip(column.parts, column.filled, strict=True) if filled}
    if len(held) > 1 and not all(each.is_number for each in held.values()):
        yield DataFinding(
            (column.name,), f"the type differs between batches: {', '.join(t.name for t in held.values())}"
        )
    if any(part.ambiguous for part in column.parts):
        options = f"{Option('date_order')} or {Option('decimal_comma', True)}"
        yield DataFinding((column.name,), f"taken for text, as it reads in two ways; give {options}")
    elif column.is_text and (column.is_numeric or column.is_temporal):
        pairs = zip(column.batch_values, column.positions, strict=True)
        odd = Counter(texts[row] for texts, positions in pairs for row in np.flatnonzero(np.isnan(positions)).tolist())
        strays = Counter(
            {text: rows for text, rows in odd.items() if text is not None and text not in column.placeholders}
        )
        yield from _about(column, f"mixed types, text among {'dates' if column.is_temporal else 'numbers'}", strays)


def _placeholders(column: SurveyedColumn) -> Iterator[DataFinding]:
    yield from _about(column, "likely placeholders for a missing value", column.placeholders)


def _spellings(column: SurveyedColumn) -> Iterator[DataFinding]:
    if not column.is_text:
        return
    bare = TEXT.str.strip_chars()
    padded = Counter(dict(column.texts.where((bare != TEXT) & (bare != "")).pairs()))
    yield from _about(column, "blanks at an end", padded)
    if column.kind is ColumnRole.CATEGORY:
        spellings = defaultdict(list)
        for text in column.texts:
            spellings[text.casefold()].append(text)
        rarer = Counter({text: column.texts[text] for alike in spellings.values() for text in alike[1:]})
        yield from _about(column, "the same as a commoner value but for letter case", rarer)
        yield from _about(column, "rare, and unlike the rest in case or length", _misfits(column) - rarer - padded)
        yield from _about(column, "rare, and spelled almost as a common value is", _typos(column) - rarer - padded)


def _typos(column: SurveyedColumn) -> Counter[str]:
    """Count likely typos, such as clsoed beside closed. Short codes and numbered values are alike by design."""
    words = {text: rows for text, rows in column.real_texts.items() if len(text) > 3 and not re.search(r"\d", text)}

    def is_typo(text: str) -> bool:
        common = [other for other, rows in words.items() if rows >= _TIMES_COMMONER * words[text]]
        return any(_slips(text, other) <= _MOST_SLIPS for other in get_close_matches(text, common, cutoff=0.8))

    return Counter({text: words[text] for text in filter(is_typo, words)})


def _slips(one: str, other: str) -> int:
    return max(len(one), len(other)) - sum(
        each.size for each in SequenceMatcher(None, one, other).get_matching_blocks()
    )


def _misfits(column: SurveyedColumn) -> Counter[str]:
    """Count values of an unusual form, such as UNKNOWN among small letters, or USA among codes of two."""
    usual = [text for text, rows in column.real_texts.items() if rows >= column.size / 100]
    shared = [trait for trait in _TRAITS if len(usual) > 2 and len(set(map(trait, usual))) == 1]
    odd = (text for text in column.real_texts if any(trait(text) != trait(usual[0]) for trait in shared))
    return Counter({text: column.texts[text] for text in odd})


def _not_finite(column: SurveyedColumn) -> Iterator[DataFinding]:
    if column.type.is_number and (odd := sum(column.filled) - (column.totals.size if column.totals else 0)):
        yield DataFinding.measured((column.name,), "NaN or an infinity", counted(odd, "value"))


def _signs(column: SurveyedColumn) -> Iterator[DataFinding]:
    """Yield a finding on rare negative values. A bell curve's tail may cross zero, but a skewed amount's does not."""
    if column.kind is ColumnRole.MEASURE and column.type.is_number and column.quantile(0) < 0 < column.quantile(0.01):
        middle = column.quantile(0.5)
        if column.quantile(0.99) - middle > 2 * (middle - column.quantile(0.01)):
            negative = {v: rows for v, rows in column.counts.pairs() if v < 0 and v not in column.placeholders}
            yield from _about(column, "negative among positive values", Counter(negative))


def _outliers(column: SurveyedColumn) -> Iterator[DataFinding]:
    """Yield a finding on a few values with a gulf between them and the rest, which even a long tail does not have."""
    if column.kind is not ColumnRole.MEASURE or column.is_text or len(column.ordered) < _FEWEST_FOR_OUTLIERS:
        return
    few, middle = max(1, len(column.ordered) // 500), column.quantile(0.5)
    with np.errstate(over="ignore", invalid="ignore"):
        distances = np.sort(np.abs(column.ordered - middle))[-few - 1 :]
        gulfs = np.flatnonzero((distances[:-1] > 0) & (distances[1:] > _GULF * distances[:-1]))
        far = column.ordered[np.abs(column.ordered - middle) > distances[gulfs[0]]] if len(gulfs) else np.empty(0)
    yield from _about(column, "far beyond all the others, and the bounds are wider for it", Counter(far.tolist()))


def _repeats(column: SurveyedColumn) -> Iterator[DataFinding]:
    if combinations.is_key(column) and (found := near_key((column.name,), combinations.uniqueness([column]))):
        yield found
