"""The one way to run a check on named data. The command, a workflow's task and `check_table` all come here."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import dqdl
from catalog_adapter.catalog.datasets import batch_dataset, dataset_name, period_of
from catalog_adapter.catalog.locator import Location, Locator
from dqdl.common.display import portable
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column
from dqdl.common.options import Option
from dqdl.common.times import run_time
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sources.doubtful_headers import masking_errors, watching_headers
from dqdl.storage.partitions import partition_of
from dqdl.storage.scratch import Scratch, run_scratch
from dqdl.storage.workspace import Workspace

if TYPE_CHECKING:
    from catalog_adapter.catalog.base import Catalog
    from catalog_adapter.catalog.names import TableName
    from catalog_adapter.catalog.ruleset_basis import Basis
    from dqdl.backtests.records import BatchLabel
    from dqdl.history.records import RunScope, TaskAttempt
    from dqdl.sources.databases.table import DatabaseTable
    from dqdl.sources.table import Table
    from dqdl.vocabulary.engine import Progress


@frozen
class CheckSpec:
    """What to check, by which rules, and where the run is recorded."""

    data: Location
    rules: str | os.PathLike[str] | dqdl.Ruleset | None = None  # by default, those that are saved on the table
    ruleset_name: str | None = None
    references: Mapping[str, object] = field(default_factory=dict)  # each a Location, or what `evaluate` takes
    dataset: str | None = None  # a table of the catalog has a history without one
    catalog: Catalog | str | None = None
    start: Path | None = None  # the folder that the workspace is found from
    engine: str | None = None
    master: str | None = None
    now: datetime | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # the rest of those of `evaluate`
    opened: Mapping[TableName, Table] = field(default_factory=dict)  # references that several checks share
    is_expected: bool = False  # an error may begin the dataset, since its name cannot be a slip
    basis: Basis | None = None  # how the given `rules` were drawn; saved ones bring their own
    attempt: TaskAttempt | None = None  # if it is a workflow's task


class OpenCheck(NamedTuple):
    """A check whose rules and tables have been found and read. Nothing has been written."""

    ruleset: dqdl.Ruleset
    table: Table | DatabaseTable
    references: Mapping[str, Any]
    dataset: str | None
    locator: Locator
    batched_by: Basis | None = None  # if the table is only one batch, for the rules' sake
    whole: Table | DatabaseTable | None = None  # that the batch is of

    def history(self) -> dqdl.History | None:
        """Return the workspace's history, which is made if it is missing, unless the run has no dataset."""
        if self.dataset is None:
            return None
        if not self.dataset.strip():
            raise dqdl.UsageError(f"{Option('dataset')} needs a name")
        return dqdl.History(Workspace.find(self.locator.start).create().history_path)


def open_check(spec: CheckSpec, *, tries_condition: bool = True, is_cut: bool = False, back: int = 0) -> OpenCheck:
    """Saved rules bring their references. If they are for one batch, the latest is read, unless the table `is_cut`.

    `back` asks for the batch so many before the latest.
    """
    locator = Locator(
        spec.catalog, spec.start, engine=spec.engine, master=spec.master, now=spec.now, opened=spec.opened
    )
    (ruleset, basis), dataset = _ruleset(spec, locator), _dataset(spec, locator)
    references, batched_by = dict(spec.references), None
    table = whole = locator.read(spec.data, tries_condition=tries_condition)
    if basis:
        references = basis.locations | references
        if basis.latest_batch and not is_cut and spec.data.where is None and spec.data.partitions is None:
            from dqdl.engines.row_limits import limited

            condition, batched_by = basis.earlier_batch(back) if back else basis.latest_batch, basis
            table = limited(whole, condition, run_time(spec.now), tries=False)
    given = {alias: locator.read(each) if isinstance(each, Location) else each for alias, each in references.items()}
    named = {**locator.named_tables(ruleset, given), **given}
    return OpenCheck(ruleset, table, named, dataset, locator, batched_by, whole)


