"""One load: transform, gate, stage and commit. The caller holds the job's lock."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import carried, typed
from catalog_adapter.jobs.commit import (
    Commit,
    Intent,
    following_a_move,
    read_intent,
    require_no_other_intent,
    stage_checks,
)
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.definition.partial_inputs import totalling_step
from catalog_adapter.jobs.gate import Terms
from catalog_adapter.jobs.run.erasures import following_erasures
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.options import RunOptions
from catalog_adapter.jobs.run.ownership import markers_in
from catalog_adapter.jobs.run.recorder import RunRecorder
from catalog_adapter.jobs.run.rejects import RELEASED, for_quarantine, in_standard_spelling, nothing_for, types_of
from catalog_adapter.jobs.run.sharing import SharedTargets
from catalog_adapter.jobs.sources.batches import SourceBatch
from catalog_adapter.jobs.state.checks import Trace
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery, Share, in_order
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Ledger
from catalog_adapter.jobs.state.parcels import Parcel, parcel_name
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.jobs.targets.base import Load, Write
from catalog_adapter.jobs.targets.compatibility import require_readable
from catalog_adapter.jobs.targets.selection import identity
from catalog_adapter.jobs.targets.sinks import (
    Sink,
    open_sinks,
    receipts_in,
    require_earlier_commits,
    require_known_commits,
)
from catalog_adapter.runtime.advice import CONFIRM_OVERWRITE, JOIN
from catalog_adapter.runtime.errors import JobError, RefusalError, doing
from catalog_adapter.runtime.homes import new_run_id
from dqdl.common.numbers import counted
from dqdl.history.records import Run
from dqdl.sources.doubtful_headers import DoubtfulHeader
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import Progress


@contextmanager
def settled(job: Job, home: Home, sinks: Mapping[str, Sink], say: Callable[[str], None]) -> Iterator[str | None]:
    """Hold the targets' locks, with whatever a killed run left finished or undone. Gives the id of the run finished."""
    intent = read_intent(home.intent)
    places = {place for sink in sinks.values() for place in (sink.place, sink.store.place)}
    pending = {identity(write.address.location) for write in intent.writes} if intent else set()
    with home.holding(places | pending, lambda place: say(f"waiting for another job to finish with {place}")):
        if intent:
            say(f"finishing the commit of run {intent.record.id}")
            stores = {sink.store.address.location: sink.store for sink in sinks.values()}
            Commit(home, job.folder, following_a_move(intent, job.folder, stores), stores).recover()
        home.clear_staging()
        require_no_other_intent(home, places)
        try:
            yield intent.record.id if intent else None
        finally:
            home.clear_staging()


@dataclass
class Staged:
    writes: dict[str, Write] = field(default_factory=dict)  # by sink
    parcels: list[Parcel] = field(default_factory=list)


