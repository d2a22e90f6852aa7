"""A backfill of a catalog table reaches the checks of its partitions."""

from pathlib import Path

import pytest

import dqdl
from dqdl.storage.workspace import Workspace
from dqdl_cli.main import main
from tests.helpers import write

CHECK = ["check", "db.t", "--rules", "r.dqdl"]


def deliver(region, day, rows):
    write(Path(), f"t/region={region}/day=2025-01-0{day}/a.csv", "n,word\n" + "1,a\n" * rows)


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "r.dqdl", "Rules = [RowCount > avg(last(3)) * 0.5]")
    for day in (1, 2, 3):
        deliver("eu", day, 50)
        deliver("us", day, 10)
    assert main(["catalog", "crawl", "t", "--database", "db"]) == 0


@pytest.mark.parametrize(
    ("backfill", "daily"),
    [
        (["--batch-by", "partition"], "region=eu/day=2025-01-04"),
        (["--batch-by", "day"], "day=2025-01-04"),
        (["--batch-by", "day", "--partition", "day < '2025-01-04'"], "day = '2025-01-04'"),
        (["--batch-by", "day", "--partition", "region=eu"], "region=eu/day=2025-01-04"),
        (
            ["--batch-by", "day", "--partition", "day >= '2025-01-01' and region = 'eu'"],
            "region = 'eu' and day = '2025-01-04'",
        ),
    ],
)
def test_a_short_day_fails_against_the_backfilled_ones(backfill, daily):
    assert main([*CHECK, *backfill, "--backfill"]) == 0  # the small region is not compared with the large
    deliver("eu", 4, 5)
    assert main([*CHECK, "--partition", daily]) == 1
    assert dqdl.History(Workspace.find().history_path).runs("db.t") == []


def test_batches_that_are_no_partitions_need_a_dataset(capsys):
    assert main([*CHECK, "--batch-by", "word", "--backfill"]) == 2
    assert "--backfill needs --dataset" in capsys.readouterr().err
