"""The project's files, as far as the console may reach them."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from catalog_adapter.runtime.document import MAX_BYTES, without_secrets
from dqdl.errors import UsageError
from dqdl.storage.temporary import draft_of

RULES, DOCUMENTS = (".dqdl",), (".yaml", ".yml")
_DEEPEST, _MOST_FOLDERS = 2, 200
_HIDDEN = re.compile(r"hidden-secret-[0-9a-f]{8}")
_SAVING = threading.Lock()


class ChangedError(UsageError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has changed since you opened it, so nothing was saved; copy your text, and reload")


class FileText(NamedTuple):
    text: str  # with no password in it
    stamp: str  # of what is stored; empty if nothing is


def stamp_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._stand_ins: dict[tuple[Path, str], str] = {}  # of a file's passwords, whatever becomes of the file

    def inside(self, name: str, suffixes: tuple[str, ...] = ()) -> Path:
        """Return the path, if it and all that it links to lie in the project and are not hidden."""
        try:
            path = (self.root / name).resolve()
        except (ValueError, RuntimeError):  # a NUL, or links that lead round in a circle
            raise UsageError(f"{name} is not the name of a file") from None
        if not path.is_relative_to(self.root) or any(
            part.startswith(".") for part in path.relative_to(self.root).parts
        ):
            raise UsageError(f"{name} is outside the project's folder, or hidden in it")
        if suffixes and path.suffix.lower() not in suffixes:
            raise UsageError(f"the name must end in {suffixes[0]}")
        return path

    def named(self, suffixes: tuple[str, ...]) -> list[str]:
        return sorted(
            path.relative_to(self.root).as_posix()
            for path in self._walk(self.root, 0)
            if path.suffix.lower() in suffixes
        )

    def _walk(self, folder: Path, depth: int) -> Iterator[Path]:
        """A folder with very many others in it holds data."""
        with os.scandir(folder) as entries:
            found = [each for each in entries if not each.name.startswith(".") and not each.is_symlink()]
        yield from (Path(each) for each in found if each.name.endswith((*RULES, *DOCUMENTS)) and each.is_file())
        below = [Path(each) for each in found if each.is_dir() and "=" not in each.name and os.access(each, os.R_OK)]
        for each in below if depth < _DEEPEST and (not depth or len(below) < _MOST_FOLDERS) else ():
            yield from self._walk(each, depth + 1)

    def with_key(self, key: str) -> list[str]:
        """Return the YAML files that have this key at their top: `sources` for jobs, and `tasks` for workflows."""
        mark = re.compile(rf"(?m)^(\xef\xbb\xbf)?[{{\"']*{key}[\"']?\s*:(?!\s*-)".encode("latin-1"))
        return [name for name in self.named(DOCUMENTS) if mark.search(self._content(self.root / name)[:MAX_BYTES])]

    def read(self, name: str, suffixes: tuple[str, ...]) -> FileText:
        path = self.inside(name, suffixes)
        text = self.concealed(name, self._text(path)) if path.suffix.lower() in DOCUMENTS else self._text(path)
        return FileText(text, stamp_of(self._content(path)) if path.exists() else "")

    def concealed(self, name: str, text: str) -> str:
        """Return a text that belongs to this file, with a stand-in for each password."""
        path = self.inside(name)

        def hidden(stars: re.Match[str]) -> str:
            if (secret := text[stars.start() : stars.end()]) == stars[0] or _HIDDEN.fullmatch(secret):
                return secret
            return self._stand_ins.setdefault((path, secret), f"hidden-secret-{secrets.token_hex(4)}")

        return re.sub(r"\*+", hidden, without_secrets(text))

    def revealed(self, name: str, text: str) -> str:
        """Return an edited text with the passwords that `read` hid, where passwords stand."""
        path, masked = self.inside(name), without_secrets(text)
        known = {stand_in: secret for (owner, secret), stand_in in list(self._stand_ins.items()) if owner == path}

        def shown(found: re.Match[str]) -> str:
            if masked[found.start()] != "*":
                return found[0]
            if found[0] not in known:
                raise UsageError(f"{found[0]} stands for no password of {name}; type the password, or reload")
            return known[found[0]]

        return _HIDDEN.sub(shown, text)

    def holds(self, name: str, text: str) -> bool:
        """Whether an edited text is what the file has."""
        return self.revealed(name, text) == self._text(self.inside(name))

    def save(self, name: str, suffixes: tuple[str, ...], text: str, stamp: str) -> str:
        """Write the file, with the line ends that it had, and return its new stamp."""
        path = self.inside(name, suffixes)
        with _SAVING:
            if self.read(name, suffixes).stamp != stamp:
                raise ChangedError(name)
            content = (
                self.revealed(name, text).replace("\n", "\r\n" if b"\r\n" in self._content(path) else "\n").encode()
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft_of(path) as draft:
                draft.write_bytes(content)
        return stamp_of(content)

    def _content(self, path: Path) -> bytes:
        if not path.is_file():
            return b""
        with path.open("rb") as stream:
            return stream.read(4 * MAX_BYTES)

    def _text(self, path: Path) -> str:
        try:
            return self._content(path).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeError:
            raise UsageError(f"{path.name} is not UTF-8; save it so to edit it here") from None
