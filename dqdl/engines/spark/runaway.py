"""Keeps regexes that run away from Spark.

Java cannot interrupt a match: cancelling its job frees the driver, but the task holds its core until the executor
ends. So a pattern that could run away is first tried on the shapes of its values, on the driver, counting steps.
"""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from dqdl.engines.spark.literals import text
from dqdl.engines.spark.settings import is_remote
from dqdl.errors import RuleError
from dqdl.regexes.cost import MatchAttempt, alike_characters, is_explosive

Answer = TypeVar("Answer")

MOST_SHAPES = 1000
SECONDS_ALLOWED = 30.0
_PASSES_ALLOWED = 50
_LONGEST_SHAPE = 2000
_STEPS_FOR_ONE = 300_000
_STEPS_FOR_ALL = 1_500_000
_ADVICE = "look for repeats that overlap, as in (a+)+ or .*.*"


def screen(texts: DataFrame, pattern: str) -> float | None:
    """Raise RuleError if the pattern runs away on column `v`. If that is unsure, return the seconds to allow its jobs.

    Those grow with the time that this pass took, so that a huge table gets what it needs.
    """
    started, alike = time.monotonic(), alike_characters(pattern)
    shape = f"translate(left(v, {_LONGEST_SHAPE}), {text(''.join(alike))}, {text(''.join(alike.values()))})"
    shapes = texts.where("v IS NOT NULL").selectExpr(f"{shape} AS v").distinct()
    some, longest = (shapes.orderBy(order).limit(MOST_SHAPES) for order in (F.hash("v"), F.length("v").desc()))
    found = list(dict.fromkeys(value for (value,) in some.union(longest).collect()))
    seconds = SECONDS_ALLOWED + _PASSES_ALLOWED * (time.monotonic() - started)
    attempt, spent = MatchAttempt(pattern), 0
    is_in_doubt = len(found) >= MOST_SHAPES or any(len(value) == _LONGEST_SHAPE for value in found)
    for value in found:
        spent += (steps := attempt.steps(value, _STEPS_FOR_ONE))
        if steps == _STEPS_FOR_ONE and is_explosive(pattern):
            raise RuleError(f"the regex would take too long on one value and was stopped; {_ADVICE}")
        if steps == _STEPS_FOR_ONE or spent > _STEPS_FOR_ALL:
            return seconds
    return seconds if is_in_doubt else None


class Watchdog:
    """Cancels the jobs of a call that outlasts its seconds, and refuses all calls after that."""

    def __init__(self, spark: SparkSession, seconds: float) -> None:
        self._spark, self._seconds = spark, seconds
        self._is_overdue = False

    def __call__(self, run: Callable[..., Answer], *args: object) -> Answer:
        try:
            if not self._is_overdue:
                with self._watching():
                    return run(*args)
        except Exception:
            if not self._is_overdue:
                raise
        raise RuleError(f"the regex took too long and its job was cancelled; {_ADVICE}")

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """A tag leaves the caller's job group as it is. A classic session's own are hidden from other threads."""
        spark, tag, ended = self._spark, f"dqdl-{uuid.uuid4().hex}", threading.Event()
        if not is_remote(spark):
            context = spark.sparkContext
            add, remove, cancel = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
        else:
            add, remove, cancel = spark.addTag, spark.removeTag, spark.interruptTag  # type: ignore[assignment]

        def watch() -> None:
            while not ended.wait(1 if self._is_overdue else self._seconds):  # a query is several jobs
                self._is_overdue = True
                cancel(tag)

        add(tag)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            remove(tag)
