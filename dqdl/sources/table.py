"""What every reader gives: a lazy table that knows where it came from and how its text is to be read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.frames.columns import column
from dqdl.frames.dtypes import from_polars
from dqdl.frames.scans import scan_batches
from dqdl.sources.options import ReadOptions
from dqdl.sources.parts import Part, Partitioning, Recipe
from dqdl.storage.failures import unreadable

if TYPE_CHECKING:
    from dqdl.sources.inference.inferred_columns import Format, Inference, InferredColumn, TypeCheck
    from dqdl.sources.shards import Outcome, Shards, Work
    from dqdl.storage.listing import StoredFile
    from dqdl.vocabulary.types import DataType


class Caveat(str):
    """A note that something was left out, mended or missing. A job tells these, and keeps quiet about the others."""

    __slots__ = ()


class ConversionNote(Caveat):
    """The note that names the converted columns, which is made anew when they change."""

    __slots__ = ()


@frozen(eq=False)
class Conversion:
    """The way back from the standard spelling, for the columns that a table's files write in different ways.

    It holds for one frame. A table that is given other rows thereby loses it.
    """

    frame: pl.LazyFrame
    shards: Shards | None
    names: frozenset[str]
    rebuild: Callable[[frozenset[str]], Table]  # the same rows, in which those of the names keep their characters

    def __reduce__(self) -> tuple[object, ...]:
        """A table that is sent to another process goes without it."""
        return type(None), ()


@frozen(eq=False)
class Table:
    """Data as it is stored, for Polars. It is a `TableInfo`.

    A format without types, such as CSV, gives `text_columns`: strings with the file's own characters, and null for
    a blank field. Their types are inferred from a sample until `confirm` has seen every value.

    Such a column has a `usual_type`, and perhaps odd values that do not fit it. `dtype` and `value` lose nothing, so
    with odd values they are text. Whatever compares or computes takes `usual_value` or `key` instead.
    The same goes for `mixed_columns`, which are stored as text only because their values differ in type.

    Where a format `spells_values` in strings, as JSON does dates, the strings stay strings. Only `plain` reads them.

    Where a cluster holds the rows, as `shards`, the frame has the columns and no row.
    """

    name: str  # for people, so never with a password
    frame: pl.LazyFrame
    text_columns: frozenset[str] = frozenset()
    options: ReadOptions = field(default_factory=ReadOptions)
    files: tuple[StoredFile, ...] = ()
    notes: tuple[str, ...] = ()  # how it was read and what was skipped, with no data values
    first_line: int | None = None  # of the first row, where each row is one line of one file
    spells_values: bool = False
    locations: tuple[str, ...] = ()  # the files, folders or globs that were listed
    shards: Shards | None = None
    whole: Table | None = None  # that this is a `part` of
    condition: str | None = None  # that picked these rows from the whole
    mixed_columns: frozenset[str] = frozenset()
    formats: Mapping[str, Format] = field(default_factory=dict)  # that inference starts from
    settled: Mapping[str, InferredColumn] = field(default_factory=dict)  # columns that need no inference
    lacking: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by file, the columns that only others have
    may_change_unseen: bool = False  # it is a caller's query on files that are not known here
    partitioning: Partitioning | None = field(default=None, repr=False)
    conversion: Conversion | None = field(default=None, repr=False)

    @cached_property
    def stored_schema(self) -> pl.Schema:
        return self.frame.collect_schema()

    @property
    def columns(self) -> list[str]:
        return self.stored_schema.names()

    @property
    def places(self) -> list[str]:
        """Where it was read from, and so where nothing may be written."""
        return [*self.locations, *(file.uri for file in self.files)]

    @property
    def files_behind(self) -> tuple[StoredFile, ...]:
        """Its files, or those of the table that its rows are taken from."""
        return self.files or (self.whole.files_behind if self.whole else ())

    @property
    def parts(self) -> tuple[Part, ...] | None:
        """The rows file by file, in order, or None where they cannot be told apart so. An empty file may have none."""
        known = self.partitioning
        return known.parts if known and known.frame is self.frame and not self.shards else None

    def made_of(self, find: Callable[[], Iterable[Part] | None]) -> Self:
        """Return the table with what finds its `parts`."""
        return replace(self, partitioning=Partitioning(self.frame, find))

    def of_parts(self, parts: Sequence[Part]) -> Table:
        """Return the rows of some of the `parts`, read as the whole is."""
        frames = [part.scan() for part in parts]
        rows = self.part(frames[0] if len(frames) == 1 else pl.concat(frames or [self.frame.clear()]))
        return replace(rows, files=tuple(part.file for part in parts)).made_of(lambda: parts)

    @property
    def convertible(self) -> frozenset[str]:
        """The columns that can be had both in the standard spelling and in that of each file."""
        known = self.conversion
        return known.names if known and known.frame is self.frame and known.shards is self.shards else frozenset()

    def rebuilt_by(self, names: Iterable[str], rebuild: Callable[[frozenset[str]], Table]) -> Self:
        """Return the table with these as its `convertible` columns."""
        names = frozenset(names)
        return replace(self, conversion=Conversion(self.frame, self.shards, names, rebuild)) if names else self

    def with_characters_of(self, names: Iterable[str]) -> Table:
        """Return the rows in which these of the `convertible` columns are as in the files, and the others converted."""
        if not (self.conversion and self.convertible):
            return self
        rows = self.conversion.rebuild(self.convertible.intersection(names))
        table = replace(self, frame=rows.frame, shards=rows.shards, partitioning=rows.partitioning)
        return table.rebuilt_by(self.convertible, self.conversion.rebuild)

    def is_converted(self, name: str) -> bool:
        """Return whether the column is stored in the standard spelling, and not in the characters of its files."""
        if name in self.settled:
            return self.settled[name].is_converted
        return name in self.formats and self.formats[name].is_respelled

    def with_conversion_note(self) -> Table:
        """Return the table with one note that names its converted columns, if it has any."""
        notes = [note for note in self.notes if not isinstance(note, ConversionNote)]
        if names := [name for name in sorted(self.formats) if self.is_converted(name)]:
            note = ConversionNote(f"put in the standard spelling, since the files differ in theirs: {listed(names)}")
            notes.append(note)
        return self if set(notes) == set(self.notes) else replace(self, notes=tuple(notes))

    @cached_property
    def inferred_columns(self) -> frozenset[str]:
        """The columns that are stored as text, and may be read as another type."""
        return self.text_columns | self.mixed_columns

    @cached_property
    def _spelled(self) -> frozenset[str]:
        """The columns that may have a spelling of their own for numbers or dates."""
        strings = (name for name, dtype in self.stored_schema.items() if dtype == pl.String)
        return self.inferred_columns.union(strings) if self.spells_values else self.inferred_columns

    @cached_property
    def _surveyed(self) -> frozenset[str]:
        """The columns whose spelling is to be found. A declared string may still spell numbers, which rules read."""
        known = {name for name, each in self.settled.items() if each.ambiguity or not each.is_declared_string}
        return self._spelled - known

    @cached_property
    def _readings(self) -> Inference:
        from dqdl.sources.inference.inferred_columns import Hints, Inference

        if self.whole is not None:
            return self.whole._readings
        hints = Hints(self.options, self.formats, self.text_columns)
        return Inference(self.frame, self._surveyed, hints, self.first_line, self.shards)

    def reading(self, name: str) -> InferredColumn:
        """Return how one of the `inferred_columns` is read."""
        return self.settled[name] if name in self.settled else self._readings[name]

    def spelling(self, name: str) -> InferredColumn:
        """Return how the numbers or dates in a column of strings are read, even if it is declared a string."""
        from dqdl.sources.inference.inferred_columns import InferredColumn

        return self._readings[name] if name in self._surveyed else self.settled.get(name) or InferredColumn(pl.String())

    def interpretation(self, name: str) -> Recipe:
        """Return all that decides how the column's stored values are read."""
        kinds = (name in self.text_columns, name in self.mixed_columns, self.spells_values, self.options)
        reading = self.reading(name) if name in self.inferred_columns else None
        return *kinds, reading, self.spelling(name) if name in self._spelled else None, self.written(name)

    def part(self, rows: pl.LazyFrame, shards: Shards | None = None) -> Table:
        """Return some of the rows, read as the whole is: one day's rows cannot tell which month 5/6/2011 is in."""
        return replace(self, frame=rows, files=(), first_line=None, shards=shards, whole=self, condition=None)

    def with_columns(self, values: Mapping[str, pl.Expr]) -> Table:
        """Return the table with these columns set. Each value must depend on its own row alone."""
        values = dict(values)
        frame = self.frame.with_columns(value.alias(name) for name, value in values.items())
        table = replace(self, frame=frame, shards=self.shards and self.shards.with_columns(values))
        table = table.made_of(lambda: self._changed_parts(lambda part: part.with_columns(values)))
        if not (names := self.convertible):
            return table
        if any(other != name and other in names for name in values for other in values[name].meta.root_names()):
            return table  # what is computed from a converted column would change with it
        return table.rebuilt_by(names, lambda kept: self.with_characters_of(kept).with_columns(values))

    def renamed(self, renames: Mapping[str, str]) -> Table:
        """Return the table with new names, by the old, for those of these columns that it has."""
        if not (renames := {old: renames[old] for old in self.columns if old in renames}):
            return self
        values = [column(old).alias(renames.get(old, old)) for old in self.columns]
        table = replace(
            self,
            frame=self.frame.select(values),
            shards=self.shards and self.shards.with_columns({new: column(old) for old, new in renames.items()}),
            text_columns=frozenset(renames.get(name, name) for name in self.text_columns),
            mixed_columns=frozenset(renames.get(name, name) for name in self.mixed_columns),
            formats={renames.get(name, name): each for name, each in self.formats.items()},
            settled={renames.get(name, name): each for name, each in self.settled.items()},
        ).made_of(lambda: self._changed_parts(lambda part: part.select(values)))
        olds = {renames.get(name, name): name for name in self.convertible}
        return table.rebuilt_by(olds, lambda kept: self.with_characters_of(olds[new] for new in kept).renamed(renames))

    def _changed_parts(self, change: Callable[[Part], Part]) -> Iterable[Part] | None:
        return None if self.parts is None else map(change, self.parts)

    def count(self) -> int:
        return self.shards.count() if self.shards else int(self.frame.select(pl.len()).collect().item())

    def require_readable(self) -> None:
        """Raise SourceError if a bare scan fails, as on a corrupt page or a lost connection."""
        try:
            for _ in scan_batches(self.frame):
                pass
        except (Exception, pl.exceptions.PanicException) as error:
            raise unreadable(self.name, error) from None

    def map_rows(self, names: Iterable[str], work: Work[Outcome]) -> list[Outcome]:
        """Return what the work makes of each run of rows, wherever they are. It may read only these columns."""
        return self.shards.map(list(names), work) if self.shards else [work(self.frame, 1)]

    def confirm(self, names: Iterable[str]) -> bool:
        """Settle how these columns are read, in at most one pass. Return whether an inferred type changed."""
        text_names = self._surveyed.intersection(names)
        return bool(text_names) and self._readings.confirm(text_names)

    def violation(self, name: str) -> pl.Expr | None:
        """Return a test for the rows that might change the column's inferred type; None if the type is certain.

        A caller that scans the whole table anyway, and finds none, can call `mark_confirmed` in place of `confirm`.
        """
        return self._readings.violation(name) if name in self._surveyed else None

    def suspects(self, name: str) -> pl.Expr | None:
        """Return the column with null for the values that cannot change its inferred type.

        None if a scan of these rows can settle nothing: the type is certain, or it is that of a `whole` with more rows.
        """
        return self._readings.suspects(name) if name in self._surveyed and self.whole is None else None

    def type_check(self, name: str) -> TypeCheck:
        """Return what learns from the `suspects` during a scan of the whole table."""
        return self._readings.check(name)

    def mark_confirmed(self, names: Iterable[str]) -> None:
        """Take these columns as confirmed, since no row is in `violation`. A part's rows cannot show that."""
        if self.whole is None and (text_names := self._surveyed.intersection(names)):
            self._readings.mark_confirmed(text_names)

    def dtype(self, name: str) -> pl.DataType:
        """Return the type that holds every value of the column."""
        return self.reading(name).dtype if name in self.text_columns else self.stored_schema[name]

    def data_type(self, name: str) -> DataType:
        """Return `dtype` in the vocabulary."""
        return from_polars(self.dtype(name))

    def usual_data_type(self, name: str) -> DataType:
        """Return `usual_type` in the vocabulary."""
        return from_polars(self.usual_type(name))

    def value(self, name: str) -> pl.Expr:
        """Return the column as its `dtype`."""
        return self.reading(name).value(column(name)) if name in self.text_columns else column(name)

    def usual_type(self, name: str) -> pl.DataType:
        """Return the type that the column would have without its odd values."""
        return self.reading(name).usual_type if name in self.inferred_columns else self.stored_schema[name]

    def usual_value(self, name: str) -> pl.Expr:
        """Return the column as its `usual_type`, with null for each odd value."""
        return self.reading(name).usual_value(column(name)) if name in self.inferred_columns else column(name)

    def is_mixed(self, name: str) -> bool:
        """Return whether the column is held as text although its `usual_type` is another, as when it has odd values."""
        return self.usual_type(name) != self.dtype(name)

    def is_odd(self, name: str) -> pl.Expr:
        """Return a test that is true for each value that does not fit the `usual_type`, and never null."""
        return self.value(name).is_not_null() & self.usual_value(name).is_null()

    def count_odd(self, name: str) -> int:
        count = self.is_odd(name).sum()
        return sum(self.map_rows([name], lambda rows, first_row: rows.select(count).collect(engine="streaming").item()))

    def key(self, name: str) -> pl.Expr:
        """Return the column as its `dtype`, such that equal values are equal: `1.0` and `1`, but no two odd ones."""
        return self.reading(name).key(column(name)) if self.is_mixed(name) else self.value(name)

    def is_written(self, name: str) -> bool:
        """Return whether rules on text see a text file's characters in the column."""
        return name in self.text_columns and not (name in self.settled and self.settled[name].is_carried)

    def written(self, name: str) -> pl.Expr:
        """Return the column as it is stored, but with null for a field of spaces among numbers or dates."""
        from dqdl.sources.inference.inferred_columns import without_blanks

        if name not in self.text_columns:
            return column(name)
        if name in self.settled:
            return self.settled[name].written(column(name))
        return without_blanks(column(name)) if self._readings.blanks_are_null(name) else column(name)

    def plain(self, name: str) -> pl.Expr:
        """Return text with the column's own spelling of numbers and dates made standard: `1,5` gives `1.5`.

        Odd values come out as something that is neither.
        """
        return self.spelling(name).plain(column(name)) if name in self._spelled else column(name).cast(pl.String)

    def ambiguity(self, name: str) -> str | None:
        """Return why the column cannot be read as numbers or dates without an option, if that is so."""
        return self.spelling(name).ambiguity if name in self._spelled else None

    def misreading(self, name: str) -> str | None:
        """Return why SQL would get this text wrong if it cast it or put it in order, if that is so."""
        if name not in self.text_columns or self.usual_type(name) != pl.String:  # a JSON string is just a string
            return None
        spelling = self.spelling(name)
        if not spelling.is_respelled:
            return self.ambiguity(name)
        return (
            f'column "{name}" is read as text, and SQL would misread the spelling of its numbers or dates; '
            f"give it a type with {Option('types')}, or else give to_date() a pattern"
        )

    def typed(self, names: Iterable[str] | None = None) -> pl.LazyFrame:
        """Return these columns, or all, with confirmed types."""
        wanted = self.columns if names is None else list(names)
        self.confirm(self.text_columns.intersection(wanted))
        return self.frame.select(self.value(name).alias(name) for name in wanted)
