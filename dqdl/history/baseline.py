"""Which earlier values a run is compared with.

A run and its retries are *attempts* at the same data. Together they give each series at most one point, and they are
included, excluded and pruned together. Each measurement is marked as it is stored, so reading a baseline never has to
step over the ones that are left out.

A resumed task sees the past as its first attempt did, whatever time has passed and whether or not its data has changed.
"""

import sqlite3
from datetime import datetime, timedelta
from typing import Literal

from dqdl.history.database import MICROSECOND, decode_json, decode_time, decode_value, encode_time
from dqdl.history.records import Point, Series, Standing, TaskAttempt, trunk

RETRY_WINDOW = timedelta(hours=1)
LARGEST_INTEGER = 2**63 - 1

Choice = Literal["included", "excluded"]

_ATTEMPTS = "SELECT id FROM runs WHERE id = :first OR retry_of = :first"
_MEASURED = "run = :run AND (value IS NOT NULL OR detail IS NOT NULL)"
_KEYED = "dataset = :dataset AND key > :{0} AND key < :{0} || char(1114111)"  # by a prefix, through the index


class Baseline:
    """The past as one run sees it. Runs that are recorded after it was opened stay out of it."""

    def __init__(
        self,
        db: sqlite3.Connection,
        dataset: str,
        now: datetime,
        fingerprint: str | None,
        attempt: TaskAttempt | None = None,
    ) -> None:
        self._db, self._dataset, self._now, self._attempt = db, dataset, now, attempt
        time = encode_time(now)
        self._view = {
            "dataset": dataset,
            "time": time,
            "newest": db.execute("SELECT max(id) FROM runs").fetchone()[0],
            "first": first_attempt(db, dataset, time, fingerprint, attempt),
        }
        self._hidden = ", ".join(map(str, _since_first_attempt(db, dataset, attempt))) if attempt else ""
        self._trunk = None
        if name := trunk(dataset):
            (began,) = db.execute("SELECT min(time) FROM runs WHERE dataset = ?", (dataset,)).fetchone()
            until = now if began is None else decode_time(min(began, time))
            self._trunk = Baseline(db, name, until, fingerprint, attempt)

    @property
    def retry_of(self) -> int | None:
        """The id of the run that this one retries."""
        first: int | None = self._view["first"]
        return first

    @property
    def has_runs(self) -> bool:
        """Whether the dataset, or its trunk, has an earlier run."""
        found = self._db.execute("SELECT 1 FROM runs WHERE dataset = :dataset AND time <= :time LIMIT 1", self._view)
        return bool(found.fetchone() or (self._trunk and self._trunk.has_runs))

    def for_fingerprint(self, fingerprint: str | None) -> "Baseline":
        """Return the past as the run sees it if it has this fingerprint."""
        return Baseline(self._db, self._dataset, self._now, fingerprint, self._attempt)

    def points(self, series: Series, limit: int) -> list[Point]:
        """Return up to `limit` earlier values, newest first. Those from before a branch began are its trunk's."""
        rows = self._db.execute(
            f"""
            SELECT time, type, value, detail FROM measurements
            WHERE series = (SELECT id FROM series WHERE (dataset, metric, qualifier) = (:dataset, :metric, :qualifier))
              AND in_baseline = 1 AND time <= :time AND run <= :newest AND run NOT IN ({_ATTEMPTS})
              AND run NOT IN ({self._hidden})
            ORDER BY time DESC, run DESC LIMIT :limit
            """,
            {**self._view, **series._asdict(), "limit": min(limit, LARGEST_INTEGER)},
        ).fetchall()
        own = [
            Point(decode_time(time), decode_value(type_name, value), decode_json(detail))
            for time, type_name, value, detail in rows
        ]
        return own + self._trunk.points(series, limit - len(own)) if self._trunk and len(own) < limit else own