@one_snapshot()
@watching_headers()
def run_check(
    spec: CheckSpec, progress: Progress | None = None, before: Callable[[OpenCheck], object] | None = None
) -> dqdl.Result:
    """Read, judge and record. `before` sees what was read, and may refuse it before a run that could be long.

    Rules for one batch judge each that has come or grown since their last check, oldest first. The result is that
    of the first to fail, or else of the latest.
    """
    latest = _Reading.of(spec)
    basis, check = latest.check.batched_by, latest.check
    if before:
        before(check)
    if not (basis and basis.batch_key):
        return _judged(spec, latest, progress)
    from catalog_adapter.catalog.new_batches import NewBatches
    from dqdl.sources.table import Caveat
    from dqdl.validation.traits import reads_the_clock

    started, failed, shown = time.perf_counter() - latest.seconds, list[int](), None
    with latest.scratch.in_use(), _recording(spec):
        batches = NewBatches(check.whole, basis.batch_key, str(check.dataset), spec.start, run_time(spec.now))
    # An earlier batch has aged since it came, which is no fault of its own.
    timeless = replace(check.ruleset, rules=tuple(each for each in check.ruleset.rules if not reads_the_clock(each)))
    for back in (places := batches.places if timeless.rules else [0]):
        reading = _Reading.of(spec, back) if back else latest
        reading = reading._replace(check=reading.check._replace(ruleset=timeless)) if back else reading
        result = _judged(spec, reading, progress, follows_failure=bool(failed))
        if not failed:
            shown = replace(result, notes=(Caveat(basis.note(len(places), back)), *result.notes))
        failed += [] if result.passed else [back]
    if spec.options.get("record", True):
        batches.mark_checked(failed)
    assert shown is not None
    return replace(shown, seconds=time.perf_counter() - started)


class _Reading(NamedTuple):
    check: OpenCheck
    scratch: Scratch
    seconds: float  # a table may be copied before any rule runs

    @classmethod
    def of(cls, spec: CheckSpec, back: int = 0) -> _Reading:
        started = time.perf_counter()
        with run_scratch().in_use() as scratch, _recording(spec):
            return cls(open_check(spec, back=back), scratch, time.perf_counter() - started)


def _judged(
    spec: CheckSpec, reading: _Reading, progress: Progress | None, follows_failure: bool = False
) -> dqdl.Result:
    from dqdl.sources.table import Table

    check, scratch, reading_seconds = reading
    if history := check.history():
        scope = _scope(spec, check.locator, check.dataset)._replace(follows_failure=follows_failure)
        history = history.for_check(scope, spec.attempt)
    if check.locator.cluster:
        if progress:
            progress("starting Spark", 0)
        with _recording(spec):
            check.locator.cluster.start()
    with scratch.in_use(), _recording(spec):
        result = dqdl.evaluate(
            check.table,
            check.ruleset,
            references=check.references,
            history=history,
            dataset=check.dataset,
            now=spec.now,
            engine=spec.engine,
            progress=progress,
            **spec.options,
        )
    if any(isinstance(each, Table) for each in spec.references.values()):
        scratch.keep()  # the caller's own table outlives the run, and may have put a file there
    return replace(result, seconds=reading_seconds + result.seconds)


@contextmanager
def _recording(spec: CheckSpec) -> Iterator[None]:
    try:
        with masking_errors():
            yield
    except Exception as error:
        if spec.options.get("record", True):
            with suppress(dqdl.DqdlError, OSError):  # the catalog or the history may be the very cause
                _record_error(spec, problem_of(error))
        raise


def problem_of(error: Exception) -> str:
    """Return what may be stored of an error. A library's own message may quote the data."""
    if isinstance(error, dqdl.DqdlError | OSError):
        return portable(str(error))
    return f"the check broke down ({type(error).__name__}); check it alone to see why"


def _record_error(spec: CheckSpec, problem: str) -> None:
    """Record a check that could not run, or its dataset's latest run would be the last that worked, and look well."""
    from dqdl.history.records import Run, Verdict, trunk

    locator = Locator(spec.catalog, spec.start)
    if not (dataset := _dataset(spec, locator)):
        return
    if spec.is_expected or _has_runs(dataset, locator) or _has_runs(trunk(dataset), locator):
        verdict = Verdict("The whole check", "ERROR", problem, "fail", ())
        history = dqdl.History(Workspace.find(spec.start).create().history_path)
        history = history.for_check(_scope(spec, locator, dataset), spec.attempt)
        history.record(Run(dataset, run_time(spec.now), "", False, 0, None, [verdict], ()))


