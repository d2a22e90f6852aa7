"""Settings for a process that is the command's own, which a library has no right to make."""

import gc
import os
import signal
import sys

TYPE_CHECKING = False  # until `start`, Ctrl-C gives a traceback, so even `typing` is too slow to import here
if TYPE_CHECKING:
    from typing import NoReturn

_ENVIRONMENT = {
    # Polars would read several row groups ahead, which doubles the peak memory and gains no time.
    "POLARS_ROW_GROUP_PREFETCH_KBYTES_BUDGET": "65000",
    # With few arenas that keep their pages, what one batch frees is there for the next instead of being fetched anew.
    "_RJEM_MALLOC_CONF": f"narenas:{1 + (os.cpu_count() or 1) // 8},dirty_decay_ms:10000,oversize_threshold:0",
    "OPENBLAS_NUM_THREADS": "1",
}


def _main() -> int:
    """Output that has nowhere to go must not end in Python's own status of 1, which would read as a verdict."""
    from dqdl_cli.main import main
    from dqdl_cli.panics import hiding_panics
    from dqdl_cli.parser import COULD_NOT_RUN

    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed before we started
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    try:
        with hiding_panics():
            return main()
    except OSError:  # the error itself could not be printed
        return COULD_NOT_RUN
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python complains again as it exits


def start() -> "NoReturn":
    if sys.platform != "win32" and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to tidy before Interruptions takes over
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ["RUST_BACKTRACE"] = "0"  # a panic's text is hidden, and its backtrace takes seconds to make
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    from dqdl_cli.signals import Interruptions

    status = Interruptions().run(_main)
    gc.freeze()  # nor is there any point in collecting on the way out
    raise SystemExit(status)
