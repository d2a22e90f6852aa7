"""Records as Glue's Table and Partition, and back. What Glue has no field for goes in parameters named `dqdl.*`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from catalog_adapter.catalog.connections import SECRET_WORDS, holds_secret
from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.glue.serdes import (
    OPEN_CSV,
    SPARK_FORMAT,
    Shape,
    binding,
    json_keys,
    read_options,
    serde_of,
    settings_of,
    storage_format,
    stored_type,
)
from catalog_adapter.catalog.layout import canonical_location
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import (
    LAKE_FORMATS,
    POSITIONAL_FORMATS,
    WRITTEN_BY,
    Column,
    Partition,
    Storage,
    TableRecord,
    Values,
    given_options,
)
from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions
from dqdl.storage.partitions import NULL_PARTITION

_OURS = "dqdl.definition"
_FORMAT_VERSION = 1  # of what that parameter holds
_VANISHED = "DEPRECATED_BY_CRAWLER"
_BLANKS_ARE_NULL = "use.null.for.invalid.data"  # without it, Athena fails on a blank number under OpenCSVSerde
_HELD_IN_FIELDS = (_OURS, _VANISHED, _BLANKS_ARE_NULL, "classification", "exclusions", "connectionName")
_SECRET_LOCATION = "its location in Glue holds a password"


def table_shape(table: TableRecord) -> Shape:
    """Return the table as GetTable would give it."""
    shape = table_input(table)
    del shape["Parameters"][_OURS]
    stamps = {"VersionId": str(table.version), "UpdateTime": table.updated}
    return {"Name": table.name.table, "DatabaseName": table.name.database, **shape, **stamps}


def table_input(table: TableRecord) -> Shape:
    stored = storage_format(table.format, table.options, table.parameters)
    settings, serde = stored["SerdeInfo"]["Parameters"], serde_of(stored)
    is_jobs_text = serde == OPEN_CSV and WRITTEN_BY in table.parameters
    columns = [each._replace(type=stored_type(each.type, serde)) if is_jobs_text else each for each in table.columns]
    ours = {
        "format": table.format,
        "serde": serde,
        "options": given_options(table.options),
        "crawled": table.crawled,
        "columns": {column.name.lower(): column._replace(comment="") for column in table.all_columns},
    }
    parameters = {
        **{key: settings.get(key, value) for key, value in table.parameters.items()},  # they would win over the SerDe's
        **({_BLANKS_ARE_NULL: "true"} if is_jobs_text else {}),
        "classification": "json" if table.format == "jsonl" else table.format,
        "exclusions": json.dumps(table.exclusions) if table.exclusions else None,
        "connectionName": table.connection,
        _VANISHED: table.vanished and str(round(table.vanished.timestamp() * 1000)),
        _OURS: _stamped(ours),
    }
    return {
        "Name": table.name.table,
        "Description": table.description,
        "TableType": "EXTERNAL_TABLE",
        "StorageDescriptor": {
            "Columns": _column_shapes(columns),
            "Location": table.location,
            **stored,
        },
        "PartitionKeys": _column_shapes(table.partition_keys),
        "Parameters": {key: value for key, value in parameters.items() if value is not None},
    }


def table_record(shape: Shape) -> TableRecord:
    """Convert Glue's definition of a table. One that cannot be read raises nothing, so that it can still be listed."""
    descriptor, parameters = shape.get("StorageDescriptor", {}), shape.get("Parameters", {})
    settings = settings_of(descriptor, parameters)
    location, columns = descriptor.get("Location", ""), descriptor.get("Columns", [])
    if location.rstrip("/").endswith("-__PLACEHOLDER__"):
        location = settings.get("path", "")
    if SPARK_FORMAT in settings and [each["Name"] for each in columns] == ["col"]:
        columns = []
    table = TableRecord(
        TableName(shape["DatabaseName"].lower(), shape["Name"].lower()),
        location if settings.get("connectionName") else canonical_location(location),
        settings.get("classification", "unknown").lower(),
        _columns(columns),
        _columns(shape.get("PartitionKeys", [])),
        connection=settings.get("connectionName"),
        description=shape.get("Description", ""),
        parameters={key: value for key, value in parameters.items() if _is_shown(key, value)},
        version=int(shape.get("VersionId", 0)),
        updated=shape.get("UpdateTime") or shape.get("CreateTime"),
    )
    if holds_secret(location) or holds_secret(parameters.get("metadata_location", "")):
        return replace(table, location="", refusal=_SECRET_LOCATION)
    try:
        return _readable(table, shape, settings)
    except (CatalogError, SourceError) as error:
        return replace(table, refusal=str(error))
    except (ValueError, TypeError, KeyError, OverflowError):
        return replace(table, refusal="some of its parameters are malformed")


