"""Where a job writes.

To add a kind of target, write a subclass of `Store` here. `postgres.py` is the model for a database; for files that a
commit adds and removes, subclass `FileSetStore`. Name it in `selection.py`. A kind of files also goes in the `format`
choices of `definition/schema.py`. A database is chosen by its URI, and goes beside `"postgresql"` in `registration.py`
and in `sinks.py`, which keeps a table from being written twice. If another writer can make its commit fail, have
`jobs/commit.py` apply it first, as it does Delta. Add it to the kinds in `tests/jobs/test_replacing.py` and
`tests/jobs/test_kills.py`.
"""
