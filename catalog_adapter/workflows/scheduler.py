"""Watches the triggers of several workflows until it is told to stop."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from catalog_adapter.alerts.refusals import tell_refusal
from catalog_adapter.runtime.errors import JobError, causes, doing
from catalog_adapter.workflows.execution import Stop
from catalog_adapter.workflows.model import Workflow
from catalog_adapter.workflows.triggers import Triggers, log
from catalog_adapter.workflows.workflow_file import load_workflow
from dqdl.common.options import spelled_as_here
from dqdl.errors import UsageError

_NAP_SECONDS = 0.1


class Scheduler:
    """Each workflow has a thread, so a long run of one delays no other."""

    def __init__(
        self, workflows: Sequence[Workflow], *, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self._triggers, self._clock = list(map(Triggers, workflows)), clock
        self._problems: dict[Triggers, str] = {}
        self.stop = Stop()
        homes = [each.home.folder for each in self._triggers]
        for workflow, home in zip(workflows, homes, strict=True):
            if not (workflow.schedule or workflow.on_files):
                raise UsageError(f'{workflow.name} has neither "schedule" nor "on_files"; use: dqdl workflow run')
            if homes.count(home) > 1:
                raise UsageError(f"two workflows of one workspace are named {workflow.name}")
            for variable in {alert.webhook_env for alert in workflow.alerts} - os.environ.keys():
                log.warning("%s: $%s is not set, so its alerts will reach no one", workflow.name, variable)

    def run_once(self) -> int:
        """Run what is due now. Returns the worst exit status."""
        with ThreadPoolExecutor(len(self._triggers)) as threads:
            return max(threads.map(spelled_as_here(self._poll), self._triggers))

    def run(self, poll_seconds: float) -> None:
        """Until `stop` is requested."""
        with ThreadPoolExecutor(len(self._triggers)) as threads:
            try:
                list(threads.map(spelled_as_here(lambda triggers: self._watch(triggers, poll_seconds)), self._triggers))
            except KeyboardInterrupt:
                self.stop.request()
                raise

    def _watch(self, triggers: Triggers, poll_seconds: float) -> None:
        next_poll = time.monotonic()
        while not self.stop.is_requested:
            if time.monotonic() >= next_poll:
                self._poll(triggers)
                next_poll = time.monotonic() + poll_seconds
            time.sleep(min(_NAP_SECONDS, poll_seconds))

    def _poll(self, triggers: Triggers) -> int:
        """Poll one workflow. A mistake in its file, or a fault such as a full disk, is told once and tried again."""
        workflow = triggers.workflow
        try:
            with doing(workflow.name):
                # Schedulers that held different schedules would each take the other's for a change, and never fire.
                triggers.workflow = load_workflow(workflow.file, workflow.given)
                run = triggers.poll(self._clock(), self.stop)
        except JobError as error:
            if self._problems.get(triggers) != str(error):
                log.error("%s could not run: %s", workflow.name, "; ".join(causes(error)))
                tell_refusal("workflow", workflow.name, workflow.alerts, workflow.folder, causes(error))
            self._problems[triggers] = str(error)
            return 2
        self._problems.pop(triggers, None)
        return 0 if run is None else run.exit_status
