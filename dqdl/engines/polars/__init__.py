"""The Polars engine.

Only the columns that requests name are read. Polars computes each distinct expression once, on every core, and each
request folds a batch into its state. The profiler's sample is taken in the same scan, by an `Accumulate` request.

A CustomSql that only counts or aggregates one table becomes requests like any others (`dqdl.sql.summaries`). Other
queries run in DuckDB, on one shared connection, and Polars feeds them their columns (see `query_scans`).

If the table's files have at most 1 GiB, the first scan keeps one bit a row for each test that has a regex.
Explanations, reports and `rows()` use those bits, and do not match the regex again.
"""
