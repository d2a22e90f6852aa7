"""What the columns of a format without types hold: numbers, dates, truth values or text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from dqdl.sources.columns import column
from dqdl.sources.options import ReadOptions
from dqdl.sources.shards import Shards
from dqdl.sources.spellings.base import PADDING, Evidence, Finding, Spelling, spoiled
from dqdl.sources.spellings.booleans import BooleanEvidence
from dqdl.sources.spellings.dates import DateEvidence
from dqdl.sources.spellings.numbers import NumberEvidence

SAMPLE_ROWS = 1000
_MOST_NEWS = 1000  # of a column that a shard sends back, apart from values that change its reading


@dataclass(frozen=True)
class Reading:
    """How one column's text is read. A column that is text because of a few odd values still has a spelling."""

    dtype: pl.DataType
    spelling: Spelling | None = None
    ambiguity: str | None = None
    padded: bool = False
    is_respelled: bool = False  # its usual values are numbers or dates that a plain cast would not read

    def value(self, text: pl.Expr) -> pl.Expr:
        if self.spelling is None or self.dtype == pl.String:
            return text
        return self.spelling.value(self.bare(text), self.dtype)

    def plain(self, text: pl.Expr) -> pl.Expr:
        if self.ambiguity:
            return spoiled(text)
        return self.spelling.plain(self.bare(text)) if self.spelling else text

    def bare(self, text: pl.Expr) -> pl.Expr:
        return text.str.strip_chars(PADDING) if self.padded else text


class Readings:
    """The reading of each text column: presumed from the first rows, until every value has been seen.

    `first_line` is the line of the first row, where each row is one line of one file.
    """

    def __init__(
        self,
        frame: pl.LazyFrame,
        text_columns: Iterable[str],
        options: ReadOptions,
        first_line: int | None = None,
        shards: Shards | None = None,
    ) -> None:
        self._frame, self._shards = frame, shards
        self._names = list(text_columns)
        self._options = options
        self._first_line = first_line
        self._surveys: dict[str, _Survey] = {}
        self._readings: dict[str, Reading] = {}
        self._confirmed: set[str] = set()

    def __getitem__(self, name: str) -> Reading:
        if name not in self._readings:
            self._readings[name] = self._survey(name).reading(name, self._first_line)
        return self._readings[name]

    def doubt(self, name: str) -> pl.Expr | None:
        """True in each row that might overturn the column's reading, else false. None if the reading is certain."""
        if name in self._confirmed or self._sample.height < SAMPLE_ROWS or self._survey(name).is_settled():
            return None
        return self._survey(name).is_news(column(name))

    def vouch(self, names: Iterable[str]) -> None:
        """Take these columns as confirmed, since a scan of the caller's found no row in `doubt`."""
        self._confirmed.update(names)

    def confirm(self, names: Iterable[str]) -> bool:
        """Check every value of these columns, in one pass at most. True if a reading changed."""
        doubts = {name: doubt for name in names if (doubt := self.doubt(name)) is not None}
        if not doubts:
            return False
        presumed = {name: self[name] for name in doubts}
        if self._shards:
            self._scan_shards(self._shards, list(doubts))
        else:
            self._scan(doubts, self._frame)
        self.vouch(doubts)
        for name in doubts:
            del self._readings[name]
        return any(self[name] != reading for name, reading in presumed.items())

    def _scan_shards(self, shards: Shards, names: list[str]) -> None:
        """Each shard starts from the sample too, and sends back the values that taught it something."""
        for news in shards.map(names, partial(Readings._news, self._sample, self._options, names)):
            for name, rows in news.items():
                self._surveys[name].add_news(pl.DataFrame(rows, {"row": pl.Int64, "value": pl.String}, orient="row"))

    @staticmethod
    def _news(
        sample: pl.DataFrame, options: ReadOptions, names: list[str], rows: pl.LazyFrame, first_row: int
    ) -> dict[str, list[tuple[int, str]]]:
        readings = Readings(sample.lazy(), sample.columns, options)
        readings._scan({name: readings._survey(name).is_news(column(name)) for name in names}, rows)
        return {name: [(first_row - 1 + row, value) for row, value in readings._surveys[name].news] for name in names}

    def _scan(self, doubts: dict[str, pl.Expr], frame: pl.LazyFrame) -> None:
        """Show each survey the values that it does not expect. On clean data, none leaves the engine."""
        surveys = {str(position): self._surveys[name] for position, name in enumerate(doubts)}
        news = (pl.when(doubt).then(column(name)) for name, doubt in doubts.items())
        rows = frame.select(**dict(zip(surveys, news, strict=True))).with_row_index("row", offset=1)
        for batch in rows.filter(pl.any_horizontal(pl.col(list(surveys)).is_not_null())).collect_batches():
            for key, survey in surveys.items():
                survey.add_news(batch.select("row", value=key).drop_nulls())
            if all(survey.is_settled() for survey in surveys.values()):
                return

    @cached_property
    def _sample(self) -> pl.DataFrame:
        if self._shards:
            return self._shards.head(self._names, SAMPLE_ROWS)
        return self._frame.select(map(column, self._names)).head(SAMPLE_ROWS).collect()

    def _survey(self, name: str) -> _Survey:
        if name not in self._surveys:
            survey = self._surveys[name] = _Survey(self._options, self._decimal_marks)
            for row, value in enumerate(self._sample[name].to_list(), start=1):
                if value is not None:
                    survey.add(value, row)
        return self._surveys[name]

    def _decimal_marks(self) -> set[str]:
        return set(self._sampled_marks)

    @cached_property
    def _sampled_marks(self) -> frozenset[str]:
        """The decimal marks that the first rows prove, in the columns that are mostly numbers."""
        marks = set()
        for series in self._sample:
            values = series.drop_nulls().to_list()
            numbers = NumberEvidence(self._options, set)
            if 2 * sum(numbers.add(value.strip(PADDING), 0) for value in values) > len(values):
                marks.add(numbers.proven_mark)
        return frozenset(mark for mark in marks if mark)


