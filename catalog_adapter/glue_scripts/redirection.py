"""Sends the S3 paths of Spark's own reader and writer, and of boto3, to the mapped folders."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any

from catalog_adapter.glue_scripts.environment import current
from catalog_adapter.glue_scripts.refusals import NotSupportedError
from dqdl.common.options import Argument
from dqdl.errors import UsageError

_OF_FILES = ("csv", "json", "parquet", "orc", "text", "option", "options")
_IN_SQL = re.compile(r"""(?i)(\.`|\b(?:location|directory|path['"]?)\s*=?\s*['"])(s3[an]?://[^`'"]*)""")
_READS = ("Get", "List", "BatchGet", "Search")


def redirect() -> None:
    from pyspark import SparkContext
    from pyspark.sql import DataFrameReader, DataFrameWriter, SparkSession

    methods: dict[type, tuple[str, ...]] = {
        DataFrameReader: (*_OF_FILES, "load"),
        DataFrameWriter: (*_OF_FILES, "save"),
        SparkContext: ("textFile", "wholeTextFiles"),
    }
    for owner, names in methods.items():
        for name in names:
            setattr(owner, name, _with_places(getattr(owner, name)))
    SparkSession.sql = _with_places_in_sql(SparkSession.sql)  # type: ignore[method-assign]
    with suppress(ImportError):
        from botocore.client import BaseClient

        BaseClient._make_api_call = _guarded(BaseClient._make_api_call)


def _placed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_placed, value))
    folder = current().buckets.mapped(value) if isinstance(value, str) else None
    return f"file://{folder}" if folder else value


def _with_places_in_sql(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def redirected(self: Any, sqlQuery: str, *arguments: Any, **keywords: Any) -> Any:
        return method(self, _IN_SQL.sub(lambda found: found[1] + _placed(found[2]), sqlQuery), *arguments, **keywords)

    return redirected


def _with_places(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def redirected(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return method(self, *map(_placed, arguments), **{name: _placed(each) for name, each in keywords.items()})

    return redirected


def _guarded(call: Callable[..., Any]) -> Callable[..., Any]:
    """Unless AWS was asked for, only the catalog of Glue may be reached, and only to read."""

    @wraps(call)
    def guarded(client: Any, operation: str, given: Mapping[str, Any]) -> Any:
        service, buckets = client.meta.service_model.service_name, current().buckets
        if service == "s3" and "Bucket" in given and (path := buckets.mapped(_uri(given))):
            return _on_folder(client, operation, given, path)
        if buckets.real_s3 or (service == "glue" and operation.startswith(_READS)):
            return call(client, operation, given)
        advice = f"give {Argument('real_s3', True)} to let it reach AWS"
        raise UsageError(f"the script would call {operation} of AWS's {service}; {advice}")

    return guarded


def _uri(given: Mapping[str, Any]) -> str:
    return f"s3://{given['Bucket']}/{given.get('Key', given.get('Prefix', ''))}"


def _on_folder(client: Any, operation: str, given: Mapping[str, Any], path: Path) -> dict[str, Any]:
    if operation in ("GetObject", "HeadObject") and not path.is_file():
        code = "NoSuchKey" if operation == "GetObject" else "404"
        raise client.exceptions.from_code(code)({"Error": {"Code": code, "Message": "Not Found"}}, operation)
    match operation:
        case "HeadObject":
            return {"ContentLength": path.stat().st_size, "ETag": '""'}
        case "GetObject" if "Range" not in given:
            from botocore.response import StreamingBody

            return {
                "Body": StreamingBody(io.BytesIO(content := path.read_bytes()), len(content)),
                "ContentLength": len(content),
            }
        case "PutObject" if given["Key"].endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        case "PutObject":
            body = given.get("Body", b"")
            _write(path, body.read() if hasattr(body, "read") else body)
        case "CopyObject":
            source = given["CopySource"]
            origin = current().buckets.place(f"s3://{source}" if isinstance(source, str) else _uri(source))
            _write(path, Path(origin).read_bytes())
        case "DeleteObject":
            if path.is_file():
                path.unlink()
        case "ListObjects" | "ListObjectsV2" if "Delimiter" not in given:
            return _listing(given.get("Prefix", ""), path)
        case _:
            raise NotSupportedError(f"this call of boto3's {operation} on a mapped bucket")
    return {"ResponseMetadata": {"HTTPStatusCode": 200}}


def _write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _listing(prefix: str, path: Path) -> dict[str, Any]:
    """A prefix need not end where a folder's name does."""
    start = prefix[: prefix.rfind("/") + 1]
    folder = path if start == prefix else path.parent
    keys = {start + file.relative_to(folder).as_posix(): file.stat() for file in folder.rglob("*") if file.is_file()}
    found = [
        {"Key": key, "Size": status.st_size, "LastModified": datetime.fromtimestamp(status.st_mtime, UTC)}
        for key, status in sorted(keys.items())
        if key.startswith(prefix)
    ]
    return {"IsTruncated": False, "KeyCount": len(found), **({"Contents": found} if found else {})}
