"""The rows of a source that are new by its bookmark keys."""

from __future__ import annotations

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import read_like, selected, summarised
from catalog_adapter.jobs.definition.model import OnChange, Source
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.sources.key_order import key_value, require_order
from catalog_adapter.jobs.sources.key_texts import spelled, stored_key
from catalog_adapter.jobs.sources.settled_rows import FindUnfetched, Naming, SettledRows
from catalog_adapter.jobs.state.ledger import Bookmark, Window
from catalog_adapter.jobs.steps.casts import exact
from catalog_adapter.runtime.advice import IGNORE, RELOAD, RESET, Message
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import distinct, find_column, listed
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.frames.columns import column
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table

if TYPE_CHECKING:
    from dqdl.sources.databases.table import DatabaseTable

Keys = dict[str, str]
"""Key columns, each with a value as text."""

_IDENTITY = "\0identity"
_LOADED_AT, _IS_LOADED = "\0loaded at", "\0is loaded"
_DIGEST_BYTES = 9


class Taken(NamedTuple):
    rows: Table
    bookmark: Bookmark  # once they are loaded
    members: str  # digests of those among which more may come


class Overlooked(NamedTuple):
    """Rows that have come below a bookmark's window, where no run looks for new ones."""

    rows: int  # at the least
    lookback: Option | None  # that would reach them

    @property
    def news(self) -> str:
        return f"at least {counted(self.rows, 'row')} came late, with keys below its bookmark"

    @property
    def refusal(self) -> Message:
        looking = f'give the source {self.lookback} and each target a "key", or ' if self.lookback else ""
        return Message.of(
            f"{self.news}. To load such rows, {looking}empty the targets and run ",
            RESET.later,
            ". To go on without them, run with ",
            IGNORE,
        )


