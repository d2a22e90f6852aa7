"""Starts a workflow when its schedule is due or its files have arrived: each firing once, and no two runs at a time.

A firing is stored, with the id of its run, before that run begins. Until the run has ended, a scheduler that finds the
firing goes on with the same run.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from filelock import FileLock, Timeout

from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.workflows.execution import Stop
from catalog_adapter.workflows.model import FileTrigger, Workflow
from catalog_adapter.workflows.records import TaskRecord
from catalog_adapter.workflows.runner import WorkflowRun, carry_out
from catalog_adapter.workflows.state import WorkflowFolder, WorkflowHome
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.errors import SourceError
from dqdl.storage.json_files import read_record, write_record
from dqdl.storage.listing import list_files
from dqdl.storage.stamps import stamps
from dqdl.storage.workspace import Workspace

_PATIENCE_SECONDS = 15 * 60


class Sighting(NamedTuple):
    stamp: str
    since: float  # when it was first seen so, in seconds since 1970; a file's own time may be anything
    has_grown: bool = False
    is_taken: bool = False  # by a run


Sightings = Mapping[str, Sighting]


def look(trigger: FileTrigger, before: Sightings, now: float) -> Sightings:
    """Return the files that are there now. One that changes after a run has taken it arrives anew."""
    found = stamps(file.uri for file in list_files(trigger.location))
    return {
        uri: before[uri]._replace(since=min(before[uri].since, now))  # the clock may have been ahead
        if uri in before and before[uri].stamp == stamp
        else Sighting(stamp, now, uri in before)
        for uri, stamp in found.items()
    }


def batch(trigger: FileTrigger, sightings: Sightings, now: float) -> list[str]:
    """Return the files that start a run now, if any do."""
    new = {uri: each for uri, each in sightings.items() if not each.is_taken}
    arrived = {uri: each.since + trigger.settle for uri, each in new.items() if each.since + trigger.settle <= now}
    if not arrived:
        return []
    waited = now - min(arrived.values())
    if waited < trigger.window and (trigger.count is None or len(arrived) < trigger.count):
        return []
    # Tasks read the whole folder, so a file that may be half written holds up the others. A steady stream would do
    # so for ever, and in the end only files that were seen to grow are waited for.
    is_overdue = waited >= trigger.window + _PATIENCE_SECONDS
    is_held = any(each.has_grown or not is_overdue for uri, each in new.items() if uri not in arrived)
    return [] if is_held else list(arrived)


log = logging.getLogger("dqdl.scheduler")

_ON_TIME = timedelta(minutes=5)  # a firing that is noticed any later was missed
_SET_BACK = timedelta(hours=3)  # as in cron, a clock that goes back any further was wrong, and firings may repeat


@frozen
class TriggerState:
    schedule: str | None = None
    through: str | None = None  # in ISO form; every firing up to this time has been dealt with
    files: Sightings = field(default_factory=dict)
    run_id: str | None = None  # of a firing whose run has not ended
    cause: str = ""


class Triggers:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self._listing_problem = ""

    @property
    def home(self) -> WorkflowHome:
        return WorkflowHome(self.workflow.name, self.workflow.folder)

    def poll(self, now: datetime, stop: Stop | None = None) -> WorkflowRun | None:
        """Run the workflow if it is due, and return when that has ended."""
        Workspace.find(self.workflow.folder).create()
        self.home.runs.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.home.triggers.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:  # another scheduler is seeing to it
            return None
        with lock:
            state = stored = read_record(self.home.triggers, TriggerState) or TriggerState()
            if state.run_id is None and (state := self._decide(state, now)) != stored:
                write_record(self.home.triggers, state)
            return self._run(state, WorkflowFolder(self.home, state.run_id), stop) if state.run_id else None

    def _decide(self, state: TriggerState, now: datetime) -> TriggerState:
        state, by_schedule = self._by_schedule(state, now)
        state, by_files = self._by_files(state, now)
        cause = " and ".join(filter(None, [by_schedule, by_files]))
        return replace(state, run_id=WorkflowFolder.create(self.home).id, cause=cause) if cause else state

    def _by_schedule(self, state: TriggerState, now: datetime) -> tuple[TriggerState, str]:
        if (schedule := self.workflow.schedule) is None:
            return replace(state, schedule=None), ""
        moved_on = replace(state, schedule=str(schedule), through=now.isoformat())
        if state.schedule != str(schedule) or state.through is None:  # a new schedule has missed nothing
            return moved_on, ""
        through = datetime.fromisoformat(state.through)
        if through > now + _SET_BACK:
            ahead, through = f"{through:%Y-%m-%d %H:%M}", now - _ON_TIME
            log.warning(
                "%s: the clock has gone back from %s UTC; the schedule counts from now", self.workflow.name, ahead
            )
            state = replace(state, through=through.isoformat())
        if (first := schedule.after(through)) is None or first > now:
            return state, ""
        if (recent := schedule.after(max(through, now - _ON_TIME))) and recent <= now:
            return moved_on, f"schedule, for {recent:%Y-%m-%d %H:%M} UTC"
        if self.workflow.missed == "skip":
            log.warning("%s: skipped the firings missed since %s UTC", self.workflow.name, f"{first:%Y-%m-%d %H:%M}")
            return moved_on, ""
        return moved_on, f"schedule, missed since {first:%Y-%m-%d %H:%M} UTC"

    def _by_files(self, state: TriggerState, now: datetime) -> tuple[TriggerState, str]:
        if (trigger := self.workflow.on_files) is None:
            return state, ""
        try:
            files = look(trigger, state.files, now.timestamp())
        except SourceError as error:  # it may be there later, and nothing is forgotten meanwhile
            if self._listing_problem != str(error):
                log.warning("%s: waiting for files: %s", self.workflow.name, error)
            self._listing_problem = str(error)
            return state, ""
        taken = {uri: files[uri]._replace(is_taken=True) for uri in batch(trigger, files, now.timestamp())}
        return replace(state, files={**files, **taken}), counted(len(taken), "new file") if taken else ""

    def _run(self, state: TriggerState, folder: WorkflowFolder, stop: Stop | None) -> WorkflowRun | None:
        with ExitStack() as held:
            try:
                held.enter_context(self.home.locked())
            except RefusalError:  # someone has started it by hand, and the firing waits
                return None
            record, run = folder.read(), None
            if record.state in ("running", "stopped") if record else folder.path.exists():
                log.info("%s: %s %s (%s)", self.workflow.name, "resuming" if record else "run", folder.id, state.cause)
                run = carry_out(self.workflow, folder, state.cause, stop, self._tell)
                log.info("%s %s: %s", self.workflow.name, run.record.state, run.record.summary)
            if run is None or run.record.state != "stopped":
                write_record(self.home.triggers, replace(state, run_id=None, cause=""))
            return run

    def _tell(self, task: TaskRecord) -> None:
        log.info("%s: %s", self.workflow.name, task.news)
