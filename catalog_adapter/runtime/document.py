"""YAML, or Python's own values, as a tree that knows where each part was written.

Scalars stay text until a schema says what they are, so `no` is a word and `007` keeps its zeros.
"""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from catalog_adapter.runtime.errors import DefinitionError
from dqdl.common.charsets import decode
from dqdl.common.immutables import frozen
from dqdl.diagnostics import Diagnostic, SourceText, Span
from dqdl.syntax.limits import MAX_MISTAKES

MAX_BYTES = 1_000_000
MAX_NODES = 100_000
_MAX_DEPTH = 30
_MAX_CHARACTERS = 20 * MAX_BYTES  # of all values, and the keys that lead to each
_LIMITS = f"the limits are {MAX_NODES:,} values, {_MAX_CHARACTERS:,} characters and {_MAX_DEPTH} levels"
_END = r"""["']?[,}\]]{0,4}(?:\s|$)"""  # of a value, with what YAML closes it by
_SECRETS = (
    re.compile(r"://[^:/\s]*:(?:(\S+)(?=@)|\S*)"),  # passing over the rest keeps it from being searched again
    re.compile(rf"password=([^&\s]+?)(?=&|{_END})"),
    re.compile(rf"https?://([^\s,}}]+?)(?=[,}}]|{_END})"),  # a webhook's whole address is one
)


@frozen
class Place:
    path: str = ""  # such as steps.joined.sql
    span: Span | None = None


@frozen
class DocumentNode:
    value: Any  # a dict of nodes, a list of nodes, or a scalar
    place: Place
    key_place: Place
    is_bare: bool = False  # text without quotes, which may stand for a number, a truth value or null


@dataclass
class Mistakes:
    """Gathers them, so that many are reported at once."""

    source: SourceText | None = None
    _found: list[tuple[Place, str, str | None]] = field(default_factory=list)

    def add(self, place: Place, message: str, help: str | None = None) -> None:
        self._found.append((place, message, help))
        if len(self._found) >= MAX_MISTAKES:
            raise self._error()

    def raise_if_any(self) -> None:
        if self._found:
            raise self._error()

    def fatal(self, place: Place, message: str, help: str | None = None) -> DefinitionError:
        self.add(place, message, help)
        return self._error()

    def _error(self) -> DefinitionError:
        if self.source is None:
            lines = (f"{at.path or 'job'}: {text}" + (f"; {help}" if help else "") for at, text, help in self._found)
            return DefinitionError("\n".join(lines))
        found: list[Diagnostic] = [self.source.error(at.span, text, help) for at, text, help in self._found]
        return DefinitionError("", sorted(dict.fromkeys(found), key=lambda diagnostic: diagnostic.span))


def read_document(path: Path, draft: str | None = None) -> tuple[DocumentNode, Mistakes]:
    """Return what the file holds, or would if the text `draft` were saved in it."""
    with path.open("rb") if draft is None else io.BytesIO(draft.encode(errors="replace")) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise DefinitionError(f"{path} is too long; the limit is {MAX_BYTES:,} bytes")
    try:
        text = decode(content).removeprefix("\ufeff")
    except UnicodeError:
        raise DefinitionError(f"{path} is not text; save it as UTF-8") from None
    mistakes = Mistakes(source := SourceText(without_secrets(text), str(path)))
    try:
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.index if error.problem_mark else 0
        problem = ", ".join(filter(None, [error.context, error.problem]))
        advice = "indent with spaces, and put quotes round text that holds : # { } or starts with a sign"
        if (space := text.find("\xa0", 0, at + 1)) >= 0:  # as in text copied from a web page
            advice = f"line {source.position(space)[0]} has a no-break space, which YAML takes for a letter; {advice}"
        raise mistakes.fatal(Place(span=Span(at, at + 1)), f"this is not valid YAML: {problem}", advice) from None
    except yaml.YAMLError:
        raise DefinitionError(f"{path} holds a control character") from None
    except (_TooLargeError, RecursionError):
        raise DefinitionError(f"{path} is too large, or nested too deeply; {_LIMITS}") from None
    except (ValueError, OverflowError):
        raise DefinitionError(f"{path} holds an escape or a number that YAML cannot read") from None
    if root is None:
        raise DefinitionError(f"{path} is empty")
    return _Converter(mistakes).node(root, Place(span=Span(0, 1)), 0), mistakes


