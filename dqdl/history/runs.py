"""Write, read and delete whole runs."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping

from dqdl.history.baseline import admit, first_attempt
from dqdl.history.database import (
    decode_expectation,
    decode_json,
    decode_time,
    decode_value,
    encode_json,
    encode_time,
    encode_value,
)
from dqdl.history.records import Run, RunSummary, Series, StoredMetric, TaskAttempt, Verdict


def write_run(db: sqlite3.Connection, run: Run, attempt: TaskAttempt | None = None) -> int:
    if known := db.execute("SELECT id FROM runs WHERE dataset = ? AND key = ?", (run.dataset, run.key)).fetchone():
        return int(known[0])
    time = encode_time(run.time)
    db.execute(
        """
        INSERT INTO runs (dataset, time, ruleset, passed, score, row_count, halted, fingerprint, key, detail,
                          retry_of, choice)
        VALUES (:dataset, :time, :ruleset, :passed, :score, :rows, :halted, :fingerprint, :key, :detail,
                :first, (SELECT choice FROM runs WHERE id = :first))
        """,
        run._asdict()
        | {
            "time": time,
            "ruleset": _text_id(db, run.ruleset),
            "detail": encode_json(run.detail),
            "first": first_attempt(db, run.dataset, time, run.fingerprint, attempt),
        },
    )
    run_id = _last_id(db)
    _write_measurements(db, run_id, run)
    _write_verdicts(db, run_id, run)
    admit(db, run_id)
    return run_id


def _write_measurements(db: sqlite3.Connection, run_id: int, run: Run) -> None:
    """Store the run's measurements. Of several measurements of one series, the last is kept."""
    for position, measurement in enumerate({each.series: each for each in run.measurements}.values()):
        series, value, expectation, detail = measurement
        place = (_series_id(db, run.dataset, series), encode_time(run.time), run_id, position)
        db.execute(
            "INSERT INTO measurements VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, *encode_value(value), *(expectation or (None, None, None)), encode_json(detail)),
        )


def _write_verdicts(db: sqlite3.Connection, run_id: int, run: Run) -> None:
    for position, (rule, outcome, message, on_fail, judged, detail) in enumerate(run.verdicts):
        db.execute(
            "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)",
            (run_id, position, _text_id(db, rule), outcome, message, on_fail, encode_json(detail)),
        )
        db.executemany(
            "INSERT INTO verdict_series VALUES (?, ?, ?, ?)",
            [(run_id, _series_id(db, run.dataset, series), position, order) for order, series in enumerate(judged)],
        )


def _text_id(db: sqlite3.Connection, text: str) -> int:
    """Return the id of a stored text. Rules repeat from run to run, so each text is stored once."""
    if known := db.execute("SELECT id FROM texts WHERE text = ?", (text,)).fetchone():
        return int(known[0])
    db.execute("INSERT INTO texts (text) VALUES (?)", (text,))
    return _last_id(db)


def _series_id(db: sqlite3.Connection, dataset: str, series: Series) -> int:
    name = (dataset, *series)
    if known := db.execute("SELECT id FROM series WHERE (dataset, metric, qualifier) = (?, ?, ?)", name).fetchone():
        return int(known[0])
    db.execute("INSERT INTO series (dataset, metric, qualifier) VALUES (?, ?, ?)", name)
    return _last_id(db)


def _last_id(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT last_insert_rowid()").fetchone()[0])


def read_run(db: sqlite3.Connection, summary: RunSummary) -> Run:
    ruleset, fingerprint, key, detail = db.execute(
        "SELECT text, fingerprint, key, detail FROM runs JOIN texts ON texts.id = ruleset WHERE runs.id = ?",
        (summary.id,),
    ).fetchone()
    return Run(
        dataset=summary.dataset,
        time=summary.time,
        ruleset=ruleset,
        passed=summary.passed,
        score=summary.score,
        rows=summary.rows,
        verdicts=_read_verdicts(db, summary.id),
        measurements=_read_measurements(db, summary.id),
        fingerprint=fingerprint,
        halted=summary.halted,
        key=key,
        detail=decode_json(detail),
    )


def _read_measurements(db: sqlite3.Connection, run_id: int) -> tuple[StoredMetric, ...]:
    rows = db.execute(
        """
        SELECT metric, qualifier, type, value, detail, expected, lower, upper
        FROM measurements JOIN series ON series.id = series WHERE run = ? ORDER BY position
        """,
        (run_id,),
    )
    return tuple(
        StoredMetric(
            Series(metric, qualifier), decode_value(type_name, value), decode_expectation(*limits), decode_json(detail)
        )
        for metric, qualifier, type_name, value, detail, *limits in rows
    )


def _read_verdicts(db: sqlite3.Connection, run_id: int) -> tuple[Verdict, ...]:
    judged = defaultdict(list)
    for verdict, metric, qualifier in db.execute(
        """
        SELECT verdict, metric, qualifier
        FROM verdict_series JOIN series ON series.id = series WHERE run = ? ORDER BY position
        """,
        (run_id,),
    ):
        judged[verdict].append(Series(metric, qualifier))
    rows = db.execute(
        """
        SELECT position, text, outcome, message, on_fail, detail
        FROM verdicts JOIN texts ON texts.id = rule WHERE run = ? ORDER BY position
        """,
        (run_id,),
    )
    return tuple(
        Verdict(rule, outcome, message, on_fail, tuple(judged[position]), decode_json(detail))
        for position, rule, outcome, message, on_fail, detail in rows
    )


def read_summaries(
    db: sqlite3.Connection, condition: str, names: Mapping[str, object], limit: int | None = None
) -> list[RunSummary]:
    """Return the runs that meet an SQL condition, newest first."""
    rows = db.execute(
        f"""
        SELECT id, dataset, time, passed, score, row_count, halted, standing, retry_of,
               (SELECT count(*) FROM verdicts WHERE run = id AND outcome = 'PASS'),
               (SELECT count(*) FROM verdicts WHERE run = id AND outcome = 'FAIL'),
               (SELECT count(*) FROM verdicts WHERE run = id AND outcome = 'ERROR')
        FROM runs WHERE {condition} ORDER BY time DESC, id DESC LIMIT coalesce(:limit, -1)
        """,
        {**names, "limit": limit},
    )
    return [
        RunSummary(run_id, dataset, decode_time(time), bool(passed), score, row_count, bool(halted), *rest)
        for run_id, dataset, time, passed, score, row_count, halted, *rest in rows
    ]


def delete_runs(db: sqlite3.Connection, run_ids: Iterable[int]) -> None:
    """Delete runs, with the series and texts that nothing else uses."""
    db.execute("PRAGMA secure_delete = ON")
    rows = [(run_id,) for run_id in run_ids]
    for table in ("verdict_series", "verdicts", "measurements"):
        db.executemany(f"DELETE FROM {table} WHERE run = ?", rows)
    db.executemany("DELETE FROM runs WHERE id = ?", rows)
    db.execute(
        "DELETE FROM series WHERE id NOT IN (SELECT series FROM measurements UNION SELECT series FROM verdict_series)"
    )
    db.execute("DELETE FROM texts WHERE id NOT IN (SELECT ruleset FROM runs UNION SELECT rule FROM verdicts)")
