"""`dqdl init`: write a small project that works as it stands."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from dqdl.errors import UsageError
from reports.text import printable

STARTER = Path(__file__).parents[1] / "starter"
FIRST_STEPS = (
    "dqdl check data/orders --rules orders.dqdl",
    "dqdl job run job.yaml",
    "dqdl workflow run workflow.yaml",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    summary = "made if it is missing; nothing in it is replaced (default: the working folder)"
    parser.add_argument("folder", metavar="FOLDER", nargs="?", type=Path, default=Path(), help=summary)


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.folder
    written = write_project(folder)
    enter = [] if folder.samefile(".") else [f"cd {shlex.quote(str(folder))}"]
    lines = [*(f"created {path}" for path in written), "", "try:", *(f"  {step}" for step in (*enter, *FIRST_STEPS))]
    print(*map(printable, lines), sep="\n")
    return 0


def write_project(folder: Path) -> list[Path]:
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    # A folder counts too: made-up rows must not join someone's own data.
    if taken := sorted(each.name for each in STARTER.iterdir() if os.path.lexists(folder / each.name)):
        raise UsageError(
            f"nothing was written, since {folder.resolve()} already has {', '.join(taken)}; name a new FOLDER"
        )
    written = []
    for source in sorted(each for each in STARTER.rglob("*") if each.is_file()):
        target = folder / source.relative_to(STARTER)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as stream:
            stream.write(source.read_bytes())
        written.append(target)
    return written
