"""Tells what a column is for. Rules that suit a measure would raise an alarm on an id or a clock every day."""

from __future__ import annotations

import calendar
import math
import re
from itertools import pairwise

import numpy as np

from dqdl.vocabulary import types
from recommender.records import ColumnRole
from recommender.survey import domains, names
from recommender.survey.parsed_values import ParsedValues

MOST_CATEGORIES = 60
_MOST_NUMBERED = 10  # categories that are numbers; with more they are counts or ids
_MOST_NOVELTY = 0.1
_FEWEST_KEYS = 20  # fewer values are easily all different by chance
_FEWEST_CODES = 5
_FEWEST_POSTCODES = 1_000
_CHANCE_FACTOR = 4
_YEARS = (1900, 2100)
_CALENDAR_WORDS = "|".join(
    filter(None, (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr))
)
_CYCLES = (set(calendar.day_abbr), set(calendar.month_abbr[1:]), {"Q1", "Q2", "Q3", "Q4"})
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?"
_TIME_TEXT = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/]\d\d?[-/]\d\d(\d\d)?|\.\d\d?\.\d{{4}}))([ T]{_CLOCK}.{{0,7}})?|{_CLOCK}"
    r"|Q[1-4]([-/ ]?(19|20)\d\d)?|FY ?(19|20)?\d\d([-/]\d\d)?"
    rf"|(19|20)\d\d[-/ ]?(0\d|1[012]|Q[1-4]|W\d\d)|[\d ,/-]*({_CALENDAR_WORDS})([\d ,/:.-]|{_CALENDAR_WORDS})*",
    re.IGNORECASE,
)


def kind_of(column: ParsedValues) -> ColumnRole:
    if not column.counts:
        return ColumnRole.EMPTY if column.nulls == column.rows else ColumnRole.OTHER
    if column.type.kind is types.Kind.OTHER:
        return ColumnRole.OTHER
    if column.is_temporal:
        return ColumnRole.TIME
    if column.is_text and column.share_of_texts(_TIME_TEXT.fullmatch) >= 0.9 and not _is_full_cycle(column):
        return ColumnRole.TIME
    if column.is_numeric and len(column.ordered):
        return _of_numbers(column)
    if _is_stamp(column):
        return ColumnRole.CODE
    if column.type.kind is types.Kind.BOOLEAN or _has_few_values(column, MOST_CATEGORIES):
        return ColumnRole.CATEGORY
    if not column.is_text:
        return ColumnRole.OTHER
    if column.share_of_texts(lambda text: " " in text.strip()) > 0.2 and not column.has_one_length:
        return ColumnRole.TEXT
    return ColumnRole.KEY if _could_be_key(column) else ColumnRole.CODE


def _is_full_cycle(column: ParsedValues) -> bool:
    """Whether each batch names all the weekdays, months or quarters. Time will bring no others."""
    in_each = ({text[:3].title() for text in counts} in _CYCLES for counts in column.batch_counts)
    return all(text.isalpha() or len(text) == 2 for text in column.counts) and all(in_each)


def _of_numbers(column: ParsedValues) -> ColumnRole:
    low, high = column.ends
    is_label = column.is_whole and names.suggests_label(column.name)
    possible = names.calendar_range(column.name)
    if (possible and possible[0] <= column.quantile(0.01) <= column.quantile(0.99) <= possible[1]) or domains.is_clock(
        column
    ):
        return ColumnRole.TIME
    if column.is_whole and not is_label and _YEARS[0] <= column.quantile(0.05) <= high <= _YEARS[1]:
        return ColumnRole.TIME
    if _is_stamp(column):
        return ColumnRole.RISING_ID if _climbs(column) else ColumnRole.CODE
    if column.is_whole and _has_few_values(column, MOST_CATEGORIES if is_label and column.is_text else _MOST_NUMBERED):
        return ColumnRole.CATEGORY
    if column.is_whole and names.suggests_postcode(column.name):
        return ColumnRole.KEY if _could_be_key(column) else ColumnRole.CODE
    if column.is_whole and (_is_sorted(column) or _climbs(column) or (low > 1e5 and column.deviation < 0.02 * low)):
        return ColumnRole.RISING_ID
    if column.is_whole and _could_be_key(column) and (is_label or high - low < 10 * column.rows):
        return ColumnRole.KEY
    return ColumnRole.CODE if is_label else ColumnRole.MEASURE


def _has_few_values(column: ParsedValues, most: int) -> bool:
    if len(column.counts) > most or 2 * len(column.counts) > column.size:
        return False
    return float(np.median(column.novelty)) <= _MOST_NOVELTY


def _could_be_key(column: ParsedValues) -> bool:
    """Whether the column may be a key. One with a few repeats is still a key, and a faulty one."""
    distinct = sum(map(len, column.batch_counts))
    is_telling = column.size >= _FEWEST_KEYS or (column.is_unique and _looks_like_codes(column))
    if names.suggests_postcode(column.name):  # neighbours share one, unless this is the register of postcodes
        is_telling = column.is_unique and column.usual_size >= _FEWEST_POSTCODES
    is_nearly = is_telling and 2 * column.nulls <= column.rows and distinct >= 0.98 * column.size
    return is_nearly and not _repeats_by_chance(column, column.size - distinct)


def _looks_like_codes(column: ParsedValues) -> bool:
    is_uniform = column.is_text and column.has_one_length and column.size >= _FEWEST_CODES
    return names.suggests_label(column.name) or (
        is_uniform and not column.share_of_texts(str.istitle) == 1 == column.share_of_texts(str.isalpha)
    )


def _repeats_by_chance(column: ParsedValues, repeats: int) -> bool:
    """Whether short codes, drawn at random, would repeat about as often. A key repeats far less, or far more."""
    if not repeats or not (column.is_whole or column.has_one_length):
        return False
    if column.is_whole:
        choices = math.log(column.ends[1] - column.ends[0] + 1)
    else:
        choices = sum(math.log(len(set(place))) for place in zip(*column.real_texts, strict=True))
    expected = sum(counts.total() ** 2 / 2 for counts in column.batch_counts) * math.exp(-choices)
    return expected / _CHANCE_FACTOR <= repeats <= expected * _CHANCE_FACTOR


def _is_stamp(column: ParsedValues) -> bool:
    """Whether the column has one value in each batch, and not the same in all, as the id of a load has."""
    return len(column.counts) > 1 and column.size > 2 * len(column.parts) and max(map(len, column.batch_counts)) == 1


def _is_sorted(column: ParsedValues) -> bool:
    """Whether the column is sorted in steps so even that it counts rows, and is no measure."""
    steps = np.diff(column.positions[-1])
    rises = steps[steps > 0]
    is_rising = len(rises) >= _FEWEST_KEYS and 20 * np.count_nonzero(steps < 0) < len(rises)
    return bool(is_rising and 3 * np.median(rises) >= rises.mean())


def _climbs(column: ParsedValues) -> bool:
    """Whether each batch lies mostly above the one before."""
    batches = [known for each in column.positions if len(known := each[~np.isnan(each)])]
    quartiles = [np.quantile(each, [0.25, 0.75], method="nearest") for each in batches]
    return len(batches) > 2 and all(earlier[1] < later[0] for earlier, later in pairwise(quartiles))
