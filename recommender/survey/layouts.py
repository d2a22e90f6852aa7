"""The shapes of text, and regexes that cover them more or less tightly."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from recommender.records import ColumnRole
from recommender.survey.column import SurveyedColumn
from recommender.survey.tallies import Tally
from recommender.survey.values import share_of_rows

_TO_LAYOUT = bytes.maketrans(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits).encode(), b"A" * 26 + b"a" * 26 + b"9" * 10
)
_RANGES = {"A": "A-Z", "a": "a-z", "9": "0-9"}
_RUN = re.compile(r"((.)\2*)", re.DOTALL)
_WORD = re.compile("[Aa9]+")
_FRACTION = re.compile(r"(?<=:99)\.9+")
_MOST_OPTIONS = 4
_LONGEST_REGEX = 160
_FEWEST_VALUES = 8
_MOST_UNCOVERED = 0.01  # of the distinct values
_SURE_VALUES = 100  # of each layout
_EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"
_UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_COUNTER = re.compile(r"\D*[1-9]\d*")
_NEARLY_FULL = re.compile(r"\D*9\d{3,}")


class PatternFit(NamedTuple):
    regex: str
    share: float  # of the sampled values that match
    is_sure: bool  # every layout is well attested, so the next batch should match without exception
    is_rigid: bool  # a machine seems to make the values, so one that does not match is likely wrong


class _Family(NamedTuple):
    """A way to generalise. Layouts with the same `outline` share one option of the regex."""

    outline: Callable[[str], str]
    pieces: Callable[[str], list[str]]
    free_lengths: bool


def layout(text: str) -> str:
    """Return the layout of a text: N14228 gives A99999."""
    return text.encode().translate(_TO_LAYOUT).decode()


def layouts_of(texts: Tally) -> Counter[str]:
    found = list(map(bytes.translate, map(str.encode, texts), repeat(_TO_LAYOUT)))
    shapes = Counter(found)
    for shape, rows in zip(found, texts.rows[texts.rows > 1].tolist(), strict=False):  # the commonest come first
        shapes[shape] += rows - 1
    return Counter({shape.decode(): rows for shape, rows in shapes.items()})


def _runs(shape: str) -> list[str]:
    return [run for run, _ in _RUN.findall(shape)]


def _run_outline(shape: str) -> str:
    return "".join([kind for _, kind in _RUN.findall(shape)])


def _words(shape: str) -> list[str]:
    return re.findall("[Aa9]+|.", shape, re.DOTALL)


def _word_outline(shape: str) -> str:
    return _WORD.sub("a", shape)


# Tightest first: [A-Z][0-9]{3,5}, then [A-Z0-9]{4,6}, then each with free lengths.
_FAMILIES = (
    _Family(_run_outline, _runs, free_lengths=False),
    _Family(_word_outline, _words, free_lengths=False),
    _Family(_run_outline, _runs, free_lengths=True),
    _Family(_word_outline, _words, free_lengths=True),
)


def fit(column: SurveyedColumn) -> PatternFit | None:
    """Return the tightest regex that is drawn from what several values attest, and still covers what only one does."""
    texts = column.real_texts
    for known in map(re.compile, (_EMAIL, _UUID, _UUID.upper())):
        if sum(bool(known.fullmatch(text)) for text in texts) >= 0.9 * len(texts) > 0:
            return PatternFit(known.pattern, share_of_rows(texts, known.fullmatch), is_sure=True, is_rigid=True)
    support = Counter(map(layout, texts))
    is_wordy = column.kind is ColumnRole.TEXT or (
        column.kind is ColumnRole.CATEGORY and len(set(map(len, support))) > 2
    )
    if is_wordy or len(texts) < (1 if column.kind is ColumnRole.TIME else _FEWEST_VALUES):
        return None
    for family in _FAMILIES:
        form_of = {shape: _form(shape, family) for shape in support}
        forms = Counter(map(form_of.__getitem__, support.elements()))
        fewest = 1 if column.kind is ColumnRole.TIME else max(2, len(texts) / 400)
        attested = [shape for shape in support if forms[form_of[shape]] >= fewest and _is_plain(shape)]
        regex = _covering(_with_successors(attested, column), family)
        if regex is None or len(regex) > _LONGEST_REGEX:
            continue
        if family.free_lengths and "|" in regex and "0-9" not in regex:
            return None  # words, joined in the ways seen so far
        uncovered = sum(values for shape, values in support.items() if not re.fullmatch(regex, shape))
        if uncovered <= _MOST_UNCOVERED * len(texts):
            is_regular = len(forms) <= 2 and min(forms.values()) >= _SURE_VALUES
            is_regular &= not family.free_lengths or column.kind is ColumnRole.KEY  # or else people may type it
            is_counter = column.kind is ColumnRole.KEY and len({shape.rstrip("9") for shape in support}) == 1
            is_sure = is_regular or is_counter or column.kind is ColumnRole.TIME
            share = share_of_rows(texts, re.compile(regex).fullmatch)
            is_word = "0-9" not in regex and not column.has_one_length  # which a longer one may follow
            return PatternFit(_with_prefix(regex, texts), share, is_sure, not (family.free_lengths or is_word))
    return None


def _form(shape: str, family: _Family) -> tuple[object, ...]:
    """Return what the family keeps of a layout."""
    return (family.outline(shape), *(() if family.free_lengths else map(len, family.pieces(shape))))


def _is_plain(shape: str) -> bool:
    return shape.isascii() and shape.isprintable() and shape == shape.strip()


def _with_successors(shapes: Sequence[str], column: SurveyedColumn) -> Sequence[str]:
    """Add the layouts that time will bring: a counter that is not padded with zeros gains digits."""
    if column.kind is ColumnRole.TIME:
        return [variant for shape in _with_shorter_fractions(shapes) for variant in _on_other_days(shape)]
    if not all(map(_COUNTER.fullmatch, column.real_texts)):
        return shapes
    if column.kind is ColumnRole.KEY:
        return [*shapes, *(shape + "999" for shape in shapes)]
    is_running_out = column.kind is not ColumnRole.CATEGORY and all(map(_NEARLY_FULL.fullmatch, column.real_texts))
    return [*shapes, *(shape + "9" for shape in shapes if is_running_out)]


def _with_prefix(regex: str, texts: Collection[str]) -> str:
    """Add the capitals that all values start with, as in SKU-00042, which name the scheme and identify nothing."""
    prefixes = {match[0] if (match := re.match("[A-Z]+", text)) else "" for text in texts}
    if len(texts) < _SURE_VALUES or len(prefixes) > 1 or len(prefix := prefixes.pop()) < 2:
        return regex
    start = f"[A-Z]{{{len(prefix)}}}"
    return prefix + regex.removeprefix(start) if regex.startswith(start) else regex


def _with_shorter_fractions(shapes: Sequence[str]) -> Sequence[str]:
    """Where fractions of a second differ in length their last zeros are dropped, and one in time will have no digit."""
    if len({"".join(_FRACTION.findall(shape)) for shape in shapes}) < 2:
        return shapes
    return [*shapes, *(_FRACTION.sub(short, shape) for shape in shapes for short in (".9", ""))]


def _on_other_days(shape: str) -> list[str]:
    """Return a date's layouts on other days: 5/31/2011 will be followed by 10/1/2011, and May by September."""
    if shape.startswith("9999-99"):
        return [shape]
    short, long = (re.sub(r"(?<![9:])99?(?!9)", digits, shape) for digits in ("9", "99"))
    return [_with_names(short, 3), _with_names(long, len("September"))]


