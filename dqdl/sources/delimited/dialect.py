"""How a file's lines are split into fields."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

from dqdl.sources.delimited.rows import Row, are_steps
from dqdl.sources.delimited.text import MAX_ROW_BYTES
from dqdl.sources.options import ReadOptions

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}

_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 20_000
_MAX_CHANCE_STEPS = 5  # more whole parts than this in even steps are a column of their own
_COMMA_WEIGHT = 0.7  # values hold commas far more often than the other separators
_DECLARATION = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED = re.compile(r'(?:"[^"]*")+')
_SINGLE_QUOTED = re.compile(r"(?:^|[,;\t|] ?)'[^']*'(?:[,;\t|]|\r?$)")
_ESCAPED_QUOTE = re.compile(r'\\"(?![,;\t|\r\n"]|$)')
_QUOTED_STAND_IN = '"'
_COMMA_NUMBER = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:[. ][0-9]{3})+)(?:,[0-9]+)?")
_SPACED_NUMBERS = re.compile(r"(?=.*\.)(?:[+-]?[0-9.]+(?:[eE][+-]?[0-9]+)?(?: +|$)){2,}")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str = ""
    skip_spaces: bool = False

    def rows(self, lines: Iterable[str], first_line: int = 1, *, strict: bool = False) -> Iterator[Row]:
        """Where `strict`, a quote that is unclosed, or stray in a row of several lines, raises `csv.Error`."""
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
        latest = ""
        reader = csv.reader(
            (latest := text for text in lines),
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=self.skip_spaces,
            strict=strict,
        )
        line = first_line
        while True:
            try:
                fields = next(reader, None)
            except csv.Error as error:
                if is_unfinished(error) or first_line + reader.line_num > line + 1:
                    raise
                if (fields := self._with_stray_quotes(latest.rstrip("\r\n"))) is None:
                    raise
            if fields is None:
                return
            following = first_line + reader.line_num
            yield Row(line, following, fields)
            line = following

    def _with_stray_quotes(self, line: str) -> list[str] | None:
        """The fields of a line with `"a "b" c"` or `"a" b` in it. None if a quote is left open."""
        if self.escape or self.quote != '"':
            return None
        mark = re.escape(self.separator)
        padding = " *" if self.skip_spaces else ""
        sound = '(?:[^"]++|"")*+'
        stray = f'(?:[^"]++|(?<!{mark})"(?! *(?:{mark}|$)))*+'  # with a separator on neither side
        bare = f'(?:"[^"{mark}]*"|(?!"))[^{mark}]*+'
        pattern = re.compile(f'{padding}(?:"({sound}|{stray})" *|({bare}))(?:({mark})|$)')
        fields = []
        position = 0
        while match := pattern.match(line, position):
            quoted, as_written, goes_on = match.groups()
            fields.append(as_written if quoted is None else quoted.replace('""', '"'))
            if not goes_on:
                return fields
            position = match.end()
        return None


def is_unfinished(error: csv.Error) -> bool:
    """Whether the lines ended inside a quoted field."""
    return "end of data" in str(error)


def declared_separator(line: str) -> str | None:
    """The separator that Excel's `sep=;` line names."""
    match = _DECLARATION.fullmatch(line)
    return match[1] if match else None


