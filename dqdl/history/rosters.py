"""Which segments a dataset has had, so that a run can tell those that are new and those that have vanished."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from dqdl.history.records import Point, Series, StoredMetric

_RUNS_NEEDED = 3
_RUNS_COMPARED = 10
_REGULAR_SHARE = 0.8
_RUNS_MISSED = 7  # after which a segment is taken to have closed


class Roster(NamedTuple):
    """The names of the segments that one run found, by some columns."""

    columns: tuple[str, ...]
    present: Sequence[str]
    new: Sequence[str] = ()
    vanished: Sequence[str] = ()

    @property
    def series(self) -> Series:
        return Series("Dataset.*.SegmentCount", f"by {', '.join(self.columns)}")

    @property
    def measurement(self) -> StoredMetric:
        return StoredMetric(self.series, len(self.present), detail={"segments": list(self.present)})

    def compared(self, earlier: Callable[[Series, int], Sequence[Point]]) -> Roster:
        """Return the roster with its changes. No segment is new in the first run."""
        points = earlier(self.series, _RUNS_COMPARED + _RUNS_MISSED)
        runs = [set((point.detail or {}).get("segments", ())) for point in points]
        known = set().union(*runs)
        new = [name for name in self.present if name not in known] if runs else []
        vanished = sorted(name for name in known.difference(self.present) if _is_regular(name, runs))
        return self._replace(new=new, vanished=vanished)


def _is_regular(name: str, runs: Sequence[Collection[str]]) -> bool:
    """Whether the segment came in nearly every run until it stopped, and has not been away for long. Newest first."""
    seen = [name in run for run in runs]
    missed = seen.index(True)
    before = seen[missed : missed + _RUNS_COMPARED]
    times, since_first = sum(before), len(before) - before[::-1].index(True)
    is_steady = times >= min(_RUNS_NEEDED, len(before)) and times >= _REGULAR_SHARE * since_first
    return is_steady and missed < min(times, _RUNS_MISSED)
