"""Tells an envelope round a list of records, such as an API's response, from a record that holds a list."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Whatever lies under a name with one of these words is about the response.
_SECTIONS = frozenset({"meta", "metadata", "links", "paging", "pagination", "odata", "crs", "schema"})
_WORDS = _SECTIONS | frozenset(
    """
    count total num number size length of found returned results records rows items hits elements incomplete truncated
    page pages per current next previous prev first last has is more done offset start limit max skip cursor token
    marker continuation link url href self ok success status code message error errors warnings took query request
    api version format kind type object etag xmlns lang generator generated exported export at on info
    """.split()  # noqa: SIM905
)
_REQUEST_ID = ["request", "id"]


def is_about_list(name: str, value: object = None) -> bool:
    """Whether a field beside a list of records describes the list, so that no data is lost without it."""
    words = [word.lower() for word in _WORD.findall(name)]
    is_amount = isinstance(value, float) or (isinstance(value, int) and value < 0)  # as an order's total may be
    return bool(words) and not is_amount and (_WORDS.issuperset(words) or words == _REQUEST_ID or is_section(name))


def is_section(name: str) -> bool:
    """Whether a field of this name holds nothing but facts about the response."""
    return any(word.lower() in _SECTIONS for word in _WORD.findall(name))
