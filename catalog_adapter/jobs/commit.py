"""The commit. Writing the intent decides it: before that a run has changed nothing, and after it any run can finish.

Every step after the intent can be repeated, so recovery after a kill is the same code, run again.

1. Lock the job, and then each target. The system frees the locks of a killed run.
2. Stage: steps and gates run, and each target's rows are written to the workspace and counted. They must add up to
   the rows in. A step whose rows could differ between passes is computed once, to disk.
3. Prepare: each target is claimed. Files move to a hidden folder in it, and PostgreSQL takes the rows in an open
   transaction. After a kill up to here, the next run deletes the rows and the claims.
4. Decide: one rename writes the intent, with the commit's number, its files and the new bookmarks.
5. Publish: each target gets its marker and its rows, and loses its claim. If this fails, or a claim is lost, before any
   target has its marker, the commit is undone.
6. Record: the catalog, history, deliveries, bookmarks and run record are updated.
7. Forget: the intent is deleted.

A job without bookmarks that finishes an earlier commit of the very same input stops there, so as not to append twice.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from pathlib import Path

from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.jobs.state.checks import Trace, withdraw
from catalog_adapter.jobs.state.deliveries import Delivery, save_deliveries
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Ledger, write_ledger
from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.jobs.state.runs import RunFolder
from catalog_adapter.jobs.targets.base import Store, Write
from catalog_adapter.jobs.targets.registration import register
from catalog_adapter.jobs.targets.selection import identity, store_at
from catalog_adapter.runtime.advice import Message
from catalog_adapter.runtime.errors import JobError, RefusalError, doing
from dqdl.common.immutables import frozen
from dqdl.history.records import Run
from dqdl.history.store import History
from dqdl.storage.json_files import flush, read_record, write_record

_STAGED_HISTORY = "history.db"
_FORMAT = 2


@frozen
class Intent:
    writes: list[Write]
    ledger: Ledger  # as it stands afterwards; its last number is this commit's
    record: RunRecord  # as it reads afterwards
    checks: list[int]  # the gates' runs, in the staged history
    inputs: str | None  # a fingerprint, by which a full load knows that it has just been finished
    catalog: str | None
    deliveries: list[Delivery] = field(default_factory=list)  # those that it changes, as they stand afterwards
    withdrawn: list[Trace] = field(default_factory=list)  # the checks of a delivery that it replaces


def read_intent(path: Path) -> Intent | None:
    return read_record(path, Intent, _FORMAT)


def stage_checks(home: Home, runs: Sequence[Run]) -> list[int]:
    return list(map(History(home.staging / _STAGED_HISTORY).record, runs)) if runs else []


def require_no_other_intent(home: Home, places: set[str]) -> None:
    """Refuse a target in which another job has an unfinished commit: keys and overwrites would miss its rows."""
    for intent in filter(None, (read_intent(other.intent) for other in home.others())):
        for write in intent.writes:
            if {identity(write.address.location), write.place} & places:
                where, job = write.address.location, intent.record.job
                raise RefusalError(f"the job {job} has an unfinished commit in {where}; run that job first")


def following_a_move(intent: Intent, folder: Path, stores: Mapping[str, Store]) -> Intent:
    """Return the intent for the targets' new places, if they were moved or copied with the job's folder."""
    if not intent.ledger.file or (old := Path(intent.ledger.file).parent) == folder:
        return intent
    writes, has_moved = [], False
    for write in intent.writes:
        location = Path(write.address.location)
        if location.is_relative_to(old) and (store := stores.get(str(folder / location.relative_to(old)))):
            write = replace(write, address=replace(write.address, location=store.address.location))
            with doing(f"writing to {store.address.location}"):
                has_moved |= write.claim in store.claims() or store.last_commit() == intent.ledger.last
        writes.append(write)
    return replace(intent, writes=writes) if has_moved else intent


class Commit:
    """The caller holds the locks of the job and of its targets. `stores` are the job's own, by location."""

    def __init__(self, home: Home, start: Path, intent: Intent, stores: Mapping[str, Store]) -> None:
        self._home, self._start, self._intent = home, start, intent
        self._number = intent.ledger.last
        # Delta goes first: another writer can still make it fail, and it should do so while all can still be undone.
        self._writes = [
            (self._store_for(write, stores.get(write.address.location)), write, home.staging / write.folder)
            for write in sorted(intent.writes, key=lambda write: write.address.format != "delta")
        ]

    def _store_for(self, write: Write, current: Store | None) -> Store:
        """The job's file may have changed since the intent was written. Only a password is taken from it."""
        if current is None or current.address.format != write.address.format:
            return store_at(write.address, self._home.job_name)
        return current.at(write.address)

    def make(self, last_check: Callable[[], None]) -> None:
        """The run goes on afterwards, perhaps to other deliveries."""
        try:
            self.claim()
            last_check()
            self.prepare()
            self.decide()
        except BaseException:
            if not self._home.intent.exists():
                self._discard()
            raise
        self._finish(self._intent.ledger, lambda folder, record: folder.note(replace(record, state="running")))

    def recover(self) -> None:
        self._finish(replace(self._intent.ledger, recovered_inputs=self._intent.inputs), RunFolder.close)

    def claim(self) -> None:
        for store, write, folder in self._writes:
            with doing(f"writing to {write.address.location}"):
                if write.claim:
                    store.add_claim(write.claim, folder)

    def prepare(self) -> None:
        for store, write, folder in self._writes:
            with doing(f"writing to {write.address.location}"):
                flush(folder)
                store.prepare(write, folder, self._number)

    def decide(self) -> None:
        with doing("recording the commit"):
            flush(self._home.staging)
            write_record(self._home.intent, self._intent, _FORMAT)

    def _finish(self, ledger: Ledger, keep: Callable[[RunFolder, RunRecord], object]) -> None:
        try:
            self._require_claimed()
            self.publish()
            with doing("finishing the commit"):
                self.register()
                self.record_checks()
                save_deliveries(self._home.folder, self._intent.deliveries)
                write_ledger(self._home, ledger)
                keep(RunFolder(self._home, self._intent.record.id), self._intent.record)
                self.forget()
        except JobError as error:
            if self._undo_if_unpublished():
                raise
            message = Message.of(error.message, ". The commit is unfinished; the next run finishes it")
            raise type(error)(message, error.detail) from error
        finally:
            for store, _, _ in self._writes:
                store.close()

    def _require_claimed(self) -> None:
        """Once a claim is deleted or taken over, others may load the same keys or files. A begun commit must go on."""
        with doing("finishing the commit"):
            lost = [write for store, write, _ in self._writes if write.claim and write.claim not in store.claims()]
            if lost and self._is_unpublished():
                places = ", ".join(write.address.location for write in lost)
                raise RefusalError(f"its claims on {places} have been deleted or taken over, so it is undone")

    def _is_unpublished(self) -> bool:
        return bool(self._writes) and all(store.last_commit() != self._number for store, _, _ in self._writes)

    def publish(self) -> None:
        for store, write, folder in self._writes:
            with doing(f"writing to {write.address.location}"):
                store.publish(write, folder, self._number)
                if write.claim:
                    store.drop_claim(write.claim)

    def register(self) -> None:
        catalog = open_catalog(self._intent.catalog, self._start)
        for write in self._intent.writes:
            register(catalog, write, self._home.job_name)

    def record_checks(self) -> None:
        for trace in self._intent.withdrawn:
            withdraw(History(self._home.workspace.history_path), trace)
        for run_id in self._intent.checks:
            run = History(self._home.staging / _STAGED_HISTORY).run(run_id)
            History(self._home.workspace.history_path).record(run)

    def forget(self) -> None:
        self._home.intent.unlink()
        flush(self._home.folder)

    def _undo_if_unpublished(self) -> bool:
        """A marker is set no later than any row shows. So if no target has it, there is nothing to finish."""
        with suppress(JobError), doing("undoing the commit"):
            for store, _, _ in self._writes:
                store.close()
            if self._is_unpublished():
                self.forget()
                self._discard()
        return not self._home.intent.exists()

    def _discard(self) -> None:
        for store, write, _ in self._writes:
            store.close()
            with suppress(JobError), doing("tidying up"):  # the next run tries again
                if write.claim:
                    store.drop_claim(write.claim)
                store.discard()
