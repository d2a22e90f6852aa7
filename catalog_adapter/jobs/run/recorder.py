"""Notes what a run does, for its record."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal, get_args

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.gate import Decision
from catalog_adapter.jobs.state.deliveries import Delivery
from catalog_adapter.jobs.state.records import (
    DeliveryRecord,
    GateRecord,
    NodeRecord,
    RunRecord,
    State,
    TroubledRule,
    Verdict,
    counted_targets,
)
from catalog_adapter.jobs.state.runs import RunFolder
from catalog_adapter.jobs.targets.base import Write
from catalog_adapter.jobs.targets.sinks import Sink
from catalog_adapter.runtime.homes import PAGE
from dqdl.common.numbers import counted
from dqdl.history.records import Run
from dqdl.history.store import History
from dqdl.results.privacy import without_values
from dqdl.results.result import Result
from dqdl.results.stored_run import to_run
from dqdl.sources.doubtful_headers import mask_watched
from dqdl.sources.table import Caveat

_RECENT = 50  # deliveries and files in the record of a run under way, which each commit writes anew
_OUTLETS = ("target", "quarantine")


class RunRecorder:
    """A run is a series of loads, one for each delivery. Those that were committed outlast a failed attempt."""

    def __init__(self, job: Job, folder: RunFolder) -> None:
        self.folder, self._job = folder, job
        self._started = datetime.now(UTC).isoformat()
        self.attempts = 0
        self.is_release = False
        self.stopped_at: int | None = None
        self.results: dict[str, Result] = {}
        self.notes: dict[str, list[str]] = {}
        self.checks: list[Run] = []  # of the present load
        self.loads = 0  # that have begun
        self.commits = 0
        nodes = [NodeRecord(name, "source") for name in job.sources]
        for step in job.steps.values():
            nodes += [NodeRecord(output, step.transform, list(step.inputs)) for output in step.outputs]
        nodes += [NodeRecord(name, "target", [target.input]) for name, target in job.targets.items()]
        self._blank = {node.name: node for node in nodes}
        self._earlier: dict[str, NodeRecord] = {}  # the sums of the loads that have ended
        self._nodes: dict[str, NodeRecord] = {}
        self._deliveries: dict[int, DeliveryRecord] = {}
        self._label = ""  # of the present load
        self._labels: dict[str, str] = {}  # of the load that gave each gate's result
        self._proposed: tuple[dict[str, NodeRecord], Delivery | None] = {}, None

    def begin_attempt(self) -> None:
        self.attempts += 1
        self._nodes, self.stopped_at = {}, None
        self.folder.write(self.record("running"))

    def begin_load(self, delivery: Delivery | None) -> None:
        self._end_load()
        self.loads += 1
        self.checks, self._label = [], f"delivery {delivery.number}" if delivery else ""
        if delivery:
            self.folder.log(delivery.title)

    def note_places(self, sources: Mapping[str, str], sinks: Mapping[str, Sink]) -> None:
        for name, sink in sinks.items():
            self._blank.setdefault(name, NodeRecord(name, "quarantine", list(sink.owners)))
        places = {name: each.store.address.table or each.store.address.location for name, each in sinks.items()}
        for name, location in {**sources, **places}.items():
            self._blank[name] = replace(self._blank[name], location=self._shown(location))

    def note_files(self, source: str, uris: Iterable[str]) -> None:
        self._nodes[source] = replace(self._node(source), files=list(map(self._shown, uris)))

    def note_reading(self, source: str, notes: Sequence[str]) -> None:
        self.tell(source, [str(note) for note in notes if isinstance(note, Caveat)])

    def tell(self, node: str, notes: Sequence[str]) -> None:
        """Put notes on the terminal and in the log, once."""
        if untold := [note for note in notes if note not in self.notes.get(node, ())]:
            self.notes.setdefault(node, []).extend(untold)
            self.folder.log(mask_watched(f"{node}: {'; '.join(untold)}"))

    def note_rows(self, name: str, rows: int) -> None:
        if self._node(name).rows is None:
            self._nodes[name] = replace(self._node(name), rows=rows)
            self.folder.log(f"{name}: {counted(rows, 'row')}")

    def note_gate(self, name: str, decision: Decision, history: History | None) -> None:
        from reports.as_json import document
        from reports.check import Link, check_page

        result, verdict = decision.result, _verdict(decision)
        stored, title = without_values(result), name + f"-{self.loads}" * (name in self._earlier)
        values = self._job.keep_samples
        kept = document(result if values else stored, values=values)
        page = self.folder.keep_gate(
            title, kept, check_page(result, history=history, values=values, trail=[Link("Job run", PAGE)])
        )
        rules = _troubled(stored, is_halted=verdict == "halted")
        troubles = [stored.rules[each.number - 1].description for each in rules]
        gate = GateRecord(verdict, result.summary, result.row_count, decision.quarantined, troubles, page, rules)
        self._nodes[name] = replace(self._node(name), gate=gate)
        self.folder.log(f"{name}: {verdict} ({result.summary})")
        self.tell(name, [decision.caveat] if decision.caveat else [])
        for rule in (rule for rule in stored.rules if rule.message or not rule.passed):
            self.folder.log(f"{name}: {rule.outcome} {rule.description}: {rule.message}")
        self.checks.append(
            to_run(result, None)._replace(key=f"{self.folder.id} {name}" + f" {self.loads}" * (self.loads > 1))
        )
        former, label = self.results.pop(name, None), self._labels.get(name)
        if former is not None and label != self._label and not all(rule.passed for rule in former.rules):
            self.results[f"{name}, {label}"] = former
        self._labels[name] = self._label
        self.results[name] = result.detached()  # its scratch files will be gone

    def note_delivery(self, delivery: Delivery) -> None:
        """Note how the present load's delivery stands, or one that waits behind it."""
        is_present = self._label == f"delivery {delivery.number}"
        self._deliveries[delivery.number] = _described(delivery, self._nodes.values() if is_present else ())

    def propose(self, writes: Mapping[str, Write], delivery: Delivery | None) -> RunRecord:
        """Return the record as it will read once these writes are committed."""
        nodes = self._committed(writes)
        self._proposed = nodes, delivery
        deliveries = [*self._deliveries.values()][-_RECENT:] + (
            [_described(delivery, nodes.values())] if delivery else []
        )
        summed = [replace(node, files=node.files[-_RECENT:]) for node in self._summed(nodes)]
        record = self._record("succeeded", summed, deliveries)
        return replace(record, message=self._totals(record, self.commits + 1), is_release=self.is_release)

    def confirm(self) -> None:
        """The writes that were last proposed have been committed, perhaps by a later attempt."""
        self._nodes, delivery = self._proposed
        self.commits += 1
        if delivery:
            self.note_delivery(delivery)
        self._end_load()

    def record(self, state: State, message: str | None = "") -> RunRecord:
        """With a `message` of None, it gives the counts of rows."""
        record = self._record(state, self._summed(self._nodes), list(self._deliveries.values()))
        message = self._totals(record, self.commits) if message is None else message
        is_release = self.is_release and state == "succeeded"
        return replace(record, message=message, is_release=is_release, stopped_at=self.stopped_at)

    def _record(self, state: State, nodes: list[NodeRecord], deliveries: list[DeliveryRecord]) -> RunRecord:
        record = RunRecord(self.folder.id, self._job.name, self._started, None, state, "", self.attempts)
        given = {name: replace(each, digest=None) for name, each in self._job.given.items()}
        return replace(record, nodes=nodes, deliveries=deliveries, parameters=given)

    def _totals(self, record: RunRecord, commits: int) -> str:
        changes = {"inserted": record.inserted, "updated": record.updated, "removed": record.removed}
        changes["left as the target had them"] = max(0, record.loaded - record.inserted - record.updated)
        message = f"{counted(record.loaded, 'row')} loaded"
        if record.loaded != record.inserted or record.removed:
            message += f" ({', '.join(f'{count:,} {what}' for what, count in changes.items() if count)})"
        return f"{message}, {record.quarantined:,} quarantined" + f", in {commits:,} deliveries" * (commits > 1)

    def _committed(self, writes: Mapping[str, Write]) -> dict[str, NodeRecord]:
        nodes = dict(self._nodes)
        for name in (name for name, node in self._blank.items() if node.kind in _OUTLETS):
            if write := writes.get(name):
                node = replace(self._node(name), rows=write.rows, committed=write.rows, updated=write.updated)
                nodes[name] = replace(node, inserted=write.inserted + write.restored, removed=write.removed)
            elif name in self._nodes:
                nodes[name] = replace(nodes[name], committed=0)
        return nodes

    def _end_load(self) -> None:
        for name, node in self._nodes.items():
            self._earlier[name] = _sum(self._earlier.get(name), node)
        self._nodes = {}

    def _summed(self, present: Mapping[str, NodeRecord]) -> list[NodeRecord]:
        return [
            _sum(self._earlier.get(name), present[name]) if name in present else self._earlier.get(name, blank)
            for name, blank in self._blank.items()
        ]

    def _node(self, name: str) -> NodeRecord:
        return self._nodes.get(name) or self._blank[name]

    def _shown(self, location: str) -> str:
        return location.removeprefix(f"{self._job.folder}/")


