"""Spark's built-in functions and operators, by family. What is not defined here is refused.

To add one, declare it as a Polars kernel in its family's file; DuckDB uses the same kernel. List it in the table in
docs/reference/sql.md, add lines to tests/sql/cases/, and record Spark's answers with
`python -m tests.sql.record_answers`, which needs pyspark 3.5 and Java.
"""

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
