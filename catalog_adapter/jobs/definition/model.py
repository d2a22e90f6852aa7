"""A job that has been validated, with its parameters filled in and its paths made absolute."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from catalog_adapter.alerts.settings import Alert
from catalog_adapter.jobs.state.records import GivenParameter
from catalog_adapter.runtime.parameters import Value
from dqdl.common.immutables import frozen

Mode = Literal["append", "overwrite", "overwrite_partitions", "merge"]
OnChange = Literal["stop", "replace", "reload", "ignore"]
Cut = Literal["run", "file", "partition"]
EngineName = Literal["polars", "spark"]

DEFAULT_GROUP = "default"  # of a route: the rows that meet no condition


@frozen
class Source:
    name: str
    path: str | None = field(default=None, repr=False)  # a URI may hold a password
    table: str | None = None
    connection: str | None = None
    partitions: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    bookmark: bool = False
    bookmark_keys: tuple[str, ...] = ()
    on_change: OnChange = "stop"
    optional_columns: tuple[str, ...] = ()
    delivery: Cut = "run"
    settle: float = 0  # in seconds, as is the next
    expect_within: float | None = None
    lookback: timedelta | Decimal | None = None


@frozen
class Destination:
    """What is not given comes from the catalog's table, if there is one."""

    path: str | None = field(default=None, repr=False)
    table: str | None = None
    connection: str | None = None
    format: str | None = None
    compression: str | None = None
    partition_by: tuple[str, ...] = ()
    mode: Mode = "append"
    catalog_table: str | None = None  # with a connection, whose `table` is the database's own
    key: tuple[str, ...] = ()  # by which a merge finds the row to update
    newer_by: str | None = None  # the column that says which of two versions of a row a merge keeps


@frozen
class Batching:
    """The rows that recommended rules were drawn for, one batch at a time."""

    column: str
    unit: str  # day, week, month, or value
    key: str  # the SQL expression that is equal for the rows of one batch


@frozen
class Gate:
    rules: str  # DQDL text
    dataset: str
    references: Mapping[str, str] = field(default_factory=dict)  # aliases with the nodes or targets that they name
    quarantine: Destination | None = None
    max_quarantine: Fraction = Fraction(1, 2)
    composite: Literal["column", "row"] = "column"
    is_key: bool = False  # its rules are a target's key
    new_key: tuple[str, ...] = ()  # of a target, where the last rule is that it does not hold the key yet
    batching: Batching | None = None


@frozen
class Step:
    name: str
    transform: str
    inputs: tuple[str, ...]
    settings: Any  # as the schema has them; for a check, a Gate
    row_by_row: bool = False  # the user's word, of a function

    @property
    def outputs(self) -> list[str]:
        if self.transform != "route":
            return [self.name]
        return [f"{self.name}.{group}" for group in (*self.settings, DEFAULT_GROUP)]


@frozen
class Target:
    name: str
    input: str
    destination: Destination
    key: tuple[str, ...] = ()
    quarantine: Destination | None = None  # for rows with a duplicate key, which otherwise halt the run
    max_quarantine: Fraction = Fraction(1, 2)
    drained: bool = False  # another program takes the rows away


@frozen
class Job:
    name: str
    folder: Path  # where its paths start, and from where the workspace is found
    sources: Mapping[str, Source]
    steps: Mapping[str, Step]  # each after those that it reads
    targets: Mapping[str, Target]
    parameters: Mapping[str, Value] = field(default_factory=dict, repr=False)
    retries: int = 0
    retry_delay: float = 1.0  # in seconds, as is the timeout
    timeout: float | None = None
    keep_runs: int | None = None
    catalog: str | None = None
    alerts: tuple[Alert, ...] = ()
    engine: EngineName = "polars"
    master: str | None = field(default=None, repr=False)  # Spark Connect's may hold a token
    file: Path | None = None
    on_halt: Literal["wait", "continue"] = "wait"  # what later deliveries do
    paired: tuple[str, ...] = ()  # bookmarked sources that a step or a gate matches with one another
    keep_samples: bool = False  # data values in the gates' stored reports
    given: Mapping[str, GivenParameter] = field(
        default_factory=dict
    )  # the parameters that were not left to their defaults

    @property
    def quarantines(self) -> dict[str, Destination]:
        """The quarantines, by the name of the gate or target whose rejected rows go there."""
        gates = {name: step.settings for name, step in self.steps.items() if step.transform == "check"}
        return {name: owner.quarantine for name, owner in {**gates, **self.targets}.items() if owner.quarantine}

    @property
    def order_matters(self) -> bool:
        """Whether an older delivery could undo a newer one in some target."""
        destinations = (target.destination for target in self.targets.values())
        return any(each.mode != "append" and not each.newer_by for each in destinations)

    def upstream(self, node: str) -> list[str]:
        """Return the node and all that its rows come from, nearest first."""
        found = [producer(node)]
        for name in found:
            inputs = (
                (self.targets[name].input,) if name in self.targets else getattr(self.steps.get(name), "inputs", ())
            )
            found += [each for each in dict.fromkeys(map(producer, inputs)) if each not in found]
        return found


def producer(node: str) -> str:
    """Return the step that makes an output. A route's groups go by STEP.GROUP."""
    return node.partition(".")[0]