def _stamped(ours: Shape) -> str:
    return json.dumps({"format_version": _FORMAT_VERSION, **ours})


def _ours(parameters: Mapping[str, str]) -> Shape:
    ours: Shape = json.loads(parameters[_OURS])
    if (version := ours["format_version"]) > _FORMAT_VERSION:
        raise CatalogError(f"its {_OURS} has format {version}, from a newer dqdl; upgrade dqdl to read it")
    return ours


def _is_shown(key: str, value: str) -> bool:
    return not (key in _HELD_IN_FIELDS or re.search(SECRET_WORDS, key, re.IGNORECASE) or holds_secret(value))


def _readable(table: TableRecord, shape: Shape, settings: Mapping[str, str]) -> TableRecord:
    descriptor, parameters = shape.get("StorageDescriptor", {}), shape.get("Parameters", {})
    kinds = {settings.get(key, "").lower() for key in ("table_type", SPARK_FORMAT)}
    lake = next((name for name in LAKE_FORMATS if name in kinds or name == table.format), None)
    _refuse_other_kinds(table, shape, settings, lake)
    vanished = settings.get(_VANISHED)
    table = replace(
        table,
        exclusions=tuple(map(_canonical_pattern, json.loads(settings.get("exclusions") or "[]"))),
        vanished=datetime.fromtimestamp(int(vanished) / 1000, UTC) if vanished else None,
    )
    options = ReadOptions(lake) if lake else ReadOptions() if table.connection else read_options(descriptor, parameters)
    table = replace(table, format=options.format or table.format, options=options)
    if _OURS in parameters:
        table = _with_ours(table, _ours(parameters), serde_of(descriptor), has_serde=not (lake or table.connection))
    keys = json_keys(settings) if table.format in ("json", "jsonl") else {}
    columns = tuple(each._replace(source=keys.get(each.name.lower(), each.source)) for each in table.columns)
    return replace(table, columns=columns, binding=binding(table.format, settings))


def _with_ours(table: TableRecord, ours: Shape, serde: str, *, has_serde: bool) -> TableRecord:
    as_written = replace(table, format=ours["format"], options=ReadOptions(**ours["options"]))
    # Before the SerDe was noted, it was LazySimpleSerDe for all text, and these options were not passed on to it.
    passed_on: Shape = {} if "serde" in ours else dict.fromkeys(("quote", "escape", "skip_footer"))
    written = table_input(replace(as_written, options=replace(as_written.options, **passed_on)))
    # A SerDe that somebody has edited in Glue since then has the last word.
    if not has_serde or read_options(written["StorageDescriptor"], written["Parameters"]) == table.options:
        table = as_written
    known = {name: Column(*fields) for name, fields in ours["columns"].items()}
    if table.format in POSITIONAL_FORMATS:
        known |= _renamed(table.columns, known)
    columns = tuple(_restored(each, known, serde if WRITTEN_BY in table.parameters else "") for each in table.columns)
    keys = tuple(_restored(each, known) for each in table.partition_keys)
    return replace(table, columns=columns, partition_keys=keys, crawled=ours["crawled"])


def storage(table: TableRecord, shape: Shape) -> Storage:
    descriptor, parameters = shape.get("StorageDescriptor", {}), shape.get("Parameters", {})
    settings, serde = settings_of(descriptor, parameters), serde_of(descriptor)
    if table.format in LAKE_FORMATS or table.connection:
        return Storage(table.options)
    is_bucketed = descriptor.get("BucketColumns") or "spark.sql.sources.schema.numBuckets" in settings
    template = canonical_location(settings.get("storage.location.template", ""))
    refusal = None
    if is_bucketed:
        refusal = "it is bucketed"
    elif template and not all(f"/{key}=${{{key}}}" in template for key in table.key_names):
        refusal = "its partitions are projected onto folders that are not named KEY=VALUE"
    elif table.format == "csv" and settings.get("timestamp.formats"):
        refusal = "it has timestamp formats of its own"
    elif table.format != "csv" and table.binding.by_position:
        refusal = "its columns are found by position"
    return Storage(read_options(descriptor, parameters), settings.get(SPARK_FORMAT, serde), refusal)


def _renamed(columns: Sequence[Column], known: Mapping[str, Column]) -> dict[str, Column]:
    """Return the columns of a text table that were renamed in Glue: a new name stands where an old one has gone."""
    names = {column.name.lower() for column in columns}
    pairs = zip(columns, known.values(), strict=False)
    return {
        new.name.lower(): old._replace(name=new.name)
        for new, old in pairs
        if new.name.lower() not in known and old.name.lower() not in names and old.source
    }


