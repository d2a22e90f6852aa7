"""`dqdl report`: write a static site over the workspace's history."""

from __future__ import annotations

import argparse
from pathlib import Path

import dqdl
import reports
from dqdl.workspace import find_workspace, history_path
from reports.past import RUNS_SHOWN
from reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="DIR", type=Path, required=True, help="the folder to write the site in")
    parser.add_argument(
        "--runs",
        metavar="N",
        type=int,
        default=RUNS_SHOWN,
        help="the latest runs of each dataset (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    path = history_path(find_workspace())
    if not path.exists():
        raise dqdl.HistoryError(f"there is no history in {path.parent}; a check with --dataset NAME starts one")
    print(printable(str(reports.write_overview(dqdl.History(path), arguments.html, runs=arguments.runs))))
    return 0
