"""`dqdl report`: write a static site over the workspace's history."""

from __future__ import annotations

import argparse
from pathlib import Path

import dqdl
import reports
from catalog_adapter.workflows.overview import stored_pipelines
from dqdl.common.display import printable
from dqdl.storage.workspace import Workspace
from dqdl_cli import flags
from reports.past import RUNS_SHOWN


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FOLDER", type=Path, required=True, help="the folder to write the site in")
    parser.add_argument(
        "--runs",
        metavar="N",
        type=int,
        default=RUNS_SHOWN,
        help="show only the newest N runs of each dataset (default: %(default)s)",
    )
    flags.add_now(parser)


def run(arguments: argparse.Namespace) -> int:
    path, pipelines = Workspace.find().history_path, stored_pipelines(Path.cwd(), arguments.runs)
    if not (path.exists() or pipelines):
        raise dqdl.HistoryError(f"there is no history in {path.parent}; a check with --dataset NAME starts one")
    front_page = reports.write_overview(
        dqdl.History(path), arguments.html, runs=arguments.runs, pipelines=pipelines, now=arguments.now
    )
    print(printable(str(front_page)))
    return 0