def _since_first_attempt(db: sqlite3.Connection, dataset: str, attempt: TaskAttempt) -> list[int]:
    """Return the task's earlier attempts, the runs that they retried, and all since.

    The batches that this attempt has judged so far stay, since its next batch is compared with them.
    """
    rows = db.execute(
        f"""
        WITH own AS (SELECT coalesce(retry_of, id) AS first FROM runs WHERE {_KEYED.format("attempt")}),
             tried AS (SELECT id, time, coalesce(retry_of, id) AS first FROM runs WHERE {_KEYED.format("task")}),
             since AS (
                SELECT id FROM runs
                WHERE dataset = :dataset AND time >= (SELECT min(time) FROM tried) AND id > (SELECT min(id) FROM tried))
        SELECT id FROM runs
        WHERE (id IN (SELECT id FROM since UNION SELECT first FROM tried) OR retry_of IN (SELECT first FROM tried))
          AND coalesce(retry_of, id) NOT IN (SELECT first FROM own)
        """,
        {"dataset": dataset, "task": attempt.prefix(2), "attempt": attempt.prefix()},
    )
    return [run for (run,) in rows]


def first_attempt(
    db: sqlite3.Connection, dataset: str, time: int, fingerprint: str | None, attempt: TaskAttempt | None = None
) -> int | None:
    """Return the run that a run at `time` retries, if any.

    A failed retry starts the hour again, so that bad data cannot pass by being retried for long enough. A retry that
    passed does not, so that a frequent check still notices files that have stopped changing. Within one occasion,
    the hour never ends.
    """
    names = {"dataset": dataset, "fingerprint": fingerprint, "time": time, "window": RETRY_WINDOW // MICROSECOND}
    row = db.execute(
        """
        SELECT coalesce(retry_of, id) FROM runs
        WHERE dataset = :dataset AND fingerprint = :fingerprint AND time > :time - :window AND time < :time + :window
          AND (retry_of IS NULL OR NOT passed)
        ORDER BY abs(time - :time), id LIMIT 1
        """,
        names,
    ).fetchone()
    if attempt and not row:
        row = db.execute(
            f"SELECT coalesce(retry_of, id) FROM runs WHERE {_KEYED.format('occasion')} AND fingerprint = :fingerprint",
            {**names, "occasion": attempt.prefix(1)},
        ).fetchone()
    return row[0] if row else None


def admit(db: sqlite3.Connection, run: int) -> None:
    """Put into the baseline those of a run's measurements that belong there, and note the run's standing."""
    first, halted, choice = db.execute(
        "SELECT coalesce(retry_of, id), halted, choice FROM runs WHERE id = ?", (run,)
    ).fetchone()
    standing: Standing = "excluded"
    if choice != "excluded":
        refused = halted and choice is None
        names = {"run": run, "first": first, "refused": refused}
        # A refused load still starts a series that has no baseline: otherwise a new rule that fails
        # against the 0 of an empty history would halt its job for ever.
        admitted = db.execute(
            f"""
            UPDATE measurements AS new SET in_baseline = 1
            WHERE {_MEASURED}
              AND NOT EXISTS (
                SELECT 1 FROM measurements INDEXED BY measurements_by_run
                WHERE run IN ({_ATTEMPTS}) AND series = new.series AND in_baseline = 1)
              AND NOT (:refused AND EXISTS (
                SELECT 1 FROM measurements WHERE series = new.series AND in_baseline = 1 AND time <= new.time))
            """,
            names,
        ).rowcount
        (measured,) = db.execute(f"SELECT count(*) FROM measurements WHERE {_MEASURED}", names).fetchone()
        if admitted == measured and (admitted or run == first):
            standing = "included"
        else:
            standing = "halted" if refused else "retry"
    db.execute("UPDATE runs SET standing = ? WHERE id = ?", (standing, run))


def choose(db: sqlite3.Connection, first: int, choice: Choice) -> list[int]:
    """Apply a user's choice to a run and its retries, and return their ids."""
    attempts = sorted(run for (run,) in db.execute(_ATTEMPTS, {"first": first}))
    db.execute(f"UPDATE runs SET choice = :choice WHERE id IN ({_ATTEMPTS})", {"first": first, "choice": choice})
    db.execute(f"UPDATE measurements SET in_baseline = 0 WHERE run IN ({_ATTEMPTS})", {"first": first})
    for run in attempts:
        admit(db, run)
    return attempts
