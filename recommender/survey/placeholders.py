"""Values that stand in for a missing one."""

from __future__ import annotations

from collections import Counter
from typing import Any

from recommender.data.batch import Totals
from recommender.survey.tallies import TEXT, Tally

# As exporters and spreadsheets spell them.
USUAL_WORDS = ("N/A", "n/a", "#N/A", "NULL", "null", "NaN")
USUAL_NUMBERS = (-999, -9999, -99999)

_WORDS = frozenset(
    ("", "n/a", "null", "(null)", "nil", "nan", "#n/a", "#value!", "#ref!", "\\n", "undefined", "?", "-", "--")
)
_WORDS_OR_VALUES = frozenset(("NA", "None"))  # Namibia and North America; no damage and no discount
_NINES = frozenset(sign * (10**digits - 1) for digits in range(2, 11) for sign in (1, -1))
_NUMBERS = _NINES | {-1, -9, 2**31 - 1, -(2**31)}
_FIRST_AND_LAST_DAYS = frozenset((0, -2_208_988_800, -62_135_596_800, 253_402_214_400))  # 1970, 1900, 1 and 9999


def at_the_ends(counts: Tally, totals: Totals | None, *, is_time: bool) -> Counter[Any]:
    """Count the sampled rows of placeholder numbers or days, each of which must lie well apart from all the others."""
    if totals is None:
        return Counter()
    suspects = _FIRST_AND_LAST_DAYS if is_time else _NUMBERS
    ends = {totals.minimum, totals.maximum}
    if suspects.isdisjoint(ends):
        return Counter()
    others = [value for value in counts if value == value and value not in suspects & ends]
    if len(others) < 3:
        return Counter()
    low, high = float(min(others)), float(max(others))

    def is_apart(value: float) -> bool:
        is_only_negative = value < 0 <= low and not is_time and (value < -1 or len(others) > 10)
        return is_only_negative or max(low - value, value - high) > high - low

    return Counter({end: max(1, counts[end]) for end in sorted(suspects & ends) if is_apart(float(end))})


def among_texts(counts: Tally) -> Counter[str]:
    found = Counter(dict(counts.where(TEXT.str.strip_chars().str.to_lowercase().is_in(_WORDS)).pairs()))
    for word in sorted(counts.where(TEXT.is_in(_WORDS_OR_VALUES))):
        others = [text for text in counts if text != word and text not in found]
        if others and 10 * sum(any(map(str.isdigit, text)) for text in others) >= 9 * len(others):
            found[word] = counts[word]
    return found
