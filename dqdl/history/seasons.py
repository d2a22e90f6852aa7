"""Daily and weekly patterns. Times are days since 1970, oldest first, and end with the time to forecast."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

CYCLES = 8
"""How many days, or weeks, a pattern is learned from."""
RUNS_FOR_WEEKS = 14
"""With fewer, one outlier would pass for the habit of its weekday."""
SLOTS_A_DAY = (1, 2, 3, 4, 6, 8, 12, 24, 48, 96)
SUMMER_TIMES = ("Europe/Berlin", "America/Chicago", "Australia/Sydney")
"""One zone for each common calendar of daylight saving."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Cycle(NamedTuple):
    """A day or a week, cut into equal slots."""

    days: int
    slots_a_day: int

    def cells(self, times: Floats) -> Integers:
        """Return each time's place in a table with a row per cycle, whose last cell holds the last time.

        The table has as many rows as the times fill, up to `CYCLES`. Earlier times have negative places.
        """
        slots = np.floor(times * self.slots_a_day - self._edge(times)).astype(np.int64)
        rows = min((slots[-1] - slots[0]) // self.slots + 1, CYCLES)
        cells: Integers = slots - slots[-1] + rows * self.slots - 1
        return cells

    @property
    def slots(self) -> int:
        return self.days * self.slots_a_day

    def _edge(self, times: Floats) -> float:
        """Return where slots begin: on the clock's own marks, unless jitter would then throw runs across the edge."""
        usual = np.exp(2j * np.pi * times[-100:] * self.slots_a_day).mean()
        phase = float(np.angle(usual)) / (2 * np.pi)
        clearance = 0.25 if self.slots_a_day == 1 else 0.5  # a run that is hours late still belongs to its date
        if abs(usual) < 0.5 or abs(phase) > clearance:
            return 0.0
        return phase - clearance if phase > -0.05 else phase + clearance


Season = tuple[Cycle, ...]
"""Cycles whose effects add up."""


def possible_seasons(times: Floats) -> list[Season]:
    """Return the seasons that runs at these times could reveal, simplest first."""
    span = times[-1] - times[0]
    gaps = np.diff(times[-100:])
    spacing = max(middle(gaps), 1 / SLOTS_A_DAY[-1])
    slots = min(SLOTS_A_DAY, key=lambda count: abs(np.log(count * spacing)))
    day, weekdays, week = Cycle(1, slots), Cycle(7, 1), Cycle(7, slots)
    seasons: list[Season] = [()]
    if slots > 1 and span > 1.5:
        seasons.append((day,))
    if span < 8 or len(times) <= RUNS_FOR_WEEKS:
        return seasons
    seasons.append((weekdays,))
    if slots > 1:
        # Scheduled runs fill every slot of the week, which also shows at what hour their weekend begins.
        scheduled = middle(np.abs(gaps - spacing)) < spacing / 3
        seasons += [(day, week)] if scheduled else [(day, weekdays), (day, week)]
    return seasons


def summer_clocks(times: Floats) -> Iterator[Floats]:
    """Yield the same times on each wall clock that was put forward or back among them."""
    for name in SUMMER_TIMES:
        if (shifted := _on_wall_clock(times, ZoneInfo(name))) is not None:
            yield shifted


def _on_wall_clock(times: Floats, zone: ZoneInfo) -> Floats | None:
    def saving(time: float) -> float:
        return ((_EPOCH + timedelta(days=time)).astimezone(zone).dst() or timedelta()) / timedelta(days=1)

    before, after = saving(times[0]), saving(times[-1])
    if before == after:
        return None
    change = bisect_left(times, True, key=lambda time: saving(time) == after)
    return np.concatenate([times[:change] + before, times[change:] + after])


def seasonal_effects(season: Season, times: Floats, values: Floats) -> Floats:
    """Return what the season adds at each time, learned from the other cycles so that no value explains itself."""
    effects = np.zeros(len(times))
    for cycle in season:
        cells = cycle.cells(times)
        table = _tabulate(cycle, cells, values - effects[:-1])
        rows, slots = np.divmod(cells, cycle.slots)
        effects += _mean_of_other_rows(_without_level(table))[np.maximum(rows, 0), slots]
    return effects


def idle_times(times: Floats, values: Floats) -> NDArray[np.bool_] | None:
    """Return which times fall in slots that are always zero, as a shop's Sundays are, or None if none are."""
    zero = values == 0
    if zero.sum() < 2 or (~zero).sum() < 4:
        return None
    for season in possible_seasons(times)[1:]:
        cycle = season[-1]
        slots = cycle.cells(times) % cycle.slots
        runs, zeros = (np.bincount(slots[:-1], weights, cycle.slots) for weights in (None, zero))
        idle = ((zeros >= 2) & (zeros > runs / 2))[slots]
        if (idle[:-1] != zero).sum() <= min(zero.sum(), (~zero).sum()) / 4:
            return np.asarray(idle)
    return None


def middle(values: Floats) -> float:
    """Return the median, several times faster than NumPy's on a short array."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _row_medians(table: Floats) -> Floats:
    """Return the median of each row's known cells; NaN for a row that has none."""
    ordered = np.sort(table, axis=1)
    known, rows = np.isfinite(table).sum(axis=1), np.arange(len(table))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


def _tabulate(cycle: Cycle, cells: Integers, values: Floats) -> Floats:
    size, cells = cells[-1] + 1, cells[:-1]
    recent = (cells >= 0) & (cells < size)
    sums, counts = (np.bincount(cells[recent], weights, size) for weights in (values[recent], None))
    return (sums / np.where(counts, counts, np.nan)).reshape(-1, cycle.slots)


def _without_level(table: Floats) -> Floats:
    """Take out trend and changes of level by median polish, and blank the outliers."""
    growth = np.diff(table, axis=0)
    if np.isnan(growth).all():
        return np.full_like(table, np.nan)
    ramp = np.arange(table.size).reshape(table.shape) / table.shape[1]
    table = table - middle(growth[np.isfinite(growth)]) * ramp
    pattern = _slot_medians(table - _row_medians(table)[:, None])
    table = table - _running_median((table - pattern).ravel()).reshape(table.shape)
    surprise = np.abs(table - _slot_medians(table))
    ordinary = np.sort(surprise[np.isfinite(surprise)])
    return np.where(surprise <= 4 * ordinary[int(0.8 * (len(ordinary) - 1))] + 1e-12, table, np.nan)


def _slot_medians(table: Floats) -> Floats:
    """Return the median of each slot.

    Of two middle values, the one nearer to no effect is taken: the other may be an outlier.
    """
    tiebreak = np.where(np.isfinite(table).sum(axis=0) % 2, np.nan, 0)
    return _row_medians(np.vstack([table, tiebreak]).T)


def _running_median(values: Floats, reach: int = 3) -> Floats:
    padded = np.concatenate([np.full(reach, np.nan), values, np.full(reach, np.nan)])
    return _row_medians(padded[np.arange(len(values))[:, None] + np.arange(2 * reach + 1)])


def _mean_of_other_rows(table: Floats) -> Floats:
    known = np.isfinite(table)
    filled = np.where(known, table, 0)
    return np.asarray((filled.sum(axis=0) - filled) / np.maximum(known.sum(axis=0) - known, 1))
