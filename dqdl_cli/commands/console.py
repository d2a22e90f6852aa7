"""`dqdl console`: the project in a browser."""

from __future__ import annotations

import argparse
from pathlib import Path

from dqdl.common.imports import needs_extra
from dqdl_cli import data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", metavar="N", type=int, default=0, help="listen on this port (default: any free one)")
    parser.add_argument(
        "--read-only", action="store_true", help="allow no change, and run none of the project's Python"
    )
    parser.add_argument("--catalog", metavar="KIND", help=data.CATALOG_HELP)


def run(arguments: argparse.Namespace) -> int:
    with needs_extra("console", "the console"):
        from dqdl_console.server import serve

    serve(Path.cwd(), arguments.port, read_only=arguments.read_only, catalog=arguments.catalog)
    return 0
