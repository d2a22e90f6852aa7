"""All that a check's page shows of the data itself: offending values, sample rows and categories."""

from __future__ import annotations

import base64
import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from itertools import islice
from typing import NamedTuple

from dqdl.common.display import inert
from dqdl.common.immutables import frozen
from dqdl.errors import SourceError
from dqdl.history.records import Series
from dqdl.results.result import Result
from dqdl.results.samples import SampleRow, failing_rows
from dqdl.verdicts.rule_results import RuleResult
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import ValueCounts
from reports.outcomes import RuleOutcome
from reports.phrases import cell_text, clip

_LEADING_COLUMNS = 16
_NAMED_COLUMNS = 6
_BYTES_FOR_SAMPLES = 700_000
# Rows, and characters in a cell. The first that fits is used.
_SHAPES = ((10, 120), (10, 40), (5, 40), (3, 24), (1, 16))
_MARKUP_OF_A_CELL = 16


class Offenders(NamedTuple):
    values: ValueCounts
    nulls: int
    exact: bool


@frozen
class Sample:
    columns: Sequence[str]
    marked: Sequence[bool]  # the columns that the rule judges
    rows: Sequence[tuple[int | None, Sequence[str | None]]]
    columns_left_out: int
    failing: int  # the rows that it is a sample of
    stored: Sequence[Sequence[str | None]]  # the cells of `rows`, with no character spelled out
    places: Mapping[int, str]  # of the rows in the table's files

    @property
    def csv_address(self) -> str:
        """Return the table as a link that needs no script. The byte-order mark tells Excel that it is UTF-8."""
        text = io.StringIO()
        lines = [("row", self.columns), *zip((number for number, _ in self.rows), self.stored, strict=True)]
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows([n, *(inert(c or "") for c in cells)] for n, cells in lines)
        return f"data:text/csv;base64,{base64.b64encode(text.getvalue().encode('utf-8-sig', 'replace')).decode()}"

    @property
    def size(self) -> int:
        """About how many bytes it adds to a page."""
        cells = [*self.columns, *(cell or "" for _, row in self.rows for cell in row), *self.places.values()]
        text = "".join(cells)
        escapes = 4 * sum(map(text.count, "&<>\"'"))
        return len(text.encode()) + escapes + _MARKUP_OF_A_CELL * len(cells) + len(self.csv_address)


@frozen
class DataValues:
    """Offenders and samples go by the key of their rule, and categories by the series of their distribution."""

    offenders: Mapping[str, Offenders] = field(default_factory=dict)
    samples: Mapping[str, Sample] = field(default_factory=dict)
    categories: Mapping[Series, Sequence[object]] = field(default_factory=dict)
    note: str = ""


def gather(result: Result, outcomes: Sequence[RuleOutcome]) -> DataValues:
    """Read the data once more, as far as it takes to find each failed rule's first rows."""
    named = {each.key: each.columns[:_NAMED_COLUMNS] for outcome in outcomes for each in outcome.walk()}
    categories = {each.series: each.edges for analyzer in result.analyzers for each in analyzer.distributions}
    try:
        samples = _samples(result, dict(_to_blame(result.rules)), named)
    except SourceError:
        note = "There are no sample rows, because the data could not be read a second time."
        return DataValues(offenders(result), {}, categories, note)
    return DataValues(offenders(result), samples, categories)


def offenders(result: Result) -> dict[str, Offenders]:
    return {
        key: Offenders(
            rule.values, rule.evidence.nulls if rule.evidence else 0, not rule.evidence or rule.evidence.exact
        )
        for key, rule in _keyed(result.rules)
        if rule.values
    }


def _keyed(rules: Sequence[RuleResult], prefix: str = "") -> Iterator[tuple[str, RuleResult]]:
    for number, rule in enumerate(rules, start=1):
        yield f"{prefix}{number}", rule
        yield from _keyed(rule.operands, f"{prefix}{number}-")


def _to_blame(rules: Sequence[RuleResult], prefix: str = "") -> Iterator[tuple[str, RuleResult]]:
    """Yield the rules that failed on rows. A composite leaves that to the operands that decided it."""
    for number, rule in enumerate(rules, start=1):
        if not rule.passed and rule.is_told_by_operands:
            yield from _to_blame(rule.operands, f"{prefix}{number}-")
        elif not rule.passed and rule.blamed_count:
            yield f"{prefix}{number}", rule


def _samples(result: Result, rules: Mapping[str, RuleResult], named: Mapping[str, Sequence[str]]) -> dict[str, Sample]:
    if not rules:
        return {}
    present = result.engine.column_names(PRIMARY)
    leading = list(islice(present, _LEADING_COLUMNS))
    wanted = {*leading, *(name for key in rules for name in named[key])}
    read = [name for name in present if name in wanted]
    most_rows, longest_cell = _SHAPES[0]
    # One character more shows that a cell was cut.
    found = failing_rows(result.engine, list(rules.values()), read, most_rows, longest=longest_cell + 1)
    where = result.places_of({row.number for rows in found for row in rows if row.number})

    def sample(key: str, rows: Sequence[SampleRow]) -> Sample:
        """The first column is most often the key. The rule's own come next, where they need no scrolling."""
        columns = [name for name in dict.fromkeys([leading[0], *named[key], *leading]) if name in present]
        places = [read.index(name) for name in columns]
        for most, longest in _SHAPES:
            shaped = Sample(
                [clip(name, longest) for name in columns],
                [name in rules[key].columns for name in columns],
                [(row.number, [_cell(row.cells[place], longest) for place in places]) for row in rows[:most]],
                len(present) - len(columns),
                rules[key].blamed_count,
                [[_cut(row.cells[place], longest) for place in places] for row in rows[:most]],
                {row.number: where[row.number] for row in rows[:most] if row.number and row.number in where},
            )
            if shaped.size <= _BYTES_FOR_SAMPLES // len(rules):
                break
        return shaped

    return {key: sample(key, rows) for key, rows in zip(rules, found, strict=True) if rows}


def _cut(value: object, longest: int) -> str | None:
    text = None if value is None else cell_text(value)
    return f"{text[:longest]}…" if text and text[longest:] else text


def _cell(value: object, longest: int) -> str | None:
    return None if value is None else clip(cell_text(value), longest)
