"""The cache on disk: for each dataset a folder, with one manifest of states and the key files that it names.

Nothing is locked. Key files are written once under new names, the manifest is swapped in whole, and both carry
checksums. So a kill, a power cut or another check can lose states, and never give wrong ones.
"""

from __future__ import annotations

import json
import os
import shutil
import threading
import time
import uuid
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dqdl.incremental.recipes import NotReusableError, name_of, versions

MOST_BYTES = 4 * 2**30  # for all datasets together
_FREE_BYTES_LEFT = 2**28
_CHECKS_KEPT = 8  # a request's states go once so many checks in a row have not asked for them
_CHECKS_BEFORE_RETRY = 30
_UNUSED_SECONDS = 60 * 86_400
_DRAFT_SECONDS = 3600  # a file that no manifest names may belong to a check that is still running
_MANIFEST = "manifest"
_FORMAT = 2


@dataclass
class Sheet:
    """One request's states, by the name of the group of files that each covers. No file is in two of the groups."""

    states: dict[str, Any] = field(default_factory=dict)
    key_files: dict[str, str] = field(default_factory=dict)  # by group too
    salt: str = field(default_factory=lambda: os.urandom(16).hex())
    confirmed: list[str] = field(default_factory=list)  # among these groups, equal hashes are known to be equal keys
    used: int = 0  # by which check, last
    retry: int = 0  # the first check that is to try states again, after they proved not to be worth keeping

    def keep_only(self, groups: Collection[str]) -> None:
        self.states = {group: state for group, state in self.states.items() if group in groups}
        self.key_files = {group: name for group, name in self.key_files.items() if group in groups}
        self.confirmed = [group for group in self.confirmed if group in groups]

    def reset(self) -> None:
        self.keep_only(())
        self.salt = Sheet().salt


class StateStore:
    """The states of one dataset's table, less those of the parts that it no longer has."""

    def __init__(self, root: Path, scope: object, parts: Collection[str]) -> None:
        self.folder = root / name_of(scope)
        self._lock = threading.Lock()
        stored = self._load()
        self._check: int = stored.get("check", 0) + 1
        self._sheets = {name: Sheet(**each) for name, each in stored.get("sheets", {}).items()}
        self._ours = self._key_files()  # which no other check is still writing
        self._unsaved: list[Path] = []
        self._bytes: int | None = None
        self._has_grown = not stored
        present = set(parts)
        self.groups: dict[str, list[str]] = {
            group: members for group, members in stored.get("groups", {}).items() if present.issuperset(members)
        }
        for sheet in self._sheets.values():
            sheet.keep_only(self.groups)

    def sheet(self, name: str) -> Sheet:
        sheet = self._sheets.setdefault(name, Sheet())
        sheet.used = self._check
        if sheet.retry > self._check:
            raise NotReusableError
        return sheet

    def give_up(self, sheet: Sheet) -> NotReusableError:
        """Keep no states of a request for a while, since they cost more than they save."""
        sheet.retry = self._check + _CHECKS_BEFORE_RETRY
        return NotReusableError()

    def new_key_file(self, sheet: Sheet, size: int) -> Path:
        """Return a path for so many bytes, if the cache and the disk have room for them."""
        with self._lock:
            self._create()
            if self._bytes is None:
                self._remove_unnamed()  # which killed checks have left
                self._bytes = _total_size(self.folder.iterdir())
            if self._bytes + size > MOST_BYTES:
                raise self.give_up(sheet)
            if shutil.disk_usage(self.folder).free < size + _FREE_BYTES_LEFT:
                raise NotReusableError
            self._bytes, self._has_grown = self._bytes + size, True
            self._unsaved.append(path := self.folder / f"{uuid.uuid4().hex}.keys")
        return path

    def discard_unsaved(self) -> None:
        for path in self._unsaved.copy():
            with suppress(OSError):
                path.unlink()

    def forget_all(self) -> None:
        self._sheets.clear()

    def save(self) -> None:
        """Replace the manifest, and remove what is no longer of use. A cache that cannot be written is no fault."""
        self._sheets = {name: each for name, each in self._sheets.items() if each.used > self._check - _CHECKS_KEPT}
        for sheet in self._sheets.values():
            if sheet.retry > self._check:
                sheet.reset()
        groups = {group: self.groups[group] for sheet in self._sheets.values() for group in sheet.states}
        sheets = {name: vars(sheet) for name, sheet in self._sheets.items()}
        stored = {"versions": [_FORMAT, *versions()], "check": self._check, "groups": groups, "sheets": sheets}
        text = json.dumps(stored, separators=(",", ":")).encode()
        self._ours.update(path.name for path in self._unsaved)
        self._unsaved, self._bytes = [], None
        draft = self.folder / f"{uuid.uuid4().hex}.draft"
        with suppress(OSError):
            self._create()
            try:
                draft.write_bytes(b"%08x\n%b" % (zlib.crc32(text), text))
                draft.replace(self.folder / _MANIFEST)
            finally:
                draft.unlink(missing_ok=True)
                self._remove_unnamed()
            if self._has_grown:
                self._has_grown = False
                _evict(self.folder)

    def _load(self) -> dict[str, Any]:
        with suppress(OSError):
            checksum, _, text = (self.folder / _MANIFEST).read_bytes().partition(b"\n")
            if text and checksum == b"%08x" % zlib.crc32(text):
                stored: dict[str, Any] = json.loads(text)
                if stored["versions"] == [_FORMAT, *versions()]:
                    return stored
        return {}

    def _create(self) -> None:
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def _key_files(self) -> set[str]:
        return {name for sheet in self._sheets.values() for name in sheet.key_files.values()}

    def _remove_unnamed(self) -> None:
        named = {_MANIFEST, *self._key_files()}
        for path in self.folder.iterdir():
            if path.name not in named and (path.name in self._ours or _age(path) > _DRAFT_SECONDS):
                path.unlink(missing_ok=True)


def _evict(own: Path) -> None:
    """Remove the other datasets that have long been unused, and then the least recently used until the rest fits."""
    others = sorted((folder for folder in own.parent.iterdir() if folder != own and folder.is_dir()), key=_age)
    total = _total_size(own.iterdir())
    for folder in others:
        total += _total_size(folder.glob("*"))
        if total > MOST_BYTES or _age(folder) > _UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _total_size(paths: Iterable[Path]) -> int:
    return sum(map(_size, paths))


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _age(path: Path) -> float:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime
    return 0.0
