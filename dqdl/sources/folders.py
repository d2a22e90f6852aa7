"""The files of a folder or a glob as one table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace

import polars as pl

from dqdl.common.charsets import is_code_page_guess, leading_encoding
from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.compression.streams import Expander
from dqdl.sources.contents import Cluster, Content, identify
from dqdl.sources.detection import TITLES
from dqdl.sources.doubtful_headers import DoubtfulHeader
from dqdl.sources.formats import parquet
from dqdl.sources.options import ReadOptions
from dqdl.sources.python_rows import mixed_field_notes, with_mixed_columns
from dqdl.sources.table import Caveat, Table
from dqdl.sources.union import mixed_columns, stack, stack_tables, stacked_parts
from dqdl.storage.listing import Listing, StoredFile, each_file
from dqdl.storage.partitions import Partition, partition_of

_MAX_FILE_NOTES = 20


def read(name: str, listing: Listing, options: ReadOptions, cluster: Cluster | None = None) -> Table:
    """Return the files as the table `name`. The folders between the root and each file give its partition."""
    contents = list(filter(None, (cluster.identify if cluster else identify_all)(name, listing, options)))
    if not contents:
        raise SourceError(f"{name} is empty" if listing.kind == "file" else f"{name} holds no file with data")
    _check_one_format(name, contents)
    tables = each_file(lambda content: content.read(options), contents, listing.files)
    if listing.kind == "file":
        return tables[0]
    tables = _in_one_encoding(contents, tables, options)
    tables = list(map(with_mixed_columns, _with_one_json_path(contents, tables, options)))
    tables = tables if options.exact_case else in_one_case(tables)
    check_related(name, tables)

    paths = [content.file.uri.removeprefix(listing.root) for content in contents]
    in_paths = [
        {key: None if value in options.null_values else value for key, value in partition_of(path).items()}
        for path in paths
    ]
    # Where a file has a column of the same name, its own values stand.
    partitions = [
        {key: value for key, value in partition.items() if key not in table.stored_schema}
        for partition, table in zip(in_paths, tables, strict=True)
    ]
    keys = list(dict.fromkeys(key for partition in partitions for key in partition))
    rows = _stacked(contents, tables, partitions)
    notes = [*_listing_notes(listing, len(contents), keys), *_column_notes(tables, rows)]
    if partitions != in_paths:
        from dqdl.sources.partition_keys import conflict_notes  # which few tables need

        notes += conflict_notes(tables, in_paths)
    notes += [*_file_notes(paths, tables), *mixed_field_notes(tables, rows.stored_schema)]
    text_columns = frozenset(keys).union(*(table.text_columns for table in tables))
    settled = _shared_options(tables, options)
    table = Table(name, rows.frame, text_columns, settled, listing.files, tuple(notes), shards=rows.shards)
    mixed = mixed_columns(tables, table.stored_schema) - text_columns
    spells_values = tables[0].spells_values
    table = replace(table, spells_values=spells_values, mixed_columns=mixed, formats=rows.formats, settled=rows.settled)
    named = frozenset(table.columns)
    lacking = {
        content.file.uri: named.difference(own.stored_schema, partition)
        for content, own, partition in zip(contents, tables, partitions, strict=True)
        if own.columns and len(own.stored_schema) + len(partition) < len(named)
    }
    table = replace(table, lacking=lacking, conversion=rows.conversion)
    return table.with_conversion_note().made_of(lambda: rows.parts)


def file_name(name: str, listing: Listing, file: StoredFile) -> str:
    """Return what stands for a file of the table `name` in messages."""
    return name if listing.kind == "file" else file.uri


def identify_all(name: str, listing: Listing, options: ReadOptions) -> Sequence[Content | None]:
    expander = Expander()
    files = listing.files
    return each_file(lambda file: identify(file, file_name(name, listing, file), options, expander), files, files)


def _check_one_format(name: str, contents: Sequence[Content]) -> None:
    first = contents[0]
    for other in contents:
        if other.format != first.format and {other.format, first.format} != {"json", "jsonl"}:
            raise SourceError(
                f"{name} mixes formats: {first.name} is {TITLES[first.format]} and {other.name} is "
                f"{TITLES[other.format]}; pick the files with a glob, such as '**/*.parquet'"
            )


def _in_one_encoding(contents: Sequence[Content], tables: list[Table], options: ReadOptions) -> list[Table]:
    """Return the tables with those whose bytes prove no code page read again, in the one that the others have."""
    leader = leading_encoding(table.options.encoding for table in tables)
    return [
        content.read(replace(options, encoding=leader))
        if is_code_page_guess(table.options.encoding) and table.options.encoding != leader
        else table
        for content, table in zip(contents, tables, strict=True)
    ]


def _with_one_json_path(contents: Sequence[Content], tables: list[Table], options: ReadOptions) -> list[Table]:
    """Among files of plain records, a lone record that holds a list is a record too, and no wrapper."""
    if options.json_path or not any(table.options.json_path == "$" for table in tables):
        return tables
    return [
        table if table.options.json_path in ("$", "$[*]") else content.read(replace(table.options, json_path="$"))
        for content, table in zip(contents, tables, strict=True)
    ]


def in_one_case(tables: list[Table]) -> list[Table]:
    """`userId` in one file and `userid` in the next are one column, as in Hive, unless some file has both."""
    spellings: defaultdict[str, dict[str, None]] = defaultdict(dict)
    apart: set[str] = set()
    for names in dict.fromkeys(tuple(table.columns) for table in tables):
        apart.update(name for name, count in Counter(map(str.casefold, names)).items() if count > 1)
        for name in names:
            spellings[name.casefold()][name] = None
    renames = {old: next(iter(each)) for key, each in spellings.items() if key not in apart for old in list(each)[1:]}
    return [table.renamed(renames) for table in tables] if renames else tables


def check_related(name: str, tables: Sequence[Table]) -> None:
    """Files with no column in common are different tables, or have lost a header."""
    first, *others = [table for table in tables if table.columns] or tables
    known = set(map(str.casefold, first.columns))
    for table in others:
        if table.columns and known.isdisjoint(map(str.casefold, table.columns)):
            advice = f", or settle the header with {Option('header')}" if table.options.format == "csv" else ""
            raise SourceError(
                f"{name} is not one table: {first.name} and {table.name} have no column in common; "
                f"pick the files with a glob{advice}"
            )
        known.update(map(str.casefold, table.columns))


def _stacked(contents: Sequence[Content], tables: Sequence[Table], partitions: Sequence[Partition]) -> Table:
    if contents[0].format == "parquet" and not tables[0].shards:
        rows = Table("", stack(parquet.scan_tables(tables, partitions)))
        if not all(table.columns for table in tables):  # such a file may have rows all the same
            return rows
        return rows.made_of(lambda: stacked_parts(map(_with_partition, tables, partitions), rows.stored_schema))
    return stack_tables(list(map(_with_partition, tables, partitions)))


def _with_partition(table: Table, partition: Partition) -> Table:
    if not table.columns:
        return replace(table, frame=pl.LazyFrame(schema=dict.fromkeys(partition, pl.String))).made_of(tuple)
    return table.with_columns({key: pl.lit(value, pl.String) for key, value in partition.items()})


def _shared_options(tables: Sequence[Table], asked: ReadOptions) -> ReadOptions:
    """Return what every file's reader settled alike."""
    settled = {field.name: {getattr(table.options, field.name) for table in tables} for field in fields(asked)}
    if leader := leading_encoding(table.options.encoding for table in tables):
        settled["encoding"] = {leader}
    return replace(asked, **{name: values.pop() for name, values in settled.items() if len(values) == 1})


