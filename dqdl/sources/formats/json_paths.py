"""Where the records are in a JSON document: by a JSONPath, or inside an envelope such as an API's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.formats.json_cursor import Cursor
from dqdl.sources.table import Caveat
from dqdl.storage.failures import UnreadableError

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Whatever lies under a name with one of these words is about the response.
_SECTION = re.compile(r"meta|metadata|links|paging|pagination|odata|crs|schema")
_SURE = re.compile(
    r"count|found|returned|results|records|rows|hits|elements|incomplete|truncated|pages?|next|prev|previous|more|done"
    r"|offset|limit|skip|cursor|marker|continuation|ok|success|errors?|warnings|took|api|etag"
    r"|generator|generated|exported"
)
# A record could have these too, as an invoice has a number and a total.
_UNSURE = re.compile(
    r"total|num|number|size|length|items|current|first|last|start|max|token|link|url|href|self|status|code|message"
    r"|query|request|format|kind|type|object|info|of|per|has|is|at|on|version|lang"
)
_LIST_NAME = re.compile(r"(?i:data|results?|records|rows|value|features|hits|entries|response)")


def is_envelope(fields: Sequence[tuple[str, object]], list_name: str, length: int) -> bool:
    """Whether these fields only describe the list of records beside them, so that no data is lost without them."""
    is_sure = not fields or bool(_LIST_NAME.fullmatch(list_name))
    is_payload = is_sure and length > 0  # its own name says that the list is the data, whatever words are beside it
    for name, value in fields:
        words = _words(name)
        is_amount = isinstance(value, float) or (isinstance(value, int) and value < 0)
        is_known = bool(words) and all(_SURE.fullmatch(word) or _UNSURE.fullmatch(word) for word in words)
        is_remark = (is_known or (is_payload and "id" not in words)) and not is_amount
        if not (is_section(name) or words == ["request", "id"] or is_remark):
            return False
        is_count = "total" in words and str(value) == str(length)
        is_sure |= is_count or is_section(name) or any(map(_SURE.fullmatch, [*words, str(value).lower()]))
    return is_sure


def is_section(name: str) -> bool:
    """Whether a field of this name holds nothing but facts about the response."""
    return any(map(_SECTION.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


Steps = tuple[str | int | None, ...]  # None takes every entry

_STEP = re.compile(r"""\.(?P<name>[^.\[\]]+)|\[(?:(?P<index>\d+)|\*|(?P<quote>['"])(?P<quoted>.*?)(?P=quote))\]""")


def parse(path: str) -> Steps:
    """Parse a JSONPath. A list at its end gives its items, so a last `[*]` says nothing more."""
    rest = (path[1:] if path.startswith("$") else path if path.startswith((".", "[")) else "." + path).removesuffix(
        "[*]"
    )
    steps: list[str | int | None] = []
    while rest:
        if not (step := _STEP.match(rest)):
            raise SourceError(f"{Option('json_path')} takes a path such as $.data.records[*], not {path!r}")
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
        advice = f"to read a list in it instead, give {Option('json_path', paths[0])}"
        return "$", [Caveat(f"read the whole JSON object as one row; {advice}")]
    if len(paths) > 1:
        raise UnreadableError(
            f"it holds several lists of records ({listed(paths)}); "
            f"choose one with {Option('json_path')}, or give $ to read the whole object as one row"
        )
    advice = f"to read the whole object as one row, give {Option('json_path', '$')}"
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
