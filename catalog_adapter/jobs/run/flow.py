"""The rows of each node of a job, worked out once and on demand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.names import is_table_name
from catalog_adapter.catalog.table_reader import open_table
from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.backends.rowwise import typed, without_rows
from catalog_adapter.jobs.definition.model import Batching, Gate, Job, Step, producer
from catalog_adapter.jobs.gate import LOADED, Decision, GateHalt, Terms, decide, key_gate
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.row_rules import row_rules
from catalog_adapter.jobs.run.rows import Rows
from catalog_adapter.jobs.sources.batches import SourceBatch, no_rows
from catalog_adapter.jobs.sources.missing_columns import Gap, may_use
from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.jobs.steps.transforms import KEEPING_ROWS, transform
from catalog_adapter.jobs.targets.base import Held, Load
from catalog_adapter.jobs.targets.registration import with_catalog_types
from catalog_adapter.jobs.targets.schema_fit import fit, text_notes
from catalog_adapter.jobs.targets.sinks import Sink
from catalog_adapter.runtime.errors import doing
from dqdl.common.names import find_column
from dqdl.errors import DqdlError
from dqdl.sources.table import Table
from dqdl.vocabulary.engine import Progress


@dataclass
class Flow:
    job: Job
    context: StepContext
    catalog: Catalog
    batches: Mapping[str, SourceBatch]
    sinks: Mapping[str, Sink]
    terms: Callable[[str], Terms]  # of each gate
    loads: Mapping[str, Load]  # by sink
    progress: Progress
    on_gate: Callable[[str, Decision], None] = lambda name, decision: None
    unfed: Collection[tuple[str, str]] = ()  # steps, each with an input that is to give it no rows
    done: dict[str, Rows] = field(default_factory=dict)
    decisions: dict[str, Decision] = field(default_factory=dict)
    checked: dict[str, Table] = field(default_factory=dict)  # what each gate was given
    notes: dict[str, Sequence[str]] = field(default_factory=dict)  # on how each source was read and each target typed
    _gaps: dict[str, Sequence[Gap]] = field(default_factory=dict)
    _blank: set[str] = field(default_factory=set)  # bookmarked sources whose new files have a header and no row

    @property
    def engine(self) -> RowEngine:
        return self.context.engine

    def rows(self, node: str) -> Rows:
        """Return the rows that a source or step gives, or a target takes. Raises HaltError if a gate refuses them."""
        if node in self.done:
            return self.done[node]
        if node in self.job.sources:
            self._read(node)
        elif node in self.job.targets:
            self._fit(node)
        else:
            self._run(self.job.steps[producer(node)])
        return self.done[node]

    def is_idle(self, node: str) -> bool:
        """Whether it is fed by bookmarked sources, none of which has anything new."""
        sources = self.bookmarked_sources(node)
        return bool(sources) and all(self.batches[name].is_idle for name in sources)

    def lacks_new_rows(self, node: str) -> bool:
        """Whether it is idle, or would be but for files with no rows."""
        sources = self.bookmarked_sources(node)
        news = [name for name in sources if not self.batches[name].is_idle]
        return bool(sources) and all(not self.rows(name).size and name in self._blank for name in news)

    def bookmarked_sources(self, node: str) -> list[str]:
        return [name for name in self.job.upstream(node) if name in self.batches and self.batches[name].bookmark]

    def held(self, sink: Sink) -> Held | None:
        """The columns that rows must fit. An overwrite brings its own, except to a database's table."""
        store = sink.store
        held = with_catalog_types(self.catalog, store.address, store.columns())
        overwrites = store.address.mode == "overwrite" and self.loads[sink.name].joins is None
        return None if overwrites and store.takes_new_columns else held

    def _read(self, name: str) -> None:
        self.progress(f"reading {name}", 0)
        with doing(f'the source "{name}"'):
            table, bookmark = self.batches[name].read(), self.batches[name].bookmark
            size, self.notes[name] = table.count(), table.notes
            self._gaps[name] = self.batches[name].gaps(table) if size else ()
            # A line of other words, such as a server's error, is not the table's header.
            if not size and bookmark and all(find_column(each, table.columns) for each in bookmark.columns):
                self._blank.add(name)
                table = Table(table.name, no_rows(bookmark), files=table.files) if bookmark.columns else table
            self.done[name] = Rows.of_source(table, size, {**self.batches[name].types, **self.job.sources[name].types})

    def _run(self, step: Step) -> None:
        inputs = [self.rows(name) for name in step.inputs]
        for place, name in enumerate(step.inputs):
            if (step.name, name) in self.unfed:
                inputs[place] = Rows(without_rows(inputs[place].table), 0)
        if step.transform == "check":
            references = {alias: self._reference(name, inputs[0]) for alias, name in step.settings.references.items()}
            self._require_used_columns(step, step.settings.references.values(), [inputs[0].table, *references.values()])
            self.done[step.name] = self._pass_gate(step.name, step.settings, inputs[0], references)
            return
        self._require_used_columns(step, (), [each.table for each in inputs])
        self.progress(f"running {step.name}", 0)
        with doing(f'the step "{step.name}"'):
            inputs = [each.for_step(step, place) for place, each in enumerate(inputs)]
            tables = transform(step, self.context, [each.table for each in inputs])
            files = tuple(dict.fromkeys(file for each in inputs for file in each.table.files))  # for the file rules
            for output, table in zip(step.outputs, tables, strict=True):
                size = inputs[0].size if step.transform in KEEPING_ROWS else table.count()
                self.done[output] = Rows.of_step(replace(table, name=output, files=files), size, step, inputs)

    def _gaps_above(self, *nodes: str) -> list[Gap]:
        return [gap for node in nodes for name in self.job.upstream(node) for gap in self._gaps.get(name, ())]

    def _require_used_columns(self, step: Step, references: Iterable[str], tables: Sequence[Table]) -> None:
        """A file that the step would refuse alone must not get through among others."""
        for gap in self._gaps_above(step.name, *references):
            if may_use(step, gap.column, {name for table in tables for name in table.columns}):
                raise gap.refusal(f'the {"gate" if step.transform == "check" else "step"} "{step.name}" uses it')

    def _fit(self, name: str) -> None:
        target, sink = self.job.targets[name], self.sinks[name]
        given = self.rows(target.input)
        table, size, unmet = given.table, given.size, given.unmet
        with doing(sink.title):
            held = self.held(sink) or {}
            for gap in self._gaps_above(name):
                theirs = find_column(gap.column, table.columns) and find_column(gap.column, held)
                if theirs and theirs not in sink.store.optional_columns():
                    raise gap.refusal("the target has it")
            rows = Rows(replace(fit(table, sink.store, held, unmet), name=name), size)
            self.notes[name] = text_notes(table, held, unmet) if size else ()
            key = [column_named(rows.table, each) for each in target.key]
            if key and size:
                rows = Rows(replace(sink.store.as_stored(rows.table, key), name=name), size)
                loaded = sink.store.kept(self.engine, typed(rows.table), self.loads[name], key)
        if key and size:
            key += [column_named(rows.table, each) for each in filter(None, [target.destination.newer_by])]
            gate = key_gate(self.job.name, target, key, against_loaded=loaded is not None)
            rows = self._pass_gate(name, gate, rows, {} if loaded is None else {LOADED: loaded})
        self.done[name] = rows

    def _reference(self, name: str, checked: Rows) -> Table:
        if name in self.job.targets:
            with doing(self.sinks[name].title):
                loaded = self.sinks[name].store.remaining(self.engine, self.loads[name])
            return loaded or replace(without_rows(checked.table), name=name)
        if producer(name) in self.job.steps or not is_table_name(name):
            return self.rows(name).table
        with doing(f'the reference "{name}"'):
            return self.engine.open(lambda cluster: open_table(self.catalog, name, cluster=cluster))

    def _pass_gate(self, name: str, gate: Gate, rows: Rows, references: Mapping[str, Table]) -> Rows:
        if self.terms(name).by_row:
            gate = replace(gate, rules=row_rules(gate.rules))
        if not gate.rules or (not rows.size and self.is_idle(name)):
            return rows

        def progress(stage: str, done: int) -> None:
            self.progress(f"{name}: {stage}", done)

        with doing(f'the gate "{name}"'):
            decision = decide(name, gate, rows.table, references, self.engine, self.terms(name), progress)
            if gate.batching and rows.size and not self.terms(name).by_row:
                decision = replace(decision, caveat=self._of_several_batches(gate.batching, rows.table))
            self.decisions[name], self.checked[name] = decision, rows.table
            self.on_gate(name, decision)
        if decision.loaded is None:
            raise GateHalt(name, decision)
        if not decision.quarantined:
            return rows
        with doing(f'the gate "{name}"'):
            return rows.keeping(decision.loaded, rows.size - decision.quarantined)

    def _of_several_batches(self, batching: Batching, table: Table) -> str:
        """A delivery is judged whole, so its size can fail rules for one batch, and a bad batch can hide in it."""
        query = f"select distinct {batching.key} as batch from rows where {batching.key} is not null"
        try:
            count = self.context.query(query, {"rows": table}).count()
        except DqdlError:  # the column is gone or holds no dates, which is for the rules to find
            return ""
        if count < 2:
            return ""
        return (
            f'the rules are for the rows of one {batching.unit} of "{batching.column}", and {count:,} were judged as '
            "one; to judge each alone, give the source a bookmark and `delivery: file` or `delivery: partition`"
        )
