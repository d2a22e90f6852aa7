"""Numbers with a decimal point or comma, with or without thousands separators."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.common.options import Option
from dqdl.sources.inference.detectors import PADDING, FormatMatch, matches, spoiled
from dqdl.sources.options import ReadOptions
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS

_OTHER_MARK = {".": ",", ",": "."}
_GROUP_SPACES = " \u00a0\u2009\u202f'’"
_EXPONENT = "[eE][+-]?0?[0-2]?[0-9]{1,2}"  # a float holds no more
_FLOAT_DIGITS = 15  # a float keeps any number this long
_PRINTED_FLOAT_DIGITS = 17  # and is printed with up to this many
_LARGE_DIGITS = 13  # past this many whole digits, a long fraction is more likely money than a printed float
_INT64_DIGITS = 18
_PHONE_DIGITS = 7  # from here up, a whole number with a plus is more likely a telephone's
_CODE = "[+−-]?0[0-9].*"
_TOO_LONG = f"[+−-]?[0-9]{{{MAX_DECIMAL_DIGITS + 1}}}.*"
# Among whole numbers: a code such as `12E3`, or what a spreadsheet leaves of a long one, such as `1.23457E+11`.
NO_WHOLE_NUMBER = r"[0-9]+[eE][0-9]+|-?[0-9](?:[.,][0-9]+)?E\+(?:1[1-9]|[2-9][0-9])"


def _grouped(mark: str, repeat: str = "+") -> str:
    thousands = f"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}{_GROUP_SPACES}][0-9]{{3}}){repeat}"
    lakhs = "[1-9][0-9]?(?:,[0-9]{2}){1,3},[0-9]{3}"
    return f"{thousands}|{lakhs}" if mark == "." else thousands


def _pattern(mark: str) -> str:
    """Return a number's regex. Its groups are the whole digits, the fraction (in one of two), and the exponent."""
    fraction = r"\.[0-9]*" if mark == "." else ",[0-9]+"
    return f"[+−-]?(?:([0-9]+|{_grouped(mark)})({fraction})?|([{mark}][0-9]+))({_EXPONENT})?"


_NUMBER = {mark: re.compile(_pattern(mark)) for mark in _OTHER_MARK}
_NO_WHOLE_NUMBER = re.compile(NO_WHOLE_NUMBER)
_NOT_DIGIT = re.compile("[^0-9]")