def _with_names(shape: str, letters: int) -> str:
    """Return the layout with each name of a day or month at this length, in whatever case it has."""
    return re.sub("[Aa](a{2,}|A{2,})", lambda name: name[0][0] + name[0][-1] * (letters - 1), shape)


def _covering(shapes: Iterable[str], family: _Family) -> str | None:
    """Return a regex for these layouts, unless it would take more options than a person can read."""
    groups: dict[str, list[list[str]]] = {}
    for shape in shapes:
        groups.setdefault(family.outline(shape), []).append(family.pieces(shape))
        if len(groups) > _MOST_OPTIONS:
            return None
    options = [_option(group, family) for _, group in sorted(groups.items())]
    return f"({'|'.join(options)})" if len(options) > 1 else next(iter(options), None)


def _option(layouts: Sequence[Sequence[str]], family: _Family) -> str:
    """Return one option of a regex. If one of several numbers varies in length, the others will too, as in 12:7:1."""
    places = [set(seen) for seen in zip(*layouts, strict=True)]
    numbers = [seen for seen in places if set("".join(seen)) == {"9"}]
    is_unpadded = len(numbers) > 1 and any("9" in seen and len(seen) > 2 for seen in numbers)
    return "".join("[0-9]+" if is_unpadded and seen in numbers else _piece(seen, family) for seen in places)


def _piece(seen: Collection[str], family: _Family) -> str:
    kinds, shortest, longest = set("".join(seen)), min(map(len, seen)), max(map(len, seen))
    is_mark = kinds.isdisjoint(_RANGES)
    if family.free_lengths and not is_mark and longest > 1:
        return f"{_class(kinds)}+"
    count = f"{{{shortest},{longest}}}" if shortest < longest else f"{{{longest}}}" if longest > 1 else ""
    return (_escaped(min(kinds), "\\.^$*+?()[]{}|") if is_mark else _class(kinds)) + count


def _class(kinds: Collection[str]) -> str:
    marks = sorted(kind for kind in kinds if kind not in _RANGES and kind != "-")
    ranges = (span for kind, span in _RANGES.items() if kind in kinds)
    return f"[{''.join(ranges)}{''.join(_escaped(mark, '[]^&' + chr(92)) for mark in marks)}{'-' * ('-' in kinds)}]"


def _escaped(mark: str, special: str) -> str:
    if mark in '"\\':  # in hex, neither can be taken for the end of the DQDL string
        return f"\\x{ord(mark):02x}"
    return f"\\{mark}" if mark in special else mark
