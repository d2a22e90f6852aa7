"""One schema from those of many files, laid over the columns that a table has."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from catalog_adapter.catalog.records import Column, TableRecord
from catalog_adapter.crawler.records import NO_TYPE, Schema

_UNTYPED_PART = re.compile(rf"(?<=[<:,]){NO_TYPE}(?=[>,])")


def widened(schemas: Iterable[Schema]) -> Schema:
    """Return every column, in order of first appearance, with a type that holds its values in all the files."""
    types: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for schema in schemas:
        for name, kind in schema:
            types[name][kind] = None
    widest = {name: _widest([kind for kind in kinds if kind != NO_TYPE]) for name, kinds in types.items()}
    return tuple((name, _UNTYPED_PART.sub("string", kind)) for name, kind in widest.items())


def _widest(kinds: Collection[str]) -> str:
    if len(kinds) < 2:
        return next(iter(kinds), "string")
    import polars as pl

    from catalog_adapter.catalog.hive_types import hive_type, parse_type
    from dqdl.sources.union import stack

    return hive_type(
        stack([pl.LazyFrame(schema={"value": parse_type(kind)}) for kind in kinds]).collect_schema()["value"]
    )


def with_edits_kept(found: Schema, current: Sequence[Column]) -> tuple[Column, ...]:
    """Return the found columns with a user's names, comments and types. An edited column stays if the data lost it."""
    known = {column.source or column.name: column for column in current}
    columns = []
    for name, kind in found:
        column = known.pop(name, Column(name, kind, source=name, declared=False))
        columns.append(column if column.declared else column._replace(type=kind))
    return (*columns, *(each for each in known.values() if each.declared or each.comment or each.name != each.source))


def table_differences(before: TableRecord, after: TableRecord) -> Iterator[str]:
    """Yield a line for each difference: + for what was added, - for what was removed and ~ for what changed."""
    if bool(before.vanished) != bool(after.vanished):
        yield "~ it has vanished" if after.vanished else "~ it is back"
    if before.format != after.format:
        yield f"~ format {before.format} -> {after.format}"
    yield from _column_differences(before.all_columns, after.all_columns)
    for what in ("location", "description", "options", "exclusions", "parameters"):
        if getattr(before, what) != getattr(after, what):
            yield f"~ its {what}"


def _column_differences(before: Sequence[Column], after: Sequence[Column]) -> Iterator[str]:
    old, new = ({column.source or column.name: column for column in each} for each in (before, after))
    for key, column in new.items():
        if key not in old:
            yield f"+ {column.name} {column.type}"
            continue
        if old[key].name != column.name:
            yield f"~ {old[key].name} -> {column.name}"
        if old[key].type != column.type:
            yield f"~ {column.name} {old[key].type} -> {column.type}"
        if old[key].comment != column.comment:
            yield f"~ the comment on {column.name}"
    yield from (f"- {column.name} {column.type}" for key, column in old.items() if key not in new)