def _refuse_other_kinds(table: TableRecord, shape: Shape, settings: Mapping[str, str], lake: str | None) -> None:
    descriptor = shape.get("StorageDescriptor", {})
    marks = f"{descriptor.get('InputFormat', '')} {settings.get(SPARK_FORMAT, '')}".lower()
    if target := shape.get("TargetTable"):
        raise CatalogError(f"it is a link; name its target, {target.get('DatabaseName')}.{target.get('Name')}")
    if "VIEW" in shape.get("TableType", "").upper():
        raise CatalogError("it is a view")
    if "hudi" in marks or "hoodie" in marks or table.format == "hudi":
        raise CatalogError("it is a Hudi table")
    if "symlink" in marks:
        raise CatalogError("it is a symlink-manifest table")
    if settings.get("transactional", "").lower() == "true":
        raise CatalogError("it is a transactional Hive table")
    if not (table.location or settings.get("metadata_location")):
        raise CatalogError("it has no location")
    if descriptor.get("AdditionalLocations") and not lake:
        raise CatalogError("it has additional locations, which are not supported")
    if template := canonical_location(settings.get("storage.location.template", "")):
        folders = "".join(rf"/(?:{re.escape(key)}=)?\$\{{{re.escape(key)}\}}" for key in table.key_names)
        spans_folders = any("/" in settings.get(f"projection.{key}.format", "") for key in table.key_names)
        if spans_folders or not re.fullmatch(f"{re.escape(table.location.rstrip('/'))}{folders}/?", template):
            raise CatalogError("its partitions are projected with a template other than one folder for each key")


def _canonical_pattern(pattern: str) -> str:
    return re.sub(r"^s3[an]:", "s3:", pattern)


def _column_shapes(columns: Sequence[Column]) -> list[Shape]:
    return [
        {"Name": each.name, "Type": each.type} | ({"Comment": each.comment} if each.comment else {}) for each in columns
    ]


def _columns(shapes: Sequence[Shape]) -> tuple[Column, ...]:
    return tuple(Column(each["Name"], each.get("Type", "string"), each.get("Comment", "")) for each in shapes)


def _restored(column: Column, known: Mapping[str, Column], serde: str = "") -> Column:
    """Restore what Glue drops of a column, such as its name's case. A type that was edited there counts as declared."""
    if (ours := known.get(column.name.lower())) is None:
        return column
    if column.type.lower() in (ours.type.lower(), stored_type(ours.type, serde)):
        return ours._replace(comment=column.comment)
    return ours._replace(type=column.type, comment=column.comment, declared=True)


def value_list(values: Values) -> list[str]:
    return [NULL_PARTITION if value is None else value for value in values]


def partition_input(partition: Partition, table: TableRecord, table_descriptor: Shape) -> Shape:
    descriptor = table_descriptor | {"Location": partition.location}
    if partition.options:
        descriptor |= storage_format(partition.options.format or table.format, partition.options, table.parameters)
    if partition.columns:
        descriptor["Columns"] = _column_shapes(partition.columns)
    ours = {"options": partition.options and given_options(partition.options), "columns": partition.columns}
    parameters = {_OURS: _stamped(ours)}
    return {"Values": value_list(partition.values), "StorageDescriptor": descriptor, "Parameters": parameters}


def partition_record(shape: Shape, table: Shape) -> Partition:
    descriptor, parameters = shape.get("StorageDescriptor", {}), shape.get("Parameters", {})
    values = tuple(None if value == NULL_PARTITION else value for value in shape["Values"])
    if not descriptor.get("Location"):
        raise CatalogError("it has no location")
    if holds_secret(descriptor["Location"]):
        raise CatalogError(_SECRET_LOCATION)
    partition = Partition(values, canonical_location(descriptor["Location"]))
    if _OURS in parameters:
        ours = _ours(parameters)
        options = None if ours["options"] is None else ReadOptions(**ours["options"])
        return partition._replace(options=options, columns=tuple(Column(*fields) for fields in ours["columns"]))
    table_descriptor, inherited = table.get("StorageDescriptor", {}), table.get("Parameters", {})
    if descriptor.get("SerdeInfo", {}).get("SerializationLibrary"):
        filled = descriptor | {"Parameters": table_descriptor.get("Parameters", {}) | descriptor.get("Parameters", {})}
        if (own := read_options(filled, parameters | inherited)) != read_options(table_descriptor, inherited):
            partition = partition._replace(options=own)
    # Where the order agrees the table's names stand, so that a renamed column is found in the older partitions too.
    places = {each["Name"]: place for place, each in enumerate(table_descriptor.get("Columns", []))}
    columns = _columns(descriptor.get("Columns", []))
    is_reordered = any(places.get(each.name, place) != place for place, each in enumerate(columns))
    return partition._replace(columns=columns) if is_reordered else partition
