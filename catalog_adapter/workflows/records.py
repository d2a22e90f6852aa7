"""A workflow's run as plain records, which hold no data values."""

from __future__ import annotations

from collections import Counter
from dataclasses import field, replace
from typing import Literal

from catalog_adapter.runtime.advice import Mention, respelled
from catalog_adapter.runtime.homes import seconds_between
from dqdl.common.immutables import frozen

Kind = Literal["crawl", "check", "job"]
Condition = Literal["succeeded", "failed", "halted", "done"]
State = Literal["running", "succeeded", "halted", "failed", "stopped"]
TaskState = State | Literal["waiting", "timeout", "skipped"]

FAULTS: frozenset[TaskState] = frozenset({"failed", "timeout"})  # halted is the data's doing
_PAST = {"timeout": "timed out", "waiting": "not started"}


@frozen
class TaskRecord:
    name: str
    kind: Kind
    after: dict[str, Condition] = field(default_factory=dict)
    wait_for: Literal["all", "any"] = "all"
    state: TaskState = "waiting"
    message: str = ""
    troubles: list[str] = field(default_factory=list)  # rules that failed or have a note; files that a crawl left out
    started: str | None = None  # in ISO form, as are all times here
    ended: str | None = None
    job_run: str | None = None
    check_run: int | None = None  # in the history
    mentions: list[Mention] = field(default_factory=list)  # of actions, in the message

    @property
    def seconds(self) -> float | None:
        return seconds_between(self.started, self.ended)

    @property
    def word(self) -> str:
        return _PAST.get(self.state, self.state)

    @property
    def news(self) -> str:
        return ": ".join(filter(None, [f"{self.name} {self.word}", self.message.partition("\n")[0]]))

    def respelled(self) -> TaskRecord:
        """Return the record as the interface in use shows it."""
        return replace(self, message=respelled(self.message, self.mentions))


@frozen
class WorkflowRecord:
    id: str
    workflow: str
    trigger: str
    started: str
    ended: str | None = None
    state: State = "running"
    attempts: int = 1  # one more with each resume
    tasks: list[TaskRecord] = field(default_factory=list)  # each after those that it waits for
    variant: str | None = None  # the name of the workflow's Variant; older records have none
    period: str = ""  # the last date among its parameters, as the history has it

    @property
    def seconds(self) -> float | None:
        return seconds_between(self.started, self.ended)

    @property
    def failures(self) -> list[TaskRecord]:
        return [task for task in self.tasks if task.state == "halted" or task.state in FAULTS]

    @property
    def summary(self) -> str:
        return ", ".join(f"{count:,} {word}" for word, count in Counter(task.word for task in self.tasks).items())

    def respelled(self) -> WorkflowRecord:
        return replace(self, tasks=[task.respelled() for task in self.tasks])
