"""A column, and the ways in which a rule can read it: as it is, as text, as numbers or as times."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dqdl.common.names import find_column, unknown
from dqdl.common.options import Option
from dqdl.errors import RuleError
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import PRIMARY, Convert, Expr, Field, IsNull, OnText, View
from dqdl.vocabulary.types import DOUBLE, STRING, TIMESTAMP, DataType, Kind


class RuleColumn(NamedTuple):
    engine: Engine
    table: str
    name: str  # as the rule calls it, so that a metric keeps its history when the data changes the name's case
    column: str
    path: tuple[str, ...] = ()
    hides_odd_values: bool = False

    @property
    def actual_name(self) -> str:
        return ".".join((self.column, *self.path))

    @property
    def type(self) -> DataType:
        """On a text file this can cost a pass over the column, so ask only where it matters."""
        found = (self.engine.usual_type if self.hides_odd_values else self.engine.column_type)(self.table, self.column)
        for name in self.path:
            found = dict(found.fields)[name]
        return found

    @property
    def is_mixed(self) -> bool:
        """Whether its `type` is text only because of odd values."""
        return self.engine.usual_type(self.table, self.column) != self.engine.column_type(self.table, self.column)

    def usual(self) -> RuleColumn:
        """Return the column with the type that it has apart from its odd values, whose `value` is then null."""
        return self._replace(hides_odd_values=True) if self.is_mixed else self

    def key(self) -> Expr:
        """Return the value for telling which rows are the same. No odd value equals another value."""
        return Field(self.column, view=View.KEY) if self.is_mixed else self.value()

    @property
    def is_written(self) -> bool:
        return self.engine.is_written(self.table, self.column)

    @property
    def ambiguity(self) -> str | None:
        return self.engine.ambiguity(self.table, self.column)

    @property
    def holds_text(self) -> bool:
        return self.is_written or self.hides_odd_values or self.type.kind is Kind.TEXT

    @property
    def stored(self) -> Expr:
        """As the user would find it in the data."""
        return Field(self.column, self.path, View.WRITTEN if self.is_written else View.VALUE)

    @property
    def is_null(self) -> Expr:
        return IsNull(self.stored)

    def value(self) -> Expr:
        """Return the values as the column's `type`."""
        if self.hides_odd_values:
            return Field(self.column, view=View.USUAL)
        return self.stored if self.type.kind is Kind.TEXT else Field(self.column, self.path)

    def require_characters(self) -> None:
        """Raise if a rule on the characters of the column's numbers or dates would not see those of its files."""
        if self.is_written and self.engine.is_converted(self.table, self.column):
            raise RuleError(
                f'the rule needs the characters of column "{self.name}", but its files write their numbers or dates in '
                f"different ways, so it was put in the standard spelling; check such files apart, or keep their "
                f"characters with {Option('types', {self.column: 'string'})}"
            )

    def text(self) -> Expr:
        if self.holds_text:
            self.require_characters()
            return self.stored
        if self.type.kind is Kind.INTEGER:
            return Convert(self.stored, self.type, STRING)
        raise self.unfit("text")

    def plain(self, wanted: str) -> Expr:
        """Return trimmed text in standard spelling, to be read as what is `wanted`."""
        if not self.holds_text:
            raise self.unfit(wanted)
        if cause := self.ambiguity:
            raise RuleError(cause)
        return OnText("trim", Field(self.column, self.path, View.VALUE if self.path else View.PLAIN))

    def number(self) -> tuple[Expr, DataType]:
        """Return the values as numbers, and their type. Null also where text is not a number."""
        if self.type.is_number:
            return self.value(), self.type
        return Convert(self.plain("numbers"), STRING, DOUBLE), DOUBLE

    def instant(self) -> Expr:
        """Return the values as timestamps. Null also where text is not a date or timestamp."""
        usual = self.usual()
        if usual.type.is_time:
            return Convert(usual.value(), usual.type, TIMESTAMP)
        if usual.type.is_number:
            raise usual.unfit("dates")
        return Convert(self.plain("dates"), STRING, TIMESTAMP)

    def unfit(self, wanted: str) -> UnfitColumnError:
        return UnfitColumnError(f'column "{self.name}" holds {self.type.name} values, and the rule needs {wanted}')


class UnfitColumnError(RuleError):
    """The column's type does not suit the rule."""


def find(engine: Engine, table: str, name: str) -> RuleColumn:
    """Return the column of this name. A dotted name reaches into a struct, unless a column has that very name."""
    columns = engine.column_names(table)
    if (found := find_column(name, columns)) is not None:
        return RuleColumn(engine, table, found if "`" in name else name, found)
    for head, rest in _splits(name):
        if (found := find_column(head, columns)) is not None:
            path = _find_path(rest, engine.column_type(table, found))
            if path is not None:
                return RuleColumn(engine, table, name, found, path)
    what = "column" if table == PRIMARY else f"{table} column"
    if len(alike := [column for column in columns if column.casefold() == name.casefold()]) > 1:
        raise RuleError(f'"{name}" could be the {what} "{alike[0]}" or "{alike[1]}"; write it in the same case')
    raise RuleError(unknown(what, name, columns))


def _find_path(name: str, struct: DataType) -> tuple[str, ...] | None:
    fields = dict(struct.fields)
    if (found := find_column(name, fields)) is not None:
        return (found,)
    for head, rest in _splits(name):
        if (found := find_column(head, fields)) is not None and (path := _find_path(rest, fields[found])):
            return (found, *path)
    return None


def _splits(name: str) -> Iterator[tuple[str, str]]:
    return ((name[:at], name[at + 1 :]) for at, character in enumerate(name) if character == ".")
