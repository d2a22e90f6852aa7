"""Tells whether a file is still the one that was seen."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from catalog_adapter.jobs.errors import SourceChangedError
from dqdl.sources.files import is_s3

Stamps = dict[str, str]


def stamps(uris: Iterable[str]) -> Stamps:
    """Cheap marks that any write changes. A file that is gone has none.

    On disk they hold the inode's time of change, which a program cannot set back as it can the time of modification.
    """
    found, by_bucket = {}, defaultdict(list)
    for uri in uris:
        if is_s3(uri):
            bucket, _, key = uri.removeprefix("s3://").partition("/")
            by_bucket[bucket].append(key)
            continue
        with suppress(FileNotFoundError):
            status = Path(uri).stat()
            found[uri] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    for bucket, keys in by_bucket.items():
        found |= _object_stamps(bucket, keys)
    return found


def kept_by_rename(stamp: str) -> tuple[str, ...]:
    """The size and the time of modification or, in S3, the ETag."""
    return tuple(stamp.split()[:2])


def _object_stamps(bucket: str, keys: list[str]) -> Stamps:
    from dqdl.sources.s3 import client

    prefix = os.path.commonprefix(keys)  # noqa: RUF071  (S3's prefixes are characters, not folders)
    pages = client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    wanted, entries = set(keys), (entry for page in pages for entry in page.get("Contents", ()))
    return {
        f"s3://{bucket}/{each['Key']}": f"{each['Size']} {each['ETag']}" for each in entries if each["Key"] in wanted
    }


def require_unchanged(seen: Mapping[str, str]) -> None:
    now = stamps(seen)
    for uri, stamp in seen.items():
        if now.get(uri) != stamp:
            raise SourceChangedError(f"{uri} changed while the job was reading it")