class Loader:
    def __init__(
        self, job: Job, engine: RowEngine, recorder: RunRecorder, options: RunOptions, progress: Progress
    ) -> None:
        self.job, self.engine, self.recorder, self.options, self.progress = job, engine, recorder, options, progress
        self.home = Home(job.name, job.folder)
        self.catalog = open_catalog(job.catalog, job.folder)
        self.sinks = open_sinks(job, self.catalog)
        for name in job.targets:
            self.sinks[name].store.key_index = self.home.key_index(self.sinks[name].place)
        self._shared = SharedTargets(job, self.home, self.sinks, self.say)
        self.is_bookmarked = options.bookmark != "disable" and any(each.bookmark for each in job.sources.values())

    @contextmanager
    def settled(self) -> Iterator[bool]:
        """Gives whether it finished a commit of an earlier attempt at this very run."""
        with settled(self.job, self.home, self.sinks, self.say) as finished:
            if is_ours := finished == self.recorder.folder.id:
                self.recorder.confirm()
            elif finished:
                self.recorder.tell(self.job.name, [f"finished the commit of run {finished}, which counts its rows"])
            self._shared.drop_stale_claims()
            with following_erasures(self.home, self.sinks, self.recorder.tell):
                yield is_ours

    def say(self, message: str) -> None:
        self.recorder.folder.log(message)
        self.progress(message, 0)

    def require_targets_as_left(self, ledger: Ledger) -> None:
        require_known_commits(self.sinks.values(), ledger, is_bookmarked=self.is_bookmarked)
        if self.is_bookmarked:
            drained = {self.sinks[name].location for name, target in self.job.targets.items() if target.drained}
            kept = replace(ledger, filled=[location for location in ledger.filled if location not in drained])
            require_earlier_commits(self.sinks.values(), markers_in(ledger, self.home, self.sinks), kept)

    def loads(self, delivery: Delivery, deliveries: Deliveries, *, is_release: bool = False) -> dict[str, Load]:
        load_id = self.recorder.folder.id if self.recorder.loads == 1 else new_run_id()
        return loads_of(delivery, deliveries, self.job, self.sinks, load_id, is_release=is_release)

    def open(
        self, batches: Mapping[str, SourceBatch], loads: Mapping[str, Load], terms: Callable[[str], Terms]
    ) -> Flow:
        self._shared.begin(loads)
        self.discard()
        self.home.staging.mkdir(parents=True, exist_ok=True)
        return Flow(
            self.job,
            StepContext(self.options.now, self.job.parameters, self.job.folder, self.engine),
            self.catalog,
            batches,
            self.sinks,
            terms,
            loads,
            self.progress,
            on_gate=lambda name, decision: self.recorder.note_gate(name, decision, terms(name).history),
        )

    def judge(self, flow: Flow, nodes: Sequence[str]) -> None:
        """Work out these nodes' rows. Raises HaltError if a gate refuses them."""
        try:
            for name in nodes:
                flow.rows(name)
        finally:
            for name, notes in flow.notes.items():
                self.recorder.note_reading(name, notes)
            for name, rows in flow.done.items():
                if name != RELEASED:
                    self.recorder.note_rows(name, rows.size)

    def stage(self, flow: Flow, targets: Collection[str], owners: Collection[str], delivery: Delivery) -> Staged:
        """Stage these targets' rows, and those that these gates and targets have rejected."""
        staged = Staged()
        try:
            for sink in self.sinks.values():
                if sink.owners:
                    self._stage_rejected(flow, sink, owners, delivery, staged)
                elif sink.name in targets:
                    table, size, *_ = flow.rows(sink.name)
                    with doing(sink.title):
                        write = staged.writes[sink.name] = self._write(sink, table, size, flow)
                        self._require_confirmed(write, flow.loads[sink.name])
                        self._require_whole_groups(sink.name, write)
        except JobError:
            with suppress(JobError):  # the next run tries again
                self.discard()
            raise
        return staged

    def credited(self, delivery: Delivery, staged: Staged) -> Delivery:
        """Return the delivery with the staged rows to its account. A row that goes to two targets counts once."""
        by_input: dict[str, int] = {}
        for name, target in self.job.targets.items():
            if write := staged.writes.get(name):
                by_input[target.input] = max(by_input.get(target.input, 0), write.rows)
        shares = [Share(name, self.sinks[name].location, write.receipt) for name, write in staged.writes.items()]
        return replace(
            delivery,
            loaded=delivery.loaded + sum(by_input.values()),
            shares=[*delivery.shares, *shares],
            parcels=[*delivery.parcels, *staged.parcels],
        )

    def commit(
        self,
        ledger: Ledger,
        after: Ledger,
        staged: Staged,
        changed: Sequence[Delivery],
        *,
        shown: Delivery | None = None,
        checks: Sequence[Run] = (),
        withdrawn: Sequence[Trace] = (),
        inputs: str | None = None,
    ) -> Ledger:
        """Make the commit that leads from `ledger` to `after`, and return that as it was stored."""
        # If the namesake is a copy of this workspace, its commit has the next number, and would pass for made.
        number = ledger.last + 1 + self._shared.takes_over
        markers = markers_in(ledger, self.home, self.sinks)
        markers |= {self.sinks[name].location: number for name in staged.writes}
        # A commit that only removes rows may have left none.
        changes = {
            self.sinks[name].location: each.rows for name, each in staged.writes.items() if each.rows or each.removed
        }
        filled = [location for location, rows in (dict.fromkeys(ledger.filled, 1) | changes).items() if rows]
        highest = max([ledger.deliveries, *(each.number for each in changed)])
        after = replace(after, last=number, recovered_inputs=None, markers=markers, filled=filled, deliveries=highest)
        record, writes = self.recorder.propose(staged.writes, shown), list(staged.writes.values())
        staged_checks = stage_checks(self.home, checks)
        intent = Intent(writes, after, record, staged_checks, inputs, self.job.catalog, list(changed), list(withdrawn))
        self.say("committing")
        stores = {sink.store.address.location: sink.store for sink in self.sinks.values()}

        def last_check() -> None:
            self._shared.require_unchanged(staged.writes)
            self.require_targets_as_left(ledger)  # last, since a namesake sets its marker before it drops its claim

        Commit(self.home, self.job.folder, intent, stores).make(last_check)
        self.recorder.confirm()
        return after

    def discard(self) -> None:
        """Remove what an earlier load staged. The engine's scratch files serve the whole run."""
        for sink in self.sinks.values():
            with doing(sink.title):
                sink.store.discard()
        for path in self.home.staging.glob("*"):
            if path != self.home.scratch:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _stage_rejected(
        self, flow: Flow, sink: Sink, owners: Collection[str], delivery: Delivery, staged: Staged
    ) -> None:
        load, parts, expected = flow.loads[sink.name], [], 0
        is_doubtful = any(isinstance(note, DoubtfulHeader) for notes in flow.notes.values() for note in notes)
        for owner in sink.owners:
            if owner in owners and (decision := flow.decisions.get(owner)) and decision.rejected:
                name, time = parcel_name(delivery.number), self.options.now.isoformat()
                columns = {} if is_doubtful else types_of(flow.checked[owner])
                rules = [] if is_doubtful else decision.result.rules
                causes = {part.description for rule in rules if rule.blames_rows for part in rule.walk()}
                others = [rule.description for rule in rules if rule.blamed_count and rule.description not in causes]
                staged.parcels.append(
                    Parcel(name, owner, sink.location, decision.quarantined, time, columns, bystanders=others)
                )
                parts.append((name, in_standard_spelling(decision.rejected, flow.checked[owner])))
                expected += decision.quarantined
        self.recorder.note_rows(sink.name, expected)
        with doing(sink.title):
            if expected:
                table = for_quarantine(parts, sink.store, flow.held(sink), self.recorder.folder.id, flow.context)
                staged.writes[sink.name] = self._write(sink, table, expected, flow)
            elif load.replaces and (held := flow.held(sink)):
                staged.writes[sink.name] = self._write(sink, nothing_for(held), 0, flow)

    def _write(self, sink: Sink, table: Table, expected: int, flow: Flow) -> Write:
        self.progress(f"writing {sink.name}", 0)
        (folder := self.home.staging / f"{list(self.sinks).index(sink.name)}").mkdir()
        # A text target takes the characters that `fit` has left in a column, which keeps its type in the catalog.
        write = sink.store.stage(carried(table, {name: name for name in table.columns}), folder, flow.loads[sink.name])
        types = {name: hive_type(table.dtype(name)) for name in table.text_columns}
        write = replace(write, columns={name: types.get(name, each) for name, each in write.columns.items()})
        require_readable(
            self.catalog, write, typed(table), has_key=not sink.owners and bool(self.job.targets[sink.name].key)
        )
        # A gate's count is its rows in less those quarantined, so this proves that the two add up.
        if write.rows != expected:
            raise JobError(f"{counted(write.rows, 'row')} came to be written, where {expected:,} were counted")
        return write if sink.owners else replace(write, claim=self._shared.claim)

    def _require_confirmed(self, write: Write, load: Load) -> None:
        """An export that came out empty, or a late part that is taken for its whole day, would wipe out good rows."""
        if self.options.confirm_overwrite:
            return
        if write.empties:
            raise RefusalError.advising(
                f"the overwrite would remove all of its {counted(write.removed, 'row')} and write none. "
                "If that is right, run with ",
                CONFIRM_OVERWRITE,
            )
        is_cut_short = not write.rows or (write.address.mode.startswith("overwrite") and write.removed > 2 * write.rows)
        if load.replaces and write.removed and is_cut_short:
            raise RefusalError.advising(
                f"the correction would remove {counted(write.removed, 'row')} and write {write.rows or 'none'}. "
                "If that is right, run with ",
                CONFIRM_OVERWRITE,
            )
        if write.shrunk and self.is_bookmarked:
            removed, written = map(sum, zip(*write.shrunk, strict=True))
            where = f" in {counted(len(write.shrunk), 'partition')}" * (write.address.mode != "overwrite")
            raise RefusalError.advising(
                f"the overwrite would remove {counted(removed, 'row')}{where} and write only {written:,}. If this is a "
                "late part of an earlier delivery, join the two with ",
                JOIN,
                ". If it is all that should be there, run with ",
                CONFIRM_OVERWRITE,
            )

    def _require_whole_groups(self, target: str, write: Write) -> None:
        """A total of one delivery's rows is no newer version of another's, so a merge would lose one of the two."""
        if not (write.contested and self.is_bookmarked) or self.options.confirm_overwrite:
            return
        if step := totalling_step(self.job, target):
            raise RefusalError.advising(
                f'the step "{step}" aggregates only this delivery, and the merge would not add its results to those of '
                f"other deliveries for {counted(write.contested, 'key')}. If this is a late part of an earlier "
                "delivery, join the two with ",
                JOIN,
                ". If groups often span deliveries, remove the source's bookmark. If this delivery holds all the rows "
                "of those groups, run with ",
                CONFIRM_OVERWRITE,
            )


