"""One try at a run: recover, read, transform, gate, stage and commit. The caller holds the job's lock."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

import polars as pl

from catalog_adapter.catalog.choosing import open_catalog
from catalog_adapter.jobs.commit import Commit, Intent, read_intent, require_no_other_intent, stage_checks
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.engines.base import RowEngine
from catalog_adapter.jobs.engines.rowwise import typed
from catalog_adapter.jobs.errors import HaltError, JobError, doing
from catalog_adapter.jobs.running.flow import Flow
from catalog_adapter.jobs.running.inputs import find_sources, fingerprint, take_batches
from catalog_adapter.jobs.running.journal import Journal
from catalog_adapter.jobs.running.options import RunOptions
from catalog_adapter.jobs.running.ownership import owned_by, require_own_ledger
from catalog_adapter.jobs.running.reach import require_writable
from catalog_adapter.jobs.sources.opening import remembering
from catalog_adapter.jobs.sources.versions import require_unchanged
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Bookmark, Ledger, read_ledger, write_ledger
from catalog_adapter.jobs.steps.base import Context
from catalog_adapter.jobs.targets.base import Load, Write
from catalog_adapter.jobs.targets.choosing import identity
from catalog_adapter.jobs.targets.fitting import fit_rejected
from catalog_adapter.jobs.targets.outlets import Outlet, open_outlets, require_apart, require_known_commits
from dqdl.history.store import History
from dqdl.numbers import counted
from dqdl.vocabulary.engine import Progress
from dqdl.workspace import history_path
from reports.job_records import RunRecord


@contextmanager
def settled(
    job: Job, home: Home, outlets: Mapping[str, Outlet], say: Callable[[str], None]
) -> Iterator[RunRecord | None]:
    """Holds the targets' locks, with whatever a killed run left finished or undone. Gives the run that it finished."""
    intent = read_intent(home.intent)
    places = {outlet.place for outlet in outlets.values()}
    pending = {identity(write.address.location) for write in intent.writes} if intent else set()
    with home.holding(places | pending, lambda place: say(f"waiting for another job to finish with {place}")):
        finished = None
        if intent:
            say(f"finishing the commit of run {intent.record.id}")
            stores = {outlet.store.address.location: outlet.store for outlet in outlets.values()}
            finished = Commit(home, job.folder, intent, stores).recover()
        home.clear_staging()
        require_no_other_intent(home, places)
        try:
            yield finished
        finally:
            home.clear_staging()


