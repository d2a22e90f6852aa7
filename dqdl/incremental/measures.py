"""How each kind of request is stored for a group of files, and answered from all the groups."""

from __future__ import annotations

import json
import threading
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Sized
from functools import reduce
from typing import Any, cast

from dqdl.engines.polars.key_counts import COUNT, top_counts
from dqdl.engines.polars.states import KeysState, empty_state
from dqdl.errors import RuleError
from dqdl.incremental.groups import FileGroup
from dqdl.incremental.recipes import NotReusableError
from dqdl.incremental.store import Sheet, StateStore
from dqdl.vocabulary.measurements import Measurement, SegmentStates, shaped
from dqdl.vocabulary.requests import Commonest, Count, Request, ValueTally
from dqdl.vocabulary.segments import MOST_SEGMENTS, Segment, as_segment
from dqdl.vocabulary.states import State, StateOf, from_stored, to_stored

_MOST_SEGMENTS_A_GROUP = 2_000
_MOST_VALUES_TALLIED = 100_000


class StoredMeasure(ABC):
    """A request, with the sheet of its states. Any method may raise NotReusableError."""

    asked: Request[Any]  # of a group's rows
    is_void = False  # whether its states have proved to be of no use
    lacks_values = False  # whether its answer leaves out offending values, which are in files that were not read

    def __init__(self, request: Any, store: StateStore, sheet: Sheet) -> None:
        self.request, self.store, self.sheet = request, store, sheet

    @abstractmethod
    def keep(self, group: FileGroup, found: Any) -> None:
        """Put in the sheet what was found in a group. Several threads may do so at once."""

    @abstractmethod
    def answer(self, groups: Sequence[FileGroup]) -> object:
        """Return the whole table's answer. The groups are in order, and have every file once."""

    def _require_few(self, segments: Sized, most: int) -> None:
        if len(segments) > most:
            raise self.store.give_up(self.sheet)


class StoredSummary(StoredMeasure):
    """A request whose state is a few numbers, or a few for each segment."""

    def __init__(self, request: Request[Any], store: StateStore, sheet: Sheet) -> None:
        super().__init__(request, store, sheet)
        self.asked = StateOf(request)
        self._may_hold_values = not isinstance(Measurement.of(request).request, Count)

    def keep(self, group: FileGroup, found: State) -> None:
        self._require_few(_by_segment(found), _MOST_SEGMENTS_A_GROUP)
        stored = found.to_json()
        if self._may_hold_values:
            stored = group.masked(json.dumps(stored).encode(), self.sheet.salt).hex()
        self.sheet.states[group.name] = stored

    def answer(self, groups: Sequence[FileGroup]) -> object:
        empty = empty_state(self.request)
        states = (empty.from_json(self._stored(group)) for group in groups)
        whole = reduce(type(empty).merge, states, empty)
        self._require_few(_by_segment(whole), MOST_SEGMENTS)
        return whole.answer(self.request)

    def _stored(self, group: FileGroup) -> Any:
        stored = self.sheet.states[group.name]
        return json.loads(group.masked(bytes.fromhex(stored), self.sheet.salt)) if self._may_hold_values else stored


class StoredTally(StoredMeasure):
    """The offending rows of a rule, perhaps by segment. Their number is stored and their values are not."""

    def __init__(self, request: Request[Any], store: StateStore, sheet: Sheet) -> None:
        super().__init__(request, store, sheet)
        self.asked, self._bare = StateOf(request), cast("Commonest", Measurement.of(request).request)
        self._lock = threading.Lock()
        self._values: defaultdict[Segment, KeysState] = defaultdict(KeysState)

    def keep(self, group: FileGroup, found: State) -> None:
        states = _by_segment(found)
        self._require_few(states, _MOST_SEGMENTS_A_GROUP)
        counts = [[to_stored(segment), *_rows_and_nulls(state)] for segment, state in states.items()]
        self.sheet.states[group.name] = [each for each in counts if each[1]]
        with self._lock:
            for segment, state in states.items():
                values = self._values[segment].merge(state)
                if values.rows.height > _MOST_VALUES_TALLIED:
                    values = KeysState(top_counts(values.rows.drop_nulls(), _MOST_VALUES_TALLIED // 100))
                self._values[segment] = values

    def answer(self, groups: Sequence[FileGroup]) -> object:
        rows, nulls = Counter[Segment](), Counter[Segment]()
        for stored, its_rows, its_nulls in (each for group in groups for each in self.sheet.states[group.name]):
            rows[segment := as_segment(from_stored(stored))] += its_rows
            nulls[segment] += its_nulls
        self._require_few(rows, MOST_SEGMENTS)
        tallies = {}
        for segment in rows:
            seen = cast("ValueTally", self._values[segment].answer(self._bare))
            has_all = seen.rows - seen.nulls == rows[segment] - nulls[segment]
            self.lacks_values |= not has_all
            tallies[segment] = ValueTally(rows[segment], nulls[segment], seen.values, exact=has_all)
        return shaped(self.request, tallies, ValueTally(0, 0, (), exact=True))


def sound(found: object) -> Any:
    """Return a group's answer. A fault is left for the whole table to meet again, and to tell as any check does."""
    if isinstance(found, RuleError):
        raise NotReusableError
    return found


def _by_segment(state: State) -> Mapping[Segment, Any]:
    return state.states if isinstance(state, SegmentStates) else {(): state}


def _rows_and_nulls(state: KeysState) -> tuple[int, int]:
    if state.rows.is_empty():
        return 0, 0
    rows = int(state.rows[COUNT].sum())
    return rows, rows - int(state.rows.drop_nulls()[COUNT].sum())
