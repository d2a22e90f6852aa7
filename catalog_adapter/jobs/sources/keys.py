"""The rows of a source that are new by its bookmark keys."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import reduce

import polars as pl

from catalog_adapter.jobs.definition.model import OnChange, Source
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.engines.rowwise import read_like, selected, summarised
from catalog_adapter.jobs.errors import RefusalError
from catalog_adapter.jobs.naming import column_named
from catalog_adapter.jobs.state.ledger import Bookmark, Window
from catalog_adapter.jobs.steps.casts import exact
from dqdl.engines.polars.row_files import flat
from dqdl.names import find_column
from dqdl.numbers import counted
from dqdl.sources.columns import column
from dqdl.sources.naming import distinct
from dqdl.sources.table import Table
from dqdl.suggest import listed

Keys = dict[str, str]
"""Key columns, each with a value as text."""

_IDENTITY = "\0identity"
_DIGEST_BYTES = 9


class KeyedRows:
    """A source's rows, in the order of its bookmark keys.

    Rows above the last loaded keys are new. Among those with the very same keys, or within the `lookback`, the
    bookmark's window tells which have been loaded.
    """

    def __init__(
        self,
        engine: RowEngine,
        table: Table,
        source: Source,
        row_key: Sequence[str],
        on_change: OnChange,
        loaded: Callable[[], Table | None],
    ) -> None:
        """`row_key` is the key of the targets, if all have one, and `loaded` gives the rows of one of them."""
        self._engine, self.whole, self._lookback = engine, table, source.lookback
        self._on_change, self._loaded, self._has_row_key = on_change, loaded, bool(row_key)
        self._keys = [column_named(table, name) for name in source.bookmark_keys]
        found = [name for each in row_key if (name := find_column(each, table.columns))]
        self._row_key = found if len(found) == len(row_key) else []
        self._require_placed()
        # Keys are compared as values. Their characters travel beside them, and the other columns stay as they are.
        keys = [name for name in dict.fromkeys([*self._keys, *self._row_key]) if name in table.inferred_columns]
        self._texts = dict(zip(keys, distinct([*table.columns, *keys])[len(table.columns) :], strict=True))
        values = {name: column(name) for name in table.columns} | {self._texts[name]: column(name) for name in keys}
        values |= {name: (table.usual_value if name in self._keys else table.value)(name) for name in keys}
        self._values = [value.alias(name) for name, value in values.items()]
        self._typed = selected(table, self._values)

    def last_keys(self) -> Keys:
        last = summarised(self._typed, list(map(column, self._keys)), lambda rows: rows.top_k(1, by=pl.all()))
        return {series.name: _spelled(series) for series in last} if last.height else {}

    def has_rows_above(self, keys: Keys) -> bool:
        return bool(summarised(self._typed, [self._above(keys).alias("above")], pl.LazyFrame.sum).item())

    def new(self, bookmark: Bookmark, until: Keys) -> tuple[Table, Bookmark]:
        """Return the rows up to these keys that the bookmark lacks, and the bookmark once it has them."""
        if bookmark.keys and list(bookmark.keys) != self._keys:
            raise RefusalError(f"its bookmark is on {listed(list(bookmark.keys))}; reset it to use other keys")
        if not until:
            return self._as_read(self._engine.filter(self._typed, pl.lit(value=False))), bookmark
        rows = self._engine.filter(self._typed, self._above(bookmark.keys) & ~self._above(until))
        if bookmark.keys and (late := self._late(bookmark)).height:
            rows = self._engine.stack([self._engine.settled(late.lazy()), rows])
        floor = self._floor(until)
        columns = list(dict.fromkeys([*self._keys, *self._row_key])) if self._row_key else self.whole.columns
        digests = _digests(self._near(until, floor, columns))
        if bookmark.window and (bookmark.keys, bookmark.window.columns) == (until, columns) and self._has_row_key:
            digests = list((Counter(digests) | Counter(_unpacked(bookmark.window))).elements())  # some may be gone
        window = Window(columns, base64.b64encode(b"".join(sorted(digests))).decode(), floor)
        return self._as_read(rows), replace(bookmark, keys=until, window=window)

    def _as_read(self, rows: Table) -> Table:
        stored = selected(rows, (column(self._texts.get(name, name)).alias(name) for name in self.whole.columns))
        return replace(read_like(stored, self.whole), name=self.whole.name)

    def later_of(self, one: Keys, other: Keys) -> Keys:
        if not one or not other or list(other) != self._keys:
            return one or other
        values = pl.select(self._value(key, text).alias(key) for key, text in one.items())
        return one if values.select(self._above(other)).item() else other

    def _late(self, bookmark: Bookmark) -> pl.DataFrame:
        """The rows at or below the bookmark's keys that have come since it was set."""
        window, floor = bookmark.window, self._floor(bookmark.keys)
        columns = window.columns if window else self._keys
        near = self._near(bookmark.keys, floor, columns)
        remembered = self._within(bookmark.keys, window.floor) if window else pl.lit(value=False)
        inside, outside = near.filter(remembered), near.filter(~remembered)
        unseen = self._unseen(inside, window) if window else inside
        return pl.concat([self._absent_from_target(outside), unseen]).drop(_IDENTITY)

    def _unseen(self, rows: pl.DataFrame, window: Window) -> pl.DataFrame:
        left, is_new = Counter(_unpacked(window)), []
        held = left.total()
        for digest in _digests(rows):
            is_new.append(not left[digest])
            left[digest] -= bool(left[digest])
        unseen = rows.filter(pl.Series(is_new, dtype=pl.Boolean))
        if not (unseen.height and left.total()) or self._has_row_key or self._on_change in ("reload", "replace"):
            return unseen
        # Some have gone and others have come, so those may be the same rows with other values.
        if self._on_change == "ignore" or (held == rows.height == 1 and self._keys_are_unique()):
            return unseen.clear()
        raise RefusalError(
            f"of the rows with its last bookmark keys, {left.total():,} changed or went and {unseen.height:,} are new "
            "or changed, and nothing tells which. Run with --on-change reload to load the latter, or --on-change "
            'ignore to load none. A "key" on each target settles this for good'
        )

    def _keys_are_unique(self) -> bool:
        keys = list(map(column, self._keys))
        return summarised(self._typed, keys, pl.LazyFrame.unique).height == self._typed.count()

    def _absent_from_target(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Where a longer lookback reaches below the window, only the target can tell what has been loaded."""
        loaded = self._loaded() if rows.height and self._row_key and self._lookback else None
        if loaded is None or not all(find_column(name, loaded.columns) for name in self._row_key):
            return rows.clear()
        theirs = [exact(loaded, column_named(loaded, name), rows.schema[name]).alias(name) for name in self._row_key]
        return rows.join(summarised(loaded, theirs, pl.LazyFrame.unique), on=self._row_key, how="anti")

    def _near(self, keys: Keys, floor: str | None, columns: Sequence[str]) -> pl.DataFrame:
        """The rows from the floor up to the keys, each with the text by which it is known."""
        stored = self.whole
        present = [name for name in columns if name in stored.stored_schema]
        # 1 and 1.0 are one value, since a later row can turn a column of whole numbers into floats.
        texts = (
            flat(name, stored.stored_schema[name]).cast(pl.String).str.strip_suffix(".0").alias(name)
            for name in present
        )
        table = selected(stored, [*self._values, pl.struct(texts).struct.json_encode().alias(_IDENTITY)])
        is_near = self._within(keys, floor)
        return summarised(table, list(map(column, table.columns)), lambda rows: rows.filter(is_near))

    def _within(self, keys: Keys, floor: str | None) -> pl.Expr:
        if floor is None:
            return pl.all_horizontal(column(key) == self._value(key, text) for key, text in keys.items())
        return (column(self._keys[0]) >= self._value(self._keys[0], floor)) & ~self._above(keys)

    def _above(self, keys: Mapping[str, str]) -> pl.Expr:
        limits = [(column(key), self._value(key, text)) for key, text in keys.items()]
        return reduce(
            lambda later, pair: (pair[0] > pair[1]) | ((pair[0] == pair[1]) & later), reversed(limits), pl.lit(not keys)
        )

    def _floor(self, keys: Keys) -> str | None:
        if self._lookback is None:
            return None
        first, back = self._keys[0], self._lookback
        dtype, last = self._typed.dtype(first), self._value(first, keys[first])
        if isinstance(back, timedelta) and dtype in (pl.Date, pl.Datetime):
            return _spelled(pl.select((last - back).cast(dtype)).to_series())
        if isinstance(back, Decimal) and dtype.is_numeric():
            floor = pl.Series([str(Decimal(keys[first]) - (int(back) if dtype.is_integer() else back))])
            return _spelled(floor.cast(dtype, strict=False).fill_null(0))  # an unsigned key has nothing below 0
        wanted = "a date or a timestamp" if isinstance(back, timedelta) else "a number"
        raise RefusalError(f'its lookback is for {wanted}, and the bookmark key "{first}" is not one')

    def _value(self, key: str, text: str) -> pl.Expr:
        dtype, (count, _, unit) = self._typed.dtype(key), text.partition(" ")
        if isinstance(dtype, pl.Datetime) and unit == dtype.time_unit:
            return pl.lit(int(count), pl.Int64).cast(dtype)
        stored = Table(key, pl.LazyFrame({key: [text]}))
        value = stored.frame.select(exact(stored, key, dtype)).collect().to_series()
        if value.has_nulls():
            raise RefusalError(f'the type of the bookmark key "{key}" has changed; reset the bookmark')
        return pl.lit(value).first()

    def _require_placed(self) -> None:
        """As text, 10 would come before 9. NaN sorts above every number, so no later row would ever be new."""
        table = self.whole
        floats = (table.usual_value(key) for key in self._keys if table.usual_type(key).is_float())
        faults = {
            "null": pl.any_horizontal(table.value(key).is_null() for key in self._keys),
            "not of its column's type": pl.any_horizontal(map(table.is_odd, self._keys)),
            "NaN or infinite": pl.any_horizontal(pl.lit(value=False), *(~key.is_finite() for key in floats)),
        }
        counts = summarised(table, [each.alias(name) for name, each in faults.items()], pl.LazyFrame.sum)
        for name, count in counts.row(0, named=True).items():
            if count:
                raise RefusalError(f"a bookmark key is {name} in {counted(count, 'row')}, which no run could place")
        for ambiguity in filter(None, map(table.ambiguity, self._keys)):
            raise RefusalError(f"a bookmark key cannot be put in order: {ambiguity}")


def _digests(rows: pl.DataFrame) -> list[bytes]:
    return [hashlib.blake2b(text.encode(), digest_size=_DIGEST_BYTES).digest() for text in rows[_IDENTITY]]


def _unpacked(window: Window) -> list[bytes]:
    packed = base64.b64decode(window.digests)
    return [packed[at : at + _DIGEST_BYTES] for at in range(0, len(packed), _DIGEST_BYTES)]


def _spelled(value: pl.Series) -> str:
    if isinstance(value.dtype, pl.Datetime):  # as a count, which needs no zone
        return f"{value.to_physical().item()} {value.dtype.time_unit}"
    return str(value.cast(pl.String).item())
