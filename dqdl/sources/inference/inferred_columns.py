"""What the columns of a format without types hold: a type, a spelling, and perhaps odd values that fit neither."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field, replace
from functools import cached_property, partial

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.frames.columns import column
from dqdl.frames.scans import scan_batches
from dqdl.sources.inference.boolean_formats import BooleanEvidence
from dqdl.sources.inference.date_formats import DateEvidence, shape_of
from dqdl.sources.inference.detectors import PADDING, FormatDetector, FormatMatch, Spelling, matches, spoiled
from dqdl.sources.inference.number_formats import NumberEvidence
from dqdl.sources.options import DateOrder, ReadOptions
from dqdl.sources.shards import Shards

SAMPLE_ROWS = 1000
_MOST_UNEXPECTED = 1000  # of a column that a shard sends back, apart from values that change its type or format
_QUORUM = 20  # values that it takes to tell a column of text from one of numbers or dates
_BLANK = f"[{PADDING}]+"
_MAY_HAVE_A_TYPE = "[0-9]|(?i:true|false)"
# These stand for a missing value, so however many there are, they do not make a column text.
FILLER = re.compile(
    r"(?i)\W*(?:n\W?[ad]|nan|nat|null|nil|none|missing|unknown|undefined|pending|tb[acd]|no data|\\n)?\W*|#\S+"
)


@frozen
class Format:
    """What is known of a column before its values are seen, from other files or earlier batches."""

    dtype: pl.DataType | None  # only its kind binds: numbers, dates or truth values
    decimal_comma: bool | None = None
    date_order: DateOrder | None = None
    is_proven: bool = False  # its values rule out the other decimal mark or order
    is_respelled: bool = False  # its files differed, and their values were put in one spelling
    is_borrowed: bool = False  # a file that alone would have decimal points took the commas of the others


@frozen
class InferredColumn:
    """How one column's text is read.

    `usual_type` is the column's type. Where odd values do not fit it, `dtype` is text, so that they are not lost.
    """

    usual_type: pl.DataType
    spelling: Spelling | None = None
    ambiguity: str | None = None
    padded: bool = False
    is_respelled: bool = False  # it has many numbers or dates that a plain cast would not read
    has_odd_values: bool = False
    has_blanks: bool = False  # fields of spaces, which are null
    is_carried: bool = False  # past a job's step, where rules see the values and only a text target the characters
    is_converted: bool = False  # its files differ in spelling, so it is stored in the standard one and not in theirs
    date_shapes: frozenset[str] = field(default=frozenset(), compare=False)  # where their order is ambiguous
    format: Format | None = field(default=None, compare=False)  # what its values showed

    @property
    def is_declared(self) -> bool:
        return False

    @property
    def is_declared_string(self) -> bool:
        return self.is_declared and self.usual_type == pl.String

    @property
    def dtype(self) -> pl.DataType:
        return pl.String() if self.has_odd_values else self.usual_type

    def value(self, text: pl.Expr) -> pl.Expr:
        """Return the text as `dtype`."""
        return self.written(text) if self.has_odd_values else self.usual_value(text)

    def usual_value(self, text: pl.Expr) -> pl.Expr:
        """Return the text as `usual_type`, with null for each odd value."""
        if self.spelling is None or self.usual_type == pl.String:
            return self.written(text) if self.usual_type == pl.String else _nulls(text, self.usual_type)
        read = self.spelling.value_or_null if self.has_odd_values else self.spelling.value
        return read(self._bare(text), self.usual_type)

    def as_text(self) -> InferredColumn:
        """Return the same column as plain text."""
        text = InferredColumn(pl.String(), self.spelling, None, self.padded, self.is_respelled)
        return replace(text, has_blanks=self.has_blanks, is_converted=self.is_converted)

    def key(self, text: pl.Expr) -> pl.Expr:
        """Return text that is the same for equal values, whatever their type, and the odd values as they are."""
        key = self.usual_value(text).cast(pl.String)
        if self.usual_type.is_numeric() and not self.usual_type.is_integer():
            key = key.str.replace(r"^-?(0)\.0*$|\.0*$|(\.[0-9]*?[1-9])0+$", "${1}${2}")
        elif self.usual_type == pl.Datetime:
            key = key.str.replace(r"(?: 00:00:00)?\.0+$|(\.[0-9]*?[1-9])0+$", "${1}")
        return pl.coalesce(key, self.written(text))

    def plain(self, text: pl.Expr) -> pl.Expr:
        if self.ambiguity:
            return spoiled(text)
        return self.spelling.plain(self._bare(text)) if self.spelling else self.written(text)

    def written(self, text: pl.Expr) -> pl.Expr:
        return without_blanks(text) if self.has_blanks else text

    def _bare(self, text: pl.Expr) -> pl.Expr:
        text = self.written(text)
        return text.str.strip_chars(PADDING) if self.padded else text


def _nulls(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return pl.when(text.is_null()).then(pl.lit(None, dtype))


def without_blanks(text: pl.Expr) -> pl.Expr:
    """Return the text with null for padding alone. Comparing is four times as fast as the regex, and spares it."""
    may_be_blank = (text < "!") | (text >= "\u00a0")
    return pl.when(pl.when(may_be_blank).then(~matches(text, _BLANK)).otherwise(True)).then(text)


@frozen
class Hints:
    """What inference starts from."""

    options: ReadOptions
    formats: Mapping[str, Format]
    fields: Collection[str]  # the columns of a text file, as against strings that a typed format holds


class Inference:
    """The type and format of each text column: inferred from the first rows, until every value has been seen.

    `first_line` is the line of the first row, where each row is one line of one file.
    """

    def __init__(
        self,
        frame: pl.LazyFrame,
        text_columns: Iterable[str],
        hints: Hints,
        first_line: int | None = None,
        shards: Shards | None = None,
    ) -> None:
        self._frame, self._shards = frame, shards
        self._names = list(text_columns)
        self._hints = hints
        self._first_line = first_line
        self._evidence: dict[str, _ColumnEvidence] = {}
        self._inferred: dict[str, InferredColumn] = {}
        self._confirmed: set[str] = set()
        self._scanned: dict[str, _ColumnEvidence] = {}  # of every value, from a caller's scan, and not yet taken over

    def __getitem__(self, name: str) -> InferredColumn:
        if name not in self._inferred:
            evidence = self._evidence_of(name)
            found, known = evidence.inferred(name, self._first_line), self._hints.formats.get(name, Format(None))
            self._inferred[name] = replace(found, format=evidence.format(), is_converted=known.is_respelled)
        return self._inferred[name]

    def blanks_are_null(self, name: str) -> bool:
        """Whether a field of spaces is null, as among numbers or dates. The first few values nearly always tell."""
        sample = self._sample[name].alias("").drop_nulls()  # Polars would take a name like `^a$` for a pattern
        if name not in self._evidence and name not in self._hints.formats and len(sample) >= _QUORUM:
            first = _ColumnEvidence(self._hints, name, set)
            for value in sample.head(_QUORUM):
                first.add(value, 0)
            first.close_vote()
            if first.is_clean_so_far():
                return True
            if first.is_settled() and not sample.str.contains(_MAY_HAVE_A_TYPE).any():
                return False
        if self._evidence_of(name).blanks and self._evidence_of(name).is_open:
            self.confirm([name])
        return self._evidence_of(name).blanks_are_null(is_whole=self.violation(name) is None)

    def violation(self, name: str) -> pl.Expr | None:
        """Return a test for the rows that might change the column's inferred type, or None if the type is certain."""
        if name in self._confirmed or self._sample.height < SAMPLE_ROWS or self._evidence_of(name).is_settled():
            return None
        return self._evidence_of(name).is_unexpected(column(name))

    def mark_confirmed(self, names: Iterable[str]) -> None:
        """Take these columns as confirmed, since a scan of the caller's found no row in `violation`."""
        self._confirmed.update(names)

    def suspects(self, name: str) -> pl.Expr | None:
        """Return the column with null for the values that cannot change its type, or None if the type is certain."""
        if (violation := self.violation(name)) is None:
            return None
        # The first rows of a file in order of time are of one day, and a test made from them would pass few others.
        return column(name) if self._evidence_of(name).has_rival_orders else pl.when(violation).then(column(name))

    def check(self, name: str) -> TypeCheck:
        """Return what takes the column's `suspects` from a caller's scan, and so spares `confirm` its pass."""
        return TypeCheck(self, name)

    def confirm(self, names: Iterable[str]) -> bool:
        """Check every value of these columns, in at most one pass. Return whether a type or format changed."""
        unconfirmed = [name for name in names if self.violation(name) is not None]
        if not unconfirmed:
            return False
        before = {name: self[name] for name in unconfirmed}
        unseen = [name for name in unconfirmed if name not in self._scanned]
        if unseen and self._shards:
            self._scan_shards(self._shards, unseen)
        elif unseen:
            self._scan(unseen, self._frame, 1)
        self._evidence |= {name: self._scanned.pop(name) for name in unconfirmed if name not in unseen}
        self.mark_confirmed(unconfirmed)
        for name in unconfirmed:
            del self._inferred[name]
        return any(self[name] != inferred for name, inferred in before.items())

    def _scan_shards(self, shards: Shards, names: list[str]) -> None:
        """Scan the shards. Each starts from the sample, and sends back the values that it did not expect."""
        for unexpected in shards.map(names, partial(Inference._unexpected_in, self._sample, self._hints, names)):
            for name, rows in unexpected.items():
                self._evidence[name].add_unexpected(
                    pl.DataFrame(rows, {"row": pl.Int64, "value": pl.String}, orient="row")
                )

    @staticmethod
    def _unexpected_in(
        sample: pl.DataFrame, hints: Hints, names: list[str], rows: pl.LazyFrame, first_row: int
    ) -> dict[str, list[tuple[int, str]]]:
        inference = Inference(sample.lazy(), sample.columns, hints)
        inference._scan(names, rows, first_row)
        return {name: inference._evidence[name].unexpected for name in names}

    def _scan(self, names: list[str], frame: pl.LazyFrame, first_row: int) -> None:
        """Add to each column's evidence the values that it does not expect. On clean data, none leaves the engine."""
        columns = {str(position): self._evidence_of(name) for position, name in enumerate(names)}
        unexpected = (
            pl.when(self._evidence_of(name).is_informative(column(name))).then(column(name)) for name in names
        )
        rows = frame.select(**dict(zip(columns, unexpected, strict=True))).with_row_index("row", offset=first_row)
        is_wanted = (pl.col("row") > SAMPLE_ROWS) & pl.any_horizontal(pl.col(list(columns)).is_not_null())
        for batch in scan_batches(rows.filter(is_wanted)):
            for key, evidence in columns.items():
                evidence.add_unexpected(batch.select("row", value=key).drop_nulls())
            if all(evidence.is_settled() for evidence in columns.values()):
                return

    @cached_property
    def _sample(self) -> pl.DataFrame:
        if self._shards:
            return self._shards.head(self._names, SAMPLE_ROWS)
        return self._frame.select(map(column, self._names)).head(SAMPLE_ROWS).collect()

    def _evidence_of(self, name: str) -> _ColumnEvidence:
        if name not in self._evidence:
            self._evidence[name] = self._sampled_evidence(name)
        return self._evidence[name]

    def _sampled_evidence(self, name: str) -> _ColumnEvidence:
        evidence = _ColumnEvidence(self._hints, name, self._decimal_marks)
        for row, value in enumerate(self._sample[name].to_list(), start=1):
            if value is not None:
                evidence.add(value, row)
        evidence.close_vote()
        return evidence

    def _decimal_marks(self) -> set[str]:
        return set(self._sampled_marks)

    @cached_property
    def _sampled_marks(self) -> frozenset[str]:
        """The decimal marks that the first rows prove, in the columns that are mostly numbers."""
        marks = set()
        for series in self._sample:
            values = [value for value in series.to_list() if value is not None]
            numbers = NumberEvidence(self._hints.options, set)
            if 2 * sum(numbers.add(value.strip(PADDING), 0) for value in values) > len(values):
                marks.add(numbers.proven_mark)
        return frozenset(mark for mark in marks if mark)


