"""Keeps apart jobs that share a target but not a workspace, and so no lock.

A commit claims its targets, in the targets themselves, until it is finished or undone. A load that depends on what a
target holds goes ahead only if no other claim stands beside its own, and nothing has been committed since it began.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.targets.base import Claim, Load
from catalog_adapter.jobs.targets.sinks import Sink
from catalog_adapter.runtime.errors import JobError, TargetChangedError, doing

PATIENCE_SECONDS = 60.0
_POLL_SECONDS = 0.2


class SharedTargets:
    """The caller holds the workspace's locks on the targets, and no job of the workspace has an intent in them."""

    def __init__(self, job: Job, home: Home, sinks: Mapping[str, Sink], say: Callable[[str], None]) -> None:
        self._job, self._home, self._say = job, home, say
        self._sinks = [sink for sink in sinks.values() if not sink.owners]
        self._revisions: dict[str, object] = {}  # of the targets whose rows the present load depends on
        self._abandoned: set[tuple[str, Claim]] = set()  # a namesake's claims that it will take over, by target

    @property
    def claim(self) -> Claim:
        return Claim(self._job.name.lower(), self._home.own_token())

    def drop_stale_claims(self) -> None:
        """Drop those that this workspace's runs left when they were killed before deciding a commit."""
        for sink in self._sinks:
            with suppress(JobError), doing():  # a target that cannot be reached says so when it is needed
                for claim in filter(self._is_local, sink.store.claims()):
                    sink.store.drop_claim(claim)

    def begin(self, loads: Mapping[str, Load]) -> None:
        """Wait for others' commits, and note how the targets then stand."""
        self._revisions = {}
        for sink in self._sinks:
            with doing(sink.title):
                depends = self._depends_on(sink, loads[sink.name])
                self._await(sink, is_any_a_rival=depends)
                if depends:
                    self._revisions[sink.name] = sink.store.revision()
                    self._require_alone(sink)  # or that might be the revision of a commit that is half done

    @property
    def takes_over(self) -> bool:
        """Whether the next commit takes the place of a namesake's."""
        return bool(self._abandoned)

    def require_unchanged(self, written: Collection[str]) -> None:
        """Call it with the claims made. Of two commits at once, at least one then sees the other's."""
        for sink in self._sinks:
            with doing(sink.title):
                for entry in [each for each in self._abandoned if each[0] == sink.name]:
                    sink.store.drop_claim(entry[1])
                    self._abandoned.remove(entry)
        for sink in (each for each in self._sinks if each.name in written):
            with doing(sink.title):
                self._require_alone(sink)
                if sink.name in self._revisions and sink.store.has_commits_since(self._revisions[sink.name]):
                    raise TargetChangedError("another job has written to it while this run was loading it")

    def _depends_on(self, sink: Sink, load: Load) -> bool:
        target, gates = self._job.targets[sink.name], self._job.steps.values()
        is_read = any(sink.name in each.settings.references.values() for each in gates if each.transform == "check")
        return bool(target.key or load.replaces) or is_read or sink.store.address.mode != "append"

    def _await(self, sink: Sink, *, is_any_a_rival: bool) -> None:
        deadline, own, is_told = time.monotonic() + PATIENCE_SECONDS, self.claim, False
        while rivals := self._rivals(sink, is_any_a_rival=is_any_a_rival):
            rival = rivals[0]
            if not is_told:
                self._say(f"waiting for the job {rival.job} of another workspace to finish with {sink.location}")
                is_told = True
            if time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            elif rival.job == own.job:  # its workspace is lost, and the marker tells whether its rows matter
                self._abandoned.add((sink.name, rival))
            else:
                raise JobError(
                    f"the job {rival.job} of another workspace has an unfinished commit in it; run that job first. "
                    f"If that workspace is lost, delete {sink.store.claim_title(rival)}"
                )

    def _require_alone(self, sink: Sink) -> None:
        if rivals := self._rivals(sink, is_any_a_rival=sink.name in self._revisions):
            raise TargetChangedError(f"the job {rivals[0].job} of another workspace is writing to it")

    def _rivals(self, sink: Sink, *, is_any_a_rival: bool) -> list[Claim]:
        """A job of the same name is always a rival, since it shares the marker and the folder for staged files."""
        claims = (each for each in sink.store.claims() if is_any_a_rival or each.job == self._job.name.lower())
        return [each for each in claims if not self._is_local(each) and (sink.name, each) not in self._abandoned]

    def _is_local(self, claim: Claim) -> bool:
        return Home(claim.job, self._job.folder).token() == claim.token
