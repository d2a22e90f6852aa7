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
from functools import cache, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import read_like, selected, summarised
from catalog_adapter.jobs.definition.model import OnChange, Source
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.sources import key_ranges
from catalog_adapter.jobs.sources.key_order import key_value, require_order
from catalog_adapter.jobs.sources.key_ranges import HIGH, LOW, ROWS, Ranges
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
_SLOW_TO_GROUP = 500_000  # rows; a server counts them all several times as fast as it does by ranges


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
    bookmark's window tells which have been loaded. Below the window, its ranges tell whether any have come.
    """

    def __init__(
        self,
        engine: RowEngine,
        table: Table,
        source: Source,
        row_key: Sequence[str],
        bookmark: Bookmark,
        on_change: OnChange,
        loaded: Callable[[Table], Table | None],
        server: DatabaseTable | None = None,
        unfetched: Callable[[pl.Series], Ranges | None] = lambda cuts: None,
        *,
        takes_updates: bool = False,
    ) -> None:
        """`row_key` is the key of the targets, if all have one, and `loaded` looks keys up in one of them.

        With a `server`, the table may lack that one's rows below `lowest_open_key`. `unfetched` counts those.
        """
        self._server, self._takes_updates = server, takes_updates
        self._engine, self.whole, self._lookback = engine, table, source.lookback
        self._on_change, self._loaded, self._has_row_key = on_change, loaded, bool(row_key)
        self._keys = [column_named(table, name) for name in source.bookmark_keys]
        found = [name for each in row_key if (name := find_column(each, table.columns))]
        self._row_key = found if len(found) == len(row_key) else []
        self._identity = list(dict.fromkeys([*self._keys, *self._row_key])) if self._row_key else table.columns
        for name in self._keys:
            require_order(table, name, bookmark.keys.get(name))
        # Keys are compared as values. Their characters travel beside them, and the other columns stay as they are.
        keys = list(dict.fromkeys([*self._keys, *(name for name in self._row_key if name in table.inferred_columns)]))
        self._texts = dict(zip(keys, distinct([*table.columns, *keys])[len(table.columns) :], strict=True))
        values = {name: column(name) for name in table.columns} | {self._texts[name]: column(name) for name in keys}
        values |= {name: key_value(table, name) if name in self._keys else table.value(name) for name in keys}
        self._values = [value.alias(name) for name, value in values.items()]
        self._typed = selected(table, self._values)
        self._count_unfetched = unfetched
        self._unfetched = cache(lambda: unfetched(self._cuts_of(self._stored_ranges(bookmark))))

    def last_keys(self) -> Keys:
        last = summarised(self._typed, list(map(column, self._keys)), lambda rows: rows.top_k(1, by=pl.all()))
        return {series.name: _spelled(series) for series in last} if last.height else {}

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
        """Compare the rows below the bookmark's window with its ranges."""
        before = self._stored_ranges(bookmark)
        if before is None or (not has_pending and self._is_at_rest(bookmark, before)):
            return None
        cuts = before[LOW]
        gains = key_ranges.gains(before, self._ranges(bookmark, cuts, before))
        if gains.height:  # a lookback that has been made longer may find them
            found = Table("late", self._late(bookmark).lazy())
            gains = key_ranges.less(gains, key_ranges.ranges_of(found, self._settled_key(bookmark), cuts))
        if not gains.height or self._are_all_loaded(bookmark, gains):
            return None
        if self._has_row_key and not self._row_key:  # a step renames the key, so no lookback could look it up
            return Overlooked(int(gains[ROWS].sum()), None)
        last = pl.select(self._value(self._keys[0], bookmark.keys[self._keys[0]])).item()
        return Overlooked(int(gains[ROWS].sum()), _lookback_between(gains[LOW][0], last))

    def _is_at_rest(self, bookmark: Bookmark, before: Ranges) -> bool:
        """Whether a large table in a server has no new row, and as many older ones as it had.

        The ranges then stay as they are, so the next load still finds a late row that a deletion has made up for.
        """
        if self._server is None or (rows := before[ROWS].sum()) < _SLOW_TO_GROUP:
            return False
        if self.later_of(self.last_keys(), bookmark.keys) != bookmark.keys or self._late(bookmark).height:
            return False
        uncut = self._cuts_of(None)
        fetched = key_ranges.ranges_of(self._typed, self._settled_key(bookmark), uncut)
        unfetched = self._count_unfetched(uncut)
        return unfetched is not None and pl.concat([fetched[ROWS], unfetched[ROWS]]).sum() == rows

    def _are_all_loaded(self, bookmark: Bookmark, ranges: Ranges) -> bool:
        """Whether the target has every row of these ranges, as when rows return that one extract had lacked."""
        if not self._row_key or self._unfetched() is not None:
            return False
        ends = pl.lit(ranges[LOW]).first(), pl.lit(ranges[HIGH]).last()
        is_inside = self._settled_key(bookmark).is_between(*ends)
        rows = summarised(self._typed, list(map(column, self._identity)), lambda rows: rows.filter(is_inside))
        if (loaded := self._holders(rows, self._identity)) is None:
            return False
        held = summarised(loaded, _as_in(rows, loaded, self._identity), pl.LazyFrame.unique)
        return rows.join(held, on=self._identity, how="anti", nulls_equal=True).is_empty()

    def recounted(self, bookmark: Bookmark) -> Bookmark:
        """Return the bookmark with the ranges of the rows that now lie below its window."""
        if list(bookmark.keys) != self._keys:
            return bookmark
        before, key = self._stored_ranges(bookmark), self._settled_key(bookmark)
        if before is not None and before.height:
            key = pl.when(key > pl.lit(before[HIGH]).last()).then(key)
        cuts = pl.concat([self._cuts_of(before), key_ranges.fresh_cuts(self._typed, key)])
        ranges = key_ranges.thinned(self._ranges(bookmark, cuts, before))
        stored = zip(_each_spelled(ranges[LOW]), _each_spelled(ranges[HIGH]), ranges[ROWS], strict=True)
        return replace(bookmark, ranges=list(stored))

    def _ranges(self, bookmark: Bookmark, cuts: pl.Series, before: Ranges | None) -> Ranges:
        key, unfetched = self._settled_key(bookmark), self._unfetched()
        ranges = key_ranges.ranges_of(self._typed, key, cuts)
        if unfetched is not None:
            return key_ranges.combined([ranges, unfetched.cast(ranges.schema)], cuts)
        if before is None:
            return ranges
        grown = key_ranges.gains(before, ranges).filter(pl.col(LOW) <= pl.lit(before[HIGH]).max())
        if not grown.height:
            return ranges
        # Extracts that overlap repeat their rows, and a row that is there twice is not new.
        ends = pl.lit(grown[LOW]).first(), pl.lit(grown[HIGH]).last()
        identity = pl.struct(map(column, self._identity))
        once = key_ranges.distinct_ranges(self._typed, pl.when(key.is_between(*ends)).then(key), identity, cuts)
        return key_ranges.combined([once, ranges.filter(~pl.col(LOW).is_between(*ends))], cuts)

    def _settled_key(self, bookmark: Bookmark) -> pl.Expr:
        """The first key of the rows below the bookmark's window, and null for the others."""
        is_known = self._within(bookmark.keys, bookmark.window.floor if bookmark.window else None)
        return pl.when(~self._above(bookmark.keys) & ~is_known).then(column(self._keys[0]))

    def _stored_ranges(self, bookmark: Bookmark) -> Ranges | None:
        """None if the bookmark has none, or if they no longer fit the key's type."""
        if bookmark.ranges is None or list(bookmark.keys) != self._keys:
            return None
        texts = pl.DataFrame(bookmark.ranges, {LOW: pl.String, HIGH: pl.String, ROWS: pl.Int64}, orient="row")
        ranges = texts.with_columns(_key_values(texts[end], self._typed.dtype(self._keys[0])) for end in (LOW, HIGH))
        return None if ranges.drop_nulls().height < ranges.height or not ranges[LOW].is_sorted() else ranges

    def _cuts_of(self, ranges: Ranges | None) -> pl.Series:
        return pl.Series(LOW, dtype=self._typed.dtype(self._keys[0])) if ranges is None else ranges[LOW]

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
        floors = [] if top.has_nulls() else [self._floor({first: _spelled(top)}) or _spelled(top)]
        floors += [self._lowest(before) or before.keys[first]] if before.keys else []
        if not floors:
            floors = [_spelled(summarised(self._typed, [column(first)], pl.LazyFrame.min).to_series())]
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

    def _holders(self, rows: pl.DataFrame, names: Sequence[str]) -> Table | None:
        """Return the target's rows that may have these rows' keys, if it has the named columns."""
        loaded = self._loaded(Table("keys", rows.lazy().select(map(column, self._row_key))))
        return loaded if loaded and all(find_column(name, loaded.columns) for name in names) else None

    def _absent_from_target(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows that the target lacks. Below the window, only it can tell what has been loaded."""
        is_open = rows.height and self._row_key and self._lookback
        if not is_open or (loaded := self._holders(rows, self._row_key)) is None:
            return rows.clear()
        theirs = _as_in(rows, loaded, self._row_key)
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
        return _key_value(key, text, self._typed.dtype(key))


def lowest_open_key(bookmark: Bookmark, dtype: pl.DataType, lookback: timedelta | Decimal | None) -> Any:
    """Return the value of the first key below which no row can be new."""
    (key, last), *_ = bookmark.keys.items()
    texts = [last, _looked_back(key, last, dtype, lookback), bookmark.window and bookmark.window.floor]
    return min(pl.select(_key_value(key, text, dtype)).item() for text in texts if text)


def _looked_back(key: str, text: str, dtype: pl.DataType, back: timedelta | Decimal | None) -> str | None:
    if back is None:
        return None
    last = _key_value(key, text, dtype)
    if isinstance(back, timedelta) and dtype in (pl.Date, pl.Datetime):
        return _spelled(pl.select((last - back).cast(dtype)).to_series())
    if isinstance(back, Decimal) and dtype.is_numeric():
        floor = pl.Series([str(Decimal(text) - (int(back) if dtype.is_integer() else back))])
        return _spelled(floor.cast(dtype, strict=False).fill_null(0))  # an unsigned key has nothing below 0
    wanted = "a date or a timestamp" if isinstance(back, timedelta) else "a number"
    raise RefusalError(f'its lookback is for {wanted}, and the bookmark key "{key}" is not one')


def _as_in(rows: pl.DataFrame, loaded: Table, names: Sequence[str]) -> list[pl.Expr]:
    """Return a target's columns with the names and types that they have in these rows."""
    return [exact(loaded, column_named(loaded, name), rows.schema[name]).alias(name) for name in names]


def _lookback_between(lowest: Any, last: Any) -> Option | None:
    if isinstance(last, date):
        return Option("lookback", f"{max(1, math.ceil((last - lowest) / timedelta(days=1)))}d")
    return Option("lookback", max(1, math.ceil(last - lowest))) if isinstance(last, int | float | Decimal) else None


def _key_value(key: str, text: str, dtype: pl.DataType) -> pl.Expr:
    count, _, unit = text.partition(" ")
    if isinstance(dtype, pl.Datetime) and unit == dtype.time_unit:
        return pl.lit(int(count), pl.Int64).cast(dtype)
    if (value := _key_values(pl.Series(key, [text]), dtype)).has_nulls():
        raise RefusalError(f'the type of the bookmark key "{key}" has changed; reset the bookmark')
    return pl.lit(value).first()


def _key_values(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Read back what `_each_spelled` wrote, with null for each text that the type cannot hold."""
    if isinstance(dtype, pl.Datetime) and texts.str.ends_with(unit := f" {dtype.time_unit}").all():
        return texts.str.strip_suffix(unit).cast(pl.Int64).cast(dtype)
    stored = Table(texts.name, texts.to_frame().lazy())
    return stored.frame.select(exact(stored, texts.name, dtype).alias(texts.name)).collect().to_series()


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


def _spelled(value: pl.Series) -> str:
    return str(_each_spelled(value).item())


def _each_spelled(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Datetime):  # as a count, which needs no zone
        return values.to_physical().cast(pl.String) + f" {values.dtype.time_unit}"
    return values.cast(pl.String)
