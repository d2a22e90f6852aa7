"""Tells whether a file is still the one that was seen."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from catalog_adapter.runtime.errors import SourceChangedError
from dqdl.storage.listing import is_s3

Stamps = dict[str, str]


def stamps(uris: Iterable[str]) -> Stamps:
    """Cheap marks that any write changes. A file that is gone has none.

    On disk they hold the inode's time of change, which a program cannot set back as it can the time of modification.
    """
    found, by_folder = {}, defaultdict(list)
    for uri in uris:
        if is_s3(uri):
            bucket, _, key = uri.removeprefix("s3://").partition("/")
            by_folder[bucket, key.rpartition("/")[0]].append(key)
            continue
        with suppress(FileNotFoundError):
            status = Path(uri).stat()
            found[uri] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    for bucket, keys in _listings(by_folder):
        found |= _object_stamps(bucket, keys)
    return found


def _listings(by_folder: Mapping[tuple[str, str], list[str]]) -> Iterable[tuple[str, list[str]]]:
    """A table's partitions share one listing. Other folders have their own, or it might take in the whole bucket."""
    by_table: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (bucket, folder), keys in by_folder.items():
        by_table[bucket, folder.partition("=")[0]] += keys
    return ((bucket, keys) for (bucket, _), keys in by_table.items())


def portable(location: str, folder: Path) -> str:
    """From the job's folder if it is below it, so that a project can be moved with its data."""
    return os.path.relpath(location, folder) if location.startswith(f"{folder}{os.sep}") else location


def inode_in(stamp: str) -> str | None:
    """An object in S3 has none."""
    return parts[3] if len(parts := stamp.split()) > 3 else None


def size_in(stamp: str) -> int:
    return int(stamp.split()[0])


def kept_by_rename(stamp: str) -> tuple[str, ...]:
    """The size and the time of modification or, in S3, the ETag."""
    return tuple(stamp.split()[:2])


def _object_stamps(bucket: str, keys: list[str]) -> Stamps:
    from dqdl.storage.s3 import client

    prefix = os.path.commonprefix(keys)  # noqa: RUF071  (S3's prefixes are characters, not folders)
    depth = {} if any("/" in key.removeprefix(prefix) for key in keys) else {"Delimiter": "/"}
    pages = client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix, **depth)
    wanted, entries = set(keys), (entry for page in pages for entry in page.get("Contents", ()))
    return {
        f"s3://{bucket}/{each['Key']}": f"{each['Size']} {each['ETag']}" for each in entries if each["Key"] in wanted
    }


def require_unchanged(seen: Mapping[str, str]) -> None:
    now = stamps(seen)
    for uri, stamp in seen.items():
        if now.get(uri) != stamp:
            raise SourceChangedError(f"{uri} changed while the job was reading it")
