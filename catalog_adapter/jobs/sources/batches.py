"""What one delivery takes from a source, read as the earlier ones were."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial

import polars as pl

from catalog_adapter.catalog.declared import with_types
from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.backends.rowwise import without_rows
from catalog_adapter.jobs.definition.model import Job, Source
from catalog_adapter.jobs.identifiers import column_named
from catalog_adapter.jobs.sources.formats import read_as_before, remembered
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.sources.missing_columns import Gap, lacking
from catalog_adapter.jobs.sources.settled_rows import Unfetched
from catalog_adapter.jobs.sources.stamps import portable
from catalog_adapter.jobs.state.ledger import Bookmark
from catalog_adapter.jobs.steps.declared_types import stated_columns, stated_misfits, unmet_types
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.charsets import GuessedEncoding, is_code_page_guess
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column, listed
from dqdl.sources.doubtful_headers import DoubtfulHeader
from dqdl.sources.reader import read
from dqdl.sources.table import Caveat, Table
from dqdl.storage.listing import StoredFile
from dqdl.storage.stamps import Stamps, stamps


@frozen
class SourceBatch:
    """What one delivery takes from a source."""

    read: Callable[[], Table]
    stamps: Stamps = field(default_factory=dict)  # of the files that must not change until the run has staged its rows
    bookmark: Bookmark | None = None  # as it stands once this is loaded
    is_idle: bool = False  # it is bookmarked and has nothing new
    gaps: Callable[[Table], Sequence[Gap]] = lambda table: ()  # in the table that was read
    types: Mapping[str, str] = field(default_factory=dict)  # that the catalog declares


def whole(source: Source, found: Found, job: Job) -> SourceBatch:
    """Return all of a source that has no bookmark."""
    files = found.files or []
    gaps = partial(_gaps, source, found, job, None)
    seen = stamps(file.uri for file in files)
    return SourceBatch(
        lambda: _read(source, _needed(source, found, job, None), None, files), seen, gaps=gaps, types=found.types
    )


def of_files(
    source: Source, found: Found, job: Job, bookmark: Bookmark, files: Mapping[StoredFile, str], *, is_first: bool
) -> SourceBatch:
    """`files` come with their stamps. In a source's first batch, older files may lack the columns of newer ones."""
    if not files:
        return idle(found, bookmark)
    gaps = partial(_gaps, source, found, job, None if is_first else bookmark)
    seen = {file.uri: stamp for file, stamp in files.items()}
    chosen = sorted(files, key=lambda file: file.uri)
    return SourceBatch(lambda: _read(source, found, bookmark, chosen), seen, bookmark, gaps=gaps, types=found.types)


def of_rows(source: Source, found: Found, job: Job, bookmark: Bookmark, table: Table, seen: Stamps) -> SourceBatch:
    """Return the rows that bookmark keys have picked."""
    gaps = partial(_gaps, source, found, job, None)
    return SourceBatch(lambda: table, seen, bookmark, not table.count(), gaps, found.types)


def idle(found: Found, bookmark: Bookmark) -> SourceBatch:
    return SourceBatch(lambda: _idle_table(found, bookmark), {}, bookmark, is_idle=True)


def read_for_keys(source: Source, found: Found, job: Job, bookmark: Bookmark) -> Table:
    """Return every row of a source with bookmark keys. A database leaves out those that the bookmark has settled."""
    table = _read(source, _needed(source, found, job, bookmark), bookmark, found.files or [])
    _require_fitting_keys(table, source.bookmark_keys, {**found.types, **source.types})
    return table


def unfetched(source: Source, found: Found, bookmark: Bookmark, earlier: Bookmark | None) -> Unfetched | None:
    """Return the rows that `read_for_keys` leaves out by the bookmark, and did not by the earlier one."""
    if found.server is None:
        return None
    from catalog_adapter.jobs.sources.unfetched_rows import left_in_server

    return left_in_server(found.server, source, bookmark, earlier)