class Attempt:
    def __init__(
        self, job: Job, home: Home, engine: RowEngine, journal: Journal, options: RunOptions, progress: Progress
    ) -> None:
        self._job, self._home, self._journal, self._options, self._progress = job, home, journal, options, progress
        self._engine = engine
        self._catalog = open_catalog(job.catalog, job.folder)
        self._outlets = open_outlets(job, self._catalog)
        self._is_bookmarked = options.bookmark != "disable" and any(each.bookmark for each in job.sources.values())

    def run(self) -> RunRecord:
        """The stored record of a run that succeeded. Raises HaltError or JobError."""
        with settled(self._job, self._home, self._outlets, self._say) as finished:
            if finished and finished.id == self._journal.folder.id:  # an earlier attempt got as far as the intent
                write_ledger(self._home, replace(read_ledger(self._home), recovered_inputs=None))
                return finished
            return self._load(read_ledger(self._home))

    def _say(self, message: str) -> None:
        self._journal.folder.log(message)
        self._progress(message, 0)

    def _load(self, ledger: Ledger) -> RunRecord:
        def require_known() -> None:
            require_known_commits(self._outlets.values(), ledger, is_bookmarked=self._is_bookmarked)

        require_writable(self._job, self._outlets.values())
        require_known()
        flow = self._open(ledger)
        if self._is_bookmarked:
            require_own_ledger(self._job, self._home, ledger, flow)
        ledger = owned_by(self._job, ledger)
        inputs = None if self._is_bookmarked and self._options.bookmark == "enable" else fingerprint(flow)
        if self._is_bookmarked and all(batch.is_idle for batch in flow.batches.values() if batch.bookmark):
            return self._load_nothing(ledger, flow, "nothing new")
        if inputs and inputs == ledger.recovered_inputs:
            return self._load_nothing(ledger, flow, "an earlier run had staged these very rows, and is now finished")
        try:
            writes = self._check_and_stage(flow)
        except JobError:
            with suppress(JobError):  # the next run tries again
                self._discard()
            raise
        if self._is_bookmarked and not (writes or self._journal.checks) and self._lacks_new_rows(flow):
            return self._load_nothing(ledger, flow, "nothing new but files with no rows")
        record = self._journal.record("succeeded")
        message = f"{counted(record.loaded, 'row')} loaded, {record.quarantined:,} quarantined"
        after = replace(ledger, last=ledger.last + 1, bookmarks=self._bookmarks(ledger, flow), recovered_inputs=None)
        checks = stage_checks(self._home, self._journal.checks)
        intent = Intent(writes, after, replace(record, message=message), checks, inputs, self._job.catalog)
        self._say("committing")
        stores = {outlet.store.address.location: outlet.store for outlet in self._outlets.values()}
        return Commit(self._home, self._job.folder, intent, stores).make(last_check=require_known)

    def _lacks_new_rows(self, flow: Flow) -> bool:
        return all(flow.lacks_new_rows(name) for name, batch in flow.batches.items() if batch.bookmark)

    def _open(self, ledger: Ledger) -> Flow:
        job, options = self._job, self._options
        self._progress("listing the sources", 0)
        found = find_sources(job, self._catalog, self._engine, options)
        self._journal.note_places({name: each.location for name, each in found.items()}, self._outlets)
        require_apart(self._outlets.values(), found)
        self._discard()
        self._home.staging.mkdir(parents=True)
        has_gate = any(step.transform == "check" for step in job.steps.values())
        history = History(history_path(self._home.workspace)) if has_gate else None
        return Flow(
            job,
            Context(options.now, job.parameters, job.folder, self._engine),
            self._catalog,
            take_batches(job, found, ledger, options),
            self._outlets,
            history,
            self._progress,
            on_gate=lambda name, decision: self._journal.note_gate(name, decision, history),
        )

    def _discard(self) -> None:
        for outlet in self._outlets.values():
            with doing(outlet.title):
                outlet.store.discard()

    def _load_nothing(self, ledger: Ledger, flow: Flow, message: str) -> RunRecord:
        """Files that were only touched are noted, so that they need not be read again."""
        for name, batch in flow.batches.items():
            if batch.is_idle:
                self._journal.note_rows(name, 0)
        if (after := replace(ledger, bookmarks=self._bookmarks(ledger, flow), recovered_inputs=None)) != ledger:
            write_ledger(self._home, after)
        return self._journal.folder.close(self._journal.record("succeeded", message))

    def _check_and_stage(self, flow: Flow) -> list[Write]:
        """A source that changed meanwhile voids whatever came of it: a halt and a fault as much as the staged rows."""
        gates = [name for name, step in self._job.steps.items() if step.transform == "check"]
        stamps = {uri: stamp for batch in flow.batches.values() for uri, stamp in batch.stamps.items()}
        try:
            try:
                wanted = [name for name in gates if not flow.is_idle(name)]
                wanted += [name for name in self._job.targets if not flow.lacks_new_rows(name)]
                for name in wanted:
                    flow.rows(name)
            finally:
                for name, notes in flow.notes.items():
                    self._journal.note_reading(name, notes)
                for name, rows in flow.done.items():
                    self._journal.note_rows(name, rows.size)
            outlets = (each for each in self._outlets.values() if each.owners or each.name in wanted)
            writes = [write for outlet in outlets if (write := self._stage(flow, outlet))]
        except (HaltError, JobError) as error:
            require_unchanged(stamps)
            if isinstance(error, HaltError):
                for run in self._journal.checks:
                    History(history_path(self._home.workspace)).record(run._replace(halted=True))
            raise
        require_unchanged(stamps)
        return writes

    def _stage(self, flow: Flow, outlet: Outlet) -> Write | None:
        store, run_id = outlet.store, self._journal.folder.id
        self._progress(f"writing {outlet.name}", 0)
        with doing(outlet.title):
            if outlet.owners:
                decisions = [flow.decisions[owner] for owner in outlet.owners if owner in flow.decisions]
                expected = sum(decision.quarantined for decision in decisions)
                self._journal.note_rows(outlet.name, expected)
                if not expected:
                    return None
                rejected = self._engine.stack([each.rejected for each in decisions if each.rejected is not None])
                table = fit_rejected(rejected, store, flow.held(outlet), run_id)
            else:
                table, expected, *_ = flow.rows(outlet.name)
                table = typed(table)
            (folder := self._home.staging / f"{list(self._outlets).index(outlet.name)}").mkdir()
            write = store.stage(table, folder, Load(run_id))
            # A gate's count is its rows in less those quarantined, so this proves that the two add up.
            if write.rows != expected:
                raise JobError(f"{counted(write.rows, 'row')} came to be written, where {expected:,} were counted")
        return write

    def _bookmarks(self, ledger: Ledger, flow: Flow) -> dict[str, Bookmark]:
        if self._options.bookmark != "enable":
            return ledger.bookmarks
        stored = (flow.done[name].table for name in self._job.targets if name in flow.done)
        not_text = {name for table in stored for name in table.columns if table.dtype(name) != pl.String}
        moved = {}
        for name, batch in flow.batches.items():
            if batch.bookmark and name in flow.done and flow.done[name].size:
                moved[name] = remembering(batch.bookmark, flow.done[name].table, not_text)
            elif batch.bookmark and (batch.is_idle or name in flow.done):
                moved[name] = batch.bookmark
        locations = {bookmark.location for bookmark in moved.values()}
        others = ledger.bookmarks.items()
        return {
            name: each for name, each in others if name in self._job.sources or each.location not in locations
        } | moved
