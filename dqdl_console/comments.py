"""Ties each comment that has its own line in YAML to the key below it. The library ties it to the value above."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import yaml

KeyPath = tuple[str, ...]
Comments = Mapping[KeyPath, Sequence[str]]  # with the blank lines among them; no key is below those at the end


def _nodes(node: yaml.Node, path: KeyPath, seen: set[int]) -> Iterator[tuple[KeyPath, yaml.Node, yaml.Node]]:
    """Yield each value with its path and key. An item of a list is its own key."""
    if id(node) in seen or isinstance(node, yaml.ScalarNode):
        return
    seen.add(id(node))
    for at, entry in enumerate(node.value):
        key, value = entry if isinstance(entry, tuple) else (entry, entry)
        own = (*path, key.value if key is not value and isinstance(key, yaml.ScalarNode) else str(at))
        yield own, key, value
        yield from _nodes(value, own, seen)


def _lines_of(text: str) -> tuple[dict[KeyPath, int], set[int]]:
    """Return the line of each key, and the lines that lie inside text."""
    keys: dict[KeyPath, int] = {(): text.count("\n")}
    inside: set[int] = set()
    with suppress(yaml.YAMLError, RecursionError):
        root = yaml.compose(text, yaml.SafeLoader)
        for path, key, value in _nodes(root, (), set()) if root else ():
            keys[path] = key.start_mark.line
            if isinstance(value, yaml.ScalarNode):
                inside.update(range(value.start_mark.line + 1, value.end_mark.line + bool(value.end_mark.column)))
    return keys, inside


def parted(text: str) -> tuple[str, Comments]:
    """Return the text without these comments, and them."""
    text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    lines, (keys, inside) = text.split("\n"), _lines_of(text)
    comments, taken = {}, set[int]()
    for path, end in keys.items():
        start = end
        while start and start - 1 not in inside and start - 1 not in taken and lines[start - 1].lstrip()[:1] in "#":
            start -= 1
        comments[path] = lines[start:end]
        taken.update(range(start, end))
    return "\n".join(line for at, line in enumerate(lines) if at not in taken), comments


def joined(text: str, comments: Comments) -> str:
    """Return the text with the comments of the keys that it still has."""
    lines, (keys, inside) = text.split("\n"), _lines_of(text)
    for path, at in sorted(keys.items(), key=lambda each: (each[1], len(each[0])), reverse=True):
        own = comments.get(path, ())
        if at - 1 in inside:  # one that lies deeper than its key could become part of that text
            own = [line.lstrip() and " " * (len(lines[at]) - len(lines[at].lstrip())) + line.lstrip() for line in own]
        lines[at:at] = own
    return "\n".join(lines)
