"""`dqdl fmt`: lay rulesets out in the standard way."""

from __future__ import annotations

import argparse
import errno
import os
import sys
from pathlib import Path

from dqdl.storage.temporary import draft_of
from dqdl_cli import ruleset_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    ruleset_files.add_argument(parser)
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 if a file would change")


def run(arguments: argparse.Namespace) -> int:
    return ruleset_files.each(arguments.files, lambda path: _format(path, check=arguments.check))


def _format(path: str, *, check: bool) -> int:
    from dqdl.syntax.formatter import format_text
    from dqdl.validation import parse

    name, original = ruleset_files.name(path), ruleset_files.read(path)
    text = original.replace("\r\n", "\n")
    formatted = format_text(text, parse(text, name))
    if check:
        if formatted != original:
            print(f"would reformat {name}")
        return int(formatted != original)
    if path == ruleset_files.STANDARD_INPUT:
        sys.stdout.buffer.write(formatted.encode())
    elif formatted != original:
        _replace(Path(path), formatted.encode())
        print(f"reformatted {name}", file=sys.stderr)
    return 0


def _replace(path: Path, content: bytes) -> None:
    """A reader, or a crash, finds the old text or the new one and never a part."""
    if not path.is_file() or not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "not a file that can be written", os.fspath(path))
    with draft_of(path) as draft, draft.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())  # the file may be its author's only copy
