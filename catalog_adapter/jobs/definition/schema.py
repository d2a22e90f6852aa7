"""The job file's JSON Schema. Editors use it, and so does our own validation."""

from __future__ import annotations

from typing import get_args

from catalog_adapter.alerts.settings import ALERTS
from catalog_adapter.jobs.definition.model import Cut, OnChange
from catalog_adapter.runtime.schemas import (
    COMMON,
    COUNT,
    DIALECT,
    DURATION,
    NAMES,
    READING,
    TEXT,
    TRUTH,
    VALUE,
    about,
    choice,
    each,
    either,
    keys,
)
from catalog_adapter.runtime.validator import Schema

_SHARE: Schema = {
    "anyOf": [
        {"type": "number", "minimum": 0, "maximum": 1},
        {"type": "string", "pattern": r"^(100|[0-9]{1,2}(\.[0-9]+)?) ?%$", "title": "a share such as 0.1 or 10%"},
    ]
}
_SOURCE = keys(
    path=about("A file, folder, glob or URI", TEXT),
    table=about("A catalog table or, with a connection, a table of that database", TEXT),
    connection=about("A connection of the catalog", TEXT),
    partitions=about("A condition on a catalog table's partition keys", TEXT),
    types=about("Columns with the Hive types to read them as", each(TEXT)),
    optional_columns=about("Columns that a file may lack, and that are then null", NAMES),
    bookmark=about("Read only what earlier runs have not loaded", TRUTH),
    bookmark_keys=about("Rising columns by which new rows are known, in place of new files", NAMES),
    on_change=about("What to do with a loaded file that has changed, moved or come again", choice(*get_args(OnChange))),
    delivery=about("What is judged and loaded as one (default: the files that one run finds)", choice(*get_args(Cut))),
    settle=about("A file waits until it has not changed for this long; a number is in minutes", DURATION),
    expect_within=about("Fail if nothing new has come for this long; a number is in minutes", DURATION),
    lookback=about("How far below the last bookmark key a late row may come: a time, or a number", DURATION),
    **READING,
)
_DESTINATION = {
    "path": about("A folder, an s3:// URI or a postgresql:// URI", TEXT),
    "table": about("The catalog table to create or update or, with a connection, the table to write to", TEXT),
    "connection": about("A PostgreSQL connection of the catalog", TEXT),
    "catalog_table": about("With a connection, the catalog table to create or update", TEXT),
    "format": choice("parquet", "csv", "jsonl", "json", "delta"),
    "compression": choice("snappy", "gzip", "zstd", "none"),
    "partition_by": either({"type": "array", "items": TEXT}, TEXT),
}
_QUARANTINE = {
    "quarantine": about("Where rejected rows go", either(keys(**_DESTINATION, mode=choice("append")), TEXT)),
    "max_quarantine": about("Halt if more than this share of rows would be quarantined (default: half)", _SHARE),
}
_TARGET = keys(
    "input",
    input=TEXT,
    **_DESTINATION,
    mode=choice("append", "overwrite", "overwrite_partitions", "merge"),
    key=about("Columns that tell rows apart, in this run and among those already loaded", NAMES),
    newer_by=about("With mode: merge, the column that is greater in the newer version of a row", TEXT),
    on_duplicate=choice("halt", "quarantine"),
    drained=about("Another program takes the rows away, so an empty target is no fault", TRUTH),
    **_QUARANTINE,
)
_FIELD = keys(
    to=TEXT, type=about("A Hive type", TEXT), or_null=about("Give null for a value that cannot be cast", TRUTH)
)

TRANSFORMS: dict[str, Schema] = {
    "apply_mapping": about("Keep, rename and cast these fields", each(either({"type": "null"}, _FIELD, TEXT))),
    "select": about("Keep these fields", NAMES),
    "drop": about("Remove these columns", NAMES),
    "rename": about("Old names with new ones", each(TEXT)),
    "filter": about("Keep the rows for which this Spark SQL condition holds", TEXT),
    "derive": about("Columns to add or replace, each with a Spark SQL expression", each(TEXT)),
    "add_timestamp": about("Add the run's time", either(keys(column=TEXT, format=TEXT), TRUTH, TEXT)),
    "fill_nulls": about(
        "Columns with the value for their nulls", each(either({"type": "null"}, TEXT, *VALUE["anyOf"][1:]))
    ),
    "drop_duplicates": about("Keep the first of the rows that agree on these columns, or all", either(TRUTH, NAMES)),
    "join": keys(
        "on",
        on=about("Columns of both inputs, or left columns with right ones", either(NAMES, each(TEXT))),
        how=choice("inner", "left", "right", "outer", "semi", "anti"),
    ),
    "union": about("Stack the inputs, pairing columns by name", choice("all", "distinct")),
    "aggregate": keys("columns", group_by=NAMES, columns=about("Names with Spark SQL aggregates", each(TEXT))),
    "route": about("Groups with their conditions; read them as STEP.GROUP and STEP.default", each(TEXT, named=True)),
    "sql": about("A Spark SQL query over sources and steps", TEXT),
    "python": about("FILE.py:FUNCTION or MODULE:FUNCTION", {**TEXT, "format": "function"}),
    "check": either(
        keys(
            "rules",
            rules=about("A DQDL file, or DQDL text", TEXT),
            references=about("Aliases for the sources, steps and targets that rules name", either(each(TEXT), NAMES)),
            dataset=about("The name in the history (default: JOB.STEP)", TEXT),
            composite=choice("column", "row"),
            **_QUARANTINE,
        ),
        TEXT,
    ),
}

_ROW_BY_ROW = about("The function treats each row by itself, so rows from quarantine may pass through it", TRUTH)
_STEP = keys(input=NAMES, inputs=NAMES, **TRANSFORMS, row_by_row=_ROW_BY_ROW)

JOB: Schema = {
    "$schema": DIALECT,
    "title": "dqdl job",
    **keys(
        "sources",
        **{key: COMMON[key] for key in ("name", "description", "parameters")},
        retries=about("How often to try again after a fault", {**COUNT, "maximum": 10}),
        retry_delay=about("The wait before the first retry, which then doubles; a number is in minutes", DURATION),
        timeout=about("For the whole run; a number is in minutes", DURATION),
        **{key: COMMON[key] for key in ("keep_runs", "catalog")},
        engine=about("What runs the steps, gates and writes (default: polars)", choice("polars", "spark")),
        master=about("With engine: spark, the master to join, such as yarn or spark://host:7077", TEXT),
        on_halt=about("What later deliveries do while one is halted (default: wait)", choice("wait", "continue")),
        deliveries_pair_up=about("Rows that match in a join of bookmarked sources always come together", TRUTH),
        keep_samples=about("Keep sample rows and the values in explanations in each gate's report", TRUTH),
        alerts=ALERTS,
        sources=each(either(_SOURCE, TEXT), named=True),
        steps=either({"type": "null"}, {**each(_STEP, named=True), "minProperties": 0}),
        targets=each(_TARGET, named=True),
    ),
}
