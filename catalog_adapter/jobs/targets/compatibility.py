"""Whether those who read a target through the catalog will find the rows that a job writes, unchanged."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Mapping
from functools import partial

import polars as pl

from catalog_adapter.catalog import exclusions
from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.glue.serdes import HEADER_LINES, OPEN_CSV, stored_type
from catalog_adapter.catalog.hive_types import hive_type, is_in_hive, parse_type
from catalog_adapter.catalog.layout import partition_at
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import WRITTEN_BY, Column, Partition, Storage, TableRecord
from catalog_adapter.jobs.targets.base import Address, Write
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column
from dqdl.sources.options import ReadOptions
from dqdl.sources.row_files import flat
from dqdl.sources.table import Table

FILE_FORMATS = ("parquet", "csv", "jsonl")
_WIDER = {
    "tinyint": ("smallint", "int", "bigint"),
    "smallint": ("int", "bigint"),
    "int": ("bigint",),
    "float": ("double",),
}
_WAY_OUT = "write to a new table, or change this one's definition"

_Test = tuple[str, str, pl.Expr]  # a column, what is wrong with a value of it, and in which rows


def require_writable_format(catalog: Catalog, record: TableRecord, address: Address) -> None:
    """Refuse a table whose files are not laid out as a job lays out its own."""
    if record.refusal:
        raise RefusalError(f"cannot write to {record.name}: {record.refusal}")
    if address.format not in FILE_FORMATS:
        return
    storage = catalog.storage(record)
    if reason := storage.refusal or next(_other_layouts(storage.options, record, address.format), None):
        raise RefusalError(f"cannot write to {record.name}: {reason}; {_WAY_OUT}")


def _other_layouts(options: ReadOptions, record: TableRecord, format: str) -> Iterator[str]:
    if options.encoding and codecs.lookup(options.encoding).name not in ("utf-8", "utf-8-sig"):
        yield f"its files are in {options.encoding}, and a job writes UTF-8"
    if options.json_path not in (None, "$"):
        yield f"its records are at {options.json_path}, and a job writes one on each line"
    if format != "csv":
        return
    if (separator := options.separator or record.parameters.get("delimiter", ",")) != ",":
        yield f"its fields are separated by {separator!r}, and a job writes commas"
    crawled_lines = int(record.parameters.get(HEADER_LINES, 0)) if record.crawled else 1
    lines = (options.skip_lines or 0) + (options.header_rows or 1) * (options.header is not False)
    if (crawled_lines if options.header is None and lines == 1 else lines) != 1 or options.header is False:
        yield "its files do not start with one line of names, as a job's do"
    if options.skip_footer:
        yield "its files end in a footer, and a job writes none"
    if options.quote not in (None, "", '"'):
        yield f'its fields are quoted with {options.quote}, and a job quotes with "'
    if options.decimal_comma or options.skip_spaces:
        yield "it has decimal commas or spaces after its separators, and a job writes neither"


def require_readable(catalog: Catalog, write: Write, table: Table, *, has_key: bool = False) -> None:
    """Refuse staged rows that the catalog's table would hide or change, or for which it would lose others."""
    address = write.address
    if not address.table or address.format not in FILE_FORMATS:
        return
    name = TableName.parse(address.table)
    record = catalog.find_table(name)
    keys = [find_column(key, table.columns) for key in address.partition_by]
    schema = {name: dtype for name, dtype in table.stored_schema.items() if name not in keys}
    is_ours = record is None or WRITTEN_BY in record.parameters
    storage = catalog.storage(record) if record else Storage(ReadOptions())
    if is_ours and catalog.is_shared and address.format == "csv":  # as it is about to be registered
        storage = Storage(ReadOptions(quote='"', escape=""), OPEN_CSV)
    known = record.columns if record and not is_ours and address.mode != "overwrite" else ()
    reasons = [*_hidden_rows(catalog, record, write, has_key=has_key or bool(address.key))] if record else []
    if address.format == "csv":
        reasons += _misplaced_columns(known, list(schema), by_position=catalog.is_shared)
    if catalog.is_shared:
        reasons += _misread_types(schema, known, address.format, None if is_ours else storage.serde)
    tests = [*_misread_text(schema, storage, address.format), *(_long_text(schema, known) if catalog.is_shared else ())]
    if reason := next(iter(reasons), None) or _first_failed(table, tests):
        raise RefusalError(f"cannot write to {name}: {reason}")


def written_partitions(write: Write, keys: tuple[str, ...]) -> list[Partition]:
    root = write.address.location + "/"
    folders = {root + path.rpartition("/")[0] + "/" for path in write.files.values()} if keys else set()
    return [partition_at(root, folder, keys) for folder in sorted(folders)]


