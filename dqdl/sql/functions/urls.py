"""The parts of a URL, by the grammar of Java's URI class: a space or a stray % makes the whole of it null."""

from __future__ import annotations

import re

from dqdl.sql.functions.registry import per_row
from dqdl.sql.values.types import STRING


def _run_of(marks: str) -> str:
    beyond_ascii = r"[^\x00-\x9f\s]"
    return rf"(?:[A-Za-z0-9_!.~'()*;:&=+$,{marks}-]|%[0-9A-Fa-f]{{2}}|{beyond_ascii})*+"


_ANYTHING = _run_of(r"/?@\[\]")
_SCHEME = "(?P<PROTOCOL>[A-Za-z][A-Za-z0-9+.-]*):"
_FRAGMENT = f"(?:#(?P<REF>{_ANYTHING}))?"
_LABEL = "[A-Za-z0-9][A-Za-z0-9-]*+(?<!-)"
_BYTE = "0*(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_HOST = rf"\[[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+\]|{_BYTE}(?:\.{_BYTE}){{3}}|(?:(?:{_LABEL}\.)+(?=[A-Za-z]))?{_LABEL}\.?"
_SERVER = f"(?:(?P<USERINFO>{_run_of('')})@)?(?P<HOST>{_HOST})(?::[0-9]*)?"
_OPAQUE = re.compile(f"{_SCHEME}(?=[^/#]){_ANYTHING}{_FRAGMENT}")
_HIERARCHICAL = re.compile(
    f"(?:{_SCHEME}(?=/)|(?![^/?#]*:))"
    f"(?://(?=.)(?P<AUTHORITY>{_SERVER}|(?=[^/?#]){_run_of('@')})?(?![^/?#])|(?!//))"
    rf"(?P<FILE>(?P<PATH>{_run_of('@/')})(?:\?(?P<QUERY>{_ANYTHING}))?){_FRAGMENT}"
)


@per_row("parse_url", STRING, returns=STRING)
def parse_url(url: str, part: str, key: str | None = None) -> str | None:
    match = _HIERARCHICAL.fullmatch(url) or _OPAQUE.fullmatch(url)
    text = match.groupdict().get(part) if match else None
    if key is None:
        return text
    pairs = (pair.partition("=") for pair in text.split("&")) if text and part == "QUERY" else ()
    return next((value for name, equals, value in pairs if equals and name == key), None)
