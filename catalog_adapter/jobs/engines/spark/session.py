"""The Spark session of one attempt."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from pyspark.sql import SparkSession

from dqdl.engines.spark.session import active_session, session

# What a step's SQL means, on any engine.
_SETTINGS = {"spark.sql.ansi.enabled": "false", "spark.sql.session.timeZone": "UTC", "spark.sql.caseSensitive": "false"}


@contextmanager
def on_demand(master: str | None) -> Iterator[Callable[[], SparkSession]]:
    """A run with nothing new starts none. The caller's own session is left running, with its settings put back."""
    with ExitStack() as afterwards:

        def later(action: Callable[..., object], *arguments: str) -> None:
            def attempt() -> None:
                with suppress(Exception):  # the JVM may be gone, and the run has its outcome already
                    action(*arguments)

            afterwards.callback(attempt)

        @cache
        def start() -> SparkSession:
            is_ours = active_session() is None
            spark = session(master=master)
            if is_ours:
                later(spark.stop)
            for name, value in _SETTINGS.items():
                if (theirs := spark.conf.get(name)) != value:
                    later(spark.conf.set, name, str(theirs))
                    spark.conf.set(name, value)
            return spark

        yield start
