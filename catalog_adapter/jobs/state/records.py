"""A job's run as plain records, which hold no data values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import field, replace
from typing import Any, Literal

from catalog_adapter.runtime.advice import Mention, Remedy, respelled
from catalog_adapter.runtime.homes import seconds_between
from dqdl.common.immutables import frozen

State = Literal["running", "succeeded", "halted", "late", "failed", "timeout", "killed"]
Verdict = Literal["passed", "warned", "quarantined", "approved", "halted"]


@frozen
class GivenParameter:
    """A value that took the place of a parameter's default."""

    text: str | None  # None for one that may be a secret or a data value
    is_implied: bool = False  # it was a workflow's default, and nobody asked for it
    digest: str | None = None  # to compare values that are not stored; None for a secret, and in a run's record


@frozen
class TroubledRule:
    number: int  # in the ruleset, from 1
    sentence: str
    effect: Literal["halt", "quarantine", "waived", "warn"]
    finding: str = ""  # what was observed, or why it could not run; older records have none


@frozen
class GateRecord:
    verdict: Verdict
    summary: str  # how many rules passed and failed
    rows_in: int
    quarantined: int
    troubles: list[str]  # the rules that did not pass, those that halt first
    page: str  # beside the run's own
    rules: list[TroubledRule] = field(default_factory=list)  # one for each of the troubles; format 1 has none


@frozen
class NodeRecord:
    name: str
    kind: str  # source, target, quarantine, or a step's transform
    inputs: list[str] = field(default_factory=list)
    location: str = ""
    rows: int | None = None  # that it gave or took; None if the run did not get so far
    gate: GateRecord | None = None
    files: list[str] = field(default_factory=list)  # that a source read
    committed: int | None = None  # of a target's rows, those that have landed; format 1 does not say
    inserted: int = 0
    updated: int = 0
    removed: int = 0


@frozen
class DeliveryRecord:
    """A delivery as one run left it."""

    number: int
    state: str
    files: list[str]
    reason: str = ""
    loaded: int = 0
    quarantined: int = 0
    gates: dict[str, GateRecord] = field(default_factory=dict)
    mentions: list[Mention] = field(default_factory=list)  # of actions, in the reason


@frozen
class RunRecord:
    id: str
    job: str
    started: str  # in ISO form, as is `ended`
    ended: str | None = None
    state: State = "running"
    message: str = ""
    attempts: int = 1
    nodes: list[NodeRecord] = field(default_factory=list)  # each after its inputs
    deliveries: list[DeliveryRecord] = field(default_factory=list)  # that it judged, and those that wait behind them
    remedies: list[Remedy] = field(default_factory=list)  # that the message of a failed run advises
    is_release: bool = False  # it released rows from quarantine, which says nothing of the sources
    stopped_at: int | None = None  # the delivery whose halt or fault the message tells
    parameters: dict[str, GivenParameter] | None = None  # None if it did not get so far, and in format 1
    mentions: list[Mention] = field(default_factory=list)  # of actions, in the message

    @property
    def seconds(self) -> float | None:
        return seconds_between(self.started, self.ended)

    @property
    def loaded(self) -> int:
        return sum(self.landed(node) or 0 for node in self._targets)

    @property
    def quarantined(self) -> int:
        return sum(self.landed(node) or 0 for node in self.nodes if node.kind == "quarantine")

    @property
    def inserted(self) -> int:
        return sum(node.inserted for node in self._targets)

    @property
    def updated(self) -> int:
        return sum(node.updated for node in self._targets)

    @property
    def removed(self) -> int:
        return sum(node.removed for node in counted_targets(self.nodes, lambda node: node.removed))

    @property
    def gates(self) -> list[GateRecord]:
        found = [node.gate for node in self.nodes if node.gate]
        return found + [gate for delivery in self.deliveries for gate in delivery.gates.values()]

    def landed(self, node: NodeRecord) -> int | None:
        """Return the rows that a target or quarantine has taken, or None if nothing was committed to it."""
        return node.rows if node.committed is None and self.state == "succeeded" else node.committed

    def relinked(self, address: Callable[[str], str]) -> RunRecord:
        """Return the record with each gate's page at the address that is given for its name."""

        def moved(gate: GateRecord) -> GateRecord:
            return replace(gate, page=address(gate.page))

        nodes = [replace(node, gate=node.gate and moved(node.gate)) for node in self.nodes]
        deliveries = [
            replace(each, gates={name: moved(gate) for name, gate in each.gates.items()}) for each in self.deliveries
        ]
        return replace(self, nodes=nodes, deliveries=deliveries)

    def respelled(self) -> RunRecord:
        """Return the record as the interface in use shows it."""
        deliveries = [replace(each, reason=respelled(each.reason, each.mentions)) for each in self.deliveries]
        return replace(self, message=respelled(self.message, self.mentions), deliveries=deliveries)

    @property
    def _targets(self) -> list[NodeRecord]:
        """Of those that took as many rows, the one that did more than insert them has more to tell."""
        return counted_targets(self.nodes, lambda node: (self.landed(node) or 0, -node.inserted))


def counted_targets(nodes: Iterable[NodeRecord], size: Callable[[NodeRecord], Any]) -> list[NodeRecord]:
    """Return the largest of the targets that are given the same rows, so that each row counts once."""
    named = {node.name: node for node in nodes}

    def origin(inputs: list[str]) -> tuple[str, ...]:
        """Look past the steps that passed on as many rows as they took."""
        step = named.get(inputs[0]) if len(inputs) == 1 else None
        before = named.get(step.inputs[0]) if step and step.inputs else None
        return origin(step.inputs[:1]) if step and before and step.rows == before.rows else tuple(inputs)

    targets = sorted((node for node in named.values() if node.kind == "target"), key=size)
    return list({origin(node.inputs): node for node in targets}.values())
