"""Tells an envelope round a list of records, such as an API's response, from a record that holds a list."""

from __future__ import annotations

import re
from collections.abc import Sequence

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Whatever lies under a name with one of these words is about the response.
_SECTION = re.compile(r"meta|metadata|links|paging|pagination|odata|crs|schema")
_SURE = re.compile(
    r"count|found|returned|results|records|rows|hits|elements|incomplete|truncated|pages?|next|prev|previous|more|done"
    r"|offset|limit|skip|cursor|marker|continuation|ok|success|errors?|warnings|took|api|version|etag|lang"
    r"|generator|generated|exported"
)
# A record could have these too, as an invoice has a number and a total.
_UNSURE = re.compile(
    r"total|num|number|size|length|items|current|first|last|start|max|token|link|url|href|self|status|code|message"
    r"|query|request|format|kind|type|object|info|of|per|has|is|at|on"
)
_LIST_NAME = re.compile(r"(?i:data|results?|records|rows|value|features|hits|entries|response)")


def is_envelope(fields: Sequence[tuple[str, object]], list_name: str, length: int) -> bool:
    """Whether these fields only describe the list of records beside them, so that no data is lost without them."""
    is_sure = not fields or bool(_LIST_NAME.fullmatch(list_name))
    for name, value in fields:
        words = _words(name)
        is_amount = isinstance(value, float) or (isinstance(value, int) and value < 0)
        is_known = bool(words) and all(_SURE.fullmatch(word) or _UNSURE.fullmatch(word) for word in words)
        if not (is_section(name) or words == ["request", "id"] or (is_known and not is_amount)):
            return False
        is_count = "total" in words and str(value) == str(length)
        is_sure |= is_count or is_section(name) or any(map(_SURE.fullmatch, [*words, str(value).lower()]))
    return is_sure


def is_section(name: str) -> bool:
    """Whether a field of this name holds nothing but facts about the response."""
    return any(map(_SECTION.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
