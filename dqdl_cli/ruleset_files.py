"""The FILE arguments of the commands that work on rulesets."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from dqdl.diagnostics import render
from dqdl.errors import RulesetError
from dqdl_cli.parser import COULD_NOT_RUN
from dqdl_cli.terminal import wants_colour

STANDARD_INPUT = "-"


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="a DQDL ruleset, or - for standard input")


def name(path: str) -> str:
    return "<stdin>" if path == STANDARD_INPUT else path


def read(path: str) -> str:
    from dqdl.validation import read_text

    if path == STANDARD_INPUT:
        return read_text(sys.stdin.buffer, name(path))
    with Path(path).open("rb") as stream:
        return read_text(stream, path)


def each(paths: Sequence[str], handle: Callable[[str], int]) -> int:
    """The worst exit status. A file that cannot be handled is reported, and does not stop the others."""
    worst = 0
    for path in paths:
        try:
            worst = max(worst, handle(path))
            continue
        except BrokenPipeError:
            raise
        except OSError as error:
            complaint = f"error: {name(path)}: {error.strerror}"
        except RulesetError as error:
            complaint = render(error.diagnostics, wants_colour(sys.stderr)) or f"error: {error}"
        print(complaint, file=sys.stderr)
        worst = COULD_NOT_RUN
    return worst
