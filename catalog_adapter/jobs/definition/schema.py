"""The job file's JSON Schema. Editors use it, and so does our own validation."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, get_args

from catalog_adapter.alerts.settings import ALERTS
from catalog_adapter.jobs.definition.model import Cut, OnChange
from catalog_adapter.runtime.validator import Schema
from dqdl.sources.options import ReadOptions

TEXT: Schema = {"type": "string"}
TRUTH: Schema = {"type": "boolean"}
COUNT: Schema = {"type": "integer", "minimum": 0}
NAMES: Schema = {"anyOf": [{"type": "array", "items": TEXT, "minItems": 1}, TEXT]}
DURATION: Schema = {
    "anyOf": [
        {"type": "number", "minimum": 0},
        {"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)? ?[smhd]$", "title": "a time such as 90s, 30m, 2h or 7d"},
    ]
}
_SHARE: Schema = {
    "anyOf": [
        {"type": "number", "minimum": 0, "maximum": 1},
        {"type": "string", "pattern": r"^(100|[0-9]{1,2}(\.[0-9]+)?) ?%$", "title": "a share such as 0.1 or 10%"},
    ]
}
_NAME: Schema = {"pattern": r"^\w[\w-]{0,63}$", "title": "a name of at most 64 letters, digits, _ and -"}
_VALUE: Schema = {"anyOf": [{"type": "null"}, {**TRUTH, "x-strict": True}, {"type": "number"}, TEXT]}


def about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


def choice(*words: str) -> Schema:
    return {"type": "string", "enum": list(words)}


def keys(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def each(value: Schema, *, named: bool = False) -> Schema:
    return {"type": "object", "additionalProperties": value, "minProperties": 1} | (
        {"propertyNames": _NAME} if named else {}
    )


def either(*schemas: Schema) -> Schema:
    return {"anyOf": [choice for schema in schemas for choice in schema.get("anyOf", [schema])]}


def _reading_option(annotation: Any) -> Schema:
    kinds = {bool | None: TRUTH, int | None: COUNT, tuple[str, ...]: NAMES}
    return kinds.get(annotation, TEXT)


READING = {field.name: _reading_option(field.type) for field in fields(ReadOptions)}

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
        "Columns with the value for their nulls", each(either({"type": "null"}, TEXT, *_VALUE["anyOf"][1:]))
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

_STEP = keys(input=NAMES, inputs=NAMES, **TRANSFORMS)

JOB: Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "dqdl job",
    **keys(
        "sources",
        name=about(
            "Bookmarks and runs are kept under it (default: the file's name)",
            {**TEXT, "pattern": r"^\w[\w.-]{0,63}$", "title": "a name of at most 64 letters, digits, _ . and -"},
        ),
        description=TEXT,
        parameters=about("Names with their defaults; null for one that must be given", each(_VALUE, named=True)),
        retries=about("How often to try again after a fault", {**COUNT, "maximum": 10}),
        retry_delay=about("The wait before the first retry, which then doubles; a number is in minutes", DURATION),
        timeout=about("For the whole run; a number is in minutes", DURATION),
        keep_runs=about("Delete the records of all but so many runs", {**COUNT, "minimum": 1}),
        catalog=about("embedded, glue or glue:CATALOG_ID", TEXT),
        engine=about("What runs the steps, gates and writes (default: polars)", choice("polars", "spark")),
        master=about("With engine: spark, the master to join, such as yarn or spark://host:7077", TEXT),
        on_halt=about("What later deliveries do while one is halted (default: wait)", choice("wait", "continue")),
        deliveries_pair_up=about("Rows that match in a join of bookmarked sources always come together", TRUTH),
        alerts=ALERTS,
        sources=each(either(_SOURCE, TEXT), named=True),
        steps=either({"type": "null"}, {**each(_STEP, named=True), "minProperties": 0}),
        targets=each(_TARGET, named=True),
    ),
}
