"""Takes rows from quarantine through today's row rules and keys, and loads those that pass."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.definition.model import Job, producer
from catalog_adapter.jobs.gate import Terms
from catalog_adapter.jobs.quarantine.backlog import RowSelection, Waiting, waiting_rows
from catalog_adapter.jobs.quarantine.earlier import EarlierSteps
from catalog_adapter.jobs.quarantine.exports import MendedRows
from catalog_adapter.jobs.quarantine.paths import Path, path_from
from catalog_adapter.jobs.quarantine.probe import Probe, StillFailing
from catalog_adapter.jobs.quarantine.values import declared, typed_again
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.loader import Loader
from catalog_adapter.jobs.run.options import JobRun, RunOptions
from catalog_adapter.jobs.run.parameters import change_notes, require_parameters
from catalog_adapter.jobs.run.recorder import RunRecorder
from catalog_adapter.jobs.run.rejects import ID_COLUMN, RELEASED
from catalog_adapter.jobs.run.rows import Rows
from catalog_adapter.jobs.run.runner import run_work
from catalog_adapter.jobs.sources.batches import SourceBatch, idle, whole
from catalog_adapter.jobs.sources.locations import find
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery
from catalog_adapter.jobs.state.ledger import Bookmark, read_ledger
from catalog_adapter.jobs.state.records import RunRecord
from catalog_adapter.runtime.errors import HaltError, RefusalError, doing
from dqdl.common.names import find_column
from dqdl.common.numbers import counted
from dqdl.common.times import run_time
from dqdl.frames.columns import column
from dqdl.history.store import History
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import FAIL_COLUMN, Progress


def release_quarantine(
    job: Job,
    mended: str | os.PathLike[str] | None = None,
    *,
    delivery: int | None = None,
    rule: str | None = None,
    now: datetime | None = None,
    progress: Progress | None = None,
) -> JobRun:
    """Load the waiting rows that now pass: those in the `mended` file, or else all of them as they are.

    It is a run of the job, with a record. Rows that still fail go on waiting.
    """
    options, told = RunOptions(run_time(now)), progress or (lambda stage, rows: None)
    given = None if mended is None else MendedRows(mended)
    here = replace(job, engine="polars", master=None)  # a quarantine is small, and its rows must keep their order

    def work(engine: RowEngine, recorder: RunRecorder) -> RunRecord:
        return _Release(job, Loader(here, engine, recorder, options, told), given).run(RowSelection(delivery, rule))

    return run_work(here, work, told)


class _Release:
    def __init__(self, job: Job, loader: Loader, mended: MendedRows | None) -> None:
        self._job, self._loader, self._recorder, self._mended = job, loader, loader.recorder, mended
        self._now = loader.options.now
        self._dropped = 0  # rows that were closed, and that steps then dropped
        self._recorder.is_release = True

    def run(self, selection: RowSelection) -> RunRecord:
        loader, recorder = self._loader, self._recorder
        with loader.settled():
            self._ledger, self._deliveries = read_ledger(loader.home), Deliveries(loader.home)
            recorder.note_places({}, loader.sinks)
            loader.require_targets_as_left(self._ledger)
            groups = waiting_rows(self._job, loader.sinks, self._deliveries, loader.engine, selection)
            self._deliveries.save()
            if self._mended:
                groups, notes = self._mended.choose(groups, self._deliveries)
                recorder.tell(self._mended.name, notes)
            require_parameters(self._job, (self._deliveries[each.delivery] for each in groups))
            for each in groups:
                recorder.tell(self._job.name, change_notes(self._job, self._deliveries[each.delivery]))
            groups = list(map(self._with_present_owner, groups))
            paths = [path_from(self._job, each.parcel.owner) for each in groups]
            for waiting, path in zip(groups, paths, strict=True):
                self._release(waiting, path)
        parcels = [parcel for each in self._deliveries for parcel in each.parcels]
        released = sum(each.rows for parcel in parcels for each in parcel.closures if each.run == recorder.folder.id)
        record = recorder.record("succeeded")
        counts = f"{counted(released - record.quarantined - self._dropped, 'row')} released"
        yielded = record.loaded - record.inserted - record.updated
        counts += f" ({yielded:,} not written, as later deliveries have newer rows)" * (yielded > 0)
        counts += f", {self._dropped:,} dropped by later steps" * bool(self._dropped)
        return replace(record, message=f"{counts}, {sum(each.waiting for each in parcels):,} still waiting")

    def _with_present_owner(self, waiting: Waiting) -> Waiting:
        """A gate that has been renamed is known by its quarantine, if no other gate shares that."""
        parcel, job = waiting.parcel, self._job
        sinks = (each for each in self._loader.sinks.values() if each.location == parcel.location)
        gates = [owner for each in sinks for owner in each.owners if owner in job.steps]
        if parcel.owner in job.steps or parcel.owner in job.targets or len(gates) != 1:
            return waiting
        return replace(waiting, parcel=replace(parcel, owner=gates[0]))

    def _release(self, waiting: Waiting, path: Path) -> None:
        loader, delivery, parcel = self._loader, self._deliveries[waiting.delivery], waiting.parcel
        self._recorder.begin_load(delivery)
        with doing(f'the rows that "{parcel.owner}" quarantined'):
            rows = waiting.rows()
            if self._mended:
                rows, changed = self._mended.applied(waiting)
                notes = [
                    f'in delivery {delivery.number}, {counted(count, "value")} of "{name}" changed'
                    for name, count in changed.items()
                ]
                self._recorder.tell(self._mended.name, notes)
        rows, is_traced = self._passing(rows.with_columns(waiting.ids), waiting, delivery, path)
        if rows.is_empty():
            return
        flow = self._flow(rows.drop(ID_COLUMN), waiting, delivery, path)
        loader.judge(flow, [*path.gates, *path.targets])
        for name in [*path.gates, *path.targets]:
            if (decision := flow.decisions.get(name)) and decision.quarantined and name not in self._job.quarantines:
                refused = counted(decision.quarantined, "row")
                raise HaltError(f'"{name}" refuses {refused} of {delivery.title}, and has no quarantine for them')
        staged = loader.stage(flow, path.targets, [*path.gates, *path.targets], delivery)
        numbers = waiting.filter(waiting.ids.is_in(rows[ID_COLUMN].implode())).numbers
        closed = parcel.releasing(numbers, self._recorder.folder.id, self._now.isoformat())
        parcels = [closed if each.name == parcel.name else each for each in delivery.parcels]
        before, delivery = delivery.loaded, loader.credited(replace(delivery, parcels=parcels), staged)
        if not is_traced:
            landed = delivery.loaded - before + sum(each.rows for each in staged.parcels)
            self._dropped += max(0, rows.height - landed)
        self._ledger = loader.commit(self._ledger, self._ledger, staged, [delivery], shown=delivery)
        self._deliveries.put(delivery)

    def _passing(
        self, rows: pl.DataFrame, waiting: Waiting, delivery: Delivery, path: Path
    ) -> tuple[pl.DataFrame, bool]:
        """Return the rows that can be released, and whether each is known to reach a target."""

        def probe_of(rows: pl.DataFrame, edits: Mapping[str, set[str]]) -> Probe:
            flow = self._flow(_typed(rows, waiting), waiting, delivery, path)
            own: dict[str, Any] = {**vars(flow), "on_gate": lambda name, decision: None}
            return Probe(**own, traced=[*path.gates, *path.targets], delivery=delivery, waiting=waiting, edits=edits)

        def read(rows: pl.DataFrame) -> Rows:
            return self._as_read(_typed(rows, waiting), waiting.parcel.columns, path.start)

        with doing(f'the rows that "{waiting.parcel.owner}" quarantined'):
            probe = replace(probe_of(rows, {}), job=self._loader.job)
            earlier = EarlierSteps(probe, waiting.rows().with_columns(waiting.ids), rows, read)
            earlier.follow(path.start)
        rows, refused, is_traced = earlier.rows, earlier.refused, True
        while rows.height:
            probe = probe_of(rows, earlier.edits)
            try:
                for name in probe.traced:
                    probe.rows(name)
                reasons = probe.dropped(rows[ID_COLUMN])
            except StillFailing as found:
                reasons = found.reasons
            if reasons is None or reasons.is_empty():
                is_traced = reasons is not None
                break
            if (left := rows.join(reasons, on=ID_COLUMN, how="anti", maintain_order="left")).height == rows.height:
                raise RefusalError(f"a step has changed the column {ID_COLUMN}")
            rows, refused = left, [*refused, reasons]
        counts = Counter(pl.concat(refused).unique(maintain_order=True)[FAIL_COLUMN] if refused else ())
        notes = [*earlier.notes, *(f"{counted(count, 'row')} {reason}" for reason, count in counts.most_common())]
        self._recorder.tell(waiting.parcel.owner, [f"in delivery {delivery.number}, {each}" for each in notes])
        return _typed(rows, waiting), is_traced

    def _flow(self, rows: pl.DataFrame, waiting: Waiting, delivery: Delivery, path: Path) -> Flow:
        loader, owner, reached = self._loader, waiting.parcel.owner, {*path.gates, *path.targets}

        def terms(gate: str) -> Terms:
            """The gate of a lookup table judges it as in any run."""
            return Terms(self._now, by_row=True) if gate in reached else Terms(self._now, History(history))

        history = loader.home.workspace.history_path
        loads = loader.loads(delivery, self._deliveries, is_release=True)
        flow = loader.open(_Batches(loader, self._ledger.bookmarks), loads, terms)
        with doing(f'the rows that "{owner}" quarantined'):
            rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in self._lacked(rows, flow, path))
            flow.done[RELEASED] = self._as_read(rows, waiting.parcel.columns, path.start)
        return replace(flow, job=_fed_by(loader.job, owner), unfed=path.unfed)

    def _lacked(self, rows: pl.DataFrame, flow: Flow, path: Path) -> list[str]:
        """Return the optional columns that came after the rows. A step may drop one, so then a target must have it."""
        job = self._job
        sources = (job.sources[name] for name in job.upstream(producer(path.start)) if name in job.sources)
        names = {name.lower(): name for source in sources for name in source.optional_columns}.values()
        lacked = [name for name in names if not find_column(name, rows.columns)]
        if not lacked or path.start in job.sources:
            return lacked
        held = [name for target in path.targets for name in flow.held(flow.sinks[target]) or ()]
        return [name for name in lacked if find_column(name, held)]

    def _as_read(self, rows: pl.DataFrame, types: Mapping[str, str], start: str) -> Rows:
        """Rows that came straight from a source are read by its present types and null values."""
        source, types = self._job.sources.get(start), declared(rows, types)
        texts = frozenset(name for name, dtype in rows.schema.items() if dtype == pl.String and name != ID_COLUMN)
        today = ReadOptions(**source.options) if source else ReadOptions()
        frame = rows.lazy().with_columns(
            pl.when(~column(name).is_in(today.null_values)).then(column(name)) for name in texts if today.null_values
        )
        table = Table(start, frame, texts, ReadOptions(date_order=today.date_order))
        for name, type_name in source.types.items() if source else ():
            types |= {found: type_name} if (found := find_column(name, texts)) else {}
        table = with_types(table, [Column(*each) for each in types.items()])
        table.confirm(texts)
        return Rows.of_source(table, rows.height, types)


def _typed(rows: pl.DataFrame, waiting: Waiting) -> pl.DataFrame:
    with doing(f'the rows that "{waiting.parcel.owner}" quarantined'):
        return pl.DataFrame([typed_again(each, waiting.parcel.columns.get(each.name)) for each in rows])


def _fed_by(job: Job, owner: str) -> Job:
    """Return the job with this gate or target taking the released rows, and nothing else."""
    if owner in job.targets:
        return replace(job, targets={**job.targets, owner: replace(job.targets[owner], input=RELEASED)})
    return replace(job, steps={**job.steps, owner: replace(job.steps[owner], inputs=(RELEASED,))})


class _Batches(Mapping[str, SourceBatch]):
    """The sources as a run with nothing new has them. Only those that the rows need are looked for."""

    def __init__(self, loader: Loader, bookmarks: Mapping[str, Bookmark]) -> None:
        self._loader, self._bookmarks = loader, bookmarks
        self._found: dict[str, SourceBatch] = {}

    def __getitem__(self, name: str) -> SourceBatch:
        loader, source = self._loader, self._loader.job.sources[name]
        if name not in self._found:
            with doing(f'the source "{name}"'):
                found = find(source, loader.job, loader.catalog, loader.engine, loader.options.now)
            bookmark = self._bookmarks.get(name, Bookmark(found.location))
            self._found[name] = idle(found, bookmark) if source.bookmark else whole(source, found, loader.job)
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loader.job.sources)

    def __len__(self) -> int:
        return len(self._loader.job.sources)
