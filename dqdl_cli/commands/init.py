"""`dqdl init`: write a small project that works as it stands."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from dqdl.common.display import printable
from dqdl.errors import UsageError

STARTER = Path(__file__).parents[1] / "starter"
FIRST_STEPS = (
    "dqdl check data/orders --rules orders.dqdl",
    "dqdl job run job.yaml",
    "dqdl workflow run workflow.yaml",
)
INCIDENT = {
    "then deliver a bad file. The gate halts, and says where the failures gather:": (
        "cp april.csv data/orders/2025-04.csv",
        "dqdl job run job.yaml",
    ),
    "the Swedish shop sent no emails, but its orders are real, so let them in:": (
        'dqdl job deliveries job.yaml --approve 2025-04.csv --reason "no emails from Sweden"',
        "dqdl job run job.yaml",
    ),
    "an order of 999 items went to quarantine. Look at it, close it, and see that every row is accounted for:": (
        "dqdl job quarantine list job.yaml",
        'dqdl job quarantine discard job.yaml --reason "a test order"',
        "dqdl job deliveries job.yaml",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    summary = "made if it is missing; nothing in it is replaced (default: the working folder)"
    parser.add_argument("folder", metavar="FOLDER", nargs="?", type=Path, default=Path(), help=summary)


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.folder
    written = write_project(folder)
    enter = [] if folder.samefile(".") else [f"cd {shlex.quote(str(folder))}"]
    lines = [f"created {path}" for path in written]
    for heading, steps in {"try:": (*enter, *FIRST_STEPS), **INCIDENT}.items():
        lines += ["", heading, *(f"  {step}" for step in steps)]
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
    files = {
        folder / each.relative_to(STARTER): each.read_bytes() for each in sorted(STARTER.rglob("*")) if each.is_file()
    }
    with ExitStack() as undoing:
        for target, content in files.items():
            try:
                _create(target, content, undoing)
            except OSError as error:
                raise UsageError(f"nothing was written, since {target} could not be: {error.strerror}") from None
        undoing.pop_all()
    return list(files)


def _create(target: Path, content: bytes, undoing: ExitStack) -> None:
    """Half a project would not work, and would stand in the way of the next try."""
    for parent in reversed(target.parents):
        if not parent.is_dir():
            parent.mkdir()
            undoing.callback(_quietly, parent.rmdir)
    with target.open("xb") as stream:
        undoing.callback(_quietly, target.unlink)
        stream.write(content)


def _quietly(remove: Callable[[], None]) -> None:
    with suppress(OSError):  # as when someone else has put a file in the folder meanwhile
        remove()
