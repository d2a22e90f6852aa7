"""The settings of a session that decide what SQL means, and a way to change any for a while."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

ANSI = "spark.sql.ansi.enabled"
ZONE = "spark.sql.session.timeZone"
DATE_POLICY = "spark.sql.legacy.timeParserPolicy"
OUR_MEANING = {ANSI: "false", ZONE: "UTC", "spark.sql.caseSensitive": "false"}
STRICT_DATES = {DATE_POLICY: "EXCEPTION"}


def is_remote(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


@contextmanager
def settings_changed(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Afterwards each is as it was, set or not."""
    before = {name: spark.conf.get(name, None) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        yield
    finally:
        with suppress(Exception):  # the JVM may be gone, which is not to hide how the work ended
            for name, theirs in before.items():
                spark.conf.unset(name) if theirs is None else spark.conf.set(name, theirs)
