"""The time of a run."""

from datetime import UTC, datetime

from dqdl.errors import UsageError


def run_time(now: datetime | None = None) -> datetime:
    """In UTC, as is a `now` that has no zone. By default, the present."""
    if now is None:
        return datetime.now(UTC)
    if not isinstance(now, datetime) or not 1 < now.year < 9999:
        raise UsageError("now must be a datetime between the years 2 and 9998")
    return now.replace(tzinfo=now.tzinfo or UTC).astimezone(UTC)
