"""The overview site's pages for the runs of jobs and workflows."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple

from dqdl.verdicts.rule_results import Status
from reports import pages
from reports.check import Link
from reports.job import job_page
from reports.run_views import JobRunView, RunView, WorkflowRunView
from reports.workflow import STATUSES, workflow_page

FOLDER = "pipelines"
PAGE_NAME = re.compile(r"[0-9a-f]{16}\.html")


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

    @property
    def status(self) -> Status:
        return STATUSES[self.state]


class Pipeline(NamedTuple):
    page: str
    runs: Sequence[PipelineRun]  # newest first

    @property
    def is_failing(self) -> bool:
        return self.runs[0].state not in ("succeeded", "running")


@dataclass(frozen=True)
class Pipelines:
    """The runs of one job or workflow stand together, newest first."""

    jobs: Sequence[StoredJobRun] = ()
    workflows: Sequence[WorkflowRunView] = ()

    def __bool__(self) -> bool:
        return bool(self.jobs or self.workflows)

    def listed(self) -> list[Pipeline]:
        """Return each job and workflow with its runs, the failing ones first."""
        rows = [_row("workflow", each.workflow, each, each.summary) for each in self.workflows]
        rows += [_row("job", each.job, each, each.message.partition("\n")[0]) for each, *_ in self.jobs]
        found = [Pipeline(_page(*key), list(runs)) for key, runs in groupby(rows, lambda row: (row.kind, row.name))]
        return sorted(found, key=lambda pipeline: list(Status).index(pipeline.runs[0].status))

    def pages(self, home: Link) -> Iterator[tuple[str, str]]:
        """Yield each page with its name in `FOLDER`, after those that it leads down to."""
        for record, log, gate_pages in self.jobs:
            yield from ((_page(record.id, name), page) for name, page in gate_pages.items())
            trail = [home, Link(record.job, _page("job", record.job))]
            yield _page(record.id), job_page(record.relinked(partial(_page, record.id)), log, trail)
        job_pages = {run.record.id: _page(run.record.id) for run in self.jobs}
        for run in self.workflows:
            trail = [home, Link(run.workflow, _page("workflow", run.workflow))]
            yield _page(run.id), workflow_page(run, job_pages, trail)
        for page, runs in self.listed():
            yield page, pages.render("pipeline.html", title=runs[0].name, trail=[home], runs=runs)


def _row(kind: str, name: str, record: RunView, outcome: str) -> PipelineRun:
    started = datetime.fromisoformat(record.started)
    return PipelineRun(kind, name, _page(record.id), record.state, started, record.seconds, outcome)


def _page(*identity: str) -> str:
    return f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]}.html"
