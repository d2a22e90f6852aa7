"""How a command tells the program that started it which run it made. The console names a file for that."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

VARIABLE = "DQDL_ENDING_FILE"


class Ending(NamedTuple):
    run: str
    state: str


def leave_ending(ending: Ending) -> None:
    if file := os.environ.get(VARIABLE):
        with suppress(OSError):  # a full disk must not change the outcome
            Path(file).write_text(json.dumps(ending), encoding="utf-8")


def read_ending(file: Path) -> Ending | None:
    with suppress(OSError, ValueError):
        return Ending(*json.loads(file.read_bytes()))
    return None