@frozen
class NumberSpelling:
    decimal_mark: str = "."
    decorated: bool = False  # with thousands separators or a typeset minus
    has_false_exponents: bool = False  # some of its odd values are NO_WHOLE_NUMBER
    has_codes: bool = False  # or have a leading zero

    @property
    def is_standard(self) -> bool:
        return self.decimal_mark == "." and not self.decorated

    @property
    def odd_pattern(self) -> str:
        others = [*[_CODE] * self.has_codes, *[NO_WHOLE_NUMBER] * self.has_false_exponents]
        return "|".join([" *[+-]?(?i:nan|inf|infinity) *", *others])

    def standard_date(self, text: str) -> None:
        return None

    def value(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return self._standard(text).cast(dtype, strict=False)

    def value_or_null(self, text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return pl.when(self._fits(text) & ~matches(text, f"{_CODE}|{_TOO_LONG}")).then(self.value(text, dtype))

    def plain(self, text: pl.Expr) -> pl.Expr:
        if self.is_standard and not self.has_false_exponents:
            return text
        return pl.when(self._fits(text)).then(self._standard(text)).otherwise(spoiled(text))

    def _fits(self, text: pl.Expr) -> pl.Expr:
        fits = matches(text, _pattern(self.decimal_mark))
        return fits & ~matches(text, NO_WHOLE_NUMBER) if self.has_false_exponents else fits

    def _standard(self, text: pl.Expr) -> pl.Expr:
        if not self.decorated:
            return text.str.replace_all(",", ".", literal=True) if self.decimal_mark == "," else text
        changes = {self.decimal_mark: ".", "−": "-"} | dict.fromkeys(_OTHER_MARK[self.decimal_mark] + _GROUP_SPACES, "")
        return text.str.replace_many(list(changes), list(changes.values()))


@dataclass
class _Tally:
    """The values that are numbers under one decimal mark."""

    mark: str
    is_known: bool = False  # to be a column of numbers
    are_quantities: bool = False  # as against codes, such as those of a post office
    count: int = 0
    codes: int = 0  # with a leading zero
    false_exponents: int = 0
    shortest: int = MAX_DECIMAL_DIGITS  # in whole digits, of those that are neither
    longest_code: int = 0
    phones: bool = False
    marked: bool = False  # a point or a comma has been met
    digits: int = 0
    scale: int = 0
    fractions: bool = False
    exponents: bool = False
    decorated: bool = False
    past_float: bool = False
    past_int64: bool = False
    proves_grouping: bool = False  # `1.234,5` and `1.234.567` can mean one thing only

    def add(self, value: str) -> bool:
        match = _NUMBER[self.mark].fullmatch(value)
        if not match:
            return False
        written, fraction, exponent = match[1] or "", match[2] or match[3] or "", match[4]
        whole = written if written.isdigit() else _NOT_DIGIT.sub("", written)
        if len(whole) > MAX_DECIMAL_DIGITS:
            return False
        self.count += 1
        if len(whole) > 1 and whole[0] == "0":
            self.codes, self.longest_code = self.codes + 1, max(self.longest_code, len(whole))
            return True
        if exponent and _NO_WHOLE_NUMBER.fullmatch(value):
            self.false_exponents += 1
            return True
        if fraction or whole != written:
            self.fractions |= bool(fraction)
            self.marked |= bool(fraction) or _OTHER_MARK[self.mark] in written
            self.decorated |= whole != written
            self.proves_grouping |= written.count(_OTHER_MARK[self.mark]) > (0 if fraction else 1)
            self.are_quantities = True
        if value[0] in "+-−":
            self.decorated |= value[0] == "−"
            self.are_quantities |= value[0] != "+"
            self.phones |= value[0] == "+"
        self.shortest = min(self.shortest, len(whole))
        if exponent:
            self.exponents = True
            return True
        self.digits = max(self.digits, len(whole))
        self.scale = max(self.scale, len(fraction) - 1)
        if len(value) > _FLOAT_DIGITS:
            significant = len((whole + fraction[1:].rstrip("0")).lstrip("0"))
            self.past_float |= significant > (_FLOAT_DIGITS if len(whole) > _LARGE_DIGITS else _PRINTED_FLOAT_DIGITS)
            self.past_int64 |= (len(whole), whole) >= (_INT64_DIGITS + 1, str(2**63 + (value[0] in "-−")))
        return True

    @property
    def spelling(self) -> NumberSpelling:
        return NumberSpelling(self.mark, self.decorated, self._has_false_exponents, bool(self.codes))

    @property
    def fitting(self) -> int:
        """The number of values that are not odd."""
        odd = self.codes + self.false_exponents * self._has_false_exponents
        return self.count if self._is_text else self.count - odd

    @property
    def _has_false_exponents(self) -> bool:
        return 0 < self.false_exponents < self.count - self.codes and not (self.fractions or self.exponents)

    @property
    def _is_text(self) -> bool:
        """A leading zero makes a column of codes, unless it is rare and the other values are plainly not padded."""
        if self.codes and not self.is_known:
            return 2 * self.codes >= self.count or not (self.are_quantities or self.shortest < self.longest_code)
        return self.phones and not self.are_quantities and self.shortest >= _PHONE_DIGITS

    @property
    def dtype(self) -> pl.DataType:
        """The type that holds every fitting value exactly; text where there is none."""
        if self._is_text:
            return pl.String()
        exponents = self.exponents or (self.false_exponents and not self._has_false_exponents)
        if not (self.fractions or exponents or self.past_int64):
            return pl.Int64()
        if not self.past_float:
            return pl.Float64()
        if exponents or max(self.digits, _FLOAT_DIGITS) + self.scale > MAX_DECIMAL_DIGITS:
            return pl.String()
        return pl.Decimal(MAX_DECIMAL_DIGITS, self.scale)

    def expects(self, text: pl.Expr) -> pl.Expr:
        may_pass_float = self.fractions and not self.past_float
        digits = _LARGE_DIGITS if may_pass_float else max(self.digits, _FLOAT_DIGITS)
        whole = f"0|[1-9][0-9]{{0,{digits - 1}}}" + (f"|{_grouped(self.mark, '{1,3}')}" if self.decorated else "")
        number = f"(?:{whole})"
        if self.scale:
            fraction = f"[{self.mark}][0-9]{{1,{self.scale}}}"
            number = f"{number}(?:{fraction})?|{fraction}"
        if self.exponents:
            number += f"|[0-9](?:[{self.mark}][0-9]+)?{_EXPONENT}"
        plus = "+" * (self.are_quantities or self.shortest < _PHONE_DIGITS)
        expected = matches(text, f"[{plus}{'−' * self.decorated}-]?(?:{number})")
        if not (self.fractions or self.exponents or self.decorated) and digits <= _INT64_DIGITS:
            return pl.when(_is_plain_whole_number(text, digits)).then(True).otherwise(expected)
        if may_pass_float and digits + self.scale > _PRINTED_FLOAT_DIGITS:
            significant = text.str.strip_chars_start("+-0.,")
            short = significant.str.len_bytes() <= _PRINTED_FLOAT_DIGITS + significant.str.contains(f"[{self.mark}]")
            expected &= short | text.str.contains("[eE]")
        if digits > _INT64_DIGITS and not self.past_int64:
            expected &= self.spelling.value(text, self.dtype).is_not_null()
        return expected


def _is_plain_whole_number(text: pl.Expr, most_digits: int) -> pl.Expr:
    """Return a test for digits and a minus alone, with no leading zero: any other character shortens the number.

    It spares a regex, and shares its cast with the rules.
    """
    value = text.cast(pl.Int64, strict=False)
    digits = text.str.len_bytes() - (value < 0)
    return (digits == 1) | ((digits <= most_digits) & (value.abs() >= pl.lit(10, pl.Int64).pow(digits - 1)))


@frozen
class MarkCounts:
    """What a column's numbers show of their decimal mark. It decides for a file by itself and for one in a folder."""

    needing: Mapping[str, int]  # by decimal mark, the values that fit no other
    two_way: Mapping[str, int]  # values such as `1.234` and `1,234`, by the mark that they hold
    unmarked: int
    grouping: Collection[str]  # the decimal marks of values such as `1.234,5`, which also prove their thousands

    @classmethod
    def of(cls, *found: Mapping[str, int]) -> MarkCounts:
        """Return the sum of what `signs` has counted."""
        needing, two_way, grouped = (
            {mark: sum(each[kind + mark] for each in found) for mark in ".,"} for kind in ("", "either ", "grouped ")
        )
        unmarked = sum(each["numbers"] for each in found) - sum(needing.values()) - sum(two_way.values())
        return cls(needing, two_way, unmarked, [mark for mark, count in grouped.items() if count])

    @property
    def proven(self) -> str | None:
        """The decimal mark under which more of the values are numbers."""
        return None if self.needing["."] == self.needing[","] else max(".,", key=self.needing.__getitem__)

    @property
    def has_two_way(self) -> bool:
        return any(self.two_way.values())

    def has_thousands(self, mark: str) -> bool:
        """Whether, under this decimal mark, the other one is met as a thousands separator."""
        return mark in self.grouping or bool(self.two_way[_OTHER_MARK[mark]])

    def decimal_mark(self, separator: str | None, nearby: Callable[[], Collection[str]]) -> str | None:
        """Return the decimal mark, or None if it is in doubt. `nearby` gives those that other columns prove."""
        if mark := self.proven:
            return mark if self._is_safe(mark, separator) else None
        points, commas = self.two_way["."], self.two_way[","]
        if points and commas:
            return None
        if points:
            return "." if separator == "," else self._mark_beside_points(separator, nearby())
        if commas:
            return self._mark_beside_commas(separator, nearby())
        return "," if separator == ";" and self.needing[","] else "."

    def is_default(self, separator: str | None, nearby: Collection[str]) -> bool:
        """Whether a point is taken for the decimal mark only because nothing speaks against it."""
        return bool(self.two_way["."]) and not (self.proven or nearby or separator == ",")

    def _is_safe(self, mark: str, separator: str | None) -> bool:
        """One stray `1,5` must not turn a column of `3.038` into thousands."""
        regrouped = self.two_way[_OTHER_MARK[mark]]
        if not regrouped or mark in self.grouping:
            return True
        if separator == ",":
            return mark == "."
        return self.needing[mark] + self.two_way[mark] >= regrouped or (separator, mark) == (";", ",")

    def _mark_beside_points(self, separator: str | None, nearby: Collection[str]) -> str | None:
        if "." in nearby:
            return "."
        if separator == ";" and self.unmarked:  # `950` beside `1.200` is how thousands are written there
            return "," if nearby else None
        return None if nearby else "."

    def _mark_beside_commas(self, separator: str | None, nearby: Collection[str]) -> str | None:
        if separator == ";":
            return None if "." in nearby else ","
        if len(nearby) == 1:
            return next(iter(nearby))
        return "." if separator == "," and self.unmarked and not nearby else None


class NumberEvidence:
    """The evidence that a column holds numbers, and for which decimal mark.

    `marks_nearby` gives the decimal marks that the table's columns prove; it is asked only in case of doubt.
    """

    def __init__(self, options: ReadOptions, marks_nearby: Callable[[], set[str]], *, is_known: bool = False) -> None:
        marks = {None: ".,", True: ",", False: "."}[options.decimal_comma]
        self._tallies = {mark: _Tally(mark, is_known, is_known) for mark in marks}
        self._separator = options.separator
        self._marks_nearby = marks_nearby
        self._unmarked = 0
        self._two_way = {".": 0, ",": 0}  # values such as `1.234` and `1,234`, by the mark that they hold
        self._two_way_row = 0

    def add(self, value: str, row: int) -> bool:
        fits = [tally.add(value) for tally in self._tallies.values()]
        if fits == [True, True]:
            mark = "." if "." in value else "," if "," in value else None
            if mark:
                self._two_way[mark] += 1
                self._two_way_row = self._two_way_row or row
            else:
                self._unmarked += 1
        return any(fits)

    @property
    def proven_mark(self) -> str | None:
        """The decimal mark under which more of the values are numbers."""
        leaders = self._leaders()
        return leaders[0].mark if len(leaders) == 1 else None

    def finding(self) -> FormatMatch | None:
        tally = self._leaders()[0]
        if not tally.count:
            return None
        if mark := self._decimal_mark():
            tally = self._tallies[mark]
            is_comma = mark == "," if tally.marked else None
            is_proven = mark == self.proven_mark
            return FormatMatch(tally.spelling, tally.dtype, tally.fitting, decimal_comma=is_comma, is_proven=is_proven)
        held = "point" if self._two_way["."] else "comma"
        ambiguity = (
            f"its {held} could mark decimals or thousands; "
            f"say which mark is decimal with {Option('decimal_comma', True)} or {Option('decimal_comma', False)}"
        )
        return FormatMatch(tally.spelling, pl.String(), tally.count, ambiguity, self._two_way_row)

    def expects(self, text: pl.Expr) -> pl.Expr:
        leaders = self._leaders()
        if not any(tally.fractions for tally in leaders):
            leaders = leaders if leaders[0].decorated else leaders[:1]
        return pl.all_horizontal(tally.expects(text) for tally in leaders)

    def admits(self, text: pl.Expr) -> pl.Expr:
        leaders = self._leaders()
        admitted = pl.any_horizontal(matches(text, _pattern(tally.mark)) for tally in leaders)
        seen = [_TOO_LONG, *[_CODE] * bool(leaders[0].codes), *[NO_WHOLE_NUMBER] * bool(leaders[0].false_exponents)]
        return admitted & ~matches(text, "|".join(seen))

    def _leaders(self) -> list[_Tally]:
        most = max(tally.count for tally in self._tallies.values())
        return [tally for tally in self._tallies.values() if tally.count == most]

    def _decimal_mark(self) -> str | None:
        if len(self._tallies) == 1:
            return self.proven_mark
        either = self._unmarked + sum(self._two_way.values())
        needing = {mark: tally.count - either for mark, tally in self._tallies.items()}
        grouping = [mark for mark, tally in self._tallies.items() if tally.proves_grouping]
        counts = MarkCounts(needing, self._two_way, self._unmarked, grouping)
        return counts.decimal_mark(self._separator, self._marks_nearby)


def signs(text: pl.Expr) -> dict[str, pl.Expr]:
    """Return counts of the numbers: all, those that need each decimal mark, and those that fit either."""
    point, comma = (matches(text, _pattern(mark)) for mark in ".,")
    counts = {"numbers": point | comma, ".": point & ~comma, ",": comma & ~point}
    counts |= {f"either {mark}": point & comma & text.str.contains(mark, literal=True) for mark in ".,"}
    counts |= {f"grouped {mark}": counts[mark] & text.str.contains("[.,].*[.,]") for mark in ".,"}
    return {name: each.sum() for name, each in counts.items()}


def with_points(text: pl.Expr) -> pl.Expr:
    """Return text with its decimal-comma numbers in the standard spelling, and the rest as it is."""
    bare = text.str.strip_chars(PADDING)
    return pl.when(matches(bare, _pattern(","))).then(NumberSpelling(",", decorated=True).plain(bare)).otherwise(text)
