"""`dqdl catalog`: crawl for tables, and look at, define and edit them."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.selection import open_catalog
from catalog_adapter.catalog.table_check import latest_runs
from dqdl.errors import UsageError
from dqdl.sources.options import ReadOptions
from dqdl_cli import data, flags, read_flags
from dqdl_cli.commands import catalog_changes as changes
from dqdl_cli.commands import catalog_views as views
from dqdl_cli.terminal import progress_line

Action = Callable[[Catalog, argparse.Namespace], str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list, database=None, format="text")
    parser.add_argument("--catalog", metavar="KIND", help=data.CATALOG_HELP)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    def add(name: str, act: Action, summary: str, *, formats: bool = False) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(action=act)
        # It may stand before the action too, and must not be overwritten with a default.
        action.add_argument("--catalog", metavar="KIND", default=argparse.SUPPRESS, help=data.CATALOG_HELP)
        if formats:
            flags.add_format(action)
        return action

    _add_crawl_arguments(add("crawl", _crawl, "find the tables in a folder, in S3 or in PostgreSQL", formats=True))
    listing = add("list", _list, "list tables, each with its latest verdict (the default)", formats=True)
    listing.add_argument("database", metavar="DATABASE", nargs="?", help="only this database's tables")
    for name, act, summary in (
        ("show", _show, "show a table; as JSON it has the shape of Glue's Table"),
        ("partitions", _partitions, "list a table's registered partitions"),
        ("versions", _versions, "list a table's versions, and what changed in each"),
    ):
        changes.add_table_argument(add(name, act, summary, formats=True))
    add("databases", _databases, "list the databases", formats=True)
    add("connections", _connections, "list the workspace's connections", formats=True)
    changes.add_actions(add)


def _add_crawl_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a folder, file or URI; with --connection, DATABASE/SCHEMA/TABLE with %% for any"
    )
    parser.add_argument(
        "--database", metavar="NAME", default="default", help='the database to put the tables in (default: "default")'
    )
    parser.add_argument("--connection", metavar="NAME", help="crawl this connection's PostgreSQL database")
    parser.add_argument("--prefix", metavar="TEXT", default="", help="put before the name of each new table")
    changes.add_exclude_argument(parser)
    parser.add_argument("--table-level", metavar="N", type=int, help="tables are the folders this deep; PATH is 1")
    parser.add_argument("--sample-size", metavar="N", type=int, help="read at most N files in each folder")
    parser.add_argument("--afresh", action="store_true", help="read unchanged files again, and regroup the folders")
    parser.add_argument("--classify", metavar="GLOB", help="apply the reading flags only to the files that match")
    read_flags.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    sys.stdout.write(arguments.action(open_catalog(arguments.catalog), arguments))
    return 0


def _crawl(catalog: Catalog, arguments: argparse.Namespace) -> str:
    from catalog_adapter.crawler.crawl import crawl
    from catalog_adapter.crawler.records import Classifier

    options = read_flags.options(arguments)
    if arguments.classify and not options:
        raise UsageError("--classify needs a reading flag, such as --separator or --json-path")
    with progress_line() as progress:
        report = crawl(
            catalog,
            arguments.path,
            arguments.database,
            connection=arguments.connection,
            prefix=arguments.prefix,
            exclude=arguments.exclude,
            classifiers=[Classifier(ReadOptions(**options), arguments.classify or "**")] if options else [],
            table_level=arguments.table_level,
            sample_size=arguments.sample_size,
            afresh=arguments.afresh,
            progress=progress,
        )
    sys.stderr.write(views.crawl_notes(report))
    return views.crawl(report, arguments.format)


def _list(catalog: Catalog, arguments: argparse.Namespace) -> str:
    databases = catalog.databases() if arguments.database is None else [catalog.database(arguments.database)]
    tables = [table for database in databases for table in catalog.tables(database.name)]
    if not tables:
        print("no tables yet; find some with: dqdl catalog crawl PATH --database NAME", file=sys.stderr)
    return views.tables(tables, latest_runs(catalog, [table.name for table in tables]), arguments.format)


def _show(catalog: Catalog, arguments: argparse.Namespace) -> str:
    table = catalog.table(arguments.table)
    return views.table(table, latest_runs(catalog, [table.name]).get(table.name), arguments.format)


def _partitions(catalog: Catalog, arguments: argparse.Namespace) -> str:
    table = catalog.table(arguments.table)
    if not (partitions := catalog.partitions(table.name)):
        print(f"the catalog lists no partition of {table.name}", file=sys.stderr)
    return views.partitions(table, partitions, arguments.format)


def _versions(catalog: Catalog, arguments: argparse.Namespace) -> str:
    return views.versions(catalog.versions(catalog.table(arguments.table).name), arguments.format)


def _databases(catalog: Catalog, arguments: argparse.Namespace) -> str:
    if not (databases := catalog.databases()):
        print("no databases yet; a crawl makes one: dqdl catalog crawl PATH --database NAME", file=sys.stderr)
    return views.records(("name", "description"), databases, arguments.format)


def _connections(catalog: Catalog, arguments: argparse.Namespace) -> str:
    if not (connections := catalog.connections.all()):
        print("no connections yet; add one with: dqdl catalog connect NAME URI", file=sys.stderr)
    return views.records(("name", "uri", "password_variable"), connections, arguments.format)
