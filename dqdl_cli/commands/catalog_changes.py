"""The actions of `dqdl catalog` that change it by hand."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.connections import Connection
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Database
from dqdl.common.display import printable
from dqdl.sources.options import ReadOptions
from dqdl_cli import read_flags
from dqdl_cli.commands import catalog_views as views
from dqdl_cli.terminal import is_terminal, progress_line


def add_actions(add: Callable[..., argparse.ArgumentParser]) -> None:
    define = add("define", _define, "add a table by hand")
    add_table_argument(define)
    define.add_argument("location", metavar="LOCATION", help="a path or URI; with --connection, SCHEMA.TABLE")
    for flag, what in (("--column", "a column"), ("--partition-key", "a partition key")):
        define.add_argument(flag, metavar="NAME:TYPE", action="append", default=[], help=f"{what}; repeat in order")
    define.add_argument("--connection", metavar="NAME", help="the database that holds the table")
    define.add_argument("--description", metavar="TEXT", default="", help="describe the table")

    edit = add("edit", _edit, "change a table; later crawls keep the changes")
    add_table_argument(edit)
    for flag, metavar, summary in (
        ("--rename", "COLUMN=NAME", "give a column another name"),
        ("--type", "COLUMN=TYPE", "declare a column's type"),
        ("--comment", "COLUMN=TEXT", "describe a column"),
    ):
        edit.add_argument(
            flag, metavar=metavar, type=_pair, action="append", default=[], help=f"{summary}; may be repeated"
        )
    edit.add_argument("--description", metavar="TEXT", help="describe the table")
    edit.add_argument("--location", metavar="LOCATION", help="where the data has moved to")
    edit.add_argument("--reset", action="store_true", help="forget the table's exclude patterns and reading flags")
    for parser in (define, edit):
        add_exclude_argument(parser)
        read_flags.add_arguments(parser)

    rules = add("rules", _rules, "print, save or drop a table's ruleset")
    add_table_argument(rules)
    rules.add_argument("--ruleset", metavar="NAME", help="which one, where the table has several")
    change = rules.add_mutually_exclusive_group()
    change.add_argument("--save", metavar="FILE", help="save this file's rules on the table; - for standard input")
    change.add_argument("--drop", action="store_true", help="remove the ruleset")
    rules.add_argument("--force", action="store_true", help="let --save replace rules that differ")

    drop = add("drop", _drop, "forget a table, or an empty database; no data is touched")
    drop.add_argument("name", metavar="DATABASE[.TABLE]", help="its name in the catalog")
    database = add("database", _database, "add or describe a database")
    database.add_argument("name", metavar="NAME", help="the database's name")
    database.add_argument("--description", metavar="TEXT", help="describe the database")
    connect = add("connect", _connect, "add or replace a connection to a database")
    connect.add_argument("name", metavar="NAME", help="the connection's name")
    connect.add_argument("uri", metavar="URI", help="with no password, such as postgresql://user@host/database")
    connect.add_argument("--password-env", metavar="VARIABLE", help="the environment variable that holds the password")
    add("disconnect", _disconnect, "forget a connection").add_argument(
        "name", metavar="NAME", help="the connection's name"
    )


def add_table_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="DATABASE.TABLE", help="the table's name in the catalog")


def add_exclude_argument(parser: argparse.ArgumentParser) -> None:
    summary = (
        "leave these files out, now and when the table is read; * stays in one folder, ** does not; may be repeated"
    )
    parser.add_argument("--exclude", metavar="GLOB", action="append", default=[], help=summary)


def _pair(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (column and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form COLUMN=VALUE")
    return column, value


def _define(catalog: Catalog, arguments: argparse.Namespace) -> str:
    from catalog_adapter.catalog.definitions import define_table, parse_column

    table = define_table(
        catalog,
        arguments.table,
        arguments.location,
        list(map(parse_column, arguments.column)),
        list(map(parse_column, arguments.partition_key)),
        options=ReadOptions(**read_flags.options(arguments)),
        exclude=arguments.exclude,
        connection=arguments.connection,
        description=arguments.description,
    )
    return views.table(table, None, "text")


def _edit(catalog: Catalog, arguments: argparse.Namespace) -> str:
    from catalog_adapter.catalog.definitions import edit_table

    before = catalog.table(arguments.table)
    table = edit_table(
        catalog,
        arguments.table,
        names=dict(arguments.rename),
        types=dict(arguments.type),
        comments=dict(arguments.comment),
        description=arguments.description,
        location=arguments.location,
        exclude=arguments.exclude,
        reset=arguments.reset,
        **read_flags.options(arguments),
    )
    if (table.location, table.options, table.exclusions) != (before.location, before.options, before.exclusions):
        from catalog_adapter.crawler.crawl import recrawl_table

        with progress_line() as progress:
            problems = recrawl_table(catalog, table, progress)
        for each in problems:
            print(f"warning: {printable(each.message)}", file=sys.stderr)
        if problems:
            print("help: the edit is saved, but the columns may be out of date until the next crawl", file=sys.stderr)
    return views.columns(catalog.table(table.name))


def _rules(catalog: Catalog, arguments: argparse.Namespace) -> str:
    from catalog_adapter.catalog.rulesets import save_ruleset, saved_ruleset
    from dqdl.validation import parse
    from dqdl_cli import ruleset_files

    if arguments.save:
        text = ruleset_files.read(arguments.save).removeprefix("\ufeff").replace("\r\n", "\n")
        parse(text, ruleset_files.name(arguments.save))  # so that a mistake is shown with its file's name
        saved = save_ruleset(catalog, arguments.table, text, arguments.ruleset, replace=arguments.force)
        return f"saved the ruleset {printable(saved.name)} on {saved.table}\n"
    saved = saved_ruleset(catalog, arguments.table, arguments.ruleset)
    if arguments.drop:
        catalog.drop_ruleset(saved.name)
        return f"dropped the ruleset {printable(saved.name)} of {saved.table}\n"
    lines = saved.text.removesuffix("\n").split("\n")
    return "".join(f"{printable(line.expandtabs()) if is_terminal(sys.stdout) else line}\n" for line in lines)


def _drop(catalog: Catalog, arguments: argparse.Namespace) -> str:
    if "." not in arguments.name:
        catalog.drop_database(arguments.name)
        return f"dropped the database {arguments.name}\n"
    catalog.drop_table(TableName.parse(arguments.name))
    return f"dropped {arguments.name}; its data, rulesets and history are untouched\n"


def _database(catalog: Catalog, arguments: argparse.Namespace) -> str:
    if arguments.description is not None or arguments.name.lower() not in dict(catalog.databases()):
        catalog.put_database(Database(arguments.name, arguments.description or ""))
    return views.records(("name", "description"), [catalog.database(arguments.name)], "text")


def _connect(catalog: Catalog, arguments: argparse.Namespace) -> str:
    catalog.connections.put(Connection(arguments.name, arguments.uri, arguments.password_env))
    return f"saved the connection {arguments.name}\n"


def _disconnect(catalog: Catalog, arguments: argparse.Namespace) -> str:
    catalog.connections.drop(arguments.name)
    return f"dropped the connection {arguments.name}\n"