class _Survey:
    """What has been seen of one column."""

    def __init__(self, options: ReadOptions, marks_nearby: Callable[[], set[str]]) -> None:
        self._kinds: list[Evidence] = [NumberEvidence(options, marks_nearby), DateEvidence(options), BooleanEvidence()]
        self._count = 0
        self._padded = False
        self._odd: set[str] = set()
        self.news: list[tuple[int, str]] = []

    def add(self, value: str, row: int) -> None:
        bare = value.strip(PADDING)
        self._count += 1
        if any(kind.add(bare, row) for kind in self._kinds):
            self._padded |= bare != value
        else:
            self._odd.add(bare)

    def add_news(self, rows: pl.DataFrame) -> None:
        """Add values a few at a time: what the first ones teach makes most of the others expected."""
        step = 16
        while rows.height and not self.is_settled():
            rows = rows.filter(self.is_news(pl.col("value")))
            added, before = rows.head(step).rows(), self.reading("", None)
            for row, value in added:
                self.add(value, row)
            if len(self.news) < _MOST_NEWS or self.reading("", None) != before:
                self.news += added
            rows, step = rows.slice(step), step * 2

    def is_news(self, text: pl.Expr) -> pl.Expr:
        if not (leader := self._leader()):
            return text.is_not_null()
        bare = text.str.strip_chars(PADDING) if self._padded else text
        return text.is_not_null() & ~leader[0].expects(bare).fill_null(False)

    def is_settled(self) -> bool:
        """Whether the column is text, in a spelling that no further value would change."""
        if not (leader := self._leader()):
            return self._count > 0
        finding = leader[1]
        if finding.ambiguity:
            return 2 * finding.fitting < self._count
        return finding.fitting < self._count or finding.dtype == pl.String

    def reading(self, name: str, first_line: int | None) -> Reading:
        if not (leader := self._leader()):
            return Reading(pl.String())
        finding = leader[1]
        if finding.ambiguity:
            row = finding.ambiguous_row
            place = f"row {row:,}" if first_line is None else f"line {first_line + row - 1:,}"
            return Reading(pl.String(), ambiguity=f'column "{name}" is ambiguous: in {place}, {finding.ambiguity}')
        dtype = finding.dtype if finding.fitting == self._count else pl.String()
        # A word such as "pending" may fill most rows of a column of dates. Free text has many different values.
        is_respelled = not finding.spelling.is_standard and finding.fitting >= len(self._odd)
        return Reading(dtype, finding.spelling, padded=self._padded, is_respelled=is_respelled)

    def _leader(self) -> tuple[Evidence, Finding] | None:
        found = [(kind, finding) for kind in self._kinds if (finding := kind.finding())]
        return max(found, key=lambda pair: pair[1].fitting, default=None)