def _scope(spec: CheckSpec, locator: Locator, dataset: str | None) -> RunScope:
    from dqdl.history.records import RunScope

    period = period_of(spec.data.partitions, spec.data.where)
    if (record := locator.record(spec.data.name)) is None:
        return RunScope(period)
    if spec.rules is None:
        return RunScope(period, "saved")
    with suppress(dqdl.DqdlError):  # a check by given rules needs no right to read the saved ones
        saved = (replace(spec, rules=None, ruleset_name=each.name) for each in locator.rulesets(record.name))
        return RunScope(period, "given" if any(_dataset(each, locator) == dataset for each in saved) else None)
    return RunScope(period, "given")


def _has_runs(dataset: str | None, locator: Locator) -> bool:
    path = Workspace.find(locator.start).history_path
    return dataset is not None and path.exists() and bool(dqdl.History(path).runs(dataset, limit=1))


def batch_datasets(
    spec: CheckSpec, check: OpenCheck, batch_by: str, period: str | None
) -> str | Callable[[BatchLabel], str] | None:
    """Return where a back-test's batches belong: in the datasets that checks of their partitions have.

    A batch of a catalog table that is no partition belongs nowhere unasked, least of all with the whole table's checks.
    """
    locator, record = check.locator, check.locator.record(spec.data.name)
    if record is None or spec.dataset is not None:
        return check.dataset
    if spec.data.where is not None:
        return None
    keys = [key.name for key in record.partition_keys]
    whole, branched = locator.catalog.dataset(record.name), _branching(spec, locator, record.name)

    def named(batch: Mapping[str, object]) -> str:
        return branched(batch_dataset(whole, spec.data.partitions, batch))

    if key := find_column(batch_by, keys):
        return (lambda label: named({key: label.value})) if period in (None, "day") else None
    if batch_by != "partition" or not keys or find_column(batch_by, check.table.columns):
        return None
    registered = {each.location.rstrip("/"): each.values for each in locator.catalog.partitions(record.name)}

    def of_folder(label: BatchLabel) -> str:
        in_path = partition_of(f"{label.value}/")
        values = registered.get(str(label.value)) or [in_path.get(name) for name in record.key_names]
        return named(dict(zip(keys, values, strict=True)))

    return of_folder


def _dataset(spec: CheckSpec, locator: Locator) -> str | None:
    if (record := locator.record(spec.data.name)) is None:
        return spec.dataset
    limits = " and ".join(each for each in (spec.data.partitions, spec.data.where) if each is not None)
    name = dataset_name(locator.catalog.dataset(record.name), limits or None, spec.dataset)
    return _branching(spec, locator, record.name)(name) if spec.dataset is None else name


def _branching(spec: CheckSpec, locator: Locator, table: TableName) -> Callable[[str], str]:
    """Return what gives a saved ruleset its own branch of a dataset. In one dataset, the last would speak for all.

    A ruleset has a branch from the time that the table has several, unless it is named after the table.
    """
    from dqdl.history.records import branch

    saved = [each.name for each in locator.rulesets(table)] if spec.rules is None else []
    name = saved[0] if spec.ruleset_name is None and len(saved) == 1 else spec.ruleset_name
    if name is None or name not in saved or name == str(table):
        return lambda dataset: dataset

    def branched(dataset: str) -> str:
        own = branch(dataset, name)
        return own if len(saved) > 1 or _has_runs(own, locator) else dataset

    return branched


def _ruleset(spec: CheckSpec, locator: Locator) -> tuple[dqdl.Ruleset, Basis | None]:
    if spec.rules is not None:
        from dqdl.validation import as_ruleset

        return as_ruleset(spec.rules), spec.basis
    from catalog_adapter.catalog.ruleset_basis import Basis
    from catalog_adapter.catalog.rulesets import chosen_ruleset, parsed

    if (record := locator.record(spec.data.name)) is None:
        raise dqdl.UsageError(
            f"give {Option('rules', 'FILE')}; only a table of the catalog has saved rules. "
            "To get some: dqdl recommend-rules DATA -o FILE"
        )
    saved = chosen_ruleset(record.name, locator.rulesets(record.name), spec.ruleset_name)
    return parsed(saved), Basis.of(saved.text)
