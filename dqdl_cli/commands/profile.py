"""`dqdl profile`: describe each column of a table."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from dqdl.sources.databases.sessions import one_snapshot
from dqdl_cli import data, flags, listings, read_flags
from dqdl_cli.terminal import progress_line, wants_colour


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=data.HELP)
    data.add_arguments(parser)
    output = parser.add_argument_group("output")
    flags.add_format(output)
    output.add_argument("--html", metavar="FILE", type=Path, help="write a report that opens in a browser")
    output.add_argument(
        "--values",
        action=argparse.BooleanOptionalAction,
        help="show data values, such as the commonest (default: in text and HTML, and not in JSON)",
    )
    data.add_engine_arguments(parser)
    read_flags.add_arguments(parser, types=True)


@one_snapshot()
def run(arguments: argparse.Namespace) -> int:
    import recommender
    import reports
    from reports import files, profile_json, profile_terminal

    values = arguments.values is not False
    with progress_line() as progress:
        table = data.Data(arguments).read(arguments.data)
        if arguments.html:
            files.require_destination(arguments.html, table.places)
        progress("profiling", 0)
        profile = recommender.profile(table)
        if arguments.html:
            files.write_page(arguments.html, reports.profile_page(profile, values=values))
    if arguments.format == "json":
        sys.stdout.write(listings.as_json(profile_json.to_dict(profile, values=bool(arguments.values))))
    else:
        sys.stdout.write(profile_terminal.ProfileTerminal(wants_colour(sys.stdout), values).render(profile))
    return 0
