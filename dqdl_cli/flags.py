"""The flags and kinds of value that several commands share, so that each reads and fails the same way."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from datetime import datetime

from dqdl.errors import UsageError

RUN_HELP = "its id, or a part of it (default: the latest)"


def add_format(
    parser: argparse._ActionsContainer, choices: Sequence[str] = ("text", "json"), default: str = "text"
) -> None:
    parser.add_argument("--format", choices=choices, default=default, help="of standard output (default: text)")


def add_now(parser: argparse._ActionsContainer, meaning: str = "the run's time") -> None:
    parser.add_argument("--now", metavar="TIME", type=time, help=f"{meaning}, in ISO form; UTC unless it says so")


def add_parameters(parser: argparse._ActionsContainer) -> None:
    summary = "set one of the file's parameters; may be repeated"
    parser.add_argument("-p", "--param", action="append", default=[], metavar="NAME=VALUE", help=summary)


def parameters(arguments: argparse.Namespace) -> dict[str, str]:
    if not all("=" in each for each in arguments.param):
        raise UsageError("--param takes NAME=VALUE")
    return dict(each.split("=", 1) for each in arguments.param)


def count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < sys.maxsize:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def count_from_zero(text: str) -> int:
    if not text.isdecimal() or int(text) >= sys.maxsize:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 2025-03-09 or 2025-03-09T17:05Z") from None


def duration(text: str) -> float:
    """Return a duration in seconds."""
    from catalog_adapter.runtime.parameters import seconds

    try:
        if 0 < (length := seconds(text if text.endswith(("s", "m", "h", "d")) else float(text))) < float("inf"):
            return length
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 30m or 2h")
