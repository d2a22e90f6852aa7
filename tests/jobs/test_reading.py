"""What a job tells of the guesses that it made to read a source."""

import os
from pathlib import Path

import polars as pl
import pytest

from tests.sources.saved_forms import as_workbook


def loaded_rows(project):
    return pl.read_parquet(project.folder / "out/**/*.parquet").rows()


def test_a_code_page_is_read_rightly_and_told(project):
    (project.folder / "d.csv").write_bytes("id,city\n1,Москва\n2,Казань\n".encode("cp1251"))
    project.copying("path: out", "d.csv")
    status, *printed = project.command("run")
    assert (status, loaded_rows(project)) == (0, [(1, "Москва"), (2, "Казань")])
    assert "read as cp1251" in "".join(printed)


def test_a_header_that_nothing_shows_is_told(project):
    project.write("d.csv", "apple,red\npear,green\n")
    project.copying("path: out", "d.csv")
    assert "header: False (--no-header)" in "".join(project.command("run")[1:])


def test_names_from_such_a_header_reach_no_record(project):
    project.write("d.csv", "Jane Doe,diabetes\nJohn Roe,asthma\n")
    project.define("sources: {s: d.csv}\nsteps: {x: {input: s, select: [name]}}\ntargets: {t: {input: x, path: out}}")
    status, *printed = project.command("run", "--no-values")
    stored = [path.read_bytes() for path in Path(os.environ["DQDL_HOME"]).rglob("*") if path.is_file()]
    assert status == 2
    assert any(b"has no column" in each for each in stored)
    assert not any(b"diabetes" in each for each in [*stored, "".join(printed).encode()])


@pytest.mark.parametrize("files", [1, 2])
def test_number_cells_are_not_read_by_an_earlier_batchs_decimal_commas(project, files):
    def deliver(name, *cells):
        project.write(f"in/{name}.xlsx", "").write_bytes(as_workbook({"Data": [["id", "v"], *enumerate(cells)]}))

    project.copying("path: out", "{path: in, bookmark: true}")
    deliver("first", "1.234,5", "2,5")
    project.load()
    for number in range(files):
        deliver(f"later{number}", 1.125, 950 + number)
    project.load()
    assert sorted(value for _, value in loaded_rows(project)) == [
        *[1.125] * files,
        2.5,
        *range(950, 950 + files),
        1234.5,
    ]


def test_a_target_says_once_which_columns_it_takes_as_text_for_odd_or_ambiguous_values(project):
    project.write("in/a.csv", "id;price;count;word\n1;1.200;3;a\n2;950;n/a;b\n3;7;4;c\n")
    project.copying("path: out", "{path: in, bookmark: true}")
    told = "".join(project.command("run")[1:])
    assert ('"count" is stored as text' in told, "decimal_comma: True" in told, '"word"' in told) == (True, True, False)
    project.write("in/b.csv", "id;price;count;word\n4;5;n/a;d\n")
    assert "as text" not in "".join(project.command("run")[1:])


def test_odd_values_that_a_gate_sets_aside_make_no_text(project):
    project.write("in/a.csv", "id,part,total\n1,a,1.5\n2,a,n/a\n3,a,2.5\n")
    project.gated()
    assert "as text" not in "".join(project.command("run")[1:])
    assert project.read()["total"].to_list() == [1.5, 2.5]
