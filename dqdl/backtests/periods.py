"""The calendar of batches that are days, weeks, months, quarters or years. All of it is in UTC."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from dqdl.backtests.records import BatchLabel, Period
from dqdl.common.numbers import counted

_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_GAPS_NAMED = 3


def period_label(start: date, period: Period) -> BatchLabel:
    """Return the label of the period that starts on this day."""
    return BatchLabel(_name(start, period), start, start, datetime.combine(_shifted(start, period, 1), time.min, UTC))


def gap_notes(labels: Sequence[BatchLabel], period: Period) -> list[str]:
    """Name the periods between the batches that have no rows, since no rule gets to see those."""
    starts = sorted({label.start for label in labels if label.start})
    steps = ((before, _apart(before, after, period)) for before, after in pairwise(starts))
    gaps = [(_shifted(before, period, 1), apart - 1) for before, apart in steps if apart > 1]
    if not gaps:
        return []
    named = [
        _name(first, period) + (f" to {_name(_shifted(first, period, missing - 1), period)}" if missing > 1 else "")
        for first, missing in gaps[:_GAPS_NAMED]
    ]
    total = counted(sum(missing for _, missing in gaps), period)
    return [f"No rows, and so no check, for {total}: {', '.join(named)}{' and others' if gaps[_GAPS_NAMED:] else ''}"]


def _name(start: date, period: Period) -> str:
    day = start.isoformat()
    return {"month": day[:7], "quarter": f"{day[:4]}-Q{(start.month + 2) // 3}", "year": day[:4]}.get(period, day)


def _shifted(start: date, period: Period, periods: int) -> date:
    """Return the start of a later period. Data uses 9999-12-31 for "never", and nothing comes after that."""
    try:
        if period in _DAYS:
            return start + timedelta(days=_DAYS[period] * periods)
        year, month = divmod(start.year * 12 + start.month - 1 + _MONTHS[period] * periods, 12)
        return date(year, month + 1, 1)
    except (OverflowError, ValueError):
        return date.max


def _apart(before: date, after: date, period: Period) -> int:
    if period in _DAYS:
        return (after - before).days // _DAYS[period]
    return ((after.year - before.year) * 12 + after.month - before.month) // _MONTHS[period]
