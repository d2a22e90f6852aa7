"""A table that stays on its server, and the parts of it that can be copied."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

import polars as pl

from dqdl.errors import SourceError
from dqdl.frames.dtypes import from_polars
from dqdl.sources.databases.address import DatabaseAddress, no_table_named, quoted
from dqdl.sources.databases.casts import ANY_DECIMAL, cast_columns
from dqdl.sources.databases.sessions import DatabaseColumn, QueryError, Session, one_snapshot, session_for
from dqdl.sources.python_rows import with_mixed_columns
from dqdl.sources.table import Table
from dqdl.storage.failures import UnreadableError
from dqdl.storage.listing import StoredFile
from dqdl.vocabulary.types import MAX_DECIMAL_DIGITS, DataType

ALIAS = "t"
_SAMPLE_ROWS = 1_000
_SCALE = "char_length(trim(TRAILING '0' FROM concat(abs({0}) - floor(abs({0}))))) - 2"


class RefusedQueryError(SourceError):
    """A QueryError, with the name of its table."""


class DatabaseTable:
    """A `TableInfo` whose columns have the types that a copy would give them.

    Those can depend on the values: a number of no fixed scale has that of its longest fraction, and a column with an
    odd value, such as the date `infinity`, is text. So a type is presumed until `confirm` has looked.
    """

    files: Sequence[StoredFile] = ()
    places: Sequence[str] = ()

    def __init__(self, address: DatabaseAddress, session: Session, columns: Sequence[DatabaseColumn]) -> None:
        self.address, self.name = address, str(address)
        self.server, self.counts_characters, self._quote = session.title, session.counts_characters, session.quote
        self.notes: Sequence[str] = ()
        self.condition = ""  # on the alias `t`, if it stands for only some of the server's rows
        self._declared = {each.name: each for each in columns}
        self._scales = {each.name: 0 for each in columns if each.dtype is ANY_DECIMAL}
        self._confirmed: set[str] = set()
        self._with_odd_values: dict[str, Table] = {}

    @staticmethod
    def open(address: DatabaseAddress) -> DatabaseTable:
        with one_snapshot():
            session = session_for(address)
            if not address.table:
                raise no_table_named(session.table_names())
            table = DatabaseTable(address, session, session.columns(address.quoted_table(session.quote)))
            if table._scales:
                first = f"(SELECT * FROM {table.relation()} LIMIT {_SAMPLE_ROWS}) AS {ALIAS}"
                table._widen_scales(list(table._scales), first)
        return table

    def __repr__(self) -> str:
        return f"<DatabaseTable {self.name}>"

    @property
    def columns(self) -> list[str]:
        return list(self._declared)

    def column(self, name: str) -> DatabaseColumn:
        """Return the column with its present type. Its `is_unfit` is left only while that type is in doubt."""
        found = self._declared[name]
        if name in self._scales:
            scale = min(self._scales[name], MAX_DECIMAL_DIGITS)
            is_unfit = f"({{0}} <> round({{0}}, {scale}) OR abs({{0}}) >= {10 ** (MAX_DECIMAL_DIGITS - scale)})"
            found = found._replace(
                dtype=pl.Decimal(MAX_DECIMAL_DIGITS, scale), is_unfit=is_unfit.replace("{0}", found.value)
            )
        return found._replace(is_unfit="") if name in self._confirmed else found

    def outline(self) -> Table:
        """Return a table with these columns and no row."""
        return Table(self.name, pl.LazyFrame(schema={name: self.column(name).dtype for name in self._declared}))

    def has_odd_values(self, name: str) -> bool:
        """Return whether `confirm` has found that only a copy can tell what the column's values mean."""
        return name in self._with_odd_values

    def reference(self, name: str, alias: str = ALIAS) -> str:
        return f"{alias}.{quoted(self._declared[name].name, self._quote)}"

    def relation(self, alias: str = ALIAS) -> str:
        """Return the table as it stands after FROM."""
        whole = self.address.quoted_table(self._quote)
        if not self.condition:
            return f"{whole} AS {alias}"
        selected = ", ".join(map(self.reference, self._declared)) or "1"
        return f"(SELECT {selected} FROM {whole} AS {ALIAS} WHERE {self.condition}) AS {alias}"

    def limited(self, condition: str) -> DatabaseTable:
        """Return the rows that meet a condition in the server's SQL."""
        table = self._twin()
        table.condition = f"({self.condition}) AND ({condition})" if self.condition else condition
        return table

    def renamed(self, names: Sequence[str]) -> DatabaseTable:
        """Return the table with these names for its columns, in order."""
        table, new = self._twin(), dict(zip(self._declared, names, strict=True))
        table._declared = {new[old]: each for old, each in self._declared.items()}
        table._scales = {new[old]: scale for old, scale in self._scales.items()}
        return table

    def selected(self, names: Sequence[str]) -> DatabaseTable:
        table = self._twin()
        table._declared = {name: self._declared[name] for name in names}
        table._scales = {name: scale for name, scale in self._scales.items() if name in names}
        return table

    def with_scales(self, least: Mapping[str, int]) -> DatabaseTable:
        """Return the table with at least these scales for its numbers of no fixed scale."""
        table = self._twin()
        table._scales = {name: max(scale, least.get(name, 0)) for name, scale in self._scales.items()}
        return table

    def _twin(self) -> DatabaseTable:
        table = copy(self)
        table._scales, table._confirmed, table._with_odd_values = dict(self._scales), set(), {}
        return table

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Lend the database's session, and name this table in what goes wrong."""
        try:
            with one_snapshot():
                yield session_for(self.address)
        except UnreadableError as error:
            kind = RefusedQueryError if isinstance(error, QueryError) else SourceError
            raise kind(f"cannot read {self.name}: {error}", error.detail) from None

    def query(self, text: str, **options: Any) -> list[tuple[Any, ...]]:
        with self.session() as session:
            return session.rows(text, **options)

    def count(self) -> int:
        return int(self.query(f"SELECT count(*) FROM {self.relation()}")[0][0])

    def is_as_opened(self) -> bool:
        """Return whether the server still has these columns, of the same types."""
        with self.session() as session:
            present = session.columns(self.address.quoted_table(self._quote))
        return all(each in present for each in self._declared.values())

    def copy(self, names: Iterable[str] | None = None, where: str = "") -> Table:
        """Copy these columns, or all, of the rows that meet a condition in the server's SQL.

        Those rows' types should have been confirmed. A number then has the scale that it has in the other rows.
        """
        wanted = self.columns if names is None else list(names)
        declared = {name: self._declared[name].dtype for name in wanted}
        cast = partial(cast_columns, declared=declared, least_scales=self._scales)
        with self.session() as session:
            frame, notes = session.copy(self._values(wanted), f"FROM {self.relation()}{_where(where)}", cast)
        return with_mixed_columns(Table(self.name, frame, notes=(*self.notes, *notes)))

    def copy_query(self, names: Sequence[str], where: str = "") -> str:
        """Return what `copy` asks for."""
        selected = ", ".join(value for value, _ in self._values(names).values()) or "1"
        return f"SELECT {selected} FROM {self.relation()}{_where(where)}"

    def _values(self, names: Sequence[str]) -> Mapping[str, tuple[str, pl.DataType]]:
        columns = ((name, self._declared[name]) for name in names)
        return {name: (each.value.format(self.reference(name)), each.dtype) for name, each in columns}

    def confirm(self, names: Iterable[str], where: str = "") -> bool:
        """Test these columns' types on every row, or on those that meet a condition. Return whether one changed."""
        doubted = [name for name in dict.fromkeys(names) if self.column(name).is_unfit]
        if unfit := self._unfit(doubted, where):
            self._widen_scales([name for name in unfit if name in self._scales], self.relation())
            for name in self._unfit(unfit, ""):
                self._with_odd_values[name] = self.copy([name])
                self._with_odd_values[name].confirm([name])
        self._confirmed.update(unfit if where else doubted)
        return bool(unfit)

    def _unfit(self, names: Sequence[str], where: str) -> list[str]:
        if not names:
            return []
        tests = (self.column(name).is_unfit.format(self.reference(name)) for name in names)
        counts = ", ".join(f"count(CASE WHEN {test} THEN 1 END)" for test in tests)
        (found,) = self.query(f"SELECT {counts} FROM {self.relation()}{_where(where)}", is_strict=False)
        return [name for name, count in zip(names, found, strict=True) if count]

    def _widen_scales(self, names: Sequence[str], relation: str) -> None:
        if names:
            longest = ", ".join(f"max({_SCALE.format(value)})" for value, _ in self._values(names).values())
            (found,) = self.query(f"SELECT {longest} FROM {relation}")
            self._scales |= {
                name: max(self._scales[name], scale or 0) for name, scale in zip(names, found, strict=True)
            }

    def data_type(self, name: str) -> DataType:
        copied = self._with_odd_values.get(name)
        return copied.data_type(name) if copied else from_polars(self.column(name).dtype)

    def usual_data_type(self, name: str) -> DataType:
        copied = self._with_odd_values.get(name)
        return copied.usual_data_type(name) if copied else self.data_type(name)

    def is_written(self, name: str) -> bool:
        return False

    def is_converted(self, name: str) -> bool:
        return False

    def ambiguity(self, name: str) -> str | None:
        copied = self._with_odd_values.get(name)
        return copied.ambiguity(name) if copied else None

    def count_odd(self, name: str) -> int:
        copied = self._with_odd_values.get(name)
        return copied.count_odd(name) if copied else 0

    def require_readable(self) -> None:
        """A table that cannot be read shows it when the fault's requests are run on a copy."""


def _where(condition: str) -> str:
    return f" WHERE {condition}" if condition else ""
