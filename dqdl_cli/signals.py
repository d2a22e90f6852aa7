"""Turns the signals that ask a process to end into a request that it can honour in its own time."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_termination(act: Callable[[], None]) -> Iterator[None]:
    earlier = {each: signal.signal(each, lambda *_: act()) for each in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)
