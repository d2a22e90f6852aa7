"""What depends on whether a person is watching."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from dqdl.vocabulary.engine import Progress

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_CLEAR_LINE = "\r\x1b[K"


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


@contextmanager
def for_the_reader() -> Iterator[None]:
    """Name options as the console's controls if it shows our output, and else as flags."""
    from dqdl.common.options import as_flag, spelled

    spelling = as_flag
    if os.environ.get("DQDL_IN_CONSOLE"):
        from dqdl_console.controls import as_control as spelling
    with spelled(spelling, arguments=True):
        yield


@contextmanager
def progress_line() -> Iterator[Progress]:
    """One line on standard error, for a terminal only, once a run has lasted a second. It is gone at the end."""
    latest, finished, started = "reading", threading.Event(), time.monotonic()

    def update(stage: str, rows: int) -> None:
        nonlocal latest
        latest = f"{stage}: {rows:,} rows" if rows else stage

    def draw() -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        while not finished.is_set():
            print(f"{_CLEAR_LINE}{latest} ({time.monotonic() - started:.0f} s)", end="", file=sys.stderr, flush=True)
            finished.wait(_REDRAW_SECONDS)
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    if not (is_terminal(sys.stderr) or os.environ.get("DQDL_PROGRESS")):  # the console sets it for its tasks
        yield update
        return
    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield update
    finally:
        finished.set()
        drawer.join()