def loads_of(
    delivery: Delivery,
    deliveries: Deliveries,
    job: Job,
    sinks: Mapping[str, Sink],
    load_id: str,
    *,
    is_release: bool = False,
) -> dict[str, Load]:
    """Return, for each sink, how this delivery's rows stand to those that it holds."""
    replaced = deliveries[delivery.replaces] if delivery.replaces and not is_release else None
    later = in_order(each for each in deliveries if each.state == "loaded" and each.place > delivery.place)
    # Where order matters, released rows must know what came after their delivery.
    is_awaited = bool(job.quarantines) and (bool(delivery.until) or any(each.waiting for each in deliveries))
    loads = {}
    for name, sink in sinks.items():
        for share in replaced.shares if replaced else ():
            if share.sink == name and share.location != sink.location and not sink.owners:
                raise RefusalError(f"the rows to replace are in {share.location}, and {sink.title} is elsewhere")
        with doing(sink.title):
            is_there = bool(replaced) and (not sink.owners or sink.store.last_commit() is not None)
        loads[name] = Load(
            load_id,
            is_replaceable=bool(delivery.files) or (is_awaited and sink.store.address.mode != "append"),
            replaces=receipts_in([replaced], sink) if replaced and is_there else (),
            joins=receipts_in([delivery], sink) if is_release else None,
            later=() if sink.owners else receipts_in(later, sink),
        )
    return loads