def _sum(one: NodeRecord | None, other: NodeRecord) -> NodeRecord:
    if one is None:
        return other

    def plus(first: int | None, second: int | None) -> int | None:
        return second if first is None else first + (second or 0)

    gate = one.gate or other.gate
    if one.gate and other.gate:
        worse = max(other.gate, one.gate, key=lambda each: get_args(Verdict).index(each.verdict))
        rows_in, quarantined = one.gate.rows_in + other.gate.rows_in, one.gate.quarantined + other.gate.quarantined
        gate = replace(worse, rows_in=rows_in, quarantined=quarantined)
    return replace(
        other,
        rows=plus(one.rows, other.rows),
        gate=gate,
        files=list(dict.fromkeys([*one.files, *other.files])),
        committed=plus(one.committed, other.committed),
        inserted=one.inserted + other.inserted,
        updated=one.updated + other.updated,
        removed=one.removed + other.removed,
    )


def _described(delivery: Delivery, nodes: Iterable[NodeRecord]) -> DeliveryRecord:
    nodes = list(nodes)
    loaded = sum(node.committed or 0 for node in counted_targets(nodes, lambda node: node.committed or 0))
    quarantined = sum(node.committed or 0 for node in nodes if node.kind == "quarantine")
    gates = {node.name: node.gate for node in nodes if node.gate}
    record = DeliveryRecord(
        delivery.number, delivery.state, delivery.paths, delivery.reason, loaded, quarantined, gates
    )
    return replace(record, mentions=delivery.mentions if delivery.is_pending else [])


def _troubled(result: Result, *, is_halted: bool) -> list[TroubledRule]:
    from dqdl.rules.sentences import sentence

    found = []
    for number, rule in ((number, rule) for number, rule in enumerate(result.rules, start=1) if not rule.passed):
        said = sentence(rule.rule, rule.labels) if rule.description == str(rule.rule) else rule.description
        halted: Literal["halt", "waived"] = "halt" if is_halted else "waived"
        effect = "warn" if rule.only_warns else "quarantine" if rule.blames_rows else halted
        found.append(TroubledRule(number, said, effect, str(rule.message or "")))  # only the masks are stored
    return sorted(found, key=lambda each: (each.effect != "halt", each.effect == "warn"))


def _verdict(decision: Decision) -> Verdict:
    if decision.halt:
        return "halted"
    if decision.objections:
        return "approved"
    if decision.quarantined:
        return "quarantined"
    return "passed" if all(rule.passed for rule in decision.result.rules) else "warned"
