"""`dqdl import`: make rulesets of another tool's checks."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

import dqdl
from dqdl.common.display import printable
from dqdl.common.numbers import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="kinds", metavar="KIND", dest="kind", required=True)
    dbt = kinds.add_parser("dbt", help="the tests of a dbt project")
    dbt.add_argument("paths", metavar="PATH", type=Path, nargs="+", help="a schema.yml, or a folder with such files")
    odcs = kinds.add_parser("odcs", help="an ODCS v3 contract")
    odcs.add_argument("paths", metavar="CONTRACT", type=Path, nargs=1, help="its YAML file")
    for each in (dbt, odcs):
        each.add_argument(
            "-o",
            "--output",
            metavar="FOLDER",
            type=Path,
            default=Path("rules"),
            help="where each TABLE.dqdl goes (default: rules)",
        )
        each.add_argument("--force", action="store_true", help="replace files that hold something else")
        each.add_argument(
            "--database", metavar="NAME", help="find the other tables in this database of the catalog, and not by --ref"
        )
        each.add_argument(
            "--dialect",
            metavar="NAME",
            default="duckdb",
            help="of the checks' own SQL, such as snowflake (default: duckdb)",
        )


def run(arguments: argparse.Namespace) -> int:
    import sqlglot

    from catalog_adapter.interchange.dbt import import_dbt
    from catalog_adapter.interchange.odcs import import_odcs
    from reports.files import write_page

    try:
        sqlglot.Dialect.get_or_raise(arguments.dialect)
    except ValueError as error:
        raise dqdl.UsageError(str(error)) from None
    settings = arguments.dialect, arguments.database
    found = (
        import_dbt(arguments.paths, *settings)
        if arguments.kind == "dbt"
        else import_odcs(arguments.paths[0], *settings)
    )
    if not found:
        raise dqdl.UsageError(f"there is no check in {arguments.paths[0]}")
    written = [each for each in found if each.rules]
    texts = {arguments.output / f"{re.sub('[^A-Za-z0-9_-]', '_', each.name)}.dqdl": each.text for each in written}
    if len({str(path).lower() for path in texts}) < len(written):
        raise dqdl.UsageError("two tables would have the same file; rename one")
    for path, text in texts.items():
        if not arguments.force and path.exists() and path.read_bytes() != text.encode():
            raise dqdl.UsageError(f"{path} exists and holds something else; give --force to replace it")
    for (path, text), each in zip(texts.items(), written, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_page(path, text)
        print(printable(f"{path}: {counted(len(dict(each.rules)), 'rule')}"))
    left_out = [line for each in found for line in each.left_out]
    for line in left_out:
        print(printable(f"not carried over: {line}"), file=sys.stderr)
    return int(bool(left_out))
