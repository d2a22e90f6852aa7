"""The Polars engine, answering from stored states whatever it can."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.engines.base import planned_for_other_types
from dqdl.engines.polars.engine import Answers, PolarsEngine
from dqdl.engines.polars.plan import Native
from dqdl.errors import RuleError
from dqdl.incremental.groups import FileGroup, GroupReader, grouped
from dqdl.incremental.measures import StoredMeasure, StoredSummary, StoredTally, sound
from dqdl.incremental.recipes import CACHE_FAULTS, Namer, NotReusableError
from dqdl.incremental.store import StateStore
from dqdl.sources.snapshots import Snapshot
from dqdl.sources.table import Table
from dqdl.storage.listing import is_folder
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.digests import depends_on_own_rows
from dqdl.vocabulary.engine import Engine, Progress
from dqdl.vocabulary.expressions import PRIMARY, Expr
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.states import empty_summary

if TYPE_CHECKING:
    from dqdl.incremental.repeats import StoredRepeats

_FORMATS_READ_LATE = ("parquet", "delta", "iceberg")  # the others' readers go through a file to open it
_REFERENCE_BYTES_READ_FREELY = 2**20


def with_stored_states(
    engine: Engine, history: Path, dataset: str, now: datetime, progress: Progress | None
) -> IncrementalEngine | None:
    """Return an engine on the same tables that keeps its states beside a history, if the table has a use for them.

    A lone file has none: when it changes, it is all new.
    """
    if not isinstance(engine, PolarsEngine) or not (parts := (table := engine.tables[PRIMARY]).parts):
        return None
    if len(parts) == 1 and not any(map(is_folder, table.locations)):
        return None
    with suppress(NotReusableError):
        scope = [dataset, table.locations[:1]]
        return IncrementalEngine(engine.tables, now, progress, history.with_name(f"{history.name}.states"), scope)
    return None


class IncrementalEngine(PolarsEngine):
    def __init__(
        self, tables: Mapping[str, Table], now: datetime, progress: Progress | None, root: Path, scope: object
    ) -> None:
        super().__init__(tables, now, progress)
        self._namer = Namer(tables)
        self._parts = dict(zip(self._namer.parts(PRIMARY), tables[PRIMARY].parts or (), strict=True))
        if len(self._parts) < len(self._namer.parts(PRIMARY)):  # a log lists a file twice
            raise NotReusableError
        self._places = {name: place for place, name in enumerate(self._parts)}
        self._store = StateStore(root, scope, self._parts)
        self._reader = GroupReader(tables, now, self._progress)
        self._snapshot = Snapshot(file for table in tables.values() for file in table.files_behind)
        self._repeats: dict[Expr, StoredRepeats] = {}
        self._has_read_all = self._has_reused = self._lacks_values = False

    @property
    def files_read(self) -> int:
        return len(self._parts) if self._has_read_all else len(self._reader.read)

    def notes(self, *, shows_values: bool) -> list[str]:
        """Return what a user should know of the files that were not read."""
        if not self._has_reused:
            return []
        read, total = self.files_read, counted(len(self._parts), "file")
        verb = "Read" if self._tables[PRIMARY].options.format in _FORMATS_READ_LATE else "Measured"
        if read < len(self._parts):
            notes = [f"{verb} {read:,} of {total}; the metrics of unchanged files were kept from earlier checks"]
        else:
            notes = [f"{verb} {read:,} of {total} for some metrics; others were kept from earlier checks"]
        if self._lacks_values and shows_values:
            notes.append(f"Offending values come only from the new or changed files; {Option('full', True)} shows all")
        return notes

    def confirm_types(self) -> bool:
        if have_changed := super().confirm_types():
            self._repeats.clear()
        return have_changed

    def measure(self, requests: Collection[Request[Any]]) -> Answers:
        wanted = [request for request in requests if self._is_storable(request)]
        self._names(wanted)  # looking at one column can settle the type of another
        if self._inferred_types.have_changed():
            return planned_for_other_types(requests)
        table = self._tables[PRIMARY]
        columns = self._inferred_types.columns(PRIMARY)
        tests = {name: test for name in columns if (test := table.violation(name)) is not None}
        violations = {rq.Count(where=Native(test)): name for name, test in tests.items()}
        names = self._names(wanted)
        all_names = dict(names)
        for count, name in violations.items():
            with suppress(NotReusableError):
                all_names[count] = self._namer.expression(tests[name])
        try:
            answers = self._from_states(all_names)
        except BaseException:
            self._store.discard_unsaved()
            raise
        # The files may have been listed long ago, and may have been written to while they were read.
        if self._names(wanted) != names or self._snapshot.changed_files():
            self._store.forget_all()
            self._repeats.clear()
            answers, self._has_reused = {}, False
        self._store.save()
        clean = [name for count, name in violations.items() if answers.pop(count, None) == 0]
        table.mark_confirmed(clean)
        # Only the engine that hands out rows has a use for the hint to remember them.
        answers |= dict.fromkeys(request for request in requests if isinstance(request, rq.Remember))
        rest = [request for request in requests if request not in answers]
        self._has_read_all |= len(clean) < len(tests) or any(request.table == PRIMARY for request in rest)
        return answers | super().measure(rest)

    def _is_storable(self, request: Request[Any]) -> bool:
        try:
            bare, _, as_state = Measurement.of(request)
        except RuleError:
            return False
        if request.table != PRIMARY or as_state:
            return False
        is_evidence = isinstance(bare, rq.Commonest) and bare.only_shown
        if not (empty_summary(bare) or is_evidence or isinstance(request, rq.Frequencies)):
            return False
        # What is known of the rest of the table, or of another, goes into the names of the states.
        if _tests_of_repeats(request) and not isinstance(request, rq.Count):
            return False
        inputs = (_own_inputs(expression) for expression in request.expressions)
        return depends_on_own_rows(rq.Count(where=ex.All(tuple(inputs))), self._is_of_its_row)

    def _is_of_its_row(self, sql: str) -> bool:
        self._lookups.sql.prepare([sql])
        if is_own := self.is_of_its_row(sql):
            self._lookups.sql.predicate(sql)  # which tells `odd_values` what it read
        return is_own

    def _names(self, requests: Sequence[Request[Any]]) -> dict[Request[Any], str]:
        self._namer.forget_columns()
        names = {}
        for request in requests:
            with suppress(NotReusableError):
                names[request] = self._namer.request(request)
        return names

    def _from_states(self, names: Mapping[Request[Any], str]) -> Answers:
        answers: Answers = {}
        measures = []
        for request, name in names.items():
            if not _tests_of_repeats(request):
                with suppress(*CACHE_FAULTS):
                    measures.append(self._measure_for(request, name))
        had_states = {measure for measure in measures if measure.sheet.states}
        failed: set[StoredMeasure] = set()
        self._reader.each(partial(self._fill, failed), list(self._missing(measures).items()))

        def answer(measure: StoredMeasure) -> None:
            with _noting_fault(measure, failed):
                answers[measure.request] = measure.answer(self._groups_of(measure))

        self._reader.each(answer, [measure for measure in measures if measure not in failed])
        for measure in measures:
            if measure.is_void:
                measure.sheet.reset()
            elif measure not in failed:
                self._has_reused |= measure in had_states
                self._lacks_values |= measure.lacks_values
                if isinstance(request := measure.request, rq.Frequencies):
                    self._repeats[ex.Repeated(request.keys, request.where)] = cast("StoredRepeats", measure)
        for request, name in names.items():
            if (tests := _tests_of_repeats(request)) and self._repeats.keys() >= set(tests):
                with suppress(*CACHE_FAULTS):
                    from dqdl.incremental.repeats import count_with_repeats

                    known = {test: self._repeats[test] for test in tests}
                    answers[request] = count_with_repeats(request, known, self._store.sheet(name), self._reader)
        return answers

    def _measure_for(self, request: Request[Any], name: str) -> StoredMeasure:
        sheet = self._store.sheet(name)
        if isinstance(request, rq.Frequencies):
            from dqdl.incremental.repeats import StoredRepeats  # and with it NumPy

            return StoredRepeats(request, self._store, sheet, self._reader)
        if isinstance(Measurement.of(request).request, rq.Commonest):
            return StoredTally(request, self._store, sheet)
        return StoredSummary(request, self._store, sheet)

    def _missing(self, measures: Sequence[StoredMeasure]) -> dict[FileGroup, list[StoredMeasure]]:
        """Return the groups of files to read, each with the measures that have no state for them."""
        alike = defaultdict(list)
        for measure in measures:
            alike[frozenset(measure.sheet.states), self._reference_bytes(measure.request)].append(measure)
        missing: defaultdict[FileGroup, list[StoredMeasure]] = defaultdict(list)
        for (known, least_bytes), own in alike.items():
            covered = {name for group in known for name in self._store.groups[group]}
            parts = {name: part for name, part in self._parts.items() if name not in covered}
            for group in grouped(parts, least_bytes):
                self._store.groups[group.name] = list(group.parts)
                missing[group] += own
        return missing

    def _reference_bytes(self, request: Request[Any]) -> int:
        """Each group's scan reads the references again, so a group is to be no smaller than they are."""
        others = {part.table for part in request.subexpressions() if isinstance(part, ex.InTable)}
        size = sum(file.size for alias in others for file in self._tables[alias].files_behind)
        return size if size > _REFERENCE_BYTES_READ_FREELY else 0

    def _fill(self, failed: set[StoredMeasure], missing: tuple[FileGroup, list[StoredMeasure]]) -> None:
        group, measures = missing
        if measures := [measure for measure in measures if measure not in failed]:
            found = self._reader.measure(group, [measure.asked for measure in measures])
            for measure in measures:
                with _noting_fault(measure, failed):
                    measure.keep(group, sound(found[measure.asked]))

    def _groups_of(self, measure: StoredMeasure) -> list[FileGroup]:
        members = {group: self._store.groups[group] for group in measure.sheet.states}
        if sorted(self._places[name] for names in members.values() for name in names) != list(self._places.values()):
            measure.is_void = True
            raise NotReusableError
        ordered = sorted(members, key=lambda group: self._places[members[group][0]])
        return [FileGroup(group, {name: self._parts[name] for name in members[group]}) for group in ordered]


def _tests_of_repeats(request: Request[Any]) -> list[ex.Repeated]:
    return [part for part in request.subexpressions() if isinstance(part, ex.Repeated)]


def _own_inputs(expression: Expr) -> Expr:
    """Return the expression with each look-up of keys replaced by what it takes from the rows."""
    inner = ex.with_expressions(expression, _own_inputs)
    return ex.All(tuple(ex.expressions_in(inner))) if isinstance(inner, ex.InTable | ex.Repeated) else inner


@contextmanager
def _noting_fault(measure: StoredMeasure, failed: set[StoredMeasure]) -> Iterator[None]:
    try:
        yield
    except CACHE_FAULTS:
        failed.add(measure)
