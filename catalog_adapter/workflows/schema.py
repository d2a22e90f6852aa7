"""The workflow file's JSON Schema. Editors use it, and so does our own validation."""

from __future__ import annotations

from typing import get_args

from catalog_adapter.alerts.settings import ALERTS
from catalog_adapter.runtime.schemas import (
    COMMON,
    COUNT,
    DIALECT,
    DURATION,
    NAMES,
    READING,
    TEXT,
    about,
    choice,
    each,
    either,
    keys,
)
from catalog_adapter.runtime.validator import Schema
from catalog_adapter.workflows.records import Condition

_POSITIVE: Schema = {**COUNT, "minimum": 1}
_CRAWL = keys(
    "path",
    path=about("A folder, file or URI; with a connection, DATABASE/SCHEMA/TABLE", TEXT),
    database=about("The catalog's database for the tables", TEXT),
    connection=TEXT,
    prefix=TEXT,
    exclude=NAMES,
    table_level=_POSITIVE,
    sample_size=_POSITIVE,
    **READING,
)
_CHECK = keys(
    path=about("A file, folder, glob or URI", TEXT),
    table=about("A catalog table", TEXT),
    partitions=about("A condition on the table's partition keys", TEXT),
    where=about("A Spark SQL condition; only the rows that meet it are checked", TEXT),
    rules=about("A DQDL file (default: the table's saved ruleset)", TEXT),
    ruleset=about("Which saved ruleset, if the table has several", TEXT),
    references=about("Aliases with the paths that they stand for", each(TEXT)),
    dataset=about("The name in the history (default: the table's, or else WORKFLOW.TASK)", TEXT),
    composite=choice("column", "row"),
    **READING,
)
_TASK = keys(
    crawl=_CRAWL,
    check=_CHECK,
    job=about("A job file", TEXT),
    parameters=about("For the job, beyond those of the workflow that it declares too", each(TEXT)),
    after=about("Tasks that must succeed, or tasks with conditions", either(NAMES, each(choice(*get_args(Condition))))),
    wait_for=about("How many of those conditions must hold (default: all)", choice("all", "any")),
    timeout=about("A number is in minutes", DURATION),
    description=TEXT,
)
_ON_FILES = keys(
    "path",
    path=about("A folder, glob or s3:// URI", TEXT),
    count=about("Start once so many files have arrived", _POSITIVE),
    window=about("Start this long after the first has arrived, however few there are (default: 15m)", DURATION),
    settle=about("A file has arrived once it has not changed for this long (default: 30s)", DURATION),
)

WORKFLOW: Schema = {
    "$schema": DIALECT,
    "title": "dqdl workflow",
    **keys(
        "tasks",
        name={**COMMON["name"], "description": "Runs are kept under it (default: the file's name)"},
        **{key: COMMON[key] for key in ("description", "parameters", "keep_runs", "catalog")},
        schedule=about("AWS's cron(...) of six fields, or five bare fields", TEXT),
        timezone=about("Of the schedule, such as Europe/Berlin (default: UTC)", TEXT),
        missed=about("What becomes of firings that could not start on time", choice("run_once", "skip")),
        on_files=about("Start when files arrive", either(_ON_FILES, TEXT)),
        max_parallel=about("How many tasks may run at once (default: 4)", _POSITIVE),
        alerts=ALERTS,
        tasks=each(_TASK, named=True),
    ),
}
