from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from catalog_adapter.workflows.schedules import Schedule
from dqdl.errors import UsageError


def firings(text, after, count, zone="UTC"):
    found = Schedule.parse(text, ZoneInfo(zone)).firings(datetime.fromisoformat(after).replace(tzinfo=UTC))
    return [f"{each:%Y-%m-%d %H:%M}" for each in islice(found, count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [  # from Saturday, 1 March 2025
        ("cron(30 6 ? * MON-FRI *)", ["2025-03-03 06:30", "2025-03-04 06:30"]),
        ("cron(0 0 ? * 1 *)", ["2025-03-02 00:00", "2025-03-09 00:00"]),
        ("0 0 * * 1", ["2025-03-03 00:00", "2025-03-10 00:00"]),
        ("0 0 * * 0", ["2025-03-02 00:00", "2025-03-09 00:00"]),
        ("0 0 * * 7", ["2025-03-02 00:00", "2025-03-09 00:00"]),
        ("0 0 4 * sun", ["2025-03-02 00:00", "2025-03-04 00:00"]),
        ("cron(5/20 * * * ? *)", ["2025-03-01 00:05", "2025-03-01 00:25"]),
        (" Cron( 0  9 ? * fri-sun * ) ", ["2025-03-01 09:00", "2025-03-02 09:00", "2025-03-07 09:00"]),
        ("cron(0 0 L * ? *)", ["2025-03-31 00:00", "2025-04-30 00:00"]),
        ("cron(0 0 L-1 * ? *)", ["2025-03-30 00:00", "2025-04-29 00:00"]),
        ("cron(0 0 ? * L *)", ["2025-03-08 00:00", "2025-03-15 00:00"]),
        ("cron(0 0 ? * 6L *)", ["2025-03-28 00:00", "2025-04-25 00:00"]),
        ("cron(0 0 ? * 2#1 *)", ["2025-03-03 00:00", "2025-04-07 00:00"]),
        ("cron(0 1 1W * ? *)", ["2025-03-03 01:00", "2025-04-01 01:00"]),
        ("cron(0 0 15W * ? *)", ["2025-03-14 00:00", "2025-04-15 00:00", "2025-05-15 00:00", "2025-06-16 00:00"]),
        ("cron(0 0 LW 5,6,8 ? *)", ["2025-05-30 00:00", "2025-06-30 00:00", "2025-08-29 00:00"]),
        ("cron(0 0 ? * 2/2 *)", ["2025-03-03 00:00", "2025-03-05 00:00", "2025-03-07 00:00", "2025-03-10 00:00"]),
        ("cron(0 0 1 1 ? */10)", ["2030-01-01 00:00", "2040-01-01 00:00"]),
        ("cron(0 0 29 2 ? *)", ["2028-02-29 00:00", "2032-02-29 00:00"]),
        ("cron(0 0 ? 2 2#5 *)", ["2044-02-29 00:00"]),
        ("cron(0 0 1 JAN ? 2026-2030/2)", ["2026-01-01 00:00", "2028-01-01 00:00"]),
    ],
)
def test_forms(text, expected):
    assert firings(text, "2025-03-01", len(expected)) == expected


def test_a_schedule_ends_with_its_years():
    assert firings("cron(0 0 1 1 ? 2024,2026)", "2025-03-01", 5) == ["2026-01-01 00:00"]


@pytest.mark.parametrize(
    "text",
    [
        *("daily", "0 0 ? * 1 *", "cron(0 0 * * 1)", "cron(0 0 * * * *)", "cron(60 0 * * ? *)", "cron(0 0 ? * 0 *)"),
        *("cron(0/0 * * * ? *)", "cron(0 0 31 2 ? *)", "0 0 30 2 *", "0 24 * * *", "cron(0 0 1 1 ? 2200)"),
    ],
)
def test_what_is_invalid_ambiguous_or_never_is_refused(text):
    with pytest.raises(UsageError):
        Schedule.parse(text)


@pytest.mark.parametrize("text", ["15,30 2 * * *", "cron(15,30 2 * * ? *)"])
def test_a_skipped_hour_fires_once_as_the_clocks_land(text):
    assert firings(text, "2025-03-29T12:00", 2, "Europe/Berlin") == ["2025-03-30 01:00", "2025-03-31 00:15"]


@pytest.mark.parametrize("text", ["30 2 * * *", "cron(30 2 * * ? *)"])
def test_a_doubled_hour_fires_once(text):
    assert firings(text, "2025-10-25T12:00", 2, "Europe/Berlin") == ["2025-10-26 00:30", "2025-10-27 01:30"]
    assert firings(text, "2025-10-26T01:10", 1, "Europe/Berlin") == ["2025-10-27 01:30"]


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
@pytest.mark.parametrize("text", ["*/30 * * * *", "cron(0/30 * * * ? *)"])
def test_a_schedule_for_every_hour_keeps_its_pace(text, day):
    times = ["00:30", "01:00", "01:30", "02:00", "02:30"]
    assert firings(text, day, 5, "Europe/Berlin") == [f"{day} {time}" for time in times]
