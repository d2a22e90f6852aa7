"""Objects in S3, reached with the standard AWS credentials, profiles and endpoint settings."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from functools import lru_cache
from typing import Any, BinaryIO

from dqdl.errors import SourceError
from dqdl.sources.extras import needs_extra
from dqdl.sources.files import StoredFile

with needs_extra("aws", "Reading from S3"):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

CONNECTIONS = 16
_CONNECT_TIMEOUT_SECONDS = 10


def canonical(uri: str) -> str:
    """Hadoop's s3a:// and s3n:// name the same objects."""
    return "s3://" + uri.partition("://")[2]


def find_object(uri: str) -> StoredFile | None:
    bucket, key = _bucket_and_key(uri)
    if not key or key.endswith("/"):
        return None
    with _reaching(uri):
        try:
            head = _client().head_object(Bucket=bucket, Key=key)
        except ClientError as error:
            # A folder's name is refused, not missing, under a policy for what it holds. The listing will tell.
            if error.response["Error"]["Code"] in ("403", "404") and (
                error.response["Error"]["Code"] == "404" or has_objects(uri + "/")
            ):
                return None
            raise
    return StoredFile(uri, head["ContentLength"], head["LastModified"].astimezone(UTC))


def list_objects(prefix: str) -> list[StoredFile]:
    bucket, key = _bucket_and_key(prefix)
    with _reaching(prefix):
        pages = _client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
        objects = [
            StoredFile(f"s3://{bucket}/{entry['Key']}", entry["Size"], entry["LastModified"].astimezone(UTC))
            for page in pages
            for entry in page.get("Contents", ())
        ]
    return sorted(objects, key=lambda file: file.uri)


def has_objects(prefix: str) -> bool:
    bucket, key = _bucket_and_key(prefix)
    with _reaching(prefix):
        return "Contents" in _client().list_objects_v2(Bucket=bucket, Prefix=key, MaxKeys=1)


def open_object(uri: str) -> BinaryIO:
    bucket, key = _bucket_and_key(uri)
    with _reaching(uri):
        return io.BufferedReader(_Body(uri, _client().get_object(Bucket=bucket, Key=key)["Body"]))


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


def _client() -> Any:
    return _connect(frozenset(item for item in os.environ.items() if item[0].startswith("AWS_")))[1]


@lru_cache(maxsize=1)
def _connect(settings: frozenset[tuple[str, str]]) -> tuple[Any, Any]:
    """A session and its client. They are slow to make, so they are kept for as long as the settings hold."""
    session = boto3.Session()
    config = Config(connect_timeout=_CONNECT_TIMEOUT_SECONDS, max_pool_connections=CONNECTIONS)
    return session, session.client("s3", config=config)


@contextmanager
def _reaching(uri: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        raise SourceError(f"cannot read {uri}: {error.response['Error'].get('Message') or error}") from None
    except BotoCoreError as error:
        raise SourceError(f"cannot read {uri}: {error}") from None
