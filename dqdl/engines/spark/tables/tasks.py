"""Our own Python on the executors, through `mapInArrow`, which Spark Connect has too."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from dqdl.common.options import present_spelling, spelled
from dqdl.errors import DqdlError, SourceError
from dqdl.storage.failures import first_line, reading
from dqdl.storage.scratch import scratch_scope

LEAST_TASK_BYTES, MOST_TASK_BYTES = 2**23, 2**27
_TASKS_WANTED = 16  # Spark Connect does not tell how many cores there are
_BYTES_TO_OPEN = 2**17  # what a file costs before its first byte
_MISSING_MODULE = re.compile(r"No module named '(\w+)")
_CAUSE = re.compile(r"^(?:Caused by: |: )?[\w.$]+(?:Exception|Error): (.+)", re.MULTILINE)

OUTCOMES = "outcome binary"
_Item = TypeVar("_Item")
_Out = TypeVar("_Out")


def task_bytes(total: int) -> int:
    return min(MOST_TASK_BYTES, max(LEAST_TASK_BYTES, total // _TASKS_WANTED))


def spread(
    spark: SparkSession,
    items: Sequence[tuple[_Item, int]],
    produce: Callable[[_Item], Iterable[Any]],
    schema: StructType | str,
) -> DataFrame:
    """The Arrow batches made of each item, in order. Items come with their sizes, and small ones share a task."""
    room = task_bytes(sum(size + _BYTES_TO_OPEN for _, size in items))
    tasks: list[list[_Item]] = [[]]
    taken = 0
    for item, size in items:
        if taken and taken + size > room:
            tasks.append([])
            taken = 0
        tasks[-1].append(item)
        taken += size + _BYTES_TO_OPEN
    # Every task is sent them all, and unpacks only its own.
    packed = [cloudpickle.dumps(task) for task in tasks]  # type: ignore[no-untyped-call]

    spelling = present_spelling()

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        for number in (number for batch in batches for number in batch.column(0).to_pylist()):
            for item in pickle.loads(packed[number]):
                with scratch_scope(), spelled(spelling):
                    yield from produce(item)

    return spark.range(len(tasks), numPartitions=len(tasks)).mapInArrow(run, schema)


def call_all(
    spark: SparkSession, name: str, function: Callable[[_Item], _Out], items: Sequence[tuple[_Item, int]]
) -> list[_Out | DqdlError]:
    """What the function returns or raises for each item, in order. `name` is the table's."""
    return gather(name, spread(spark, items, partial(outcome_of, name, function), OUTCOMES)) if items else []


def outcome_of(name: str, function: Callable[..., object], *arguments: object) -> Iterator[Any]:
    """An error comes back as a value, so that it keeps its message and Spark does not try again."""
    try:
        with reading(name):
            outcome = function(*arguments)
    except DqdlError as error:
        outcome = SourceError(str(error), error.detail)
    yield pa.record_batch({"outcome": pa.array([pickle.dumps(outcome)], pa.binary())})


def gather(name: str, outcomes: DataFrame) -> list[Any]:
    try:
        return [pickle.loads(row[0]) for row in outcomes.collect()]
    except Exception as error:
        raise spark_failure(name, error) from None


def sound(outcome: _Out | DqdlError) -> _Out:
    if isinstance(outcome, DqdlError):
        raise outcome
    return outcome


def spark_failure(name: str, error: Exception) -> SourceError:
    """The innermost cause, without the stacks of Java and Python around it."""
    if advice := missing_package(error):
        return SourceError(f"cannot read {name}: {advice}")
    causes = _CAUSE.findall(str(error)) or [first_line(error)]
    return SourceError(f"Spark cannot read {name}", causes[-1][:300])


def missing_package(error: Exception) -> str | None:
    """What to tell the user, if a task failed for want of one."""
    if (missing := _MISSING_MODULE.search(str(error))) is None:
        return None
    return (
        f"the executors' Python lacks {missing[1]}; install dqdl-engine there too, "
        "or name a Python that has it in PYSPARK_PYTHON"
    )
