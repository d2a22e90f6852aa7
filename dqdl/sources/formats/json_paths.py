"""Where the records are in a JSON document: the part of JSONPath that Glue's classifiers take."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dqdl.errors import SourceError
from dqdl.sources.failures import UnreadableError
from dqdl.sources.formats.json_cursor import Cursor
from dqdl.sources.options import hint
from dqdl.suggest import listed

Steps = tuple[str | int | None, ...]  # None takes every entry

_STEP = re.compile(r"""\.(?P<name>[^.\[\]]+)|\[(?:(?P<index>\d+)|\*|(?P<quote>['"])(?P<quoted>.*?)(?P=quote))\]""")


def parse(path: str) -> Steps:
    """A list at the end of a path gives its items, so a last `[*]` says nothing more."""
    rest = (path[1:] if path.startswith("$") else path if path.startswith((".", "[")) else "." + path).removesuffix(
        "[*]"
    )
    steps: list[str | int | None] = []
    while rest:
        if not (step := _STEP.match(rest)):
            raise SourceError(f"{hint('json_path')} takes a path such as $.data.records[*], not {path!r}")
        name = step["quoted"] if step["quote"] else None if step["name"] == "*" else step["name"]
        steps.append(int(step["index"]) if step["index"] else name)
        rest = rest[step.end() :]
    return tuple(steps)


def matches(cursor: Cursor, steps: Steps) -> Iterator[None]:
    """Walk one value, stopping at each place that the path names. The caller takes the value there."""
    if not steps:
        yield
    elif cursor.peek() in ("[", "{"):
        for entry in cursor.entries():
            if steps[0] in (None, entry):
                yield from matches(cursor, steps[1:])
            else:
                cursor.skip()
    else:
        cursor.skip()


def find(cursor: Cursor) -> str:
    """The path of the records: the top level, unless the document is a lone object around one list of them."""
    if cursor.peek() != "{":
        return "$[*]"
    lists = dict(_record_lists(cursor, "$"))
    if cursor.peek():
        return "$"
    paths = [path for path, is_filled in lists.items() if is_filled] or list(lists)[:1]
    if len(paths) > 1:
        raise UnreadableError(
            f"it holds several lists of records ({listed(paths)}); "
            f"choose one with {hint('json_path')}, or give $ to read the whole object as one row"
        )
    return paths[0] if paths else "$"


def _record_lists(cursor: Cursor, path: str) -> Iterator[tuple[str, bool]]:
    """The lists in an object that hold objects or are empty, and whether each is filled."""
    for key in cursor.entries():
        inner = path + (f".{key}" if re.fullmatch(r"\w+", str(key)) else f"['{key}']")
        if cursor.peek() == "{":
            yield from _record_lists(cursor, inner)
        elif cursor.peek() == "[":
            kinds = {type(cursor.value()) for _ in cursor.entries()}
            if dict in kinds or not kinds:
                yield inner + "[*]", bool(kinds)
        else:
            cursor.skip()
