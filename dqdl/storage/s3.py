"""Objects in S3, reached with the standard AWS credentials, profiles and endpoint settings."""

from __future__ import annotations

import io
import os
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from dqdl.common.imports import needs_extra
from dqdl.errors import SourceError
from dqdl.storage.failures import unreadable
from dqdl.storage.file_systems import FileStatus

with needs_extra("aws", "reading from S3"):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

CONNECTIONS = 16
_CONNECT_TIMEOUT_SECONDS = 10
_READ_TIMEOUT_SECONDS = 60  # as in boto3
_KEY_LIFETIME_SECONDS = 300


def canonical(uri: str) -> str:
    """Hadoop's s3a:// and s3n:// name the same objects."""
    return "s3://" + uri.partition("://")[2]


def find_object(uri: str) -> FileStatus | None:
    bucket, key = _bucket_and_key(uri)
    if not key or key.endswith("/"):
        return None
    with _reaching(uri):
        try:
            head = client().head_object(Bucket=bucket, Key=key)
        except ClientError as error:
            # Under a policy that covers only what a folder holds, its name is refused rather than missing.
            if error.response["Error"]["Code"] in ("404", "NoSuchBucket") or S3.is_folder(uri):
                return None
            raise
    return _status(bucket, {**head, "Key": key, "Size": head["ContentLength"]})


def list_objects(prefix: str) -> list[FileStatus]:
    with _reaching(prefix):
        return list(_listed(prefix))


def _listed(prefix: str, *, is_deep: bool = True) -> Iterator[FileStatus]:
    bucket, key = _bucket_and_key(prefix)
    depth = {} if is_deep else {"Delimiter": "/"}
    pages = client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key, **depth)
    return (_status(bucket, entry) for page in pages for entry in page.get("Contents", ()))


def _status(bucket: str, entry: dict[str, Any]) -> FileStatus:
    stamp = f"{entry['Size']} {entry['ETag']}" if entry.get("ETag") else None
    return FileStatus(f"s3://{bucket}/{entry['Key']}", entry["Size"], entry["LastModified"].astimezone(UTC), stamp)


class ObjectStore:
    """S3 as a `FileSystem`. An upload appears whole or not at all, and so does a copy."""

    connections = CONNECTIONS

    def open(self, uri: str, **request: str) -> BinaryIO:
        bucket, key = _bucket_and_key(uri)
        with _reaching(uri):
            return io.BufferedReader(_Body(uri, client().get_object(Bucket=bucket, Key=key, **request)["Body"]))

    def read_range(self, uri: str, start: int, end: int) -> bytes:
        with self.open(uri, Range=f"bytes={start}-{end - 1}") as stream:
            return stream.read()

    def is_file(self, uri: str) -> bool:
        """A listing, since S3 may refuse a look at a key that is missing."""
        return any(each.uri == canonical(uri) for each in _listed(uri, is_deep=False))

    def is_folder(self, uri: str) -> bool:
        bucket, key = _bucket_and_key(uri)
        with _reaching(uri):
            try:
                return "Contents" in client().list_objects_v2(Bucket=bucket, Prefix=key + "/", MaxKeys=1)
            except ClientError:
                return False

    def stamps(self, uris: Collection[str]) -> dict[str, str]:
        """A table's partitions share a listing. Other folders have their own, or it might take in the whole bucket."""
        by_table = defaultdict(list)
        for uri in uris:
            by_table[uri.rpartition("/")[0].partition("=")[0]].append(uri)
        found: dict[str, str] = {}
        for own in by_table.values():
            first, last = min(own), max(own)  # S3's prefixes are characters, not folders
            prefix = first[: next((at for at, char in enumerate(first) if char != last[at]), None)]
            try:
                listed = list(_listed(prefix, is_deep=any("/" in uri.removeprefix(prefix) for uri in own)))
            except ClientError:  # a policy may allow reading objects and not listing them
                listed = list(filter(None, map(find_object, own)))
            found |= {each.uri: each.stamp for each in listed if each.stamp}
        return {uri: found[uri] for uri in uris if uri in found}

    def sizes(self, folder: str, prefix: str = "") -> dict[str, int]:
        start = canonical(folder) + "/"
        return {each.uri.removeprefix(start): each.size for each in _listed(start + prefix, is_deep=False)}

    def touch(self, uri: str) -> None:
        bucket, key = _bucket_and_key(uri)
        client().put_object(Bucket=bucket, Key=key, Body=b"")

    def put(self, source: str, uri: str) -> None:
        if source.startswith("s3://"):
            bucket, key = _bucket_and_key(source)
            client().copy({"Bucket": bucket, "Key": key}, *_bucket_and_key(uri))
        else:
            client().upload_file(source, *_bucket_and_key(uri))

    def fetch(self, uri: str, to: Path) -> None:
        client().download_file(*_bucket_and_key(uri), str(to))

    def remove(self, folder: str, paths: Iterable[str]) -> None:
        for path in paths:
            bucket, key = _bucket_and_key(f"{folder}/{path}")
            client().delete_object(Bucket=bucket, Key=key)


