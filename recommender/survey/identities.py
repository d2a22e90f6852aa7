"""Columns that are computed from others: sums, products, spans of time and parts of dates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from dqdl.vocabulary import types
from recommender.data.batch import DAY, Floats
from recommender.survey import names
from recommender.survey.column import SurveyedColumn
from recommender.tiers import MOST_EXCEPTIONS

_MOST_COLUMNS = {1: 40, 2: 40, 3: 14}  # by a formula's number of terms
_MOST_TIMES = 6
_PROBED_ROWS, _PROBE_MISSES = 48, 0.25
_MOST_VERIFIED = 40  # formulas for one column
_FEWEST_ROWS = 20
_BY_CHANCE = 0.3  # of the rows must break it once the column is shuffled
_MOST_PLACES = 6
_FEWEST_STEPS = 100  # of rounding; a coarser column, such as an hour, fits some rate of whatever rises with it


class Identity(NamedTuple):
    target: SurveyedColumn
    terms: tuple[SurveyedColumn, ...]
    formula: str  # SQL, with {0} and so on for the terms
    tolerance: float | None  # None where the two are simply equal
    broken: int  # sampled rows


class _Form(NamedTuple):
    formula: str
    compute: Callable[..., Any]
    terms: int
    alike: int  # how many of the first terms can change places


_FORMS = (
    _Form("{0}", lambda a: a, 1, 1),
    _Form("{0} + {1}", lambda a, b: a + b, 2, 2),
    _Form("{0} * {1}", lambda a, b: a * b, 2, 2),
    _Form("{0} / nullif({1}, 0)", lambda a, b: a / b, 2, 1),
    _Form("100 * {0} / nullif({1}, 0)", lambda a, b: 100 * a / b, 2, 1),
    _Form("{0} * (1 - {1})", lambda a, b: a * (1 - b), 2, 1),
    _Form("{0} * (1 + {1})", lambda a, b: a * (1 + b), 2, 1),
    _Form("{0} + {1} + {2}", lambda a, b, c: a + b + c, 3, 3),
    _Form("{0} + {1} - {2}", lambda a, b, c: a + b - c, 3, 2),
    _Form("{0} * {1} + {2}", lambda a, b, c: a * b + c, 3, 2),
    _Form("{0} * {1} - {2}", lambda a, b, c: a * b - c, 3, 2),
    _Form("{0} * {1} * (1 - {2})", lambda a, b, c: a * b * (1 - c), 3, 2),
    _Form("{0} * {1} * (1 - {2} / 100)", lambda a, b, c: a * b * (1 - c / 100), 3, 2),
)


def _units(seconds: Floats, unit: str) -> Floats:
    whole = np.nan_to_num(seconds).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(float)
    return np.where(np.isnan(seconds), np.nan, whole)


def _day_of_month(seconds: Floats) -> Floats:
    first = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype("datetime64[D]")
    return np.asarray(_units(seconds, "D") - first.astype(float) + 1)


def _days_between(start: Floats, end: Floats) -> Floats:
    return _units(end, "D") - _units(start, "D")


_PARTS: dict[str, Callable[[Floats], Floats]] = {
    "year": lambda seconds: _units(seconds, "Y") + 1970,
    "quarter": lambda seconds: _units(seconds, "M") % 12 // 3 + 1,
    "month": lambda seconds: _units(seconds, "M") % 12 + 1,
    "day": _day_of_month,
    "weekday": lambda seconds: (_units(seconds, "D") + 3) % 7,
    "dayofweek": lambda seconds: (_units(seconds, "D") + 4) % 7 + 1,
    "hour": lambda seconds: _units(seconds, "h") % 24,
    "minute": lambda seconds: _units(seconds, "m") % 60,
}
DATE_OF = "to_date({0})"
_SPAN = "(unix_timestamp({1}) - unix_timestamp({0}))"
_SPANS: dict[str, Callable[[Floats, Floats], Floats]] = {
    _SPAN: lambda start, end: end - start,
    f"{_SPAN} / 60": lambda start, end: (end - start) / 60,
    f"{_SPAN} / 3600": lambda start, end: (end - start) / 3600,
}


def identities(columns: Sequence[SurveyedColumn]) -> list[Identity]:
    """Return at most one for each column, and for each set of columns: the one that the fewest rows break."""
    numbers = [each for each in columns if each.type.is_number and len(each.ordered) and not each.placeholders]
    times = [each for each in columns if each.type.is_time and not each.placeholders][:_MOST_TIMES]
    with np.errstate(all="ignore"):
        found = [*_of_times(numbers, times), *_of_numbers([each for each in numbers if len(each.counts) > 1])]
    kept: list[Identity] = []
    for each in sorted(
        found,
        key=lambda each: (
            each.broken > 0,
            "nullif" in each.formula,
            each.broken,
            len(each.terms),
            -columns.index(each.target),
        ),
    ):
        used = {each.target, *each.terms}
        # Two identities that share a column imply a third among the others.
        known = {term for other in kept for term in (other.target, *other.terms)}
        if not used <= known and all(other.target is not each.target for other in kept):
            kept.append(each)
    return kept


def _of_numbers(columns: Sequence[SurveyedColumn]) -> Iterator[Identity]:
    """Try every formula on a few rows, and those that fit there on all."""
    columns = columns[: max(_MOST_COLUMNS.values())]
    if len(columns) < 2:
        return
    filled = sum(~np.isnan(each.pooled) for each in columns)
    fullest = np.flatnonzero(filled >= np.median(filled))
    rows = fullest[np.linspace(0, len(fullest) - 1, min(_PROBED_ROWS, len(fullest))).astype(int)]
    probe = np.array([each.pooled[rows] for each in columns])
    tolerances = list(map(_rounding, columns))
    likely: list[list[tuple[_Form, Sequence[int]]]] = [[] for _ in columns]
    for form in _FORMS:
        if not len(terms := _arrangements(min(len(columns), _MOST_COLUMNS[form.terms]), form)):
            continue
        computed = form.compute(*(probe[at] for at in terms.T))
        for at, target in enumerate(probe):
            gaps = np.abs(computed - target)
            judged, misses = np.isfinite(gaps).sum(axis=1), (gaps > 2 * tolerances[at]).sum(axis=1)
            fits = (4 * judged >= len(rows)) & (misses <= _PROBE_MISSES * judged) & (terms != at).all(axis=1)
            likely[at] += [(form, each) for each in terms[fits]]
    for at, target in enumerate(probe):
        likely[at] += [(_at_rate(rate), [term]) for term, rate in _rates(target, probe, 2 * tolerances[at])]
    for target, tolerance, tried in zip(columns, tolerances, likely, strict=True):
        for form, places in tried[:_MOST_VERIFIED]:
            parts = tuple(columns[at] for at in places)
            is_exact = target.is_whole and not set("/.") & set(form.formula) and all(each.is_whole for each in parts)
            if found := _verified(target, parts, form.formula, form.compute, None if is_exact else tolerance):
                yield found
                if not found.broken:
                    break


def _rates(target: Floats, probe: Floats, tolerance: float) -> Iterator[tuple[int, float]]:
    """Yield each column of which the target is a round multiple, as a tax is of a price."""
    largest = np.argmax(np.nan_to_num(np.abs(target)))  # whose ratio rounding spoils least
    if not abs(target[largest]) >= _FEWEST_STEPS * tolerance:
        return
    for term, values in enumerate(probe):
        rate = float(f"{target[largest] / values[largest]:.3g}")
        if 0 < abs(rate) < 1 and np.mean(np.abs(rate * values - target) > tolerance) <= _PROBE_MISSES:
            yield term, rate


def _at_rate(rate: float) -> _Form:
    return _Form(f"{np.format_float_positional(rate)} * {{0}}", lambda a: rate * a, 1, 1)


def _arrangements(columns: int, form: _Form) -> Any:
    firsts = combinations(range(columns), form.alike)
    rest = form.terms - form.alike
    return np.array([(*first, *last) for first in firsts for last in _others(columns, first, rest)])


def _others(columns: int, taken: Sequence[int], count: int) -> Iterator[tuple[int, ...]]:
    return permutations((at for at in range(columns) if at not in taken), count)


def _rounding(column: SurveyedColumn) -> float:
    """Return how far rounding may put a value off: a unit of its last place and a little, since its terms round too."""
    values = column.ordered[:: len(column.ordered) // 1000 + 1]
    noise = 1e-6 if column.type.name == "float" else 1e-12
    for places in range(_MOST_PLACES + 1):
        if np.allclose(values, np.round(values, places), rtol=noise, atol=0):
            return float(f"1.5e-{places}") if places else 0.51
    return float(f"{max(abs(values[0]), abs(values[-1])) * 1e-5:.0e}")


def _parts_of(time: SurveyedColumn, numbers: Sequence[SurveyedColumn]) -> list[Identity]:
    parts: list[Identity] = []
    for target in (each for each in numbers if each.is_whole and 0 <= each.ends[0] <= each.ends[1] < 3000):
        for name, compute in _PARTS.items():
            is_named = names.calendar_part(target.name) == name
            parts += filter(None, [_verified(target, (time,), f"{name}({{0}})", compute, None, is_named=is_named)])
    if time.type.kind is types.Kind.DATE:
        return parts
    # One that nearly fits a timestamp is of another time zone, and no fault. So is a month if the day beside it does
    # not fit, though that shows only at the month's end.
    exact = [each for each in parts if not each.broken]
    days = {each for each in numbers if names.calendar_part(each.name) == "day"}
    is_shifted = bool(days) and days.isdisjoint(each.target for each in exact)
    return [each for each in exact if not (is_shifted and each.formula.startswith(("year", "quarter", "month")))]


def _of_times(numbers: Sequence[SurveyedColumn], times: Sequence[SurveyedColumn]) -> Iterator[Identity]:
    found: list[Identity | None] = [part for time in times for part in _parts_of(time, numbers)]
    for start, end in permutations(times, 2):
        if start.type.kind is types.Kind.DATE and end.type.kind is types.Kind.TIMESTAMP:
            found.append(_verified(start, (end,), DATE_OF, lambda seconds: _units(seconds, "D") * DAY, None))
        for target in numbers[: _MOST_COLUMNS[2]]:
            found.append(_verified(target, (start, end), "datediff({1}, {0})", _days_between, None))
            if types.Kind.DATE not in (start.type.kind, end.type.kind):
                tolerance = 1.0 if target.is_whole else _rounding(target)
                found += [_verified(target, (start, end), *each, tolerance) for each in _SPANS.items()]
    return filter(None, found)


def _verified(
    target: SurveyedColumn,
    terms: tuple[SurveyedColumn, ...],
    formula: str,
    compute: Callable[..., Floats],
    tolerance: float | None,
    *,
    is_named: bool = False,
) -> Identity | None:
    """Return the identity if nearly all rows keep it, and would not by chance. A name that says so needs no proof."""
    within, step = tolerance or 0, len(target.pooled) // _PROBED_ROWS + 1
    gaps = np.abs(target.pooled[::step] - compute(*(each.pooled[::step] for each in terms)))
    if np.mean(gaps > within) > 2 * _PROBE_MISSES:
        return None
    computed = compute(*(each.pooled for each in terms))
    judged = np.isfinite(computed) & ~np.isnan(target.pooled)
    ours, theirs = target.pooled[judged], computed[judged]
    broken = int(np.count_nonzero(np.abs(ours - theirs) > within))
    if len(ours) < _FEWEST_ROWS or broken > MOST_EXCEPTIONS * len(ours):
        return None
    by_chance = np.mean(np.abs(np.random.default_rng(0).permutation(ours) - theirs) > 5 * within)
    return Identity(target, terms, formula, tolerance, broken) if is_named or by_chance >= _BY_CHANCE else None
