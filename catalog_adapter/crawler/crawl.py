"""A crawl from end to end: survey a place, then write what changed."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.connections import Connection, refuse_secrets
from catalog_adapter.catalog.errors import TableDefinitionError
from catalog_adapter.catalog.layout import canonical_location, is_file_location
from catalog_adapter.catalog.names import plain_name
from catalog_adapter.catalog.records import TableRecord, given_options
from catalog_adapter.crawler.catalog_updates import mark_vanished, place_of, register, retype
from catalog_adapter.crawler.folders import CrawlSettings, FolderCrawl
from catalog_adapter.crawler.records import Classifier, CrawlReport, Problem
from dqdl.errors import SourceError, UsageError

if TYPE_CHECKING:
    from dqdl.vocabulary.engine import Progress


def crawl(
    catalog: Catalog,
    location: str | os.PathLike[str],
    database: str = "default",
    *,
    connection: str | None = None,
    prefix: str = "",
    exclude: Sequence[str] = (),
    classifiers: Sequence[Classifier] = (),
    table_level: int | None = None,
    sample_size: int | None = None,
    afresh: bool = False,
    progress: Progress | None = None,
) -> CrawlReport:
    """Find the tables at a location, and add or update them in the catalog.

    Args:
        catalog: What `open_catalog` returns.
        location: A path, an S3 URI or a PostgreSQL URI. With a `connection`, it is `database/schema/table`.
        database: The catalog's database that gets the tables.
        connection: The name of a stored connection to a database.
        prefix: Text to put before each new table's name.
        exclude: Glob patterns of the files or tables to leave out.
        classifiers: The first that matches a file gives its reading options.
        table_level: Make a table of each folder at this depth, where the location is 1.
        sample_size: The most files to read in each folder.
        afresh: Read unchanged files again, and reconsider which folders are tables.
        progress: Called as the crawl goes on.
    """
    location, database = os.fsdecode(location), plain_name(database, "database")
    exclude = [exclude] if isinstance(exclude, str) else exclude
    refuse_secrets(location)
    for name, number in (("table level", table_level), ("sample size", sample_size)):
        if number is not None and number < 1:
            raise UsageError(f"the {name} must be 1 or more")
    known = catalog.tables(database)
    if connection is None and is_file_location(location):
        settings = CrawlSettings(exclude, classifiers, table_level, sample_size, afresh, progress)
        survey = FolderCrawl(catalog.start, canonical_location(location), known, settings).survey()
    else:
        from catalog_adapter.crawler.postgres import survey_database

        if table_level or sample_size or any(given_options(each.options) for each in classifiers):
            raise UsageError("reading options, a table level and a sample size are for files, not for a database")
        server = Connection("", location) if connection is None else catalog.connections.get(connection)
        survey = survey_database(server, "%" if connection is None else location, exclude, known)

    names = {place_of(table): table.name for table in sorted(known, key=lambda table: table.crawled)}
    changes = []
    for found in survey.tables:
        try:
            changes.append(register(catalog, database, prefix, found, names.get(place_of(found))))
        except TableDefinitionError as error:
            survey.problems.append(Problem(found.location, str(error), error.detail))
    changes += [mark_vanished(catalog, name) for name in survey.gone]
    changes.sort(key=lambda change: change.name)
    return CrawlReport(changes, survey.problems, survey.notes, survey.files, survey.files_read)


def recrawl_table(catalog: Catalog, table: TableRecord, progress: Progress | None = None) -> list[Problem]:
    """Describe one table's files again, as it now reads them. Return what could not be read."""
    if table.connection or not is_file_location(table.location) or all(each.declared for each in table.columns):
        return []
    settings = CrawlSettings((), (), None, None, afresh=False, progress=progress)
    try:
        survey = FolderCrawl(catalog.start, table.location, catalog.tables(table.name.database), settings).survey()
    except (SourceError, UsageError) as error:
        return [Problem(table.location, str(error), error.detail)]
    if (found := next((each for each in survey.tables if place_of(each) == place_of(table)), None)) is None:
        return survey.problems or [Problem(table.location, f"there is no data at {table.location}")]
    if table.crawled:
        register(catalog, table.name.database, "", found, table.name)
    else:
        retype(catalog, table.name, found)
    return survey.problems
