"""A workflow that has been validated, with its parameters filled in and its paths made absolute."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from catalog_adapter.alerts.settings import Alert
from catalog_adapter.jobs.orchestration import JobOutline
from catalog_adapter.runtime.parameters import Value
from catalog_adapter.workflows.records import Condition, Kind
from dqdl.common.immutables import frozen

if TYPE_CHECKING:
    from catalog_adapter.workflows.schedules import Schedule


@frozen
class Task:
    name: str
    kind: Kind
    settings: Mapping[str, Any] = field(repr=False)  # the keywords of the kind's function; a URI may hold a password
    after: Mapping[str, Condition] = field(default_factory=dict)
    wait_for: Literal["all", "any"] = "all"
    timeout: float | None = None  # in seconds, as are all durations here
    job: JobOutline | None = None


@frozen
class FileTrigger:
    location: str
    count: int | None  # None if only the window ends a batch
    window: float
    settle: float


@frozen
class Variant:
    """What its parameters make of a workflow. One day's run follows another's, while regions stay apart."""

    name: str = ""  # the parameters that may be stored, are no dates, and differ from their defaults
    digest: str = ""  # of those, and of any that is not stored but is not known as a secret
    period: str = ""
    label: str = ""  # the given parameters that may be shown


@frozen
class Workflow:
    name: str
    file: Path  # absolute, but with its links, which a deployment may point elsewhere
    folder: Path  # where its paths start, and from where the workspace is found
    tasks: Mapping[str, Task]  # each after those that it waits for
    given: Mapping[str, Value] = field(repr=False)  # the parameters that override their defaults
    max_parallel: int
    schedule: Schedule | None
    missed: Literal["run_once", "skip"]
    on_files: FileTrigger | None
    alerts: tuple[Alert, ...]
    keep_runs: int | None
    secrets: frozenset[str] = frozenset()  # the parameters whose values are never stored
    variant: Variant = field(default_factory=Variant)
