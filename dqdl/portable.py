"""Paths in text that leaves the machine."""

import os
import re
from contextlib import suppress
from pathlib import Path


def portable(text: str) -> str:
    """Paths in the working folder become relative, and those in the home folder start with `~`, to name no user."""
    for find, short in ((Path.cwd, ""), (Path.home, "~/")):
        with suppress(OSError, RuntimeError):  # a process can be without either
            folder = re.escape(f"{find()}{os.sep}")
            text = re.sub(rf"""(?<![^\s"'=]){folder}(?=[^\s"'])""", short, text)
    return text