def find_dialect(lines: list[str], options: ReadOptions) -> Dialect:
    sample = _sample(lines)
    text = "".join(sample)
    separators = [options.separator] if options.separator else _possible_separators(sample, options)
    quotes = ['"', "'"] if all(map(_SINGLE_QUOTED.search, sample[len(sample) // 3 :])) else ['"']
    escapes = ["\\", ""] if _ESCAPED_QUOTE.search(text) else [""]
    candidates = [
        Dialect(*marks)
        for marks in product(
            separators,
            quotes if options.quote is None else [options.quote],
            escapes if options.escape is None else [options.escape],
        )
    ]
    dialect = candidates[0] if len(candidates) == 1 else _most_consistent(text, candidates)
    skip_spaces = _is_padded(sample, dialect) if options.skip_spaces is None else options.skip_spaces
    return replace(dialect, skip_spaces=skip_spaces)


def _sample(lines: list[str]) -> list[str]:
    sample: list[str] = []
    size = 0
    for line in islice(filter(str.strip, lines), _SAMPLE_LINES):
        sample.append(line[:_SAMPLE_CHARACTERS])
        size += len(sample[-1])
        if size > _SAMPLE_CHARACTERS and len(sample) > 4:
            break
    return sample


def _unquoted_lines(sample: list[str]) -> list[str]:
    """The sample's rows, with one character in place of each quoted field."""
    return re.findall(r"[^\r\n]+", _QUOTED.sub(_QUOTED_STAND_IN, "".join(sample)))


def _possible_separators(sample: list[str], options: ReadOptions) -> list[str]:
    """Those that enough lines hold. Most files leave one, and then there is nothing to detect."""
    lines = _unquoted_lines(sample)
    if not lines:
        return [","]
    for mark in "\t;":  # unlike commas, these are not in every line alike by chance
        if mark in lines[0] and len(lines) > 1 and len({line.count(mark) for line in lines}) == 1:
            return [mark]
    later = lines[len(lines) // 2 :]
    found = [mark for mark in ",;\t|" if _may_separate(mark, lines)]
    if found == [","] and "," not in lines[0] and options.decimal_comma is not False and _is_number_column(lines):
        return [";"]
    if not found and len(lines) > 2 and all(_SPACED_NUMBERS.fullmatch(line.strip()) for line in later):
        return [" "]
    return found or [","]


def _may_separate(mark: str, lines: list[str]) -> bool:
    """It must be in the first line, or in most lines from some point on. A stray comma is refused later."""
    holds = [mark in line for line in lines]
    if sum(holds) < 2:
        return holds[0]
    parts = (holds[holds.index(True) :], holds[len(holds) // 2 :])
    return holds[0] or any(sum(part) > max(1, len(part) / 2) for part in parts)


def _is_number_column(lines: list[str]) -> bool:
    """Whether this is a name above one column of numbers such as `1,5`, and not a title above two."""
    odd = [line for line in lines[1:] if not _COMMA_NUMBER.fullmatch(line)]
    if 10 * len(odd) >= len(lines) or any("," in line for line in odd):
        return False
    wholes, _, fractions = zip(*(line.partition(",") for line in lines if "," in line), strict=True)
    # Fractions are all of one length or else end in no zero, and some start with one.
    is_uneven = len(set(map(len, fractions))) > 1 and any(len(each) > 1 and each[-1] == "0" for each in fractions)
    if is_uneven and len(fractions) > _MAX_CHANCE_STEPS and not any(each[:-1].startswith("0") for each in fractions):
        return False
    return not (len(wholes) > _MAX_CHANCE_STEPS and are_steps(list(wholes)))


def _most_consistent(text: str, candidates: list[Dialect]) -> Dialect:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    by_marks = {SimpleDialect(each.separator, each.quote, each.escape): each for each in candidates}
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(text, list(by_marks))
    weights = {marks: _COMMA_WEIGHT if marks.delimiter == "," else 1 for marks in by_marks}
    return by_marks[max(by_marks, key=lambda marks: (scores[marks].Q or 0) * weights[marks])]


def _is_padded(sample: list[str], dialect: Dialect) -> bool:
    """Whether a space follows every separator. Titles, the header and quoted fields may do without."""
    if dialect.separator == " ":
        return True
    lines = _unquoted_lines(sample)
    tails = [line.rstrip(dialect.separator).split(dialect.separator)[1:] for line in lines]
    tails = [tail for tail in tails if tail]
    fields = [field for tail in tails[len(tails) // 3 :] for field in tail if field not in ("", _QUOTED_STAND_IN)]
    return bool(fields) and (len(tails) > 1 or len(lines) == 1) and all(field.startswith(" ") for field in fields)
