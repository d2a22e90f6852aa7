"""Which run says how a dataset stands. A failure does until a later run that has checked as much passes."""

import sqlite3
from bisect import insort
from collections.abc import Generator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dqdl.history.database import MICROSECOND, decode_json, decode_time, encode_time
from dqdl.history.records import Json, Run, RunScope, reaches

_CLOCK_SKEW = timedelta(minutes=5) // MICROSECOND


class _Entry(NamedTuple):
    time: int  # never after it was recorded
    id: int
    passed: bool
    scope: RunScope


def with_scope(run: Run, scope: RunScope) -> Run:
    """Return the run as it is stored. One that is dated in the future also keeps when it was really made."""
    now = _clock()
    noted: dict[str, object] = {name: value for name, value in scope._asdict().items() if value}
    noted |= {"recorded": now} if encode_time(run.time) > now + _CLOCK_SKEW else {}
    return run._replace(detail={**(run.detail or {}), "scope": noted}) if noted else run


def latest(db: sqlite3.Connection, dataset: str) -> int:
    """Return the id of the dataset's latest run."""
    with closing(_entries(db, [dataset])) as entries:
        return next(entries).id


def deciding(db: sqlite3.Connection, datasets: Sequence[str]) -> int | None:
    """Return the id of the latest failure that no pass has answered, or else of the latest run."""
    passes: list[_Entry] = []
    with closing(_entries(db, datasets)) as entries:
        for entry in entries:
            if entry.passed and entry.scope.follows_failure:
                continue
            if entry.passed:
                passes.append(entry)
                if not entry.scope.period and entry.scope.rules != "given":  # it answers all before it
                    break
            elif not any(_answers(db, each, entry) for each in reversed(passes)):
                return entry.id
    return passes[0].id if passes else None


def _answers(db: sqlite3.Connection, passed: _Entry, failed: _Entry) -> bool:
    if not reaches(passed.scope.period, failed.scope.period, decode_time(failed.time)):
        return False
    if (passed.scope.rules, failed.scope.rules) != ("given", "saved"):
        return True
    unmet = db.execute(
        """
        SELECT rule FROM verdicts WHERE run = ? AND outcome != 'PASS' AND on_fail != 'warn'
        EXCEPT SELECT rule FROM verdicts WHERE run = ? AND outcome = 'PASS'
        """,
        (failed.id, passed.id),
    )
    return not unmet.fetchall()


def _entries(db: sqlite3.Connection, datasets: Sequence[str]) -> Generator[_Entry, None, None]:
    """Yield the runs, newest first. One that is dated in the future takes the place of when it was recorded."""
    among, horizon = f"dataset IN ({', '.join('?' * len(datasets))})", _clock() + _CLOCK_SKEW
    query = f"""
        SELECT time, id, passed, CASE WHEN instr(detail, '"scope":') THEN detail END
        FROM runs WHERE {among} ORDER BY time DESC, id DESC
        """
    moved: list[_Entry] = []  # oldest first
    with closing(db.execute(query, datasets)) as rows:
        for time, run, passed, detail in rows:
            noted: Json = (decode_json(detail) or {}).get("scope", {})
            recorded = noted.get("recorded")
            if recorded is None and time > horizon:  # the clock itself was ahead, so only the order is known
                before = f"SELECT coalesce(max(time), 0) FROM runs WHERE {among} AND id < ? AND time <= ?"
                (recorded,) = db.execute(before, (*datasets, run, horizon)).fetchone()
            entry = _Entry(
                time, run, passed, RunScope(noted.get("period", ""), noted.get("rules"), "follows_failure" in noted)
            )
            if recorded is not None:
                insort(moved, entry._replace(time=recorded))
                continue
            while moved and moved[-1] > entry:
                yield moved.pop()
            yield entry
    yield from reversed(moved)


def _clock() -> int:
    return encode_time(datetime.now(UTC))
