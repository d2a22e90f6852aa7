"""Cells and sheets. Titles and footers in workbooks are among the saved forms."""

from datetime import date, datetime, time

import pytest
import xlsxwriter

from dqdl.errors import SourceError
from dqdl.sources import excel
from dqdl.sources.options import ReadOptions
from tests.sources.saved_forms import as_workbook

CROPS = [["kind", "kg"], ["fig", 4], ["yam", 6]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "book").write_bytes(content if isinstance(content, bytes) else as_workbook(content))
        return excel.read(tmp_path / "book", "book.xlsx", ReadOptions(**options))

    return read


@pytest.mark.parametrize(("ending", "problem"), [("ERROR: timed out", "a program's error"), ("(9 rows)", "counts 9")])
def test_an_export_that_did_not_finish_is_refused(read, ending, problem):
    with pytest.raises(SourceError, match=problem):
        read({"Data": [*CROPS, [], [ending]]})


def column_of(*cells):
    return {"Data": [["id", "v"], *enumerate(cells)]}


@pytest.mark.parametrize(
    "cells",
    [
        [1, 123456789012345],
        [1 / 3, 1e-12, 12345678.125],
        [True, False],
        [date(2024, 2, 29), None],
        [datetime(2024, 2, 29), datetime(2024, 2, 29, 3, 4, 5, 678000)],
        ["007", "NA", "null", " "],
    ],
)
def test_cells_keep_their_values(read, cells):
    assert read(column_of(*cells)).typed().collect()["v"].to_list() == cells


def test_a_mixed_column_loses_nothing(read):
    table = read(column_of(1, 0.1234567890123, "9.50", "n/a", True, date(2024, 1, 2), time(3, 4)))
    expected = ["1", "0.1234567890123", "9.50", "n/a", "true", "2024-01-02", "03:04:00"]
    assert table.typed().collect()["v"].to_list() == expected


def test_an_error_cell_is_a_bad_value_and_no_null(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "made.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(2, 1, ["kg", 4])
        sheet.write_formula(4, 1, "=1/0", None, "#DIV/0!")
    assert read((tmp_path / "made.xlsx").read_bytes()).frame.collect()["kg"].to_list() == ["4", "#DIV/0!"]


def test_number_cells_and_decimal_commas_can_share_a_column(read):
    table = read(column_of(-1.125, "2,5", 1234567890.5), decimal_comma=True)
    assert table.typed().collect()["v"].to_list() == [-1.125, 2.5, 1234567890.5]


def test_several_tables_need_a_choice(read):
    sheets = {"May": CROPS, "June": CROPS[:2]}
    with pytest.raises(SourceError, match=r'"May", "June".*--sheet'):
        read(sheets)
    with pytest.raises(SourceError, match='no sheet "July", only "May", "June"'):
        read(sheets, sheet="July")
    table = read(sheets, sheet="June")
    assert table.frame.collect().rows() == [("fig", "4")]
    assert 'did not read "May"' in table.notes[1]


def test_a_late_value_beside_the_table_makes_a_column(read):
    table = read({"Data": [*CROPS, *[["leek", 5]] * 400, ["kale", 1, "late"]]})
    assert table.frame.collect().row(-1, named=True) == {"kind": "kale", "kg": "1", "col2": "late"}


def test_a_blank_cell_in_the_only_column_is_a_null(read):
    assert read({"Data": [["kg"], [4], [], [6]]}).frame.collect()["kg"].to_list() == ["4", None, "6"]


def test_options_apply_as_they_do_to_text(read):
    table = read(
        {"Data": [["x", "y"], ["fig", "NA"], ["z", 1]]}, skip_lines=1, header=False, skip_footer=1, null_values=("NA",)
    )
    assert table.frame.collect().to_dicts() == [{"col0": "fig", "col1": None}]


def test_a_header_alone_is_an_empty_table(read):
    assert read({"Data": CROPS[:1]}).frame.collect().shape == (0, 2)


@pytest.mark.parametrize("options", [{}, {"sheet": "Data"}])
def test_an_empty_workbook_is_refused(read, options):
    with pytest.raises(SourceError, match="is empty"):
        read({"Data": []}, **options)


def test_a_truncated_workbook_is_refused(read):
    with pytest.raises(SourceError, match=r"book\.xlsx"):
        read(as_workbook({"Data": CROPS})[:900])
