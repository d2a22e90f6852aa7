"""A job's run as plain records, which hold no data values."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

State = Literal["running", "succeeded", "halted", "failed", "timeout", "killed"]
Verdict = Literal["passed", "warned", "quarantined", "halted"]


@dataclass(frozen=True)
class GateRecord:
    verdict: Verdict
    summary: str  # how many rules passed and failed
    rows_in: int
    quarantined: int
    troubles: list[str]  # the rules that did not pass
    page: str  # beside the run's own


@dataclass(frozen=True)
class NodeRecord:
    name: str
    kind: str  # source, target, quarantine, or a step's transform
    inputs: list[str] = field(default_factory=list)
    location: str = ""
    rows: int | None = None  # that it gave or took; None if the run did not get so far
    gate: GateRecord | None = None


@dataclass(frozen=True)
class RunRecord:
    id: str
    job: str
    started: str  # in ISO form, as is `ended`
    ended: str | None = None
    state: State = "running"
    message: str = ""
    attempts: int = 1
    nodes: list[NodeRecord] = field(default_factory=list)  # each after its inputs

    @property
    def seconds(self) -> float | None:
        return seconds_between(self.started, self.ended)

    @property
    def loaded(self) -> int:
        return self._written("target")

    @property
    def quarantined(self) -> int:
        return self._written("quarantine")

    def _written(self, kind: str) -> int:
        return sum(node.rows or 0 for node in self.nodes if node.kind == kind) if self.state == "succeeded" else 0

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> RunRecord:
        nodes = [
            NodeRecord(**node | {"gate": node["gate"] and GateRecord(**node["gate"])}) for node in content["nodes"]
        ]
        fields: dict[str, Any] = content | {"nodes": nodes}
        return cls(**fields)


def seconds_between(start: str | None, end: str | None) -> float | None:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() if start and end else None
