"""Exact counts of keys from their stored hashes.

Hashes are counted in place of keys once it is known that no two keys share one. So wherever a hash occurs twice, the
keys are read and compared. The sheet remembers among which groups that has been done.
"""

from __future__ import annotations

import hashlib
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dqdl.engines.polars.accumulator import Accumulate, Accumulator
from dqdl.engines.polars.key_counts import COUNT, commonest, counted, key_frame, summed, top_counts
from dqdl.frames.columns import detached
from dqdl.incremental.groups import FileGroup, GroupReader
from dqdl.incremental.key_files import HashCounts, KeyFile, MergedCounts, among, merge
from dqdl.incremental.key_hashes import Hashes, hash_keys
from dqdl.incremental.measures import StoredMeasure, sound
from dqdl.incremental.recipes import NotReusableError, name_of
from dqdl.incremental.store import Sheet, StateStore
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.requests import REPEATS_SHOWN, Frequencies, Repeats, Request

_HASH = "hash"
_SAMPLE_ROWS = 10_000
_KEY_BYTES_HELD = 2**26  # past these, a group's repeated keys are picked out in a second pass
_MOST_HASHES_HELD = 2**26
_MOSTLY_DISTINCT = 0.98
_MOST_KEYS_COMPARED = 250_000  # past these, a scan of the whole column is quicker
_FEW_KEYS = 100_000  # of one group. If it has no more, all are held, which spares reading it again
_NONE = np.empty(0, np.uint64)


class KeyPicker(Accumulator):
    """Finds the keys that have some hashes. Its answer has each with its _HASH and COUNT."""

    def __init__(self, keys: tuple[Expr, ...], salt: bytes, wanted: Hashes) -> None:
        self.inputs, self._salt = keys, salt
        self._wanted = wanted
        self._found: list[pl.DataFrame] = []

    def add(self, rows: int, *values: pl.Series) -> None:
        self.pick(_hashed(values, self._salt))

    def pick(self, keys: pl.DataFrame) -> None:
        picked = _with_hashes(keys, self._wanted)
        self._found.append(detached(picked) if COUNT in picked else counted(picked))
        if sum(map(len, self._found[1:])) > _MOST_KEYS_COMPARED:
            self._found = [summed(self._found)]

    def answer(self) -> pl.DataFrame:
        return summed(self._found) if self._found else pl.DataFrame(schema={_HASH: pl.UInt64, COUNT: pl.Int64})


class GroupKeys(NamedTuple):
    rows: int
    counts: HashCounts
    keys: pl.DataFrame | None  # as from a KeyPicker: at least those that repeat. None if they are too many


class KeyHasher(Accumulator):
    def __init__(self, keys: tuple[Expr, ...], salt: bytes) -> None:
        self.inputs, self._salt = keys, salt
        self._rows = self._bytes = 0
        self._hashes, self._counted, self._further = [_NONE], [_NONE], [_NONE]
        self._held: list[pl.DataFrame] = []
        self._counts = HashCounts(_NONE, _NONE, _NONE)
        self._picker: KeyPicker | None = None

    def add(self, rows: int, *values: pl.Series) -> None:
        if self._picker:
            self._picker.add(rows, *values)
            return
        keys = _hashed(values, self._salt)
        self._rows += rows
        self._hashes.append(keys[_HASH].to_numpy())
        if COUNT in keys:
            repeated = keys.filter(pl.col(COUNT) > 1)
            self._counted.append(repeated[_HASH].to_numpy())
            self._further.append((repeated[COUNT] - 1).cast(pl.UInt64).to_numpy())
        self._bytes += int(keys.estimated_size())
        self._held = [*self._held, keys] if self._bytes <= _KEY_BYTES_HELD else []
        self.is_full = sum(map(len, self._hashes)) > _MOST_HASHES_HELD

    def needs_another_pass(self) -> bool:
        if self._picker or self.is_full:
            return False
        self._counts = counts = HashCounts.of(np.concatenate(self._hashes), self._counted, self._further)
        self._hashes = []
        if len(counts.repeated) > _FEW_KEYS:
            return False
        wanted = counts.distinct if self._held and len(counts.distinct) <= _FEW_KEYS else counts.repeated
        self._picker = KeyPicker(self.inputs, self._salt, wanted)
        for keys in self._held if len(wanted) else ():
            self._picker.pick(keys)
        return bool(len(wanted)) and not self._held

    def answer(self) -> GroupKeys:
        return GroupKeys(self._rows, self._counts, self._picker.answer() if self._picker else None)