class TypeCheck:
    """One scan's look at a column. It gathers evidence of its own, so a scan that breaks off leaves no trace."""

    def __init__(self, inference: Inference, name: str) -> None:
        self._inference, self._name = inference, name
        self._evidence: _ColumnEvidence | None = None
        self._rows = 0

    def add(self, unexpected: pl.Series) -> None:
        """Take the next rows: their `suspects`."""
        if unexpected.count():
            self._evidence = self._evidence or self._inference._sampled_evidence(self._name)
            rows = unexpected.to_frame("value").with_row_index("row", offset=self._rows + 1).drop_nulls()
            if not self._evidence.is_open:
                self._evidence.add_unexpected(rows.filter(pl.col("row") > SAMPLE_ROWS))
        self._rows += len(unexpected)

    def finish(self) -> None:
        """Say that every row has been added. A vote that is still open needs the expected values too."""
        if self._evidence is None:
            self._inference.mark_confirmed([self._name])
        elif not self._evidence.is_open:
            self._inference._scanned[self._name] = self._evidence


class _ColumnEvidence:
    """What has been seen of one column.

    Its first values vote on whether it is text. From then on, a value that does not fit is odd and retypes nothing.
    """

    def __init__(self, hints: Hints, name: str, marks_nearby: Callable[[], set[str]]) -> None:
        known = hints.formats.get(name, Format(None))
        self._known = known.dtype
        self._kinds = _kinds(hints.options, known, marks_nearby)
        self._is_field = name in hints.fields
        self._count = self._fillers = self.blanks = 0
        self._padded = False
        self._fitting: set[str] = set()
        self._odd: set[str] = set()  # less the fillers
        self._is_text: bool | None = False if self._known else None  # None until the vote is closed
        self.unexpected: list[tuple[int, str]] = []

    @property
    def is_open(self) -> bool:
        return self._is_text is None

    @property
    def has_rival_orders(self) -> bool:
        """Whether it holds dates whose day and month could so far be either way round."""
        kind, finding = self._leader() or (None, None)
        return isinstance(kind, DateEvidence) and finding is not None and not finding.is_proven

    def add(self, value: str, row: int) -> None:
        bare = value.strip(PADDING)
        if not bare and self._is_field:
            self.blanks += 1
            return
        self._count += 1
        if any(kind.add(bare, row) for kind in self._kinds):
            self._padded |= bare != value
            self._fitting.add(bare)
        elif FILLER.fullmatch(bare):
            self._fillers += 1
        else:
            self._odd.add(bare)

    def close_vote(self) -> None:
        if self.is_open and self._count - self._fillers >= _QUORUM:
            self._is_text = self._seems_text()

    def add_unexpected(self, rows: pl.DataFrame) -> None:
        """Add values a few at a time: what the first ones teach makes most of the others expected."""
        step = 16
        while rows.height and not self.is_settled():
            rows = rows.filter(self.is_informative(pl.col("value")))
            step = _QUORUM - self._count + self._fillers if self.is_open else step
            added, before = rows.head(step).rows(), self.inferred("", None)
            for row, value in added:
                self.add(value, row)
            self.close_vote()
            if len(self.unexpected) < _MOST_UNEXPECTED or self.inferred("", None) != before:
                self.unexpected += added
            rows, step = rows.slice(step), step * 2

    def is_informative(self, text: pl.Expr) -> pl.Expr:
        """Return a test for the values to add: the unexpected ones or, while the vote is open, all that count in it."""
        if not self.is_open:
            return self.is_unexpected(text)
        is_filler = matches(text.str.strip_chars(PADDING), FILLER.pattern)
        is_blank = matches(text, _BLANK) & self._is_field
        is_known = pl.when(is_blank).then(bool(self.blanks)).otherwise(is_filler & bool(self._fillers))
        return text.is_not_null() & ~is_known

    def is_unexpected(self, text: pl.Expr) -> pl.Expr:
        """Return a test for the values that may change the inferred type or format."""
        leader = self._leader()
        if self.is_open and self._seems_text():
            return text.str.contains(_MAY_HAVE_A_TYPE).fill_null(False)
        if self.is_open and not self.is_clean_so_far():
            return self.is_informative(text)
        if self.blanks:
            text = without_blanks(text)
        if not leader:  # its type is known, and no value has fitted yet
            return text.str.contains(_MAY_HAVE_A_TYPE).fill_null(False) if self._count else text.is_not_null()
        kind, finding = leader
        bare = text.str.strip_chars(PADDING)
        is_unexpected = text.is_not_null() & ~kind.expects(bare if self._padded else text).fill_null(False)
        if finding.fitting == self._count:
            return is_unexpected
        return is_unexpected & (kind.admits(bare) | ((bare == "") & self._is_field)).fill_null(False)

    def is_settled(self) -> bool:
        """Whether the column is text, in a spelling that no further value would change."""
        if self._is_text:
            return True
        leader = self._leader()
        return not self.is_open and leader is not None and leader[1].dtype == pl.String and not leader[1].ambiguity

    def is_clean_so_far(self) -> bool:
        leader = self._leader()
        return leader is not None and leader[1].fitting == self._count > 0 and leader[1].dtype != pl.String

    def blanks_are_null(self, *, is_whole: bool) -> bool:
        if not (leader := self._leader()):
            return bool(self._known) or not (is_whole or self._odd)
        return not self._seems_text() and (leader[1].dtype != pl.String or bool(leader[1].ambiguity))

    def inferred(self, name: str, first_line: int | None) -> InferredColumn:
        has_blanks = bool(self.blanks) and self.blanks_are_null(is_whole=True)
        if not (leader := self._leader()):
            dtype = self._known or pl.String()
            return InferredColumn(dtype, has_odd_values=bool(self._known and self._count), has_blanks=has_blanks)
        finding = leader[1]
        if finding.ambiguity:
            row = finding.ambiguous_row
            place = f"row {row:,}" if first_line is None else f"line {first_line + row - 1:,}"
            ambiguity = f'column "{name}" is ambiguous: in {place}, {finding.ambiguity}'
            shapes = frozenset(map(shape_of, self._fitting) if isinstance(leader[0], DateEvidence) else ())
            return InferredColumn(pl.String(), ambiguity=ambiguity, has_blanks=has_blanks, date_shapes=shapes)
        dtype = pl.String() if self._seems_text() else finding.dtype
        is_respelled = not finding.spelling.is_standard and finding.fitting >= len(self._odd)
        has_odd_values = dtype != pl.String and finding.fitting < self._count
        return InferredColumn(dtype, finding.spelling, None, self._padded, is_respelled, has_odd_values, has_blanks)

    def format(self) -> Format | None:
        inferred, leader = self.inferred("", None), self._leader()
        if inferred.ambiguity or not (leader or self._odd):
            return None
        if inferred.usual_type == pl.String or not leader:
            return Format(inferred.usual_type)
        return Format(inferred.usual_type, leader[1].decimal_comma, leader[1].date_order, leader[1].is_proven)

    def _seems_text(self) -> bool:
        """Whether the column is text.

        Distinct values count too, as "pending" may fill most rows of a column of dates.
        """
        if self._is_text is not None:
            return self._is_text
        if not (leader := self._leader()):
            return bool(self._odd)
        fitting = leader[1].fitting
        return 2 * fitting < self._count - self._fillers and min(fitting, len(self._fitting)) <= len(self._odd)

    def _leader(self) -> tuple[FormatDetector, FormatMatch] | None:
        found = [(kind, finding) for kind in self._kinds if (finding := kind.finding())]
        return max(found, key=lambda pair: pair[1].fitting, default=None)


def _kinds(options: ReadOptions, known: Format, marks_nearby: Callable[[], set[str]]) -> list[FormatDetector]:
    if known.decimal_comma is not None:
        options = replace(options, decimal_comma=known.decimal_comma)
    if known.date_order:
        options = replace(options, date_order=known.date_order)
    if known.dtype is None:
        return [NumberEvidence(options, marks_nearby), DateEvidence(options), BooleanEvidence()]
    if known.dtype.is_numeric():
        return [NumberEvidence(options, marks_nearby, is_known=True)]
    return [DateEvidence(options) if known.dtype.is_temporal() else BooleanEvidence()]
