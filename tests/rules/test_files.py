import hashlib
import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.helpers import judge, metrics, outcomes, write

NOW = datetime(2025, 3, 9, 12, tzinfo=UTC)
ROW = {"n": [1]}


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text, hours_old in [("a.csv", "n\n1\n", 1), ("b.csv", "n\n1\n", 30), ("sub/c.txt", "x" * 2048, 5)]:
        modified = (NOW - timedelta(hours=hours_old)).timestamp()
        os.utime(write(tmp_path / "in", name, text), (modified, modified))
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ('FileFreshness "in" > (now() - 2 days)', "PASS"),
        ('FileFreshness "in" > (now() - 1 days)', "FAIL"),
        ('FileFreshness "in" > (now() - 1 days) with threshold > 0.6', "PASS"),
        ('FileFreshness "in" > (now() - 2 hours) with recentFiles = 1', "PASS"),
        ('FileFreshness "in/a.csv" = "2025-03-09"', "PASS"),
        ('FileFreshness "in/a.csv" between "10:30" and "11:30 AM"', "PASS"),
        ('FileFreshness "in/a.csv" > "11:30" with timeZone = "Europe/Oslo"', "PASS"),
        ('FileFreshness "in/a.csv" > "11:30"', "FAIL"),
        ('FileSize "in" <= 2 KB', "PASS"),
        ('FileSize "in" < 2048', "FAIL"),
        (r'FileSize "in" = 4 B with uriRegex = "\.csv$"', "PASS"),
        ('FileSize "in" > 1 KB with uriRegex = "txt" with recentFiles = 1', "ERROR"),
        ('FileSize "in" > 1 KB with uriRegex = "txt" with recentFiles = 1 with filterOrder = ["uriRegex"]', "PASS"),
        ('FileUniqueness "in" = 1 / 3', "PASS"),
        ('FileMatch "in/a.csv" "in/b.csv"', "PASS"),
        ('FileMatch "in/a.csv" "in/b.csv" with matchFileName = "true"', "FAIL"),
        ('FileMatch "in" "in/sub"', "FAIL"),
        ('FileMatch "in/sub" "in"', "FAIL"),
        ('FileMatch "in" "in"', "PASS"),
        ('FileMatch "in/a.csv" in ["00"]', "FAIL"),
        (f'FileMatch "in/a.csv" not in ["{"0" * 32}"]', "ERROR"),
        (f'FileMatch "in/a.csv" not in ["{"0" * 32}"] with hashAlgorithm = "MD5"', "PASS"),
        ('FileSize "nowhere" > 0', "ERROR"),
        ("FileSize > 0", "ERROR"),
    ],
)
def test_verdicts(inbox, rule, outcome):
    assert outcomes(ROW, rule, now=NOW) == [outcome]


@pytest.mark.parametrize(("tag", "algorithm"), [("", "sha256"), (' with hashAlgorithm = "SHA-1"', "sha1")])
def test_checksums_in_any_case(inbox, tag, algorithm):
    checksum = hashlib.new(algorithm, b"n\n1\n").hexdigest().upper()
    assert outcomes(inbox / "a.csv", f'FileMatch in ["{checksum}"]{tag}') == ["PASS"]


def test_metrics_and_message(inbox):
    rule = judge(ROW, 'FileSize "in" < 1 KB')
    assert {name: float(value) for name, value in metrics(rule).items()} == {
        "Dataset.*.FileSize.Compliance": 2 / 3,
        "Dataset.*.MinimumFileSize": 4,
        "Dataset.*.MaximumFileSize": 2048,
        "Dataset.*.FileCount": 3,
    }
    assert "c.txt" in rule.message


def test_fail_fast_gives_no_ratio(inbox):
    rule = judge(ROW, 'FileSize "in" < 1 KB with failFast = "true"')
    assert rule.outcome == "FAIL"
    assert "Dataset.*.FileSize.Compliance" not in metrics(rule)


def test_an_empty_file_is_seen(inbox):
    write(inbox, "empty.csv", "")
    assert outcomes(ROW, 'FileSize "in" > 0') == ["FAIL"]
