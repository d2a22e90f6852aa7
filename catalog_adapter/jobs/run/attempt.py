"""One try at a run: finish what a killed run left, and then load each delivery in its turn."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from catalog_adapter.jobs.gate import GateHalt, Terms
from catalog_adapter.jobs.run.explanations import explain_gates
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.inputs import content_of, find_sources, fingerprint
from catalog_adapter.jobs.run.loader import Loader, Staged
from catalog_adapter.jobs.run.ownership import owned_by, require_own_ledger
from catalog_adapter.jobs.run.parameters import (
    change_notes,
    changed_parameters,
    has_values_of_its_own,
    require_own_values,
    require_parameters,
)
from catalog_adapter.jobs.run.queue import Queue
from catalog_adapter.jobs.run.spark_limits import require_writable
from catalog_adapter.jobs.sources.batches import SourceBatch, remembering, whole
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.sources.stamps import require_unchanged
from catalog_adapter.jobs.state.checks import HistoryAsOf, Trace
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery, State
from catalog_adapter.jobs.state.ledger import Bookmark, read_ledger, write_ledger
from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.jobs.targets.sinks import require_apart
from catalog_adapter.runtime.advice import SKIP, Message
from catalog_adapter.runtime.errors import HaltError, JobError, RefusalError, SourceChangedError
from dqdl.common.display import portable
from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.history.store import History
from dqdl.sources.doubtful_headers import mask_watched


class Attempt:
    def __init__(self, loader: Loader) -> None:
        self._loader, self._job, self._home = loader, loader.job, loader.home
        self._recorder, self._options = loader.recorder, loader.options
        self._gates = [name for name, step in self._job.steps.items() if step.transform == "check"]
        self._keeps_bookmarks = loader.is_bookmarked and self._options.bookmark == "enable"
        self._idle = "nothing new"
        self._losses: list[str] = []  # they fail the run but hold nothing up, or the next file might be lost too
        self._may_change_values = False  # of deliveries' parameters, in an overwrite

    def run(self) -> RunRecord:
        """Return the run's record. Raises HaltError or JobError."""
        with self._loader.settled() as has_finished_its_own:
            self._ledger, self._deliveries = read_ledger(self._home), Deliveries(self._home)
            if has_finished_its_own and not self._keeps_bookmarks:
                write_ledger(self._home, replace(self._ledger, recovered_inputs=None))
                return self._recorder.record("succeeded", None)
            found = self._find_sources()
            late = self._load_deliveries(found) if self._loader.is_bookmarked else self._load_whole(found)
            if self._ledger.recovered_inputs:
                write_ledger(self._home, replace(self._ledger, recovered_inputs=None))
        record = self._recorder.record("succeeded", None if self._recorder.commits else self._idle)
        if not (late or self._losses):
            return record
        loaded = [f"of what did come, {record.message}"] if self._recorder.commits else []
        return replace(
            record, state="halted" if self._losses else "late", message="; ".join([*self._losses, *late, *loaded])
        )

    def _find_sources(self) -> dict[str, Found]:
        loader = self._loader
        require_writable(self._job, loader.sinks.values())
        loader.progress("listing the sources", 0)
        found = find_sources(self._job, loader.catalog, loader.engine, self._options)
        self._recorder.note_places({name: each.location for name, each in found.items()}, loader.sinks)
        require_apart(loader.sinks.values(), found)
        return found

    def _load_whole(self, found: Mapping[str, Found]) -> list[str]:
        self._loader.require_targets_as_left(self._ledger)
        self._ledger = owned_by(self._job, self._ledger)
        self._recorder.begin_load(None)
        batches = {name: whole(source, found[name], self._job) for name, source in self._job.sources.items()}
        self._load(self._deliveries.new(self._options.now.isoformat()), batches, None)
        return []

    def _load_deliveries(self, found: Mapping[str, Found]) -> list[str]:
        """Return what there is to say of sources that are late."""
        queue = self._open_queue(found)
        stops: list[tuple[Delivery, HaltError | JobError]] = []
        self._loader.require_targets_as_left(self._ledger)
        if queue.problems:
            parts = [part for each in queue.problems for part in ("; ", each.message)]
            raise RefusalError.advising(*parts[1:])
        self._note_losses(queue.deliveries.lost())
        if self._options.confirm_overwrite and (pending := queue.deliveries.pending()):
            # A run with the first one's own values confirms something else.
            self._may_change_values = bool(changed_parameters(self._job, pending[0]))
        is_blocked = False
        for delivery in queue.deliveries.pending():
            if not is_blocked and (unfinished := queue.unfinished(delivery)):
                self._idle = f"delivery {delivery.number} waits for {listed(unfinished, most=3)} to be written"
                is_blocked = self._job.on_halt == "wait"
                if delivery.state == "halted" or (is_blocked and delivery != queue.deliveries.pending()[-1]):
                    stops.append((delivery, HaltError(f"{self._idle}, and holds up the queue")))
            elif not is_blocked:
                try:
                    self._load_delivery(queue, delivery)
                except (HaltError, JobError) as error:
                    if isinstance(error, SourceChangedError) or self._home.intent.exists():
                        raise
                    self._note_stop(queue, delivery, error)
                    stops.append((delivery, error))
                    is_blocked = self._job.on_halt == "wait"
                continue
            self._recorder.note_delivery(delivery)
        if stops:
            raise self._gravest(stops, [*self._losses, *queue.overdue()])
        for name, source in self._job.sources.items():
            if source.bookmark and not self._recorder.loads:
                self._recorder.note_rows(name, 0)
        return queue.overdue()

    def _note_losses(self, lost: Sequence[Delivery]) -> None:
        for each in lost:
            self._recorder.note_delivery(each)
        self._losses = [f"{each.title} is lost, and its rows were never loaded: {each.reason}" for each in lost[:3]]
        self._losses += [f"{counted(len(lost) - 3, 'more delivery')} lost"] * (len(lost) > 3)

    def _open_queue(self, found: Mapping[str, Found]) -> Queue:
        """Deliveries are stored before anything can stop the run, or the files of several nights would be pooled."""
        job, loader = self._job, self._loader
        locations = {found[name].location for name, source in job.sources.items() if source.bookmark}
        require_own_ledger(job, self._home, self._ledger, locations, loader.catalog)
        if self._ledger.deliveries > self._deliveries.last_number:
            raise RefusalError.advising(
                "its record of deliveries has been lost or put back to an older state, so rows might be loaded twice. "
                "Restore it. Or ",
                SKIP,
                " takes all that the sources now hold as loaded",
            )
        deliveries = self._deliveries if self._keeps_bookmarks else self._deliveries.copy()
        require_parameters(job, deliveries.pending())  # or their files might seem to have gone
        queue = Queue(
            job, found, loader.sinks, self._ledger, deliveries, self._options, is_stored=self._keeps_bookmarks
        )
        require_parameters(job, deliveries.pending())  # which now include corrections
        queue.admit()
        for name, notes in queue.notes.items():
            self._recorder.tell(name, notes)
        if queue.new or any(queue.growing.values()):
            self._idle = "nothing new is ready"
        stored, self._ledger = self._ledger, owned_by(job, self._ledger)
        if self._keeps_bookmarks:
            self._ledger = replace(self._ledger, bookmarks=dict(queue.bookmarks))
            deliveries.save()
            if self._ledger != stored:
                write_ledger(self._home, self._ledger)
        return queue

    def _load_delivery(self, queue: Queue, delivery: Delivery) -> None:
        self._recorder.begin_load(delivery)
        self._content = ""
        if delivery.replaces and not self._keeps_bookmarks:
            raise RefusalError("a delivery cannot be replaced while the bookmarks are paused")
        batches = queue.batches(delivery)
        if all(batch.is_idle for batch in batches.values() if batch.bookmark):
            self._store(replace(delivery, state="withdrawn", reason="its rows have gone from the source"))
        else:
            queue.bookmarks = self._load(delivery, batches, queue)

    def _load(self, delivery: Delivery, batches: Mapping[str, SourceBatch], queue: Queue | None) -> dict[str, Bookmark]:
        """Load one delivery, and return the bookmarks as they then stand."""
        loader, now = self._loader, self._options.now
        seen, changed = (min(datetime.fromisoformat(time), now) for time in (delivery.seen, delivery.changed))
        replaced = self._deliveries[delivery.replaces] if delivery.replaces else None
        past, trace = self._home.workspace.history_path, self._trace(replaced) if replaced else None
        terms = Terms(changed, HistoryAsOf(past, seen, trace) if self._gates else None, first_seen=seen)
        flow = loader.open(batches, loader.loads(delivery, self._deliveries), lambda gate: terms)
        explain_gates(flow, delivery, queue, is_asked=self._options.explain)
        self._content = content_of(flow, delivery)
        if approval := delivery.approval if delivery.approval and delivery.approval.content == self._content else None:
            flow.terms = lambda gate: replace(terms, waived=approval.objections)
        inputs = None if self._keeps_bookmarks else fingerprint(flow)
        if inputs and inputs == self._ledger.recovered_inputs:
            self._idle = "an earlier run had staged these very rows, and is now finished"
            return queue.bookmarks if queue else {}
        staged = self._check_and_stage(flow, delivery, seen)
        moved = _moved(queue, flow, delivery) if queue else {}
        after = replace(self._ledger, bookmarks=moved) if self._keeps_bookmarks else self._ledger
        rows_in = sum(
            flow.done[name].size
            for name, batch in batches.items()
            if name in flow.done and (batch.bookmark or not loader.is_bookmarked)
        )
        reason = (
            f"approved: {approval.reason}"
            if approval and any(each.objections for each in flow.decisions.values())
            else ""
        )
        done = replace(delivery, state="loaded", reason=reason, run=self._recorder.folder.id, rows_in=rows_in)
        done = loader.credited(replace(done, parameters=dict(self._job.given)), staged)
        if loader.is_bookmarked and not (staged.writes or self._recorder.checks or replaced):
            self._idle = "nothing new but files with no rows"
            self._store(done)
            return moved
        changes = self._changes(done, replaced)
        fingerprinted = self._trace(done) if self._keeps_bookmarks else None
        checks = [run._replace(time=seen, fingerprint=fingerprinted) for run in self._recorder.checks]
        withdrawn = [Trace(run.dataset, seen.isoformat(), self._trace(replaced)) for run in checks if replaced]
        shown = done if loader.is_bookmarked else None
        self._ledger = loader.commit(
            self._ledger, after, staged, changes, shown=shown, checks=checks, withdrawn=withdrawn, inputs=inputs
        )
        for each in changes:
            self._deliveries.put(each)
        return moved

    def _check_and_stage(self, flow: Flow, delivery: Delivery, time: datetime) -> Staged:
        """A source that changed meanwhile voids whatever came of it: a halt and a fault as much as the staged rows."""
        for name, batch in flow.batches.items():
            self._recorder.note_files(name, batch.stamps)
        stamps = {uri: stamp for batch in flow.batches.values() for uri, stamp in batch.stamps.items()}

        def is_due(node: str) -> bool:
            """What no bookmarked source feeds is loaded once in a run, however many deliveries that has."""
            is_own = bool(flow.bookmarked_sources(node))
            return not flow.is_idle(node) if is_own else not self._recorder.commits

        targets: list[str] = []
        try:
            gates = list(filter(is_due, self._gates))
            self._loader.judge(flow, gates)
            for name in filter(is_due, self._job.targets):
                if flow.loads[name].replaces or not flow.lacks_new_rows(name):
                    targets.append(name)
            self._loader.judge(flow, targets)
            overwrites = any(self._job.targets[name].destination.mode.startswith("overwrite") for name in targets)
            if overwrites and not self._may_change_values:
                require_own_values(self._job, delivery, self._deliveries)
            self._recorder.tell(self._job.name, change_notes(self._job, delivery))
            staged = self._loader.stage(flow, targets, [*gates, *targets], delivery)
        except (HaltError, JobError) as error:
            require_unchanged(stamps)
            for run in self._recorder.checks if isinstance(error, HaltError) else ():
                History(self._home.workspace.history_path).record(run._replace(time=time, halted=True))
            raise
        require_unchanged(stamps)
        return staged

    def _changes(self, done: Delivery, replaced: Delivery | None) -> list[Delivery]:
        """Return the deliveries that a commit changes. One with no bookmark is kept only for a quarantine's sake."""
        time = self._options.now.isoformat()
        if replaced:
            reason = f"replaced by delivery {done.number}"
            if any(closure.run for parcel in replaced.parcels for closure in parcel.closures):
                self._recorder.tell(
                    next(iter(done.files)), [f"the rows released from delivery {replaced.number} go too"]
                )
            return [replace(replaced.discarding(reason, time), state="replaced", reason=reason, shares=[]), done]
        if self._keeps_bookmarks:
            forgotten = (each for each in self._deliveries if each.is_forgotten and each.waiting)
            again = (each for each in forgotten if (each.files or each.until) and _is_within(each, done))
            return [*(each.discarding(f"delivery {done.number} brought them again", time) for each in again), done]
        waiting = [each for each in self._deliveries if each.waiting]
        if self._job.targets and all(each.destination.mode == "overwrite" for each in self._job.targets.values()):
            waiting = [each.discarding("a later load overwrote the targets", time) for each in waiting]
        elif not any(share.receipt for share in done.shares):
            waiting = []
        number = self._deliveries.last_number + 1
        untracked = replace(done, number=number, place=(number, number), files={}, until={})
        return [*waiting, untracked] if done.parcels or any(each.waiting for each in waiting) else waiting

    def _trace(self, delivery: Delivery) -> str:
        return hashlib.sha256(f"{self._ledger.start} {delivery.number}".encode()).hexdigest()

    def _store(self, delivery: Delivery) -> None:
        self._recorder.note_delivery(delivery)
        if self._keeps_bookmarks:
            self._deliveries.put(delivery)
            self._deliveries.save()

    def _note_stop(self, queue: Queue, delivery: Delivery, error: HaltError | JobError) -> None:
        """A fault that may pass leaves it waiting."""
        stopped = replace(delivery, run=self._recorder.folder.id, content=self._content, objections=[])
        if not has_values_of_its_own(self._job, delivery, queue.deliveries):
            stopped = replace(stopped, parameters=dict(self._job.given))
        if isinstance(error, GateHalt):
            reason = mask_watched(f'the gate "{error.gate}": {error.causes}')
            self._store(replace(stopped, state="halted", reason=reason, objections=list(error.decision.objections)))
        else:
            state: State = "halted" if isinstance(error, RefusalError) else "waiting"
            message = Message.of(*error.args).edited(portable)
            self._store(
                replace(stopped, state=state, reason=str(message).partition("\n")[0], mentions=message.mentions)
            )

    def _gravest(self, stops: Sequence[tuple[Delivery, HaltError | JobError]], news: list[str]) -> HaltError | JobError:
        """Return the first fault, or else the first halt."""
        delivery, error = min(stops, key=lambda stop: isinstance(stop[1], HaltError))
        self._recorder.stopped_at = delivery.number
        if not isinstance(error, GateHalt):
            return error
        loaded = self._recorder.record("halted").loaded
        what = f"{counted(loaded, 'row')} of other deliveries" if self._recorder.commits else "nothing"
        first, _, rest = (error.decision.halt or "").partition("\n")
        first = f"{error.causes} ({first})" if rest else first
        said = f'the gate "{error.gate}" halted {delivery.title}, and {what} {"were" if loaded > 1 else "was"} loaded'
        line = "; ".join(filter(None, [f"{said}: {first}", error.decision.caveat, *news]))
        return HaltError("\n".join(filter(None, [line, rest])))


def _is_within(one: Delivery, other: Delivery) -> bool:
    return set(one.paths) <= set(other.paths) and one.until.keys() <= other.until.keys()


def _moved(queue: Queue, flow: Flow, delivery: Delivery) -> dict[str, Bookmark]:
    """Return the bookmarks once the delivery is loaded."""
    moved = dict(queue.bookmarks)
    for name, batch in flow.batches.items():
        if bookmark := batch.bookmark:
            own = delivery.files.get(name, {})
            bookmark = replace(bookmark, files={path: each for path, each in bookmark.files.items() if path not in own})
            has_rows = name in delivery.files and name in flow.done and flow.done[name].size
            moved[name] = remembering(bookmark, flow.done[name].table) if has_rows else bookmark
            gates = (
                gate for gate, each in flow.decisions.items() if each.quarantined and name in flow.job.upstream(gate)
            )
            for gate in gates if name in delivery.until else ():
                moved[name] = queue.held_back(name, moved[name], flow.done[gate].table)
    return moved