class KeyedRows:
    """A source's rows, in the order of its bookmark keys.

    Rows above the last loaded keys are new. Among those with the very same keys, or within the `lookback`, the
    bookmark's window tells which have been loaded. Below the window, `SettledRows` tells whether any have come.
    """

    def __init__(
        self,
        engine: RowEngine,
        table: Table,
        source: Source,
        target_keys: Sequence[Sequence[str]],
        bookmark: Bookmark,
        on_change: OnChange,
        loaded: Callable[[Table], Table | None],
        server: DatabaseTable | None,
        unfetched: FindUnfetched,
        known_rows: Path,
        *,
        takes_updates: bool,
        can_overlap: bool,
    ) -> None:
        """`target_keys` has the key of each target that it feeds, or none, and `loaded` looks keys up in the first.

        With a `server`, the table may lack that one's rows below `lowest_open_key`, which `unfetched` finds.
        `known_rows` is the folder of the hashes that the bookmark names. If it `can_overlap`, as the extracts in a
        folder can, a row that is there twice is not new.
        """
        row_key = target_keys[0] if target_keys and all(target_keys) else ()
        self._server, self._takes_updates = server, takes_updates
        self._engine, self.whole, self._lookback = engine, table, source.lookback
        self._on_change, self._loaded, self._has_row_key = on_change, loaded, bool(row_key)
        self._keys = [column_named(table, name) for name in source.bookmark_keys]
        self._row_key = _columns_of(row_key, table)
        # Targets with different keys hold different things, and none of those need be a row of the source.
        declared = {frozenset(map(str.lower, each)): each for each in target_keys if each}
        shared_key = _columns_of(next(iter(declared.values())), table) if len(declared) == 1 else []
        self._identity = list(dict.fromkeys([*self._keys, *self._row_key])) if self._row_key else table.columns
        for name in self._keys:
            require_order(table, name, bookmark.keys.get(name))
        # Keys are compared as values. Their characters travel beside them, and the other columns stay as they are.
        inferred = (name for name in (*self._row_key, *shared_key) if name in table.inferred_columns)
        keys = list(dict.fromkeys([*self._keys, *inferred]))
        self._texts = dict(zip(keys, distinct([*table.columns, *keys])[len(table.columns) :], strict=True))
        values = {name: column(name) for name in table.columns} | {self._texts[name]: column(name) for name in keys}
        values |= {name: key_value(table, name) if name in self._keys else table.value(name) for name in keys}
        self._values = [value.alias(name) for name, value in values.items()]
        self._typed = selected(table, self._values)
        identity = (self._identity if shared_key else table.columns) if can_overlap else []
        naming = Naming(self._keys, list(dict.fromkeys([*self._keys, *shared_key])), identity)
        self._settled = SettledRows(
            self._typed, naming, self._is_settled, bookmark, known_rows, unfetched if server else None
        )

    @cached_property
    def last_keys(self) -> Keys:
        last = summarised(self._typed, list(map(column, self._keys)), lambda rows: rows.top_k(1, by=pl.all()))
        return {series.name: spelled(series) for series in last} if last.height else {}

    def take(self, bookmark: Bookmark, until: Keys, members: str | None = None) -> Taken:
        """Return the rows up to these keys that the bookmark lacks.

        Where more rows may come among them, only the `members` that were there at first are taken, or what they were
        mended to. The others stay new.
        """
        if bookmark.keys and list(bookmark.keys) != self._keys:
            raise RefusalError(f"its bookmark is on {listed(list(bookmark.keys))}; reset it to use other keys")
        if not until:
            return Taken(self._as_read(self._engine.filter(self._typed, pl.lit(value=False))), bookmark, "")
        # Rows near the last keys are known one by one, by digests. The others are known by their keys alone.
        floor = self._floor(until) if until != bookmark.keys or not bookmark.window else self._lowest(bookmark)
        is_near = self._within(until, floor)
        near = self._near(is_near, self._identity)
        late = self._late(bookmark) if bookmark.keys else near.clear()
        # Of the new rows that are near, later deliveries may own some. Late rows below the floor cannot wait for those.
        open_rows = pl.concat([late.filter(is_near), near.filter(self._above(bookmark.keys))])
        chosen = _chosen(_digests(open_rows), members)
        small = pl.concat([late.filter(~is_near), open_rows.filter(chosen)]).drop(_IDENTITY)
        rows = self._engine.filter(self._typed, self._above(bookmark.keys) & ~self._above(until) & ~is_near)
        if small.height:
            rows = self._engine.stack([rows, self._engine.settled(small.lazy())])
        # The next window has every near row but those that were left.
        left = Counter(_digests(open_rows.filter(~chosen)))
        digests = Counter(_digests(near)) - left
        if bookmark.window and (bookmark.keys, bookmark.window.columns) == (until, self._identity):
            known = Counter(_unpacked(bookmark.window.digests))
            if self._has_row_key or digests <= known:  # rows that have gone from the source may come back
                digests |= known
        moved = replace(bookmark, keys=until, window=Window(self._identity, _packed(digests.elements()), floor))
        return Taken(self._as_read(rows), moved, _packed(_digests(open_rows.filter(chosen))))

    def overlooked(self, bookmark: Bookmark, *, has_pending: bool) -> Overlooked | None:
        """Return what has come below the bookmark's window, and is out of its lookback's reach."""
        if list(bookmark.keys) != self._keys:
            return None
        late = Table("late", self._late(bookmark).lazy())
        is_idle = not (has_pending or late.count()) and self.later_of(self.last_keys, bookmark.keys) == bookmark.keys
        if not (found := self._settled.newcomers(bookmark, late, is_idle=is_idle)):
            return None
        if self._has_row_key and not self._row_key:  # a step renames the key, so no lookback could look it up
            return Overlooked(found.rows, None)
        last = pl.select(self._value(self._keys[0], bookmark.keys[self._keys[0]])).item()
        return Overlooked(found.rows, _lookback_between(found.lowest, last))

    def is_recorded(self, bookmark: Bookmark) -> bool:
        return self._settled.is_recorded(bookmark)

    def recorded(self, bookmark: Bookmark) -> Bookmark:
        """Return the bookmark with a record of the rows up to its keys, whose hashes this writes."""
        if list(bookmark.keys) != self._keys:
            return bookmark
        return self._settled.recorded(bookmark, self._in_window(bookmark))

    def _in_window(self, bookmark: Bookmark) -> pl.Expr:
        return self._within(bookmark.keys, bookmark.window.floor if bookmark.window else None)

    def _is_settled(self, bookmark: Bookmark) -> pl.Expr:
        return ~self._above(bookmark.keys) & ~self._in_window(bookmark)

    def held_back(self, before: Bookmark, after: Bookmark, accepted: Table) -> Bookmark:
        """Return the bookmark with a window that reaches down to the last of these rows, which passed the gates.

        A rejected row may have a key far in the future. The rows that then come below it must still be new.
        """
        first, window = self._keys[0], after.window
        if window is None or not (name := find_column(first, accepted.columns)):
            return after
        top = summarised(accepted, [exact(accepted, name, self._typed.dtype(first))], pl.LazyFrame.max).to_series()
        if not top.has_nulls() and top.item() >= pl.select(self._value(first, after.keys[first])).item():
            return after
        floors = [] if top.has_nulls() else [self._floor({first: spelled(top)}) or spelled(top)]
        floors += [self._lowest(before) or before.keys[first]] if before.keys else []
        if not floors:
            floors = [spelled(summarised(self._typed, [column(first)], pl.LazyFrame.min).to_series())]
        floor = max(floors, key=lambda text: pl.select(self._value(first, text)).item())
        is_known = self._within(after.keys, window.floor)
        below = self._near(self._within(after.keys, floor) & ~is_known, window.columns)
        known = _unpacked(window.digests) + _digests(below)
        return (
            replace(after, window=Window(window.columns, _packed(known), floor))
            if self._is_below(floor, window)
            else after
        )

    def _is_below(self, floor: str, window: Window) -> bool:
        first = self._keys[0]
        return window.floor is None or bool(
            pl.select(self._value(first, floor) < self._value(first, window.floor)).item()
        )

    def _lowest(self, bookmark: Bookmark) -> str | None:
        """The floor of the bookmark's window, or that of the lookback if it reaches further."""
        floor, window = self._floor(bookmark.keys), bookmark.window
        return floor if window is None or (floor is not None and self._is_below(floor, window)) else window.floor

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
        window, is_near = bookmark.window, self._within(bookmark.keys, self._lowest(bookmark))
        near = self._near(is_near, window.columns if window else self._identity)
        remembered = self._within(bookmark.keys, window.floor) if window else pl.lit(value=False)
        inside, outside = near.filter(remembered), near.filter(~remembered)
        late = pl.concat([self._absent_from_target(outside), self._unseen(inside, window) if window else inside])
        return late.with_columns(self._identity_of(self._identity, self._texts))

    def _unseen(self, rows: pl.DataFrame, window: Window) -> pl.DataFrame:
        left, is_new = Counter(_unpacked(window.digests)), []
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
        raise RefusalError.advising(
            f"of the rows with its last bookmark keys, {left.total():,} changed or went and {unseen.height:,} are new "
            "or changed, and nothing tells which. Run with ",
            RELOAD,
            " to load the latter, or ",
            IGNORE,
            ' to load none. A "key" on each target settles this for good',
        )

    def _keys_are_unique(self) -> bool:
        keys = list(map(column, self._keys))
        every = self._server.copy(self._keys) if self._server else self._typed
        return summarised(every, keys, pl.LazyFrame.unique).height == every.count()

    def _absent_from_target(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows that the target lacks. Below the window, only it can tell what has been loaded."""
        if not (rows.height and self._row_key and self._lookback):
            return rows.clear()
        loaded = self._loaded(Table("keys", rows.lazy().select(map(column, self._row_key))))
        if not loaded or not all(find_column(name, loaded.columns) for name in self._row_key):
            return rows.clear()
        theirs = [exact(loaded, column_named(loaded, name), rows.schema[name]).alias(name) for name in self._row_key]
        first = self._keys[0]
        if self._takes_updates and first not in self._row_key and (name := find_column(first, loaded.columns)):
            theirs.append(exact(loaded, name, rows.schema[first]).alias(_LOADED_AT))
        else:
            theirs.append(pl.lit(None, rows.schema[first]).alias(_LOADED_AT))
        keys = list(map(column, self._row_key))
        held = summarised(loaded, theirs, lambda each: each.group_by(keys).max())
        pairs = rows.join(held.with_columns(pl.lit(value=True).alias(_IS_LOADED)), on=self._row_key, how="left")
        return pairs.filter(column(_IS_LOADED).is_null() | (column(first) > column(_LOADED_AT))).drop(
            _LOADED_AT, _IS_LOADED
        )

    def _near(self, condition: pl.Expr, columns: Sequence[str]) -> pl.DataFrame:
        """The rows that meet the condition, each with the text by which it is known."""
        table = selected(self.whole, [*self._values, self._identity_of(columns, {})])
        return summarised(table, list(map(column, table.columns)), lambda rows: rows.filter(condition))

    def _identity_of(self, columns: Sequence[str], held_as: Mapping[str, str]) -> pl.Expr:
        """1 and 1.0 are one value, since a later row can turn a column of whole numbers into floats."""
        schema = self.whole.stored_schema
        texts = (
            flat(held_as.get(name, name), schema[name]).cast(pl.String).str.strip_suffix(".0").alias(name)
            for name in columns
            if name in schema
        )
        return pl.struct(texts).struct.json_encode().alias(_IDENTITY)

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
        first = self._keys[0]
        return _looked_back(first, keys[first], self._typed.dtype(first), self._lookback)

    def _value(self, key: str, text: str) -> pl.Expr:
        return stored_key(key, text, self._typed.dtype(key))


def _columns_of(key: Sequence[str], table: Table) -> list[str]:
    """Return none unless the table has every column of the key."""
    found = [name for each in key if (name := find_column(each, table.columns))]
    return found if len(found) == len(key) else []


def lowest_open_key(bookmark: Bookmark, dtype: pl.DataType, lookback: timedelta | Decimal | None) -> Any:
    """Return the value of the first key below which no row can be new."""
    (key, last), *_ = bookmark.keys.items()
    texts = [last, _looked_back(key, last, dtype, lookback), bookmark.window and bookmark.window.floor]
    return min(pl.select(stored_key(key, text, dtype)).item() for text in texts if text)


def _looked_back(key: str, text: str, dtype: pl.DataType, back: timedelta | Decimal | None) -> str | None:
    if back is None:
        return None
    last = stored_key(key, text, dtype)
    if isinstance(back, timedelta) and dtype in (pl.Date, pl.Datetime):
        return spelled(pl.select((last - back).cast(dtype)).to_series())
    if isinstance(back, Decimal) and dtype.is_numeric():
        floor = pl.Series([str(Decimal(text) - (int(back) if dtype.is_integer() else back))])
        return spelled(floor.cast(dtype, strict=False).fill_null(0))  # an unsigned key has nothing below 0
    wanted = "a date or a timestamp" if isinstance(back, timedelta) else "a number"
    raise RefusalError(f'its lookback is for {wanted}, and the bookmark key "{key}" is not one')


def _lookback_between(lowest: Any, last: Any) -> Option | None:
    if isinstance(last, date):
        return Option("lookback", f"{max(1, math.ceil((last - lowest) / timedelta(days=1)))}d")
    return Option("lookback", max(1, math.ceil(last - lowest))) if isinstance(last, int | float | Decimal) else None


def _digests(rows: pl.DataFrame) -> list[bytes]:
    return [hashlib.blake2b(text.encode(), digest_size=_DIGEST_BYTES).digest() for text in rows[_IDENTITY]]


def _chosen(digests: Sequence[bytes], members: str | None) -> pl.Series:
    """Return a mask of the members. Each one that is gone is taken to have been mended to the first other row."""
    if members is None:
        return pl.Series([True] * len(digests), dtype=pl.Boolean)
    left, chosen = Counter(_unpacked(members)), []
    for digest in digests:
        chosen.append(left[digest] > 0)
        left[digest] -= chosen[-1]
    for at in [at for at, each in enumerate(chosen) if not each][: left.total()]:
        chosen[at] = True
    return pl.Series(chosen, dtype=pl.Boolean)


def _packed(digests: Iterable[bytes]) -> str:
    return base64.b64encode(b"".join(sorted(digests))).decode()


def _unpacked(text: str) -> list[bytes]:
    packed = base64.b64decode(text)
    return [packed[at : at + _DIGEST_BYTES] for at in range(0, len(packed), _DIGEST_BYTES)]