def _needed(source: Source, found: Found, job: Job, bookmark: Bookmark | None) -> Found:
    if found.server is None:
        return found
    from catalog_adapter.jobs.sources.selections import needed

    part = needed(found.server, source, job, bookmark)
    return replace(found, read=lambda _: read(part, **source.options))


def _read(source: Source, found: Found, bookmark: Bookmark | None, files: Sequence[StoredFile]) -> Table:
    encoding = bookmark.encoding if bookmark else None
    table = found.read_in(files, GuessedEncoding(encoding)) if encoding and found.read_in else found.read(files)
    table = _with_optional(table, source, bookmark.columns if bookmark else {})
    table = read_as_before(table, bookmark.formats) if bookmark and bookmark.formats else table
    return _with_types(table, source, bookmark.texts if bookmark else ())


def _require_fitting_keys(table: Table, names: Sequence[str], types: Mapping[str, str]) -> None:
    """Left as text, 10 would come before 9, and never be loaded."""
    keys = {column_named(table, name) for name in names}
    unmet = unmet_types(table, (each for each in stated_columns(table, types) if each.name in keys))
    for misfit in stated_misfits(table, unmet):
        advice = misfit.ambiguity or "mend or remove such rows"
        raise RefusalError(f"{misfit.problem}, which is a bookmark key; {advice}", misfit.values)


def _gaps(source: Source, found: Found, job: Job, before: Bookmark | None, table: Table) -> list[Gap]:
    """What earlier runs have loaded is no new column. After `skip`, it is not known which those are."""
    settled = (before.columns or table.columns) if before else ()
    optional = {find_column(name, table.columns) for name in source.optional_columns}
    return [
        Gap(source.name, name, [portable(file.uri, job.folder) for file in files])
        for name, files in lacking(found.headings, table.columns, settled).items()
        if name not in optional
    ]


def _with_optional(table: Table, source: Source, types: Mapping[str, str]) -> Table:
    """`types` are those of the last batch."""
    absent = [name for name in source.optional_columns if not find_column(name, table.columns)]
    if not absent:
        return table
    nulls = {name: pl.lit(None, parse_type(types.get(name, "string"))) for name in absent}
    note = Caveat(f"null, as the files lack them: {listed(absent)}")
    return replace(table.with_columns(nulls), notes=(*table.notes, note))


def _with_types(table: Table, source: Source, texts: Sequence[str]) -> Table:
    """One batch of postal codes may hold only digits. It is still read as the earlier ones were."""
    types = {name: "string" for name in texts if name in table.text_columns}
    types |= {column_named(table, name): type_name for name, type_name in source.types.items()}
    table = with_types(table, [Column(*each) for each in types.items()]) if types else table
    table.confirm(table.columns)
    return table


def no_rows(bookmark: Bookmark) -> pl.LazyFrame:
    """In the columns of the last batch."""
    return pl.LazyFrame(schema={name: parse_type(type_name) for name, type_name in bookmark.columns.items()})


def _idle_table(found: Found, bookmark: Bookmark) -> Table:
    if bookmark.columns:
        return Table(found.location, no_rows(bookmark))
    if filled := [file for file in found.files or () if file.size]:
        return replace(without_rows(found.read(filled[-1:])), name=found.location)
    if found.empty is None:
        raise RefusalError("it has had no file yet, so its columns are not known")
    return found.empty


def remembering(bookmark: Bookmark, table: Table) -> Bookmark:
    """Return the bookmark with the columns, types, spellings and encoding of a batch."""
    if is_code_page_guess(table.options.encoding):
        bookmark = replace(bookmark, encoding=str(table.options.encoding))
    if any(isinstance(note, DoubtfulHeader) for note in table.notes):  # its names may be a row's values
        return bookmark
    columns = {name: hive_type(table.usual_type(name)) for name in table.columns}
    return replace(bookmark, columns=columns, formats=remembered(table, bookmark.formats))
