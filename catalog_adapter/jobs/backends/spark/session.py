"""The Spark session of one attempt."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from pyspark.sql import SparkSession

from dqdl.engines.spark.session import active_session, session
from dqdl.engines.spark.settings import OUR_MEANING, settings_changed


@contextmanager
def on_demand(master: str | None) -> Iterator[Callable[[], SparkSession]]:
    """Yield a function that starts a session when needed.

    The caller's own stays running, with its settings restored.
    """
    with ExitStack() as afterwards:

        @cache
        def start() -> SparkSession:
            is_ours = active_session() is None
            spark = session(master=master)
            if is_ours:
                afterwards.callback(_stop, spark)
            afterwards.enter_context(settings_changed(spark, OUR_MEANING))
            return spark

        yield start


def _stop(spark: SparkSession) -> None:
    with suppress(Exception):  # the JVM may be gone, and the run has its outcome already
        spark.stop()
