"""Shorthand that the tests of the readers share."""

import io

import polars as pl
import pytest

from dqdl.errors import SourceError
from dqdl.sources.reader import read


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def parquet(columns, schema=None):
    buffer = io.BytesIO()
    pl.DataFrame(columns, schema=schema).write_parquet(buffer)
    return buffer.getvalue()


def values(data, **options):
    """The typed columns as lists, which must be the same on a second scan and with either engine."""
    frame = read(data, **options).typed()
    first = frame.collect(engine="streaming")
    assert first.equals(frame.collect(engine="in-memory"))
    return first.to_dict(as_series=False)


def refusal(data, **options):
    with pytest.raises(SourceError) as caught:
        read(data, **options)
    message = caught.value.in_full
    assert "\n" not in message
    return message
