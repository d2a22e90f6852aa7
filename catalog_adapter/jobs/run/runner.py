"""Runs a job, with its retries, and leaves a record however it ends."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.selection import open_engine
from catalog_adapter.jobs.commit import read_intent
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.run.attempt import Attempt
from catalog_adapter.jobs.run.loader import Loader
from catalog_adapter.jobs.run.options import JobRun, RunOptions
from catalog_adapter.jobs.run.recorder import RunRecorder
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.jobs.state.runs import RunFolder, killed
from catalog_adapter.runtime.errors import HaltError, JobError, RefusalError, SourceChangedError, doing
from catalog_adapter.runtime.homes import prune_runs, run_folders
from dqdl.common.display import portable
from dqdl.vocabulary.engine import Progress

Work = Callable[[RowEngine, RunRecorder], RunRecord]
"""One attempt. It returns the run's record, or raises HaltError or JobError."""

_RESTARTS = 2  # for a source that changed under the run, which is no fault of the job's


def run_here(
    job: Job, options: RunOptions, progress: Progress, on_start: Callable[[str], None] = lambda run_id: None
) -> JobRun:
    def load(engine: RowEngine, recorder: RunRecorder) -> RunRecord:
        return Attempt(Loader(job, engine, recorder, options, progress)).run()

    return run_work(job, load, progress, options.run_id, on_start)


def run_work(
    job: Job,
    work: Work,
    progress: Progress,
    run_id: str | None = None,
    on_start: Callable[[str], None] = lambda run_id: None,
) -> JobRun:
    """Do the work as a run of the job: under its lock, with its retries, and with a record."""
    home = Home(job.name, job.folder)
    with home.locked():
        _close_killed_run(home)
        recorder = RunRecorder(job, RunFolder.create(home, run_id))
        on_start(recorder.folder.id)
        try:
            run = _with_retries(job, home, recorder, work, progress)
        except KeyboardInterrupt:
            recorder.folder.close(recorder.record("killed", "interrupted"))
            raise
        if job.keep_runs:
            prune_runs(home, job.keep_runs)
        return run


def record_refusal(home: Home, reason: str, run_id: str | None) -> None:
    with home.locked():
        _close_killed_run(home)
        folder = RunFolder.create(home, run_id)
        started, message = datetime.now(UTC).isoformat(), portable(f"it could not start: {reason}")
        folder.close(RunRecord(folder.id, home.job_name, started, state="failed", message=message))


def _close_killed_run(home: Home) -> None:
    """Mark a run that was left running as killed. If it wrote its intent, recovery will call it succeeded."""
    for folder in run_folders(home)[:1]:
        if (record := folder.read()) and record.state == "running":
            folder.close(replace(killed(record), ended=folder.last_sign_of_life()))


def _with_retries(job: Job, home: Home, recorder: RunRecorder, work: Work, progress: Progress) -> JobRun:
    folder, faults, restarts = recorder.folder, 0, 0
    while True:
        try:
            with doing():
                recorder.begin_attempt()
                folder.log("started" if recorder.attempts == 1 else f"attempt {recorder.attempts}")
                with open_engine(job, home.scratch) as engine:
                    record = folder.close(work(engine, recorder))
                return JobRun(record, folder.path, recorder.results, notes=recorder.notes)
        except HaltError as halt:
            record = folder.close(recorder.record("halted", str(halt)))
            return JobRun(record, folder.path, recorder.results, notes=recorder.notes)
        except JobError as error:
            message = error.message.edited(portable)
            if isinstance(error, SourceChangedError) and restarts < _RESTARTS:
                restarts += 1
                folder.log(f"{message}; starting again")
                continue
            if isinstance(error, RefusalError) or faults == job.retries:
                record = recorder.record("failed", str(message))
                record = folder.close(replace(record, remedies=message.remedies, mentions=message.mentions))
                return JobRun(record, folder.path, recorder.results, error.detail, recorder.notes)
            delay, faults = job.retry_delay * 2**faults, faults + 1
            folder.log(f"{message}; trying again in {delay:g} s")
            progress("waiting to try again", 0)
            time.sleep(delay)


def close_timed_out(job: Job, run_id: str | None, seconds: float) -> JobRun:
    """Close the record of a run whose process was killed at its timeout."""
    home = Home(job.name, job.folder)
    with home.locked():
        folder = RunFolder(home, run_id) if run_id else RunFolder.create(home)
        record = folder.read() or RunRecorder(job, folder).record("running")
        if record.state == "running":
            rest = f", and nothing {'more ' * any(node.committed for node in record.nodes)}was loaded"
            rest = "; the next run finishes its commit" if read_intent(home.intent) else rest
            record = folder.close(replace(record, state="timeout", message=f"it was stopped after {seconds:g} s{rest}"))
        home.clear_staging()
        return JobRun(record, folder.path)
