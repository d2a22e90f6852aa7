"""`dqdl glue-script`: run a Glue Studio script as it is."""

from __future__ import annotations

import argparse
import sys
import traceback
from pathlib import Path
from typing import get_args

import dqdl
from dqdl.sources.options import RaggedRows
from dqdl_cli import data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "script", metavar="SCRIPT", type=Path, help="the script; any --NAME VALUE after it is its own argument"
    )
    parser.add_argument(
        "--map",
        metavar="s3://PREFIX=FOLDER",
        action="append",
        default=[],
        help="use a folder for these S3 paths; may be repeated",
    )
    parser.add_argument("--real-s3", action="store_true", help="let paths that are not mapped, and boto3, reach AWS")
    parser.add_argument("--catalog", metavar="KIND", help=data.CATALOG_HELP)
    parser.add_argument(
        "--ragged-rows",
        choices=get_args(RaggedRows),
        help="what to do with a row of CSV of the wrong length (default: refuse)",
    )
    parser.add_argument(
        "--error-rows",
        choices=("skip", "refuse"),
        default="refuse",
        help="what to do with a row on which a Map or Filter raises, or a value that a cast loses (default: refuse)",
    )
    parser.set_defaults(passed_on=[])


def run(arguments: argparse.Namespace) -> int:
    from catalog_adapter.glue_scripts import run_script

    if not arguments.script.is_file():
        raise dqdl.UsageError(f"{arguments.script} is not a file")
    if not all("=" in each for each in arguments.map):
        raise dqdl.UsageError("--map takes s3://PREFIX=FOLDER, such as s3://raw=data")
    folders = dict(each.rsplit("=", 1) for each in arguments.map)
    words = [word for word in arguments.passed_on if word != "--"]
    try:
        run_script(
            arguments.script,
            words,
            folders,
            real_s3=arguments.real_s3,
            catalog=arguments.catalog,
            ragged_rows=arguments.ragged_rows,
            error_rows=arguments.error_rows,
        )
    except SystemExit as ended:
        if not isinstance(ended.code, int | None):
            print(ended.code, file=sys.stderr)
        return ended.code if isinstance(ended.code, int) else int(ended.code is not None)
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(arguments.script)]
        print("".join(traceback.format_list(own)), end="", file=sys.stderr)
        if isinstance(error, dqdl.DqdlError):
            raise
        print("".join(traceback.format_exception_only(error)), end="", file=sys.stderr)
        return 1 if isinstance(error, AssertionError) else 2  # Studio's gate is an assert
    return 0
