"""What stands in for the AWS account of a script: where its buckets lie, its catalog, and its bookmarks."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.selection import open_catalog
from dqdl.common.options import Argument
from dqdl.errors import UsageError
from dqdl.sources.options import RaggedRows
from dqdl.storage.json_files import read_json, write_json
from dqdl.storage.listing import StoredFile
from dqdl.storage.workspace import Workspace

ErrorRows = Literal["skip", "refuse"]

_S3 = re.compile(r"s3[an]?://(.*)", re.IGNORECASE | re.DOTALL)


class Buckets:
    """Turns S3 paths into folders. The longest prefix wins, and `s3://` alone gives each bucket a folder."""

    def __init__(self, folders: Mapping[str, str | Path], *, real_s3: bool = False) -> None:
        self.real_s3 = real_s3
        self._folders: dict[tuple[str, ...], Path] = {}
        for prefix, folder in folders.items():
            if not (found := _S3.fullmatch(prefix)):
                raise UsageError(f'only S3 paths can be mapped, as in s3://bucket=folder, and not "{prefix}"')
            self._folders[_parts(found[1])] = Path(folder).absolute()

    def mapped(self, location: str) -> Path | None:
        """Return where an S3 path lies, or None if it is no such path or is to be really used."""
        if not (found := _S3.fullmatch(location.strip())):
            return None
        if ".." in (parts := _parts(found[1])):
            raise UsageError(f"{location} would lead out of its folder")
        for size in range(len(parts), -1, -1):
            if folder := self._folders.get(parts[:size]):
                return folder.joinpath(*parts[size:])
        if self.real_s3:
            return None
        bucket = f"s3://{''.join(parts[:1])}"
        mapped, real = Argument("folders", {bucket: "FOLDER"}), Argument("real_s3", True)
        raise UsageError(f"{bucket} is not mapped to a folder; give {mapped}, or {real} to use AWS")

    def place(self, location: str) -> str:
        folder = self.mapped(location)
        return str(folder) if folder else _S3.sub(r"s3://\1", location)


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.split("/") if part)


class Bookmarks:
    """The files that each source, known by its `transformation_ctx`, had read by the job's last commit."""

    def __init__(self, job_name: str, mode: str) -> None:
        digest = hashlib.sha256(ascii(job_name).encode()).hexdigest()[:8]
        name = f"{re.sub('[^a-z0-9]+', '-', job_name.lower())[:40]}-{digest}"
        self._path, self._mode = Workspace.find().path / "glue-scripts" / f"{name}.json", mode
        stored = read_json(self._path) if mode != "disable" else None
        self._committed: dict[str, dict[str, str]] = (stored or {}).get("sources", {})
        self._read: dict[str, dict[str, str]] = {}

    def unread(self, context: str, files: Sequence[StoredFile]) -> list[StoredFile]:
        if self._mode == "disable" or not context:
            return list(files)
        known = self._committed.get(context, {})
        self._read.setdefault(context, {}).update({file.uri: _version(file) for file in files})
        return [file for file in files if known.get(file.uri) != _version(file)]

    def refuse(self, context: str, what: str) -> None:
        """To read such a source whole again would double its rows."""
        if self._mode != "disable" and context:
            raise UsageError(f"dqdl does not support bookmarks on {what} in Glue scripts")

    def commit(self) -> None:
        if self._mode == "enable":
            self._committed |= {name: self._committed.get(name, {}) | files for name, files in self._read.items()}
            Workspace.find().create()
            self._path.parent.mkdir(exist_ok=True)
            write_json(self._path, {"sources": self._committed})


def _version(file: StoredFile) -> str:
    return f"{file.size} {file.modified.isoformat()}"  # Glue goes by the time of the last change


@dataclass
class Environment:
    buckets: Buckets
    job_name: str
    catalog_kind: str | None = None
    ragged_rows: RaggedRows | None = None
    error_rows: ErrorRows = "refuse"
    bookmarks: Bookmarks = field(init=False)

    def __post_init__(self) -> None:
        self.bookmarks = Bookmarks(self.job_name, "disable")

    @cached_property
    def catalog(self) -> Catalog:
        return open_catalog(self.catalog_kind)


# One for the process, since Studio's routers call from several threads and are given nothing to pass on.
ACTIVE: list[Environment] = []


def current() -> Environment:
    if not ACTIVE:
        raise UsageError("call catalog_adapter.glue_scripts.enable() first")
    return ACTIVE[-1]
