"""How a file's lines are split into fields."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice, product

from dqdl.common.immutables import frozen
from dqdl.sources.delimited.header import USUAL_NAME
from dqdl.sources.delimited.rows import NULL, Appearance, Row, are_steps, look
from dqdl.sources.delimited.text import MAX_ROW_BYTES
from dqdl.sources.options import ReadOptions

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}

_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 20_000
_MAX_CHANCE_STEPS = 5  # more whole parts than this in even steps are a column of their own
_CLOSE = 0.8  # of the best score; a few ragged rows must not change the separator
_DECLARATION = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED = re.compile(r'(?:"[^"]*")+')
_SINGLE_QUOTED = re.compile(r"(?:^|[,;\t|] ?)'[^']*'(?:[,;\t|]|\r?$)")
_ESCAPED_QUOTE = re.compile(r'\\"(?![,;\t|\r\n"]|$)')
_QUOTED_STAND_IN = '"'
_COMMA_NUMBER = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:[. ][0-9]{3})+)(?:,[0-9]+)?")
_SPACED_NUMBERS = re.compile(r"(?=.*\.)(?:[+-]?[0-9.]+(?:[eE][+-]?[0-9]+)?(?: +|$)){2,}")


@frozen
class TextDialect:
    separator: str
    quote: str = '"'
    escape: str = ""
    skip_spaces: bool = False
    rival: str = ""  # another separator that would fit about as well
    escaped_nulls: tuple[str, ...] = ()  # words such as \N, which unescaping would turn into values

    def rows(self, lines: Iterable[str], first_line: int = 1, *, strict: bool = False) -> Iterator[Row]:
        """Yield the rows.

        If `strict`, an unclosed quote, or a stray one in a row of several lines, raises `csv.Error`.
        """
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
        latest = ""
        if self.escaped_nulls:
            lines = self._with_nulls_marked(lines)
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

    def _with_nulls_marked(self, lines: Iterable[str]) -> Iterator[str]:
        mark, escape, quote = map(re.escape, (self.separator, self.escape, self.quote))
        words = "|".join(map(re.escape, self.escaped_nulls))
        quoted = f"|{quote}(?:{escape}.|[^{quote}{escape}])*+{quote}" if quote else ""
        pattern = re.compile(f"(^|{mark}{' *' * self.skip_spaces})(?:{words})(?={mark}|\\r?$)|{escape}.{quoted}")
        return (pattern.sub(lambda found: found[0] if found[1] is None else found[1] + NULL, line) for line in lines)

    def _with_stray_quotes(self, line: str) -> list[str] | None:
        """Return the fields of a line with `"a "b" c"` or `"a" b` in it. None if a quote is left open."""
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
    """Return the separator that Excel's `sep=;` line names."""
    match = _DECLARATION.fullmatch(line)
    return match[1] if match else None


def find_dialect(lines: list[str], options: ReadOptions) -> TextDialect:
    sample = _sample(lines)
    has_gap = not "".join(lines[1:2]).strip()
    separators = [options.separator] if options.separator else _separators(sample, options, has_gap=has_gap)
    separator, rival = [*separators, ""][:2]
    quotes = ["'", '"'] if all(map(_SINGLE_QUOTED.search, sample[len(sample) // 3 :])) else ['"']
    escapes = ["\\", ""] if any(map(_ESCAPED_QUOTE.search, sample)) else [""]
    marks = product(
        quotes if options.quote is None else [options.quote], escapes if options.escape is None else [options.escape]
    )
    dialect = max(
        (TextDialect(separator, quote, escape, rival=rival) for quote, escape in marks),
        key=lambda each: _alike(len(row.fields) - 1 for row in each.rows(sample)),
    )
    skip_spaces = _is_padded(sample, dialect) if options.skip_spaces is None else options.skip_spaces
    nulls = tuple(word for word in options.null_values if dialect.escape and dialect.escape in word)
    return replace(dialect, skip_spaces=skip_spaces, escaped_nulls=nulls)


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
    """Return the sample's rows, with one character in place of each quoted field."""
    return re.findall(r"[^\r\n]+", _QUOTED.sub(_QUOTED_STAND_IN, "".join(sample)))


def _separators(sample: list[str], options: ReadOptions, *, has_gap: bool) -> list[str]:
    """Return the separators that fit, the best first. A file `has_gap` if its second line is blank."""
    lines = _unquoted_lines(sample)
    found = [mark for mark in "\t;,|" if lines and _may_separate(mark, lines)]
    if found == [","] and "," not in lines[0] and options.decimal_comma is not False and _is_number_column(lines):
        return [";"]
    if found in ([";"], ["|"]) and not has_gap and _is_list_column(found[0], lines):
        return [",", *found]
    if not found:
        later = lines[len(lines) // 2 :]
        return [" " if len(lines) > 2 and all(_SPACED_NUMBERS.fullmatch(line.strip()) for line in later) else ","]
    # A mark inside one column's values starts a line below the true separator, and so would lose the header.
    runs = {mark: _longest_run(mark, lines) for mark in found}
    scores = {
        mark: _alike(line.count(mark) for line in lines)
        / (2 if any(run.start - 1 in other and run.start in other for other in runs.values()) else 1)
        for mark, run in runs.items()
    }
    close = [mark for mark in found if scores[mark] >= _CLOSE * max(scores.values())]
    return sorted(close, key=lambda mark: (mark != "\t", -_clear_values(mark, lines)))


def _alike(counts: Iterable[int]) -> int:
    """Return how many lines have the usual number of separators, given the number in each."""
    return max(Counter(filter(None, counts)).values(), default=0)


def _longest_run(mark: str, lines: list[str]) -> range:
    """Return the most lines in a row that hold the mark, less any title that has it as punctuation."""
    runs = (list(run) for holds, run in groupby(range(len(lines)), lambda at: mark in lines[at]) if holds)
    run = max(runs, key=len)
    first = next((at for at in run[: len(run) // 2 + 1] if mark + " " not in lines[at]), run[0])
    return range(first, run[-1] + 1)


def _clear_values(mark: str, lines: list[str]) -> int:
    """Return how many numbers, dates and quoted fields the mark sets apart."""
    fields = (field for line in lines if mark in line for field in line.split(mark))
    return sum(
        field == _QUOTED_STAND_IN or look(field) not in (Appearance.WORDS, Appearance.MISSING) for field in fields
    )


def _is_list_column(mark: str, lines: list[str]) -> bool:
    """Whether this may be a name above lists of words such as `red|dry`, and not a title above a table."""
    is_words = not _clear_values(mark, lines) and not any("," in line for line in lines)
    return lines[0].isidentifier() and is_words and not any(map(USUAL_NAME.fullmatch, lines[1].split(mark)))


def _may_separate(mark: str, lines: list[str]) -> bool:
    """Whether a mark may be the separator: it is in the first line, or in most lines from some point on."""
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


def _is_padded(sample: list[str], dialect: TextDialect) -> bool:
    """Whether a space follows every separator. Titles, the header and quoted fields may do without."""
    if dialect.separator == " ":
        return True
    lines = _unquoted_lines(sample)
    tails = [line.rstrip(dialect.separator).split(dialect.separator)[1:] for line in lines]
    tails = [tail for tail in tails if tail]
    fields = [field for tail in tails[len(tails) // 3 :] for field in tail if field not in ("", _QUOTED_STAND_IN)]
    return bool(fields) and (len(tails) > 1 or len(lines) == 1) and all(field.startswith(" ") for field in fields)
