"""Small runs to store."""

from datetime import UTC, datetime, timedelta

from dqdl.history.records import Run, Series, StoredMetric, Verdict

START = datetime(2025, 5, 5, 6, tzinfo=UTC)
ROWS = Series("Dataset.*.RowCount")
TOTAL = Series("Column.total.Sum")


def at(days=0, minutes=0):
    return START + timedelta(days=days, minutes=minutes)


def run(value, time=START, *, also=None, **changes):
    """A run of "orders" whose row count is `value`, and that `also` measured some other series."""
    measurements = tuple(StoredMetric(series, each) for series, each in {ROWS: value, **(also or {})}.items())
    verdict = Verdict("RowCount > 0", "PASS" if changes.get("passed", True) else "FAIL", None, "halt", (ROWS,))
    return Run("orders", time, "Rules = [RowCount > 0]", True, 1.0, 10, (verdict,), measurements)._replace(**changes)


def baseline(history, time=None, fingerprint=None, series=ROWS, limit=100):
    with history.baseline("orders", time or at(days=1000), fingerprint) as past:
        return [point.value for point in past.points(series, limit)]