def _listing_notes(listing: Listing, filled: int, keys: Sequence[str]) -> list[str]:
    notes = [f"read {counted(filled, 'file')}" + (f", partitioned by {listed(keys)}" if keys else "")]
    if empty := len(listing.files) - filled:
        notes.append(f"skipped {counted(empty, 'empty file')}")
    if listing.hidden:
        notes.append(f"skipped {counted(listing.hidden, 'hidden or marker file')}")
    if listing.uncommitted:
        notes.append(Caveat(f"skipped {counted(listing.uncommitted, 'file')} that Spark's stream has not committed"))
    return notes


def _column_notes(tables: Sequence[Table], rows: Table) -> list[str]:
    schemas, common = [table.stored_schema for table in tables if table.columns], rows.stored_schema
    counts = Counter(name for schema in schemas for name in schema)
    other = {name for schema in schemas for name, dtype in schema.items() if dtype not in (common[name], pl.Null)}
    lacking = [name for name in common if 0 < counts[name] < len(schemas)]
    notes: list[str] = [Caveat(f"null in the files that lack them: {listed(lacking)}")] if lacking else []
    if widened := [name for name in common if name in other]:
        notes.append(f"widened, since the files differ in their types: {listed(widened)}")
    if borrowed := [name for name, each in rows.formats.items() if each.is_borrowed]:
        notes.append(Caveat(f"a point marks thousands in some files, and is read so in the rest: {listed(borrowed)}"))
    return notes


def _file_notes(paths: Sequence[str], tables: Sequence[Table]) -> list[str]:
    paths_by_note = defaultdict(list)
    for path, table in zip(paths, tables, strict=True):
        for note in table.notes:
            paths_by_note[note].append(path)
    notes = [type(note)(_about(noted, len(paths)) + note) for note, noted in paths_by_note.items()]
    if (left_out := len(notes) - _MAX_FILE_NOTES) <= 0:
        return notes
    notes.sort(key=lambda note: not isinstance(note, DoubtfulHeader))  # which keeps its names out of stored messages
    return [*notes[:_MAX_FILE_NOTES], Caveat(f"there are {left_out:,} more notes on single files")]


def _about(paths: Sequence[str], total: int) -> str:
    """Return what goes before a note to say which files it is about."""
    if len(paths) > 1:
        return "in each: " if len(paths) == total else f"in each of {counted(len(paths), 'file')}: "
    return f"{paths[0]}: " if total > 1 else ""