def from_python(value: object, path: str = "") -> DocumentNode:
    if isinstance(value, Mapping):
        value = {str(key): from_python(item, _below(path, str(key))) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        value = [from_python(item, path) for item in value]
    elif isinstance(value, Path):
        value = str(value)
    return DocumentNode(value, Place(path), Place(path))


class _TooLargeError(Exception):
    pass


class _Loader(yaml.SafeLoader):
    """Gives up early, since PyYAML would take many seconds over the rest."""

    _nodes = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._nodes += parent is None or index is not None  # a key has no index
        if self._nodes > MAX_NODES:
            raise _TooLargeError
        return super().compose_node(parent, index)


class _Converter:
    def __init__(self, mistakes: Mistakes) -> None:
        self._mistakes = mistakes
        self._count = self._size = 0

    def node(self, node: yaml.Node, key: Place, depth: int) -> DocumentNode:
        place = Place(key.path, _span(node))
        self._count += 1
        self._size += len(key.path) + len(node.value)
        if self._count > MAX_NODES or depth > _MAX_DEPTH or self._size > _MAX_CHARACTERS:
            message = "the file is too large or too deep once its aliases are written out"
            raise self._mistakes.fatal(place, message, _LIMITS)
        if node.tag.startswith("!") or "python/" in node.tag:
            self._mistakes.add(place, "YAML tags are not supported", "put quotes round text that starts with !")
        if isinstance(node, yaml.MappingNode):
            return DocumentNode(self._entries(node, key.path, depth + 1), place, key)
        if isinstance(node, yaml.SequenceNode):
            return DocumentNode([self.node(item, place, depth + 1) for item in node.value], place, key)
        assert isinstance(node, yaml.ScalarNode)
        return DocumentNode(self._text(node), place, key, is_bare=node.style is None)

    def _text(self, node: yaml.ScalarNode) -> str:
        """A JSON writer spells a rare character as two escapes, which PyYAML leaves apart."""
        with suppress(UnicodeDecodeError):
            if "\0" not in node.value:
                return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        raise self._mistakes.fatal(Place(span=_span(node)), "this text holds a NUL, or is not valid Unicode")

    def _entries(self, node: yaml.MappingNode, path: str, depth: int) -> dict[str, DocumentNode]:
        merged: dict[str, DocumentNode] = {}
        own: dict[str, DocumentNode] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._mistakes.add(Place(path, _span(key)), "a key must be plain text")
                continue
            name = self._text(key)
            entry = self.node(value, Place(_below(path, name), _span(key)), depth)
            bases = entry.value if isinstance(entry.value, list) else [entry]
            if name == "<<" and all(isinstance(base.value, dict) for base in bases):
                for base in reversed(bases):  # the first has the last word
                    merged |= base.value
            elif name in own:
                self._mistakes.add(entry.key_place, f'"{name}" is given twice')
            else:
                own[name] = entry
        return merged | own


def _span(node: yaml.Node) -> Span:
    return Span(node.start_mark.index, node.end_mark.index)


def _below(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def without_secrets(text: str) -> str:
    """Mistakes are shown with their lines, which may hold a password. The length is kept, and so is every place."""
    for secret in _SECRETS:
        text = secret.sub(_masked, text)
    return text


def _masked(found: re.Match[str]) -> str:
    secret = found[1] or ""
    return found[0].removesuffix(secret) + "*" * len(secret)
