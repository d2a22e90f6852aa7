"""Spark's built-in functions and operators, by family. What is not defined here is refused."""

from dqdl.sql.functions import (  # noqa: F401  (importing a family defines its functions)
    aggregates,
    arithmetic,
    arrays,
    dates,
    encodings,
    formats,
    hashes,
    json_text,
    logic,
    maps,
    mathematics,
    patterns,
    percentiles,
    regressions,
    strings,
    times,
    urls,
    windows,
)
from dqdl.sql.functions.registry import call, check_name

__all__ = ["call", "check_name"]