def _hashed(values: Sequence[pl.Series], salt: bytes) -> pl.DataFrame:
    """Return the keys with their _HASH. If they often repeat, each comes once, and then with its COUNT."""
    keys = key_frame(values)
    sample = keys.head(_SAMPLE_ROWS)
    rows = counted(keys) if sample.n_unique() < _MOSTLY_DISTINCT * sample.height else keys
    return rows.insert_column(keys.width, pl.Series(_HASH, hash_keys(rows.select(keys.columns), salt)))


def _with_hashes(keys: pl.DataFrame, hashes: Hashes) -> pl.DataFrame:
    return keys.filter(keys[_HASH].is_in(pl.Series(hashes).implode()))


class StoredRepeats(StoredMeasure):
    request: Frequencies

    def __init__(self, request: Frequencies, store: StateStore, sheet: Sheet, reader: GroupReader) -> None:
        super().__init__(request, store, sheet)
        self._reader, self._salt = reader, bytes.fromhex(sheet.salt)
        self.asked = Accumulate(request.keys, partial(KeyHasher, request.keys, self._salt), where=request.where)
        self._files: dict[str, KeyFile] = {}
        self._leaders: dict[str, pl.DataFrame] = {}  # the commonest keys of each group that was read
        self._known, self._known_groups = pl.DataFrame(), set[str]()  # all the keys of some of those groups
        self._lock = threading.Lock()
        self._shared = _NONE
        self.groups: Sequence[FileGroup] = ()  # once it has answered
        for group, (_, checksum) in sheet.states.items():
            with suppress(OSError):
                self._files[group] = KeyFile(store.folder / sheet.key_files[group], checksum)
        sheet.keep_only(self._files)

    def keep(self, group: FileGroup, found: GroupKeys) -> None:
        if found.keys is None:
            raise self.store.give_up(self.sheet)
        self._require_no_collision(found.keys)
        path = self.store.new_key_file(self.sheet, found.counts.size)
        checksum = found.counts.write(path)
        self._files[group.name] = KeyFile(path, checksum)
        self.sheet.states[group.name], self.sheet.key_files[group.name] = [found.rows, checksum], path.name
        self._leaders[group.name] = detached(top_counts(found.keys, REPEATS_SHOWN))
        with self._lock:
            if found.keys.height == len(found.counts.distinct) and self._known.height <= _MOST_KEYS_COMPARED:
                self._known = self._with_keys(self._known, found.keys.drop(COUNT))
                self._known_groups.add(group.name)

    def answer(self, groups: Sequence[FileGroup]) -> Repeats:
        try:
            if (merged := merge([self._files[group.name] for group in groups], _MOST_KEYS_COMPARED)) is None:
                raise NotReusableError
            self._shared = merged.shared
            compared = self._confirm(groups)
        except OSError:
            self.is_void = True
            raise
        self.sheet.confirmed, self.groups = [group.name for group in groups], groups
        rows = sum(self.sheet.states[group.name][0] for group in groups)
        entropy = -math.fsum(keys * count / rows * math.log(count / rows) for count, keys in merged.repeats.items())
        in_repeats = sum(count * keys for count, keys in merged.repeats.items())
        self.lacks_values = bool(in_repeats) and len(self._leaders) < len(groups)
        shown = self._commonest([compared, *self._leaders.values()], merged) if in_repeats else ()
        return Repeats.of(rows, merged.repeats.total(), in_repeats, entropy, shown)

    def shared_in(self, group: FileGroup) -> Hashes:
        """Return the hashes of the group's keys that other groups have too."""
        if not len(self._shared):
            return _NONE
        shorter, longer = sorted([self._shared, self._files[group.name].read().distinct], key=len)
        return among(shorter, longer)

    def keys_of(self, group: FileGroup, hashes: Hashes) -> pl.DataFrame:
        """Return the group's keys that have these hashes, in the columns of `key_frame`."""
        return self._picked(group, hashes).drop(_HASH)

    def _confirm(self, groups: Sequence[FileGroup]) -> pl.DataFrame:
        """Compare the keys of each hash that a new group shares: in every new group, and in one old one that has it."""
        confirmed = set(self.sheet.confirmed)
        new = [group for group in groups if group.name not in confirmed]
        if not (new and len(self._shared)):
            return pl.DataFrame()
        compared = _with_hashes(self._known, self._shared) if self._known.height else self._known
        for group in (group for group in new if group.name not in self._known_groups):
            compared = self._with_keys(compared, self._picked(group, self.shared_in(group)))
        open_hashes = np.sort(compared[_HASH].to_numpy()) if compared.height else _NONE
        for group in reversed(groups):
            if len(open_hashes) and group.name in confirmed:
                hashes = among(self.shared_in(group), open_hashes)
                compared = self._with_keys(compared, self._picked(group, hashes))
                open_hashes = np.setdiff1d(open_hashes, hashes, assume_unique=True)
        return compared

    def _with_keys(self, known: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
        if not (known.height and keys.height):
            return known if known.height else keys
        return self._require_no_collision(pl.concat([known, keys]).unique())

    def _picked(self, group: FileGroup, hashes: Hashes) -> pl.DataFrame:
        if not len(hashes):
            return pl.DataFrame()
        if group.name in self._known_groups:
            return _with_hashes(self._known, hashes)
        inputs = self.request.keys
        request = Accumulate(inputs, partial(KeyPicker, inputs, self._salt, hashes), where=self.request.where)
        found = self._reader.measure(group, [request])[request]
        if not isinstance(found, pl.DataFrame) or found.height != len(hashes):
            self.is_void = True
            raise NotReusableError
        return self._require_no_collision(found.drop(COUNT))

    def _require_no_collision(self, keys: pl.DataFrame) -> pl.DataFrame:
        if keys[_HASH].n_unique() < keys.height:
            self.is_void = True  # the next check draws another salt
            raise NotReusableError
        return keys

    @staticmethod
    def _commonest(seen: Iterable[pl.DataFrame], merged: MergedCounts) -> tuple[tuple[object, int], ...]:
        """Return the commonest of the keys that were read, each with its rows in the whole table."""
        frames = [keys for keys in seen if keys.height]
        if not frames:
            return ()
        totals = pl.DataFrame({_HASH: merged.shared, "total": merged.shared_rows.astype(np.int64)})
        keys = pl.concat(frames, how="diagonal").unique(_HASH).join(totals, on=_HASH, how="left")
        rows = pl.coalesce(keys[name] for name in ("total", COUNT) if name in keys).alias(COUNT)
        repeated = keys.select(pl.exclude(_HASH, "total", COUNT), rows).filter(pl.col(COUNT) > 1)
        return commonest(repeated, REPEATS_SHOWN)


def count_with_repeats(
    request: Request[Any], repeats: Mapping[ex.Repeated, StoredRepeats], sheet: Sheet, reader: GroupReader
) -> int:
    """Count rows by a test on repeated keys. A group's count holds while it shares the same keys with the others."""
    groups, *others = (measure.groups for measure in repeats.values())
    if any(each != groups for each in others):
        raise NotReusableError

    def count(group: FileGroup) -> int:
        shared = {test: measure.shared_in(group) for test, measure in repeats.items()}
        sharing = name_of(
            [(repeats[test].sheet.salt, hashlib.sha256(shared[test].data).hexdigest()) for test in shared]
        )
        if sheet.states.get(group.name, [None])[0] != sharing:
            local, tables = request, dict[str, Table]()
            for test in (test for test, hashes in shared.items() if len(hashes)):
                alias, keys = f"\0shared {len(tables)}", repeats[test].keys_of(group, shared[test])
                tables[alias] = Table(alias, keys.lazy())
                elsewhere = ex.InTable(test.keys, alias, tuple(map(ex.Field, keys.columns)))
                local = _replaced(local, test, test | (ex.IsTrue(test.among) & elsewhere))
            sheet.states[group.name] = [sharing, sound(reader.measure(group, [local], tables)[local])]
        return int(sheet.states[group.name][1])

    sheet.keep_only({group.name for group in groups})
    return sum(reader.each(count, groups))


def _replaced(holder: Any, old: Expr, new: Expr) -> Any:
    return new if holder == old else ex.with_expressions(holder, lambda part: _replaced(part, old, new))
