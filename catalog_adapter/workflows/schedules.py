"""When a cron expression fires. A library finds the times on the wall clock, and the zone makes them instants."""

from __future__ import annotations

import re
from calendar import FRIDAY
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

from aws_croniter import AwsCroniter
from aws_croniter.exceptions import AwsCroniterExpressionError
from cronsim import CronSim, CronSimError

from dqdl.common.immutables import frozen
from dqdl.errors import UsageError

_WRAPPED = re.compile(r"cron\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_STEP = re.compile(r"(?<![^,])(?:\*|([0-9]{1,4})(?:-([0-9]{1,4}))?)/([1-9][0-9]*)")
_LONGEST_CLOCK_CHANGE = timedelta(hours=3)
_FORMS = "write AWS's six fields as cron(30 6 ? * MON-FRI *), or the usual five bare, as 30 6 * * 1-5"


@frozen
class Schedule:
    fields: tuple[str, ...]  # six are AWS's, in which Sunday is 1; five are Unix's, in which it is 0
    zone: tzinfo = UTC

    @classmethod
    def parse(cls, text: str, zone: tzinfo = UTC) -> Schedule:
        wrapped = _WRAPPED.fullmatch(text.strip())
        fields = (wrapped[1] if wrapped else text).upper().split()
        # The two number the weekdays differently, so neither is guessed at.
        if len(fields) != (6 if wrapped else 5):
            raise UsageError(_FORMS)
        schedule = cls(tuple(fields), zone)
        try:
            first = next(schedule._wall_times(datetime(1970, 1, 1)), None)
        except (CronSimError, AwsCroniterExpressionError, ValueError) as error:
            raise UsageError(str(error).replace(".One", ". One")) from None
        if first is None:
            raise UsageError("no date fits it")
        return schedule

    def __str__(self) -> str:
        text = " ".join(self.fields)
        return f"cron({text}) {self.zone}" if len(self.fields) == 6 else f"{text} {self.zone}"

    def after(self, moment: datetime) -> datetime | None:
        """Return the first firing later than `moment`, in UTC, or None once its years are over."""
        moment = moment.astimezone(UTC)
        # Where the clocks are about to go back, earlier times on the wall are still to come.
        offsets = (each.astimezone(self.zone).utcoffset() for each in (moment, moment + _LONGEST_CLOCK_CHANGE))
        start = moment.replace(tzinfo=None) + min(offset or timedelta() for offset in offsets)
        coming: list[datetime] = []
        for wall_time in self._wall_times(start):
            instants = self._instants(wall_time)
            coming += [instant for instant in instants if instant > moment]
            if instants[0] > moment:
                break
        return min(coming, default=None)

    def firings(self, after: datetime) -> Iterator[datetime]:
        while firing := self.after(after):
            yield (after := firing)

    def _wall_times(self, after: datetime) -> Iterator[datetime]:
        return CronSim(" ".join(self.fields), after) if len(self.fields) == 5 else _aws_times(self.fields, after)

    def _instants(self, wall_time: datetime) -> list[datetime]:
        """Return when a local time fires: a skipped one as the clocks land, a repeated one once unless hourly."""
        while True:
            first, second = (wall_time.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
            if first <= second:
                return [first, second] if self.fields[1] in ("*", "*/1", "0/1", "0-23") else [first]
            wall_time += timedelta(minutes=1)


def _aws_times(fields: tuple[str, ...], after: datetime) -> Iterator[datetime]:
    """The library lacks LW, a bare L for the week's last day, and steps in the last two fields."""
    minute, hour, day, month, weekday, year = fields
    weekday = "SAT" if weekday == "L" else _without_steps(weekday, 1, 7)
    cron = AwsCroniter(f"{minute} {hour} {day.replace('LW', 'L')} {month} {weekday} {_without_steps(year, 1970, 2199)}")
    moment = after.replace(tzinfo=UTC)
    while moment.year <= cron.years[-1]:
        if found := cron.get_next(moment)[0]:
            past_friday = max(0, found.weekday() - FRIDAY) if day == "LW" else 0
            yield found.replace(tzinfo=None) - timedelta(days=past_friday)
        moment = found or moment + timedelta(days=28)  # it gives up early on a rare date, such as 29 February


def _without_steps(field: str, lowest: int, highest: int) -> str:
    def listed(found: re.Match[str]) -> str:
        return ",".join(map(str, range(int(found[1] or lowest), int(found[2] or highest) + 1, int(found[3]))))

    return _STEP.sub(listed, field)
