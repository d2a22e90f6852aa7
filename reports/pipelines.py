"""The overview site's pages for the runs of jobs and workflows."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from typing import NamedTuple

from dqdl.common.immutables import frozen
from dqdl.history.records import reaches
from dqdl.verdicts.rule_results import Status
from reports import pages
from reports.check import Link
from reports.job import job_page
from reports.run_views import JobRunView, RunView, WorkflowRunView
from reports.workflow import STATUSES, workflow_page

FOLDER = "pipelines"
PAGE_NAME = re.compile(r"[0-9a-f]{16}\.html")
_GATE_KEY = re.compile(r"\S+ ")  # the id of a job's run, and then the gate
_CLOCK_SKEW = timedelta(minutes=5)


class StoredJobRun(NamedTuple):
    record: JobRunView
    log: str
    gate_pages: Mapping[str, str]  # by the names that the record has for them


class PipelineRun(NamedTuple):
    kind: str
    name: str
    page: str
    state: str
    started: datetime
    seconds: float | None
    outcome: str
    is_release: bool = False  # of rows from quarantine; it reads no source, so its success ends no incident
    variant: str | None = None  # a workflow's parameters but for its dates, if they are known
    period: str = ""  # and the last of those

    @property
    def is_failure(self) -> bool:
        return self.state not in ("succeeded", "running")

    def answers(self, failed: PipelineRun) -> bool:
        """Return whether this later run did the work of one that failed."""
        return failed.variant in (None, self.variant) and reaches(self.period, failed.period, failed.started)

    @property
    def status(self) -> Status:
        return STATUSES[self.state]


class Backlog(NamedTuple):
    """What a job has left undone, whatever its latest run did."""

    halted: int = 0  # deliveries
    quarantined: int = 0  # rows


class Pipeline(NamedTuple):
    page: str
    runs: Sequence[PipelineRun]  # newest first
    datasets: Collection[str] = ()  # the names that its nodes would have in the history by default
    backlog: Backlog = Backlog()

    @property
    def latest(self) -> PipelineRun:
        """The run that says how it stands: the last failure that no later run has answered, or else the last run.

        A success under a clock that was ahead sorts first, though it may be older than any failure.
        """
        horizon = datetime.now(UTC) + _CLOCK_SKEW
        runs = [run for run in self.runs if not run.is_release and (run.is_failure or run.started <= horizon)]
        for place, run in enumerate(runs):
            if run.is_failure and not any(later.answers(run) for later in runs[:place]):
                return run
        return (runs or self.runs)[0]

    def has_gate(self, dataset: str, key: str | None) -> bool:
        """Return whether a run of the history, with this key, is one of its gates'. A table may have the same name."""
        return dataset in self.datasets and _GATE_KEY.match(key or "") is not None

    @property
    def is_failing(self) -> bool:
        return self.latest.is_failure


@frozen
class Pipelines:
    """The runs of one job or workflow stand together, newest first."""

    jobs: Sequence[StoredJobRun] = ()
    workflows: Sequence[WorkflowRunView] = ()
    backlogs: Mapping[str, Backlog] = field(default_factory=dict)  # by the job's name in lower case

    def __bool__(self) -> bool:
        return bool(self.jobs or self.workflows)

    def listed(self) -> list[Pipeline]:
        """Return each job and workflow with its runs, the failing ones first."""
        rows = list(map(_workflow_row, self.workflows))
        rows += [
            _row("job", each.job, each, each.message.partition("\n")[0], each.is_release) for each, *_ in self.jobs
        ]
        found = [self._pipeline(*key, list(runs)) for key, runs in groupby(rows, lambda row: (row.kind, row.name))]
        return sorted(found, key=lambda pipeline: list(Status).index(pipeline.latest.status))

    def _pipeline(self, kind: str, name: str, runs: Sequence[PipelineRun]) -> Pipeline:
        if kind != "job":
            return Pipeline(page_name(kind, name), runs)
        datasets = {f"{name}.{node.name}" for each, *_ in self.jobs if each.job == name for node in each.nodes}
        return Pipeline(page_name(kind, name), runs, datasets, self.backlogs.get(name.lower(), Backlog()))

    def pages(self, home: Link, check_pages: Mapping[int, str]) -> Iterator[tuple[str, Callable[[], str]]]:
        """Yield each page's name in `FOLDER` with what writes it, after those that it leads down to."""
        callers = {task.job_run: Link(run.workflow, page_name(run.id)) for run in self.workflows for task in run.tasks}
        for record, log, gate_pages in self.jobs:
            trail = [home, Link(record.job, page_name("job", record.job))]
            below = [*trail, Link("Job run", page_name(record.id))]
            yield from (
                (page_name(record.id, name), partial(pages.with_trail, page, below))
                for name, page in gate_pages.items()
            )
            relinked = record.relinked(partial(page_name, record.id))
            yield page_name(record.id), partial(job_page, relinked, log, trail, callers.get(record.id))
        job_pages = {run.record.id: page_name(run.record.id) for run in self.jobs}
        for run in self.workflows:
            trail = [home, Link(run.workflow, page_name("workflow", run.workflow))]
            yield page_name(run.id), partial(workflow_page, run, job_pages, trail, check_pages)
        for page, runs, *_ in self.listed():
            yield page, partial(pages.render, "pipeline.html", title=runs[0].name, trail=[home], runs=runs)


def _workflow_row(run: WorkflowRunView) -> PipelineRun:
    outcome = f"{run.summary}, with {run.variant}" if run.variant else run.summary
    return _row("workflow", run.workflow, run, outcome)._replace(variant=run.variant, period=run.period)


def _row(kind: str, name: str, record: RunView, outcome: str, is_release: bool = False) -> PipelineRun:
    started = datetime.fromisoformat(record.started)
    return PipelineRun(kind, name, page_name(record.id), record.state, started, record.seconds, outcome, is_release)


def page_name(*identity: str) -> str:
    return f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]}.html"
