"""Objects in S3, reached with the standard AWS credentials, profiles and endpoint settings."""

from __future__ import annotations

import io
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, BinaryIO

from dqdl.common.imports import needs_extra
from dqdl.errors import SourceError
from dqdl.storage.failures import unreadable

with needs_extra("aws", "reading from S3"):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

CONNECTIONS = 16
_CONNECT_TIMEOUT_SECONDS = 10
_READ_TIMEOUT_SECONDS = 60  # as in boto3
_KEY_LIFETIME_SECONDS = 300

Entry = tuple[str, int, datetime]  # an object: its URI, its size and when it last changed


def canonical(uri: str) -> str:
    """Hadoop's s3a:// and s3n:// name the same objects."""
    return "s3://" + uri.partition("://")[2]


def find_object(uri: str) -> Entry | None:
    bucket, key = _bucket_and_key(uri)
    if not key or key.endswith("/"):
        return None
    with _reaching(uri):
        try:
            head = client().head_object(Bucket=bucket, Key=key)
        except ClientError as error:
            # Under a policy that covers only what a folder holds, its name is refused rather than missing.
            if error.response["Error"]["Code"] in ("404", "NoSuchBucket") or is_folder(uri):
                return None
            raise
    return uri, head["ContentLength"], head["LastModified"].astimezone(UTC)


def list_objects(prefix: str) -> list[Entry]:
    bucket, key = _bucket_and_key(prefix)
    with _reaching(prefix):
        pages = client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
        return [
            (f"s3://{bucket}/{entry['Key']}", entry["Size"], entry["LastModified"].astimezone(UTC))
            for page in pages
            for entry in page.get("Contents", ())
        ]


def is_folder(uri: str) -> bool:
    bucket, key = _bucket_and_key(uri)
    with _reaching(uri):
        try:
            return "Contents" in client().list_objects_v2(Bucket=bucket, Prefix=key + "/", MaxKeys=1)
        except ClientError:
            return False


def open_object(uri: str, **request: str) -> BinaryIO:
    bucket, key = _bucket_and_key(uri)
    with _reaching(uri):
        return io.BufferedReader(_Body(uri, client().get_object(Bucket=bucket, Key=key, **request)["Body"]))


def place(uri: str) -> dict[str, str]:
    """The bucket's region and endpoint, for libraries that reach S3 by themselves but know fewer AWS settings."""
    with _reaching(uri):
        return _connection().place(_bucket_and_key(uri)[0])


def polars_waits() -> dict[str, str | int]:
    """Storage options, without which Polars waits on and on for a server that has gone silent."""
    read_ms = round(_READ_TIMEOUT_SECONDS * 1000)
    return {
        "connect_timeout": f"{_CONNECT_TIMEOUT_SECONDS}s",
        "read_timeout": f"{read_ms}ms",
        "retry_timeout_ms": 2 * read_ms,
    }


def credentials() -> dict[str, str]:
    """The keys in force, for those same libraries."""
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
