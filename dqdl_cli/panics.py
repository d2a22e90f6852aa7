"""Keeps the text of a Rust panic off the terminal. The panic itself is raised, and becomes an ordinary message.

Rust writes to file descriptor 2 and no setting stops it. So that descriptor becomes a pipe, whose other content is
passed on, while Python's own standard error stays where it was.
"""

import os
import re
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STANDARD_ERROR = 2
_PANIC = re.compile(rb"\n?thread '[^\n]*'( \(\d+\))? panicked at ")
_QUIET_SECONDS = 2.0  # nothing marks the end of a panic's text, so what follows it this closely goes with it
_CHUNK_BYTES = 2**16


@contextmanager
def hiding_panics() -> Iterator[None]:
    if sys.platform == "win32":  # where a pipe cannot be waited for
        yield
        return
    terminal, (heard, said), (stopped, stop) = os.dup(_STANDARD_ERROR), os.pipe(), os.pipe()
    relay = threading.Thread(target=_relay, args=(heard, stopped, terminal), daemon=True)
    relay.start()
    sys.stderr = os.fdopen(terminal, "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
    os.dup2(said, _STANDARD_ERROR)
    os.close(said)
    try:
        yield
    finally:
        os.dup2(terminal, _STANDARD_ERROR)
        os.write(stop, b"\0")
        relay.join(_QUIET_SECONDS)


def _relay(heard: int, stopped: int, terminal: int) -> None:
    """Pass on what is written until the pipe is empty and `stopped` is not, as a child may keep the pipe open."""
    quiet_until = 0.0
    while heard in select.select([heard, stopped], [], [])[0] and (text := os.read(heard, _CHUNK_BYTES)):
        is_quiet = time.monotonic() < quiet_until
        if panic := _PANIC.search(text):
            text, quiet_until = text[: panic.start()], time.monotonic() + _QUIET_SECONDS
        with suppress(OSError):
            while text and not is_quiet:
                text = text[os.write(terminal, text) :]