def _hidden_rows(catalog: Catalog, record: TableRecord, write: Write, *, has_key: bool) -> Iterator[str]:
    address, root = write.address, write.address.location + "/"
    if any(map(exclusions.matcher(record.exclusions), (root + path for path in write.files.values()))):
        yield f"its exclude patterns would leave the new files out; {_WAY_OUT}"
    written = {each.values: each.location for each in written_partitions(write, tuple(address.partition_by))}
    for each in catalog.partitions(record.name) if record.partition_keys else ():
        place = each.location.rstrip("/")
        folders = place.removeprefix(record.location.rstrip("/") + "/")
        is_inside = folders != place
        in_target = root + folders if is_inside else place  # the record may reach the target's folder by a link
        told = partition_at(root, in_target + "/", record.key_names) if is_inside else None
        is_seen = told is not None and told.values == each.values and all("=" in part for part in folders.split("/"))
        if address.mode == "overwrite":
            if is_inside and not is_seen:
                yield "one of its partitions lies in a folder that is not named KEY=VALUE, which no overwrite empties"
        elif each.values in written and written[each.values] != in_target:
            yield "a partition that these rows belong to lies in another folder, whose rows would leave the table"
        elif each.values in written and (each.options or each.columns):
            yield "a partition that these rows belong to has a format or an order of columns of its own"
        elif has_key and not is_seen:
            yield "one of its partitions lies in another folder, where its keys cannot be checked"


def _misplaced_columns(known: tuple[Column, ...], names: list[str], *, by_position: bool) -> Iterator[str]:
    for each, name in zip(known, names, strict=False):
        found = find_column(each.source or each.name, names)
        if found != name and (by_position or not (found or each.source)):
            yield f'it has "{each.name}" at the place where its files, and so these rows, have "{name}"; {_WAY_OUT}'


def _misread_types(
    schema: Mapping[str, pl.DataType], known: tuple[Column, ...], format: str, serde: str | None
) -> Iterator[str]:
    """`serde` is that of a table which someone else made, and whose types stay as they are."""
    declared = {find_column(each.source or each.name, schema): each.type for each in known}
    for name, dtype in schema.items():
        ours = hive_type(dtype).lower()
        theirs = hive_type(parse_type(declared[name])).lower() if name in declared else ours
        if format == "parquet" and not is_in_hive(dtype):
            yield f'Hive has no type for "{name}", which is {dtype}; cast it in a step'
        elif format == "parquet" and not dtype.is_nested() and theirs not in (ours, *_WIDER.get(ours, ())):
            yield f'it has "{name}" as {theirs}, and the files would hold {ours}; cast it in a step'
        elif format == "csv" and serde and _is_misspelled(theirs, serde):
            yield f'its SerDe would not read "{name}", which is {theirs}, as a job spells it; {_WAY_OUT}'


def _is_misspelled(hive_name: str, serde: str) -> bool:
    """LazySimpleSerDe and Spark read ISO dates. Only Spark reads a time with a T in it, and neither reads JSON."""
    readable = {OPEN_CSV: (), "csv": ("date", "timestamp")}.get(serde, ("date",))
    return stored_type(hive_name, OPEN_CSV) != hive_name and hive_name not in readable


def _misread_text(schema: Mapping[str, pl.DataType], storage: Storage, format: str) -> Iterator[_Test]:
    options, serde = storage.options, storage.serde
    escape = "\\" if serde and options.escape is None else options.escape
    for name, dtype in schema.items():
        if hive_type(dtype) != "string" and not (format == "csv" and dtype.is_nested()):
            continue
        text = flat(name, dtype).cast(pl.String)
        if words := [word for word in options.null_values if word]:
            yield name, "is the table's word for null", text.is_in(words)
        if format != "csv":
            continue
        if options.quote == "":
            yield name, "would need quotes, which the table does not know", text.str.contains(r'[,"\r\n]|^$')
        if serde:
            yield name, "has a line break, at which the table's SerDe ends the row", text.str.contains(r"[\r\n]")
        if escape:
            yield name, f"has the table's escape character, {escape}", text.str.contains(escape, literal=True)
        if serde == "csv" and escape:
            yield name, "has a quote, which the table escapes where a job doubles it", text.str.contains('"')
        if serde and options.quote == "" and ("" not in options.null_values or len(schema) == 1):
            yield name, "is null, which a job leaves blank and the table's SerDe spells out", text.is_null()


def _long_text(schema: Mapping[str, pl.DataType], known: tuple[Column, ...]) -> Iterator[_Test]:
    for each in known:
        name, limit = (
            find_column(each.source or each.name, schema),
            re.fullmatch(r"(?i)(?:var)?char\((\d+)\)", each.type),
        )
        if name and limit and schema[name] == pl.String:
            yield name, f"is too long for {each.type}", flat(name, pl.String()).str.len_chars() > int(limit[1])


def _first_failed(table: Table, tests: list[_Test]) -> str | None:
    if not tests:
        return None
    found = [test.any().alias(str(place)) for place, (_, _, test) in enumerate(tests)]
    parts = table.map_rows(dict.fromkeys(name for name, _, _ in tests), partial(_outcomes, found))
    failed = (test for place, test in enumerate(tests) if any(part[place] for part in parts))
    return next(
        (f'a value of "{name}" {problem}; mend such values, or write Parquet' for name, problem, _ in failed), None
    )


def _outcomes(tests: list[pl.Expr], rows: pl.LazyFrame, first_row: int) -> tuple[bool, ...]:
    return rows.select(tests).collect(engine="streaming").row(0)
