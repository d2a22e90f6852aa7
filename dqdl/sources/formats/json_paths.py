"""Where the records are in a JSON document: the part of JSONPath that Glue's classifiers take."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from dqdl.errors import SourceError
from dqdl.sources.failures import UnreadableError
from dqdl.sources.formats.envelopes import is_envelope, is_section
from dqdl.sources.formats.json_cursor import Cursor
from dqdl.sources.options import hint
from dqdl.sources.table import Caveat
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


def find(cursor: Cursor) -> tuple[str, list[str]]:
    """Return the path of the records, and a note if another would fit.

    They are at the top level, unless the document is a lone envelope round one list of them.
    """
    if cursor.peek() != "{":
        return "$[*]", []
    lists: dict[str, int] = {}
    fields = list(_fields(cursor, "$", lists))
    if cursor.peek() or not lists:
        return "$", []
    paths = [path for path, length in lists.items() if length] or list(lists)[:1]
    if not is_envelope(fields, paths[0].removesuffix("[*]").rpartition(".")[2], lists[paths[0]]):
        advice = f"to read a list in it instead, give {hint('json_path', paths[0])}"
        return "$", [Caveat(f"read the whole JSON object as one row; {advice}")]
    if len(paths) > 1:
        raise UnreadableError(
            f"it holds several lists of records ({listed(paths)}); "
            f"choose one with {hint('json_path')}, or give $ to read the whole object as one row"
        )
    advice = f"to read the whole object as one row, give {hint('json_path', '$')}"
    return paths[0], [Caveat(f"left out the fields round the records; {advice}")] if fields else []


def _fields(cursor: Cursor, path: str, lists: dict[str, int]) -> Iterator[tuple[str, object]]:
    """Yield an object's plain fields. Its lists of objects and empty lists go into `lists`, with their lengths."""
    for key in map(str, cursor.entries()):
        inner = path + (f".{key}" if re.fullmatch(r"\w+", key) else f"['{key}']")
        if cursor.peek() == "{":
            fields = list(_fields(cursor, inner, lists))
            yield from [(key, None)] if is_section(key) else fields
        elif cursor.peek() == "[":
            kinds = Counter(type(cursor.value()) for _ in cursor.entries())
            if dict in kinds or not kinds:
                lists[inner + "[*]"] = kinds.total()
        else:
            yield key, cursor.value()
