"""Glue's exclude patterns: `*` stays inside one name, `**` crosses folders, and there are `?`, `[a-c]` and `{a,b}`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

from catalog_adapter.catalog.errors import CatalogError

_TOKEN = re.compile(r"\\.|\*+|\[!?[^\]]+\]|.", re.DOTALL)


def below(folder: str, pattern: str) -> str:
    """Return a pattern that is relative to a folder as one over whole locations."""
    _translate(pattern)
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", folder.rstrip("/")) + "/" + pattern.removeprefix("./").strip("/")


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a location, or a folder that it lies in, matches any of the patterns."""
    if not (choices := "|".join(map(_translate, patterns))):
        return lambda location: False
    compiled = re.compile(rf"(?:{choices})(?:/|\Z)", re.DOTALL)
    return lambda location: compiled.match(location) is not None


@cache
def _translate(pattern: str) -> str:
    parts, in_braces = [], False
    for token in _TOKEN.findall(pattern):
        if token in ("[", "\\") or token == ("{" if in_braces else "}"):
            raise CatalogError(f'the pattern "{pattern}" has a stray {token}; put \\ before it to mean the character')
        if token in ("{", "}"):
            in_braces = not in_braces
        parts.append("|" if token == "," and in_braces else _translate_token(token))
    try:
        return re.compile("".join(parts)).pattern
    except re.error:
        raise CatalogError(f'the pattern "{pattern}" has an unclosed {{ or a range that runs backwards') from None


def _translate_token(token: str) -> str:
    if token.startswith("**"):
        return ".*"
    if token.startswith("["):
        members = "-".join(map(re.escape, token[1:-1].removeprefix("!").split("-")))
        return f"[^/{members}]" if token.startswith("[!") else f"[{members}]"
    return {"*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}.get(token) or re.escape(token[-1])
