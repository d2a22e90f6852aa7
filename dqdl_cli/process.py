"""Settings for a process that is the command's own, which a library has no right to make."""

from __future__ import annotations

import gc
import os
from typing import NoReturn

_ENVIRONMENT = {
    # Polars would read several row groups ahead, which doubles the peak memory and gains no time.
    "POLARS_ROW_GROUP_PREFETCH_KBYTES_BUDGET": "65000",
    # With few arenas that keep their pages, what one batch frees is there for the next instead of being fetched anew.
    "_RJEM_MALLOC_CONF": f"narenas:{1 + (os.cpu_count() or 1) // 8},dirty_decay_ms:10000,oversize_threshold:0",
    "OPENBLAS_NUM_THREADS": "1",
}


def _main() -> int:
    from dqdl_cli.main import main

    return main()


def start() -> NoReturn:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    from dqdl_cli.signals import Interruptions

    status = Interruptions().run(_main)
    gc.freeze()  # nor is there any point in collecting on the way out
    raise SystemExit(status)
