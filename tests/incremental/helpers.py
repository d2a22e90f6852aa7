"""A check with stored states beside a full one."""

import math
import os
from datetime import UTC, datetime

import polars as pl
import pytest

import dqdl
from tests.helpers import run

NOW = datetime(2024, 6, 1, tzinfo=UTC)


def checked(data, history, *rules, reading=None, **options):
    """Return the result of a check that uses the states, once it has proved equal to a full check's."""
    options.setdefault("now", NOW)
    full, result = (
        run(dqdl.read(data, **reading or {}), *rules, history=history, full=is_full, record=not is_full, **options)
        for is_full in (True, False)
    )
    assert_same(result.to_dict(), full.to_dict())
    if not any(note.startswith("Offending values") for note in result.notes):
        assert [rule.values for rule in result.rules if not rule.passed] == [
            rule.values for rule in full.rules if not rule.passed
        ]
    return result


def assert_same(ours, theirs, path=""):
    if isinstance(theirs, dict):
        assert not path or ours.keys() == theirs.keys(), path
        for key in theirs if path else ("RuleResults", "AggregatedMetrics", "Passed", "Score"):
            assert_same(ours[key], theirs[key], f"{path}/{key}")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), path
        for place, (our, their) in enumerate(zip(ours, theirs, strict=True)):
            assert_same(our, their, f"{path}/{place}")
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-12) or (math.isnan(ours) and math.isnan(theirs)), path
    else:
        assert ours == theirs, path


def put(folder, name, /, **columns):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pl.DataFrame(columns)
    if path.suffix == ".parquet":
        frame.write_parquet(path, compression="uncompressed", statistics=False)
    else:
        {".csv": frame.write_csv, ".jsonl": frame.write_ndjson}[path.suffix](path)
    return path


def rewrite_unseen(path, content):
    """Change a file in place, and give it back its time of modification."""
    before = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