S3 = ObjectStore()


def place(uri: str) -> dict[str, str]:
    """Return the bucket's region and endpoint, for libraries that reach S3 by themselves but know fewer settings."""
    with _reaching(uri):
        return _connection().place(_bucket_and_key(uri)[0])


def polars_waits() -> dict[str, str | int]:
    """Return the storage options, without which Polars waits on and on for a server that has gone silent."""
    read_ms = round(_READ_TIMEOUT_SECONDS * 1000)
    return {
        "connect_timeout": f"{_CONNECT_TIMEOUT_SECONDS}s",
        "read_timeout": f"{read_ms}ms",
        "retry_timeout_ms": 2 * read_ms,
    }


def credentials() -> dict[str, str]:
    """Return the keys in force, for those same libraries."""
    keys = _connection().session.get_credentials().get_frozen_credentials()
    token = {"aws_session_token": keys.token} if keys.token else {}
    return {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key, **token}


def expiring_credentials() -> tuple[dict[str, str], int]:
    """A credential provider for Polars. It is asked again and again, so a long scan outlives temporary keys."""
    return credentials(), int(time.time()) + _KEY_LIFETIME_SECONDS


class _Body(io.RawIOBase):
    """An object's bytes. A connection that is lost half-way is a SourceError."""

    def __init__(self, uri: str, body: Any) -> None:
        self._uri, self._body = uri, body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reaching(self._uri):
            data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._body.close()
        super().close()


def _bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.partition("://")[2].partition("/")
    return bucket, key


def client() -> Any:
    return _connection().client


def _connection() -> _Connection:
    return _connect(frozenset(item for item in os.environ.items() if item[0].startswith("AWS_")))


@lru_cache(maxsize=1)
def _connect(settings: frozenset[tuple[str, str]]) -> _Connection:
    """A connection is slow to make, so it is kept for as long as the settings hold."""
    return _Connection()


class _Connection:
    def __init__(self) -> None:
        self.session = boto3.Session()
        config = Config(
            connect_timeout=_CONNECT_TIMEOUT_SECONDS,
            read_timeout=_READ_TIMEOUT_SECONDS,
            max_pool_connections=CONNECTIONS,
            retries={"mode": "standard"},
        )
        self.client = self.session.client("s3", config=config)
        self._places: dict[str, dict[str, str]] = {}
        self._lock = threading.Lock()  # a session is not safe to share

    def place(self, bucket: str) -> dict[str, str]:
        with self._lock:
            if bucket not in self._places:
                try:
                    answer = self.client.head_bucket(Bucket=bucket)
                except ClientError as error:  # a refusal names the region too
                    answer = error.response
                headers = answer["ResponseMetadata"]["HTTPHeaders"]
                region = headers.get("x-amz-bucket-region") or self.client.meta.region_name
                endpoint = self.session.client("s3", region_name=region).meta.endpoint_url
                self._places[bucket] = {"aws_region": region, "aws_endpoint_url": endpoint}
            return self._places[bucket]


@contextmanager
def _reaching(uri: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        answer = error.response["Error"]
        raise SourceError(f"cannot read {uri}: S3 answered {answer.get('Code')}", answer.get("Message") or "") from None
    except (BotoCoreError, ValueError) as error:
        raise unreadable(uri, error) from None
