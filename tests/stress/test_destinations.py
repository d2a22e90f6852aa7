"""No output goes where the next run would read it as data."""

from pathlib import Path

import pytest

from dqdl_cli.main import main

OUTPUTS = {
    "rows": ["check", "--rules", "r.dqdl", "--rows"],
    "page": ["check", "--rules", "r.dqdl", "--html"],
    "profile": ["profile", "--html"],
    "rules": ["recommend-rules", "--output"],
}


@pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)
@pytest.mark.parametrize("data", ["data", "link", "data/*.csv", "d*/**/*.csv", "db.data"])
def test_a_folder_glob_or_table_is_guarded(data, output, capsys):
    Path("link").symlink_to("data")
    assert main(["catalog", "crawl", "data", "--database", "db"]) == 0
    assert main([*output, "data/out.csv", data]) == 2
    assert "would be read as data" in capsys.readouterr().err
    assert [path.name for path in Path("data").iterdir()] == ["t.csv"]


@pytest.mark.parametrize(("data", "rows"), [("data/*.csv", "data/out.parquet"), ("data", "data/_out.csv")])
def test_a_name_that_would_not_be_read_is_allowed(data, rows):
    assert [main([*OUTPUTS["rows"], rows, data]) for _ in range(2)] == [0, 0]
    assert Path(rows).stat().st_size


def test_a_reference_and_another_name_for_the_data_are_guarded(capsys):
    Path("same.csv").hardlink_to("data/t.csv")
    assert main([*OUTPUTS["rows"], "same.csv", "data"]) == 2
    assert main([*OUTPUTS["rows"], "data/out.csv", "same.csv", "--ref", "other=data/*.csv"]) == 2
    assert capsys.readouterr().err.count("write somewhere else") == 2
