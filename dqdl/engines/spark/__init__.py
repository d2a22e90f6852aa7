"""The engine for tables that outgrow one machine.

It writes Spark SQL that no session setting changes. Except for bare Parquet, the executors run the readers of
`dqdl.sources`, behind the `Shards` protocol, so a file has the same rows and types as on Polars.
"""
